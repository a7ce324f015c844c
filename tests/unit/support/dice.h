/* Seeded randomness for property tests. TEST_SEED=N in the environment tries other cases. */
#ifndef TESTS_UNIT_SUPPORT_DICE_H
#define TESTS_UNIT_SUPPORT_DICE_H

#include "base/span.h"

/* From 0 to `sides` - 1. */
size_t roll(size_t sides);
#define PICK(array) ((array)[roll(QL_COUNT(array))])
/* Up to `most` characters of the alphabet, NUL-terminated; `out` has room for them. */
ql_span roll_text(char *out, size_t most, const char *alphabet);

#endif

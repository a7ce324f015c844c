/* A line's shape is its text with numbers and addresses masked, and runs of blanks as one. */
#ifndef QL_ENGINE_SHAPE_H
#define QL_ENGINE_SHAPE_H

#include "base/span.h"

/* The length of the number or address at `offset` (12, -0.5e-3, 0x7f3a, 9f86d081, a UUID), or 0. */
size_t ql_number_length(ql_span text, size_t offset);
uint64_t ql_shape_hash(ql_span text);

#endif

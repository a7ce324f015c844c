#ifndef QL_RULES_ENCODING_H
#define QL_RULES_ENCODING_H

#include "base/arena.h"

/* Converts UTF-16, with or without its mark, to UTF-8, and returns other text as it is. `bytes` is NULL if memory
 * runs out. */
ql_span ql_decode_text(ql_span saved, struct ql_arena *arena);

#endif

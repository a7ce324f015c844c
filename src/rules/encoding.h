#ifndef QL_RULES_ENCODING_H
#define QL_RULES_ENCODING_H

#include "base/arena.h"

/* Converts UTF-16, with or without its mark, to UTF-8, and returns other text as it is. `bytes` is NULL if memory
 * runs out. */
ql_span ql_decode_text(ql_span saved, struct ql_arena *arena);

/*
 * A web page may turn every space of a line into a no-break space, those in its pattern too. Such a line gets its
 * spaces back; any other is returned as it is. `bytes` is NULL if memory runs out.
 */
ql_span ql_restore_spaces(ql_span line, struct ql_arena *arena);

#endif

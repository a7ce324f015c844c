/* Undoes what editors and web pages do to a rules file. Both functions return NULL `bytes` when memory runs out. */
#ifndef QL_RULES_ENCODING_H
#define QL_RULES_ENCODING_H

#include "base/arena.h"

/* Converts UTF-16 of either byte order, with or without a byte order mark, to UTF-8. Other text is unchanged. */
ql_span ql_decode_text(ql_span saved, struct ql_arena *arena);

/*
 * A web page may turn every space of a line into a no-break space, even inside the pattern. Restores the spaces of
 * such a line. A line that has a plain space is unchanged, because its pattern may mean the no-break spaces.
 */
ql_span ql_restore_spaces(ql_span line, struct ql_arena *arena);

#endif

/* Undoes what editors and web pages do to a rules file. Both functions return NULL `bytes` when memory runs out. */
#ifndef QL_RULES_ENCODING_H
#define QL_RULES_ENCODING_H

#include "base/arena.h"

/* Converts UTF-16 of either byte order, with or without a byte order mark, to UTF-8. Other text is unchanged. */
ql_span ql_decode_text(ql_span saved, struct ql_arena *arena);

/* Restores the spaces of a line in which a web page made every space a no-break space. Other lines are unchanged. */
ql_span ql_restore_spaces(ql_span line, struct ql_arena *arena);

#endif

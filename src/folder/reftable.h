/* Git's binary store of references, as Documentation/technical/reftable in git's source describes it. */
#ifndef QL_FOLDER_REFTABLE_H
#define QL_FOLDER_REFTABLE_H

#include "base/arena.h"

/*
 * Whether this one table knows the reference. `value` is then what a file would hold for it: a commit in hex, or
 * "ref: " and another's name; empty if it was deleted. A damaged table knows nothing from there on.
 */
bool ql_reftable_find(ql_span table, ql_span name, ql_span *value, struct ql_arena *arena);

#endif

/* Reads git's binary reference store, which Documentation/technical/reftable in git's source describes. */
#ifndef QL_FOLDER_REFTABLE_H
#define QL_FOLDER_REFTABLE_H

#include "base/arena.h"

/*
 * Whether `table` has an entry for the reference. `value` is then what a loose reference file would hold: a commit in
 * hex, "ref: NAME", or nothing for a deleted reference. The search stops at the first damage.
 */
bool ql_reftable_find(ql_span table, ql_span name, ql_span *value, struct ql_arena *arena);

#endif

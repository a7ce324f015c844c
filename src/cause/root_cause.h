/* Finds the root cause of a run's failure: which process failed first, and why. */
#ifndef QL_CAUSE_ROOT_CAUSE_H
#define QL_CAUSE_ROOT_CAUSE_H

#include "cause/candidates.h"
#include "cause/diagnosis.h"

/* Sets the cause, if there is one. The diagnosis must already have its ending and its ranks. */
void ql_find_root_cause(struct ql_diagnosis *diagnosis, const struct ql_histories *all, struct ql_arena *arena);
/* "python3 ended with status 1", or the like. */
ql_span ql_describe_end(const struct ql_record *record, struct ql_arena *arena);

#endif

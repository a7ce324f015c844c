/* Finds the count that a limit keeps for a line, in the thread, the process or the run. */
#ifndef QL_OUTPUT_LIMITS_H
#define QL_OUTPUT_LIMITS_H

#include "filter/judge.h"
#include "shm/counters.h"

/* `context` is a writer's. */
enum ql_allowance ql_ask_limit(struct ql_context *context, const struct ql_limit_request *request);
/* Says how many lines the limit hid since it last did, if any. */
void ql_note_limit(struct ql_counters *counters);

#endif

/* Finds the counter of a limit or fold for a line. Counters are per log, and per thread, process or run. */
#ifndef QL_OUTPUT_LIMITS_H
#define QL_OUTPUT_LIMITS_H

#include "judge/judge.h"

/* `context` must be a writer's. */
ql_limit_cell *ql_find_limit(struct ql_context *context, const struct ql_limit_request *request);
enum ql_allowance ql_ask_limit(struct ql_context *context, const struct ql_limit_request *request);

#endif

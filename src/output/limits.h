/* Finds the count that a limit or fold keeps for a line: for the log that it lands in, in the thread, process or run.
 */
#ifndef QL_OUTPUT_LIMITS_H
#define QL_OUTPUT_LIMITS_H

#include "judge/judge.h"

/* `context` is a writer's. */
ql_limit_cell *ql_find_limit(struct ql_context *context, const struct ql_limit_request *request);
enum ql_allowance ql_ask_limit(struct ql_context *context, const struct ql_limit_request *request);

#endif

/* Tries the rules on one line's visible text, and returns the verdict. */
#ifndef QL_JUDGE_JUDGE_H
#define QL_JUDGE_JUDGE_H

#include "judge/context.h"

/*
 * Reads the line's `subject`, `ends_line`, `is_prompt` and `is_trial`. With a `known` decision no pattern is tried, but
 * the rule's limit still applies. Returns the decision, unless a keep or a copy also matched.
 */
struct ql_decision ql_judge(struct ql_decision known, struct ql_context *context, struct ql_history *history,
                            const struct ql_line *line, struct ql_verdict *verdict);
/* Turns a verdict into "shown", and closes the block that would have been hidden with the line. */
void ql_override_to_show(const struct ql_context *context, struct ql_history *history, struct ql_verdict *verdict);

#endif

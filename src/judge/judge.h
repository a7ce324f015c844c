/* Tries the rules on one line's visible text, and says what becomes of it. */
#ifndef QL_JUDGE_JUDGE_H
#define QL_JUDGE_JUDGE_H

#include "judge/context.h"

/*
 * Reads the line's `subject`, `ends_line`, `is_prompt` and `is_trial`. Where the decision is known, no pattern is
 * tried, but its limit is still asked. Returns the decision of a rule that alone decided the line, if one did.
 */
struct ql_decision ql_judge(struct ql_decision known, struct ql_context *context, struct ql_history *history,
                            const struct ql_line *line, struct ql_verdict *verdict);
/* Overturns a verdict that hides the line, and so the lines that would have gone with it. */
void ql_override_to_show(const struct ql_context *context, struct ql_history *history, struct ql_verdict *verdict);

#endif

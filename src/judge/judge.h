/* Tries the rules on one line's visible text, and says what becomes of it. */
#ifndef QL_JUDGE_JUDGE_H
#define QL_JUDGE_JUDGE_H

#include "judge/context.h"

/* The rule that alone decided a line, if one did. */
struct ql_decision {
    struct ql_live_rule *rule;
    size_t spared_length;
};

/* Reads the line's `subject`, `ends_line`, `is_prompt` and `is_trial`. */
struct ql_decision ql_judge(struct ql_context *context, struct ql_history *history, const struct ql_line *line,
                            struct ql_verdict *verdict);
/* The same for a line whose decision is known, so that no pattern is tried. Its limit is still asked. */
void ql_judge_as(struct ql_decision decision, struct ql_context *context, struct ql_history *history,
                 const struct ql_line *line, struct ql_verdict *verdict);
/* Overturns a verdict that hides the line, and so the lines that would have gone with it. */
void ql_show_after_all(const struct ql_context *context, struct ql_history *history, struct ql_verdict *verdict);

#endif

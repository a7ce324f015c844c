/* Asks the rules about a line before it is judged. This changes nothing. */
#ifndef QL_JUDGE_OFFER_H
#define QL_JUDGE_OFFER_H

#include "judge/context.h"

/* Whether a thin's pattern and conditions fit, whatever other rules say. */
bool ql_thin_rule_matches(struct ql_context *context, struct ql_reading reading);
/* The thin that would decide on this frame, whose level has been read, or NULL. */
const struct ql_live_rule *ql_thin_rule_for(struct ql_context *context, struct ql_reading reading);
/* The merge that would decide on this error's first line, or NULL; also if the line would not show without it. */
const struct ql_live_rule *ql_merge_rule_for(struct ql_context *context, const struct ql_history *history,
                                             const struct ql_line *line);

#endif

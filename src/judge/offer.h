/* Runs trials that ask which thin or merge would take a line. A trial changes no state. */
#ifndef QL_JUDGE_OFFER_H
#define QL_JUDGE_OFFER_H

#include "judge/context.h"

/* Whether a thin's pattern and conditions fit, whatever other rules say. */
bool ql_thin_rule_matches(struct ql_context *context, const struct ql_reading *original);
/* The thin that would decide on the frame, or NULL. The frame's level must have been read. */
const struct ql_live_rule *ql_thin_rule_for(struct ql_context *context, struct ql_reading *reading);
/* The merge that would decide on an error's first line. NULL if there is none, or another rule takes the line. */
const struct ql_live_rule *ql_merge_rule_for(struct ql_context *context, const struct ql_history *history,
                                             const struct ql_line *line);

#endif

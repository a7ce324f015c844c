#include "judge/offer.h"

#include "judge/judge.h"
#include "judge/match_state.h"

static const struct ql_preparation offered_frame = {.is_frame = true, .is_offered = true};

/* The level is read into a copy, because the line may yet turn out to be part of a report. */
bool ql_thin_rule_matches(struct ql_context *context, const struct ql_reading *original)
{
    struct ql_engine *engine = context->engine;
    struct ql_reading reading = *original;
    struct ql_line line = {.subject.text = reading.line};
    struct ql_verdict verdict;
    struct ql_match_state state = {context, NULL, &line, &verdict, &reading, .preparation = &offered_frame};
    ql_read_level(&reading, NULL);
    for (struct ql_live_rule *live = engine->first_thin; live && live < engine->rules + engine->rule_count; live++)
        if (live->rule->action == QL_THIN && ql_is_applicable(&state, live) &&
            ql_match_rule(&state, live) == QL_MATCH && !ql_exempt_as_data(&state, live->rule))
            return true;
    return false;
}

/* The rule that would hide or move the line, or NULL. */
static const struct ql_live_rule *taker_of(struct ql_context *context, const struct ql_history *history,
                                           struct ql_reading *reading, struct ql_preparation preparation)
{
    static const struct ql_history none;
    struct ql_line line = {.reading = reading,
                           .preparation = &preparation,
                           .subject.text = reading->line,
                           .ends_line = true,
                           .is_trial = true};
    struct ql_verdict verdict;
    context->scratch->trial = *(history ? history : &none);
    ql_judge(QL_UNKNOWN_DECISION, context, &context->scratch->trial, &line, &verdict);
    return verdict.fate == QL_SHOW ? NULL : verdict.rule;
}

const struct ql_live_rule *ql_thin_rule_for(struct ql_context *context, struct ql_reading *reading)
{
    const struct ql_live_rule *live = taker_of(context, NULL, reading, offered_frame);
    return live && live->rule->action == QL_THIN ? live : NULL;
}

const struct ql_live_rule *ql_merge_rule_for(struct ql_context *context, const struct ql_history *history,
                                             const struct ql_line *line)
{
    struct ql_preparation offered = *line->preparation;
    offered.is_offered = true;
    const struct ql_live_rule *live = taker_of(context, history, line->reading, offered);
    bool would_merge = live && live->rule->action == QL_MERGE;
    return would_merge && !taker_of(context, history, line->reading, *line->preparation) ? live : NULL;
}

#include "judge/offer.h"

#include "judge/judge.h"
#include "judge/match_state.h"

static const struct ql_preparation offered_frame = {.is_frame = true, .is_offered = true};

bool ql_thin_rule_matches(struct ql_context *context, struct ql_reading reading)
{
    struct ql_engine *engine = context->engine;
    struct ql_line line = {.subject.text = reading.line};
    struct ql_verdict verdict;
    struct ql_match_state state = {context, NULL, &line, &verdict, &reading, .preparation = &offered_frame};
    ql_read_level(&reading, NULL);
    for (struct ql_live_rule *live = engine->first_thin; live && live < engine->rules + engine->rule_count; live++)
        if (live->rule->action == QL_THIN && ql_is_in_play(&state, live) && ql_match_rule(&state, live) == QL_MATCH &&
            !ql_spares_as_data(&state, live->rule))
            return true;
    return false;
}

static struct ql_verdict try_out(struct ql_context *context, struct ql_history history, struct ql_reading *reading,
                                 struct ql_preparation preparation)
{
    struct ql_line line = {.reading = reading,
                           .preparation = &preparation,
                           .subject.text = reading->line,
                           .ends_line = true,
                           .is_trial = true};
    struct ql_verdict verdict;
    ql_judge(context, &history, &line, &verdict);
    return verdict;
}

const struct ql_live_rule *ql_thin_rule_for(struct ql_context *context, struct ql_reading reading)
{
    const struct ql_live_rule *live = try_out(context, (struct ql_history){0}, &reading, offered_frame).rule;
    return live && live->rule->action == QL_THIN ? live : NULL;
}

const struct ql_live_rule *ql_merge_rule_for(struct ql_context *context, const struct ql_history *history,
                                             const struct ql_line *line)
{
    struct ql_preparation offered = *line->preparation;
    offered.is_offered = true;
    const struct ql_live_rule *live = try_out(context, *history, line->reading, offered).rule;
    bool would_merge = live && live->rule->action == QL_MERGE;
    return would_merge && try_out(context, *history, line->reading, *line->preparation).fate == QL_SHOW ? live : NULL;
}

#include "judge/offer.h"

#include "judge/judge.h"
#include "judge/match_state.h"

bool ql_thin_rule_matches(struct ql_context *context, ql_span text)
{
    struct ql_engine *engine = context->engine;
    struct ql_reading reading = {.is_frame = true, .is_offered = true};
    struct ql_line line = {.subject.text = text};
    struct ql_verdict verdict;
    struct ql_match_state state = {context, NULL, &line, &verdict, ql_level_by_itself(text), .reading = &reading};
    for (struct ql_live_rule *live = engine->first_thin; live && live < engine->rules + engine->rule_count; live++)
        if (live->rule->action == QL_THIN && ql_is_in_play(&state, live) && ql_match_rule(&state, live) == QL_MATCH)
            return true;
    return false;
}

static struct ql_verdict try_out(struct ql_context *context, const struct ql_history *history, ql_span text,
                                 const struct ql_reading *reading)
{
    struct ql_history copy = history ? *history : (struct ql_history){0};
    struct ql_line line = {.reading = reading, .subject.text = text, .ends_line = true, .is_trial = true};
    struct ql_verdict verdict;
    ql_judge(context, &copy, &line, &verdict);
    return verdict;
}

const struct ql_live_rule *ql_thin_rule_for(struct ql_context *context, ql_span text)
{
    struct ql_reading reading = {ql_level_by_itself(text), .is_frame = true, .is_offered = true};
    const struct ql_live_rule *live = try_out(context, NULL, text, &reading).rule;
    return live && live->rule->action == QL_THIN ? live : NULL;
}

const struct ql_live_rule *ql_merge_rule_for(struct ql_context *context, const struct ql_history *history, ql_span text,
                                             const struct ql_reading *reading)
{
    struct ql_reading offered = *reading;
    offered.is_offered = true;
    const struct ql_live_rule *live = try_out(context, history, text, &offered).rule;
    bool would_merge = live && live->rule->action == QL_MERGE;
    return would_merge && try_out(context, history, text, reading).fate == QL_SHOW ? live : NULL;
}

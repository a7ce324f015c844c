#include "judge/match_state.h"

#include "base/glob.h"
#include "reading/frame.h"
#include "reading/label.h"

bool ql_may_be_taken_by_wildcard(const struct ql_match_state *state)
{
    return !state->context->spared_by_wildcards && !state->context->passes_on && !state->line->is_prompt;
}

static bool is_inner_frame(ql_span text)
{
    struct ql_frame frame = ql_frame_of(ql_without_labels(text));
    return frame.kind && !ql_frame_is_last(&frame) && frame.length == ql_without_labels(text).length;
}

/* JSON, or values with commas between. */
static bool is_record(ql_span text)
{
    return ql_span_starts(text, "{") || ql_span_starts(text, "[{") ||
           ql_span_find_byte(text, ',') < ql_span_find_byte(text, ' ');
}

/* For thin, fold and merge: false where it is sure to let the line go on. */
static bool may_take(const struct ql_match_state *state, const struct ql_rule *rule)
{
    const struct ql_reading *reading = state->reading;
    if (rule->action == QL_FOLD)
        return !state->in_unfolded_message &&
               !(rule->from_pack && state->context->may_carry_data && is_record(state->line->subject.text));
    if (rule->action == QL_MERGE)
        return reading->is_offered ? !reading->is_frame : reading->author && !state->merge;
    return state->context->limits_are_used_up ? is_inner_frame(state->line->subject.text)
                                              : reading->is_offered && reading->is_frame;
}

bool ql_is_in_play(const struct ql_match_state *state, const struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    if (state->context->passes_on ? live->second_look == QL_STANDS_ASIDE : !live->applies_here)
        return false;
    if (ql_rule_lets_lines_go_on(rule) && !may_take(state, rule))
        return false;
    if (ql_rule_is_limit(rule) && state->context->is_discarded)
        return false;
    if (rule->action == QL_KEEP)
        return !state->keep;
    if (rule->action == QL_COPY)
        return !ql_rule_is_wildcard(rule) || !state->context->spared_by_wildcards;
    if (ql_rule_is_wildcard(rule) && !ql_may_be_taken_by_wildcard(state) && !state->context->passes_on)
        return false;
    return !state->decider && !state->in_doubt && !state->in_decided_block;
}

static bool conditions_hold(const struct ql_match_state *state, const struct ql_rule *rule, enum ql_condition_kind kind)
{
    struct ql_context *context = state->context;
    for (const struct ql_condition *condition = rule->conditions; condition; condition = condition->next) {
        if (condition->kind != kind)
            continue;
        ql_span value = kind == QL_IF_FROM ? context->origin(context) : context->thread_name;
        bool is_unknown = kind == QL_IF_FROM && !value.length;
        if (is_unknown ? rule->action != QL_KEEP : ql_glob_matches(condition->value, value) == condition->negated)
            return false;
    }
    return true;
}

uint64_t ql_launchers_label(const struct ql_match_state *state)
{
    return state->context->has_labels ? ql_outer_label_of(state->line->subject.text).hash : 0;
}

struct ql_subject ql_subject_for(const struct ql_match_state *state, const struct ql_rule *rule)
{
    struct ql_subject subject = state->line->subject;
    if (rule->is_unprefixed)
        subject.text = ql_without_labels(subject.text);
    /* These have met the line in its rank, and must know it again. */
    else if (state->context->has_labels && (rule->action == QL_KEEP || ql_rule_is_limit(rule)))
        subject.text = ql_span_from(subject.text, ql_outer_label_of(subject.text).length);
    return subject;
}

enum ql_match ql_match_rules_pattern(const struct ql_match_state *state, struct ql_live_rule *live,
                                     struct ql_pattern *pattern)
{
    struct ql_context *context = state->context;
    enum ql_match match = ql_pattern_match(pattern, ql_subject_for(state, live->rule), &context->scratch->match);
    if (match != QL_RETIRED)
        return match;
    if (!atomic_load_explicit(&live->retirement_told, memory_order_relaxed))
        state->verdict->retired = live;
    /* Skipping any other rule could let a later one hide a line that it would have saved. */
    bool only_hides = live->rule->action == QL_DROP || live->rule->action == QL_CUT;
    return only_hides && pattern == &live->pattern ? QL_NO_MATCH : QL_UNDECIDED;
}

enum ql_match ql_match_rule(const struct ql_match_state *state, struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    bool asks_who_printed = live->has_line_conditions && !state->context->passes_on;
    if (!(rule->levels >> state->level & 1) ||
        (rule->needs_repeat && !state->reading->is_repeat && !state->context->limits_are_used_up))
        return QL_NO_MATCH;
    if (asks_who_printed &&
        (!(rule->streams >> state->context->stream & 1) || !conditions_hold(state, rule, QL_IF_THREAD)))
        return QL_NO_MATCH;
    enum ql_match match = ql_rule_is_wildcard(rule) ? QL_MATCH : ql_match_rules_pattern(state, live, &live->pattern);
    /* Last, because it walks the stack. */
    return match != QL_NO_MATCH && asks_who_printed && !conditions_hold(state, rule, QL_IF_FROM) ? QL_NO_MATCH : match;
}

#include "judge/match_state.h"

#include "base/glob.h"
#include "base/hash.h"

bool ql_may_be_taken_by_wildcard(const struct ql_match_state *state)
{
    return !state->context->exempt_from_wildcards && !state->context->is_forwarded && !state->line->is_prompt;
}

static bool is_inner_frame(struct ql_reading *reading)
{
    const struct ql_frame *frame = ql_frame(reading);
    return frame->kind && !ql_frame_is_last(frame) && frame->length == reading->text.length;
}

/* A quick test for thin, fold and merge: false if the rule certainly does not hide the line. */
static bool may_take(const struct ql_match_state *state, const struct ql_rule *rule)
{
    const struct ql_preparation *preparation = state->preparation;
    /* A fold starts in the middle of a message only if a user's pattern matches that line. */
    if (rule->action == QL_FOLD)
        return !state->in_unfolded_message &&
               !(preparation->continues_message && (rule->from_auto || ql_rule_is_wildcard(rule)));
    if (rule->action == QL_MERGE)
        return preparation->is_offered ? !preparation->is_frame : preparation->author && !state->merge;
    return state->context->limits_are_used_up ? is_inner_frame(state->reading)
                                              : preparation->is_offered && preparation->is_frame;
}

bool ql_exempt_as_data(const struct ql_match_state *state, const struct ql_rule *rule)
{
    if (!rule->from_auto || !state->context->may_be_data || state->preparation->is_under_warning ||
        ql_kinds(state->reading) & (1U << QL_KIND_BAR | (rule->action == QL_THIN ? 0 : QL_IS_LOGGED)))
        return false;
    state->context->has_exempted_data |= !state->preparation->is_offered || rule->action == QL_THIN;
    return true;
}

bool ql_is_applicable(const struct ql_match_state *state, const struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    if (state->context->is_forwarded ? live->action_when_forwarded == QL_IS_SKIPPED : !live->applies_here)
        return false;
    if (ql_rule_falls_through(rule) && !may_take(state, rule))
        return false;
    if (ql_rule_is_limit(rule) && state->context->is_discarded)
        return false;
    if (rule->action == QL_KEEP)
        return !state->keep;
    if (rule->action == QL_COPY)
        return !ql_rule_is_wildcard(rule) || !state->context->exempt_from_wildcards;
    if (ql_rule_is_wildcard(rule) && !ql_may_be_taken_by_wildcard(state) && !state->context->is_forwarded)
        return false;
    return !state->decision.rule && !state->is_undecided && !state->in_decided_block;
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

uint64_t ql_launcher_label(const struct ql_match_state *state)
{
    return state->context->has_labels ? ql_outer_label_of(state->line->subject.text).hash : 0;
}

struct ql_subject ql_subject_for(const struct ql_match_state *state, const struct ql_rule *rule)
{
    struct ql_subject subject = state->line->subject;
    if (rule->is_unprefixed)
        subject.text = state->reading->text;
    /* Keeps and limits matched the unlabelled line in its rank, and must match it again here. */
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
    if (!atomic_load_explicit(&live->retirement_reported, memory_order_relaxed))
        state->verdict->retired = live;
    /* Only a drop or cut can be skipped. Skipping another rule could let a later rule hide a line it protects. */
    bool only_hides = live->rule->action == QL_DROP || live->rule->action == QL_CUT;
    return only_hides && pattern == &live->pattern ? QL_NO_MATCH : QL_UNDECIDED;
}

enum ql_match ql_match_rule(const struct ql_match_state *state, struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    bool asks_who_printed = live->has_line_conditions && !state->context->is_forwarded;
    if (!(rule->levels >> state->reading->severity.level & 1) ||
        (rule->needs_repeat && !state->preparation->is_repeat && !state->context->limits_are_used_up))
        return QL_NO_MATCH;
    if (asks_who_printed &&
        (!(rule->streams >> state->context->stream & 1) || !conditions_hold(state, rule, QL_IF_THREAD)))
        return QL_NO_MATCH;
    enum ql_match match = ql_rule_is_wildcard(rule) ? QL_MATCH : ql_match_rules_pattern(state, live, &live->pattern);
    unsigned kinds = match != QL_NO_MATCH && (rule->kinds || rule->excluded_kinds) ? ql_kinds(state->reading) : 0;
    if ((rule->kinds && !(kinds & rule->kinds)) || kinds & rule->excluded_kinds)
        return QL_NO_MATCH;
    /* from= is tested last, because it walks the stack. */
    return match != QL_NO_MATCH && asks_who_printed && !conditions_hold(state, rule, QL_IF_FROM) ? QL_NO_MATCH : match;
}

uint64_t ql_limit_key(const struct ql_match_state *state, const struct ql_rule *rule)
{
    if (rule->key == QL_KEY_RULE || rule->key == QL_KEY_GROUPS)
        return rule->key == QL_KEY_RULE ? 0 : state->groups_hash | 1;
    ql_span text = ql_subject_for(state, rule).text;
    if (rule->key == QL_KEY_LINE)
        return ql_hash_span(0, text) | 1;
    ql_span labels = ql_span_first(text, text.length - state->reading->text.length);
    if (rule->key == QL_KEY_TEXT)
        return (labels.length ? ql_text_hash : ql_unlabelled_hash)(state->reading) | 1;
    return ql_hash_number(ql_shape(state->reading).hash, ql_hash_template(labels)) | 1;
}

enum ql_allowance ql_ask_limit_of(const struct ql_match_state *state, struct ql_limit_request request)
{
    struct ql_context *context = state->context;
    const struct ql_rule *rule = request.rule->rule;
    request.is_trial = state->line->is_trial;
    if (context->limits_are_used_up)
        return rule->action == QL_EVERY && rule->amount == 1 ? QL_ALLOWED : QL_REFUSED;
    return context->ask_limit(context, &request);
}

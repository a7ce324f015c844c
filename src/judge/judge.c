#include "judge/judge.h"

#include "base/hash.h"
#include "judge/blocks.h"
#include "judge/fold.h"
#include "reading/token.h"

static const struct ql_preparation unprepared;

/* Whether only labels and a logger's prefix precede the offset. One more word may be the logger's name. */
static bool starts_message(struct ql_reading *reading, size_t offset)
{
    ql_span lead = ql_span_from(ql_span_first(reading->line, offset), reading->labels.length);
    if (!ql_span_trim(lead).length)
        return true;
    const struct ql_prefix *prefix = ql_prefix(reading);
    ql_span rest = ql_span_from(lead, prefix->length);
    struct ql_token name = ql_take_token(&rest);
    bool is_name = name.kind == QL_END ||
                   (name.kind != QL_NUMBER && name.kind != QL_MARK && !ql_kinds_in(name.text, &ql_no_prefix));
    ql_span_take_any(&rest, ": ");
    /* "[transformers] " and "[h264 @ 0x5610] " name a library, where "[PASS] " and "[17/20] " are the program's. */
    ql_span field = ql_span_from(lead, 1);
    bool names_library = (ql_span_take_any(&field, "abcdefghijklmnopqrstuvwxyz") && ql_span_starts(field, "] ")) ||
                         ql_span_contains(ql_span_first(reading->text, prefix->length), " @ 0x");
    bool is_loggers = prefix->level != QL_NO_LEVEL || prefix->timestamp_count || prefix->has_location ||
                      (prefix->length && names_library);
    struct ql_prefix of_lead = *prefix;
    of_lead.has_warning_location = ql_warning_location_end(lead);
    return is_loggers && !prefix->follows_text && is_name && !rest.length &&
           !(ql_kinds_in(lead, &of_lead) >> QL_KIND_RESULT & 1);
}

/* A pack's rule takes only its own message. Returns the length of a frame before it; QL_NOT_FOUND after other text. */
__attribute__((noinline)) static size_t start_of_message(struct ql_reading *reading, size_t match_start)
{
    if (starts_message(reading, match_start))
        return 0;
    size_t frame_end = reading->labels.length + ql_frame(reading)->length;
    struct ql_reading behind;
    ql_read(&behind, ql_span_from(reading->line, frame_end));
    return ql_frame(reading)->kind && frame_end <= match_start && starts_message(&behind, match_start - frame_end)
               ? frame_end
               : QL_NOT_FOUND;
}

/* Makes a matching rule the decider, unless it is a pack's rule and other text precedes its message. */
static void set_decider(struct ql_match_state *state, struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    const struct ql_match_scratch *scratch = &state->context->scratch->match;
    ql_span text = state->line->subject.text;
    ql_span searched = ql_subject_for(state, rule).text;
    size_t match_start = ql_rule_is_wildcard(rule) ? 0 : text.length - searched.length + scratch->match_start;
    size_t start = rule->action == QL_CUT ? QL_NOT_FOUND : 0;
    if (rule->from_pack && !rule->from_auto)
        start = start_of_message(state->reading, match_start);
    if (start == QL_NOT_FOUND && rule->action != QL_CUT)
        return;
    state->decision.rule = live;
    state->decision.kept_length = start != QL_NOT_FOUND ? start
                                  : rule->is_unprefixed ? ql_labels_start(text, match_start)
                                                        : match_start;
    if (rule->key == QL_KEY_GROUPS && !ql_rule_is_wildcard(rule))
        state->groups_hash = ql_match_hash_groups(scratch, searched);
}

static void try_rule(struct ql_match_state *state, struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    /* Inside a kept block, another keep can still open a block that reaches further. */
    bool extends_block = rule->action == QL_KEEP && rule->block && state->keep && live->applies_here;
    enum ql_match match = extends_block || ql_is_applicable(state, live) ? ql_match_rule(state, live) : QL_NO_MATCH;
    if (match == QL_NO_MATCH)
        return;
    state->match_count++;
    if (rule->action == QL_COPY) {
        ql_add_copy(state->verdict, live);
        ql_begin_copy_block(state, live);
    } else if (rule->action == QL_KEEP) {
        state->keep = state->keep ? state->keep : live;
        ql_begin_block(state, &state->history->kept, live, QL_SHOW);
    } else if (match == QL_UNDECIDED) {
        state->is_undecided = true;
    } else {
        set_decider(state, live);
    }
}

/* The first candidate from `index` on, or the number of rules. */
static size_t next_candidate(const struct ql_match_state *state, size_t index)
{
    const uint64_t *candidates = state->context->scratch->candidates;
    size_t rule_count = state->context->engine->rule_count;
    for (; index < rule_count; index = (index | 63) + 1) {
        uint64_t bits = candidates[index / 64] >> index % 64;
        if (bits)
            return index + (size_t)__builtin_ctzl(bits);
    }
    return rule_count;
}

static enum ql_fate fate_under_limit(const struct ql_match_state *state, struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    uint64_t label =
        state->context->joins_logs && live->action_when_forwarded == QL_COUNTS_AGAIN ? ql_launcher_label(state) : 0;
    if (state->context->is_forwarded && !label)
        return QL_SHOW;
    enum ql_allowance allowance =
        ql_ask_limit_of(state, (struct ql_limit_request){live, ql_limit_key(state, rule), .label = label});
    state->verdict->limit_reopened = allowance == QL_ALLOWED_AGAIN;
    if (allowance != QL_REFUSED)
        return QL_SHOW;
    return rule->target.length ? QL_MOVE : QL_HIDE;
}

static void try_from(struct ql_match_state *state, size_t first)
{
    struct ql_engine *engine = state->context->engine;
    for (size_t i = first; (i = next_candidate(state, i)) < engine->rule_count; i++) {
        try_rule(state, &engine->rules[i]);
        if (state->decision.rule && i + 1 >= engine->last_keep_or_copy)
            break;
    }
}

static struct ql_live_rule *find_redirect(const struct ql_match_state *state)
{
    struct ql_engine *engine = state->context->engine;
    if (!engine->writes_files || state->context->is_forwarded)
        return NULL;
    for (size_t i = 0; (i = next_candidate(state, i)) < engine->rule_count; i++) {
        struct ql_live_rule *live = &engine->rules[i];
        if (live->rule->action == QL_REDIRECT && live->applies_here &&
            (!ql_rule_is_wildcard(live->rule) || ql_may_be_taken_by_wildcard(state)) &&
            ql_match_rule(state, live) == QL_MATCH)
            return live;
    }
    return NULL;
}

static bool folds(struct ql_match_state *state, struct ql_live_rule *live)
{
    struct ql_open_block block = ql_block_here(state, live);
    block.file = find_redirect(state);
    block.file = block.file || !ql_may_be_taken_by_wildcard(state) ? block.file : state->context->engine->split;
    enum ql_folding folding = ql_folding_of(state, &block);
    bool is_folded = folding == QL_IS_FOLDED;
    block.fate = is_folded ? QL_HIDE : QL_SHOW;
    state->verdict->folded_key = is_folded ? ql_hash_number(live->identity, block.key) | 1 : 0;
    /* The message's later lines are counted by the first fold that did not hide it. */
    if (is_folded || !state->has_tried_fold)
        ql_open_block(state, is_folded ? &state->history->decided : &state->history->unfolded, block);
    state->has_tried_fold = true;
    state->in_unfolded_message = folding == QL_HAS_NEW_VALUE;
    return is_folded;
}

static bool was_shown_by_another(const struct ql_match_state *state, bool will_show)
{
    const struct ql_preparation *preparation = state->preparation;
    /* The table is queried first, because it must count the line in either case. */
    return ql_seen_before(state->context->merging.table(), preparation->merge_key, preparation->author, will_show) &&
           !preparation->start_has_shown;
}

/* Whether a matching thin, fold or merge hides the line. */
static bool takes_line(struct ql_match_state *state, struct ql_live_rule *live)
{
    if (live->rule->action == QL_FOLD)
        return folds(state, live);
    /* A redirected line is not merged, or this rank's file would lack it. */
    if (live->rule->action == QL_MERGE && find_redirect(state))
        return false;
    if (live->rule->action == QL_THIN || state->preparation->is_offered || was_shown_by_another(state, false))
        return !ql_exempt_as_data(state, live->rule);
    state->merge = live;
    return false;
}

static void try_candidates(struct ql_match_state *state)
{
    struct ql_engine *engine = state->context->engine;
    try_from(state, 0);
    while (state->decision.rule && !state->keep && ql_rule_falls_through(state->decision.rule->rule) &&
           !takes_line(state, state->decision.rule)) {
        size_t next = (size_t)(state->decision.rule - engine->rules) + 1;
        state->decision.rule = NULL;
        try_from(state, next);
    }
    if (state->keep && !state->redirect)
        state->redirect = find_redirect(state);
}

static void apply_decider(const struct ql_match_state *state)
{
    struct ql_verdict *verdict = state->verdict;
    struct ql_live_rule *live = verdict->rule = state->decision.rule;
    enum ql_action action = live->rule->action;
    if (ql_rule_is_limit(live->rule))
        verdict->fate = fate_under_limit(state, live);
    else
        verdict->fate = action == QL_REDIRECT ? QL_MOVE : QL_HIDE;
    verdict->kept_length = verdict->fate == QL_HIDE ? state->decision.kept_length : 0;
    if (action != QL_FOLD)
        ql_begin_block(state, &state->history->decided, live, verdict->fate);
}

static void apply_keep(const struct ql_match_state *state, struct ql_live_rule *split)
{
    struct ql_verdict *verdict = state->verdict;
    struct ql_live_rule *file_rule = state->redirect ? state->redirect : split;
    verdict->fate = QL_SHOW;
    verdict->rule = state->keep;
    if (file_rule)
        ql_add_copy(verdict, file_rule);
    /* The block's other lines share the verdict of the first line, which is shown. */
    if (state->decision.rule)
        ql_begin_block(state, &state->history->decided, state->decision.rule, QL_SHOW);
}

static void conclude(const struct ql_match_state *state)
{
    struct ql_verdict *verdict = state->verdict;
    struct ql_live_rule *split = ql_may_be_taken_by_wildcard(state) ? state->context->engine->split : NULL;
    if (state->keep) {
        apply_keep(state, split);
    } else if (state->decision.rule) {
        apply_decider(state);
    } else if (split && !state->in_decided_block) {
        if (state->reading->severity.level >= QL_ERROR || state->is_undecided ||
            state->context->engine->split_also_shows) {
            ql_add_copy(verdict, split);
        } else {
            verdict->fate = QL_MOVE;
            verdict->rule = split;
        }
    }
    /* Count the line for merge only once it is sure to show. Another rank may have shown it in the meantime. */
    if (state->merge && verdict->fate == QL_SHOW && was_shown_by_another(state, true) &&
        !ql_exempt_as_data(state, state->merge->rule)) {
        verdict->fate = QL_HIDE;
        verdict->rule = state->merge;
    }
}

static void try_rules(struct ql_match_state *state, bool has_candidates)
{
    struct ql_engine *engine = state->context->engine;
    if (!state->line->reading && engine->needs_level)
        ql_read_level(state->reading, &state->history->levels);
    if (state->history->has_open_block && !state->preparation->is_frame)
        ql_continue_blocks(state);
    struct ql_live_rule *taker =
        state->preparation->taken_by ? ql_engine_find(engine, state->preparation->taken_by) : NULL;
    if (taker) {
        state->in_decided_block = true;
        state->verdict->rule = taker;
        state->verdict->fate = QL_HIDE;
    }
    if (has_candidates)
        try_candidates(state);
}

__attribute__((noinline)) static struct ql_decision decide(struct ql_decision known, struct ql_context *context,
                                                           struct ql_history *history, const struct ql_line *line,
                                                           struct ql_verdict *verdict, struct ql_screening screening)
{
    struct ql_reading *own = &context->scratch->reading;
    struct ql_match_state state = {context,          history, line, verdict, line->reading ? line->reading : own,
                                   .decision = known};
    state.preparation = line->preparation ? line->preparation : &unprepared;
    if (!line->reading)
        ql_read(own, line->subject.text);
    try_rules(&state, screening.has_candidates);
    conclude(&state);
    if (screening.anchor_hits > state.match_count)
        ql_prefilter_learn(&context->engine->prefilter, line->subject.text, &context->scratch->misfires);
    return state.keep || verdict->copy_count ? (struct ql_decision){0} : state.decision;
}

/* The rules that can take the line, given its level and preparation; NULL for all rules. */
static const uint64_t *rules_for(const struct ql_context *context, const struct ql_line *line)
{
    const struct ql_preparation *preparation = line->preparation;
    if (!preparation || preparation->is_frame || preparation->is_repeat || context->limits_are_used_up)
        return NULL;
    bool may_merge = preparation->author || preparation->is_offered;
    return (may_merge ? context->engine->rules_by_level
                      : context->engine->rules_without_merges)[line->reading->severity.level];
}

inline struct ql_decision ql_judge(struct ql_decision known, struct ql_context *context, struct ql_history *history,
                                   const struct ql_line *line, struct ql_verdict *verdict)
{
    struct ql_engine *engine = context->engine;
    struct ql_screening screening = {0};
    ql_verdict_clear(verdict);
    if (!known.rule)
        screening = ql_prefilter_screen_among(&engine->prefilter, line->subject.text, rules_for(context, line),
                                              context->scratch->candidates);
    bool needs_decision = line->preparation ? engine->split || line->preparation->taken_by : engine->needs_level;
    if (known.rule || screening.has_candidates || needs_decision || history->has_open_block)
        return decide(known, context, history, line, verdict, screening);
    if (screening.anchor_hits)
        ql_prefilter_learn(&engine->prefilter, line->subject.text, &context->scratch->misfires);
    return QL_UNKNOWN_DECISION;
}

void ql_override_to_show(const struct ql_context *context, struct ql_history *history, struct ql_verdict *verdict)
{
    verdict->fate = QL_SHOW;
    verdict->rule = history->decided.rule = NULL;
    verdict->kept_length = verdict->folded_key = 0;
    if (context->engine->split && !context->is_forwarded && !context->exempt_from_wildcards)
        ql_add_copy(verdict, context->engine->split);
}

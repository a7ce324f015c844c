#include "engine/judge.h"

#include "base/glob.h"
#include "base/hash.h"
#include "engine/shape.h"

/* One line on its way through the rules. */
struct hearing {
    struct ql_speaker *speaker;
    struct ql_history *history;
    const struct ql_question *question;
    struct ql_verdict *verdict;
    enum ql_level level;
    struct ql_live_rule *keep;
    struct ql_live_rule *decider;  /* the first other rule that matched */
    struct ql_live_rule *redirect; /* the first that matched; a kept line is copied to its file */
    bool in_doubt;
    bool in_decided_block;
    unsigned match_count;
    size_t match_start;
    uint64_t groups_hash;
};

static bool may_be_taken_by_wildcard(const struct hearing *hearing)
{
    return !hearing->speaker->spared_by_wildcards && !hearing->speaker->passes_on && !hearing->question->is_prompt;
}

static bool is_in_play(const struct hearing *hearing, const struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    if (hearing->speaker->passes_on ? live->second_look == QL_STANDS_ASIDE : !live->applies_here)
        return false;
    if (rule->action == QL_KEEP)
        return !hearing->keep;
    if (rule->action == QL_COPY)
        return !ql_rule_is_wildcard(rule) || !hearing->speaker->spared_by_wildcards;
    if (ql_rule_is_wildcard(rule) && !may_be_taken_by_wildcard(hearing) && !hearing->speaker->passes_on)
        return false;
    return !hearing->decider && !hearing->in_doubt && !hearing->in_decided_block;
}

static bool conditions_hold(const struct hearing *hearing, const struct ql_rule *rule, enum ql_condition_kind kind)
{
    struct ql_speaker *speaker = hearing->speaker;
    for (const struct ql_condition *condition = rule->conditions; condition; condition = condition->next) {
        if (condition->kind != kind)
            continue;
        ql_span value = kind == QL_IF_FROM ? speaker->origin(speaker) : speaker->thread_name;
        bool is_unknown = kind == QL_IF_FROM && !value.length;
        if (is_unknown ? rule->action != QL_KEEP : ql_glob_matches(condition->value, value) == condition->negated)
            return false;
    }
    return true;
}

static enum ql_match match_pattern(const struct hearing *hearing, struct ql_live_rule *live, struct ql_pattern *pattern)
{
    struct ql_speaker *speaker = hearing->speaker;
    enum ql_match match = ql_pattern_match(pattern, hearing->question->subject, &speaker->scratch->match);
    if (match != QL_RETIRED)
        return match;
    if (!atomic_load(&live->retirement_told) && !atomic_exchange(&live->retirement_told, true))
        speaker->retired(speaker, live);
    /* Skipping any other rule could let a later one hide a line that it would have saved. */
    bool only_hides = live->rule->action == QL_DROP || live->rule->action == QL_CUT;
    return only_hides && pattern == &live->pattern ? QL_NO_MATCH : QL_UNDECIDED;
}

static enum ql_match match_rule(const struct hearing *hearing, struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    bool asks_who_printed = live->has_line_conditions && !hearing->speaker->passes_on;
    if (!(rule->levels >> hearing->level & 1))
        return QL_NO_MATCH;
    if (asks_who_printed &&
        (!(rule->streams >> hearing->speaker->stream & 1) || !conditions_hold(hearing, rule, QL_IF_THREAD)))
        return QL_NO_MATCH;
    enum ql_match match = ql_rule_is_wildcard(rule) ? QL_MATCH : match_pattern(hearing, live, &live->pattern);
    /* Last, because it walks the stack. */
    return match != QL_NO_MATCH && asks_who_printed && !conditions_hold(hearing, rule, QL_IF_FROM) ? QL_NO_MATCH
                                                                                                   : match;
}

static void add_copy(struct ql_verdict *verdict, struct ql_live_rule *live)
{
    for (unsigned i = 0; i < verdict->copy_count; i++)
        if (verdict->copies[i] == live)
            return;
    if (verdict->copy_count < QL_MAX_COPIES)
        verdict->copies[verdict->copy_count++] = live;
}

static void open_block(const struct hearing *hearing, struct ql_open_block *block, struct ql_live_rule *live,
                       enum ql_fate fate)
{
    if (!live->rule->block)
        return;
    /* The rest of an unfinished first line is not one of the lines that follow it. */
    *block = (struct ql_open_block){live, live->rule->block_lines + !hearing->question->ends_line, fate};
    hearing->history->has_open_block = true;
}

/* Whether the line belongs to the block. Closes the block behind its last line. */
static bool continue_block(struct hearing *hearing, struct ql_open_block *block)
{
    struct ql_live_rule *live = block->rule;
    if (!live)
        return false;
    bool ends_line = hearing->question->ends_line;
    bool is_rest_of_first_line = block->lines_left > live->rule->block_lines;
    bool belongs = block->lines_left > 0;
    bool is_last = ends_line && block->lines_left <= 1;
    if (belongs && !is_rest_of_first_line && live->rule->block != QL_BLOCK_LINES) {
        enum ql_match match = match_pattern(hearing, live, &live->block_pattern);
        if (match == QL_UNDECIDED)
            belongs = block->fate == QL_SHOW;
        else if (live->rule->block == QL_BLOCK_WHILE)
            belongs = match == QL_MATCH;
        else
            is_last |= match == QL_MATCH;
    }
    block->lines_left -= belongs && ends_line;
    if (!belongs || is_last)
        block->rule = NULL;
    return belongs;
}

__attribute__((noinline)) static void continue_blocks(struct hearing *hearing)
{
    struct ql_history *history = hearing->history;
    struct ql_open_block kept = history->kept;
    struct ql_open_block decided = history->decided;
    if (continue_block(hearing, &history->kept))
        hearing->keep = kept.rule;
    if (!hearing->question->is_prompt && continue_block(hearing, &history->decided)) {
        hearing->in_decided_block = true;
        hearing->verdict->rule = decided.rule;
        hearing->verdict->fate = decided.fate;
        hearing->redirect = decided.fate == QL_MOVE ? decided.rule : NULL;
    }
    history->has_open_block = history->kept.rule || history->decided.rule;
    for (size_t i = 0; i < QL_MAX_COPY_BLOCKS; i++) {
        struct ql_live_rule *copy = history->copied[i].rule;
        if (continue_block(hearing, &history->copied[i]))
            add_copy(hearing->verdict, copy);
        history->has_open_block |= history->copied[i].rule != NULL;
    }
}

static void open_copy_block(const struct hearing *hearing, struct ql_live_rule *live)
{
    struct ql_open_block *blocks = hearing->history->copied;
    size_t slot = 0;
    while (slot < QL_MAX_COPY_BLOCKS && blocks[slot].rule != live)
        slot++;
    for (size_t i = 0; slot == QL_MAX_COPY_BLOCKS && i < QL_MAX_COPY_BLOCKS; i++)
        slot = blocks[i].rule ? slot : i;
    if (slot < QL_MAX_COPY_BLOCKS)
        open_block(hearing, &blocks[slot], live, QL_SHOW);
}

static void try_rule(struct hearing *hearing, struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    /* Inside a kept block, a keep that opens a block of its own still has something to say. */
    bool extends_block = rule->action == QL_KEEP && rule->block && hearing->keep && live->applies_here;
    enum ql_match match = extends_block || is_in_play(hearing, live) ? match_rule(hearing, live) : QL_NO_MATCH;
    if (match == QL_NO_MATCH)
        return;
    hearing->match_count++;
    if (rule->action == QL_COPY) {
        add_copy(hearing->verdict, live);
        open_copy_block(hearing, live);
    } else if (rule->action == QL_KEEP) {
        hearing->keep = hearing->keep ? hearing->keep : live;
        open_block(hearing, &hearing->history->kept, live, QL_SHOW);
    } else if (match == QL_UNDECIDED) {
        hearing->in_doubt = true;
    } else {
        const struct ql_match_scratch *scratch = &hearing->speaker->scratch->match;
        hearing->decider = live;
        hearing->match_start = ql_rule_is_wildcard(rule) ? 0 : scratch->match_start;
        if (rule->key == QL_KEY_GROUPS && !ql_rule_is_wildcard(rule))
            hearing->groups_hash = ql_match_hash_groups(scratch, hearing->question->subject.text);
    }
}

/* The first candidate from `index` on, or the number of rules. */
static size_t next_candidate(const struct hearing *hearing, size_t index)
{
    const uint64_t *candidates = hearing->speaker->scratch->candidates;
    size_t rule_count = hearing->speaker->engine->rule_count;
    for (; index < rule_count; index = (index | 63) + 1) {
        uint64_t bits = candidates[index / 64] >> index % 64;
        if (bits)
            return index + (size_t)__builtin_ctzl(bits);
    }
    return rule_count;
}

static void try_candidates(struct hearing *hearing)
{
    struct ql_engine *engine = hearing->speaker->engine;
    for (size_t i = next_candidate(hearing, 0); i < engine->rule_count; i = next_candidate(hearing, i + 1)) {
        try_rule(hearing, &engine->rules[i]);
        if (hearing->decider && i + 1 >= engine->last_keep_or_copy)
            break;
    }
    if (!hearing->keep || hearing->speaker->passes_on)
        return;
    for (size_t i = next_candidate(hearing, 0); !hearing->redirect && i < engine->rule_count;
         i = next_candidate(hearing, i + 1)) {
        struct ql_live_rule *live = &engine->rules[i];
        if (live->rule->action == QL_REDIRECT && live->applies_here &&
            (!ql_rule_is_wildcard(live->rule) || may_be_taken_by_wildcard(hearing)) &&
            match_rule(hearing, live) == QL_MATCH)
            hearing->redirect = live;
    }
}

static uint64_t limit_key(const struct hearing *hearing, enum ql_key key)
{
    ql_span text = hearing->question->subject.text;
    if (key == QL_KEY_RULE)
        return 0;
    if (key == QL_KEY_GROUPS)
        return hearing->groups_hash | 1;
    return (key == QL_KEY_SHAPE ? ql_shape_hash(text) : ql_hash_span(0, text)) | 1;
}

static enum ql_fate fate_under_limit(const struct hearing *hearing, struct ql_live_rule *live)
{
    struct ql_speaker *speaker = hearing->speaker;
    const struct ql_rule *rule = live->rule;
    ql_limit_cell *cell = speaker->limit_cell(speaker, live, limit_key(hearing, rule->key));
    enum ql_allowance allowance = QL_ALLOWED;
    if (cell && hearing->question->is_trial)
        allowance = ql_limit_would_allow(cell, rule, speaker->now_ms) ? QL_ALLOWED : QL_REFUSED;
    else if (cell)
        allowance = ql_limit_take(cell, rule, speaker->now_ms);
    hearing->verdict->limit_reopened = allowance == QL_ALLOWED_AGAIN;
    if (allowance != QL_REFUSED)
        return QL_SHOW;
    return rule->target.length ? QL_MOVE : QL_HIDE;
}

static void apply_decider(const struct hearing *hearing)
{
    struct ql_verdict *verdict = hearing->verdict;
    struct ql_live_rule *live = verdict->rule = hearing->decider;
    enum ql_action action = live->rule->action;
    if (ql_rule_is_limit(live->rule))
        verdict->fate = hearing->speaker->passes_on ? QL_SHOW : fate_under_limit(hearing, live);
    else
        verdict->fate = action == QL_REDIRECT ? QL_MOVE : QL_HIDE;
    if (action == QL_CUT)
        verdict->spared_length = hearing->match_start;
    open_block(hearing, &hearing->history->decided, live, verdict->fate);
}

static void apply_keep(const struct hearing *hearing, struct ql_live_rule *split)
{
    struct ql_verdict *verdict = hearing->verdict;
    struct ql_live_rule *file_rule = hearing->redirect ? hearing->redirect : split;
    verdict->fate = QL_SHOW;
    verdict->rule = hearing->keep;
    if (file_rule)
        add_copy(verdict, file_rule);
    /* The lines that follow share the verdict of their first, which showed. */
    if (hearing->decider)
        open_block(hearing, &hearing->history->decided, hearing->decider, QL_SHOW);
}

static void conclude(const struct hearing *hearing)
{
    struct ql_verdict *verdict = hearing->verdict;
    struct ql_live_rule *split = may_be_taken_by_wildcard(hearing) ? hearing->speaker->engine->split : NULL;
    if (hearing->keep) {
        apply_keep(hearing, split);
    } else if (hearing->decider) {
        apply_decider(hearing);
    } else if (split && !hearing->in_decided_block) {
        if (hearing->level >= QL_ERROR || hearing->in_doubt) {
            add_copy(verdict, split);
        } else {
            verdict->fate = QL_MOVE;
            verdict->rule = split;
        }
    }
}

__attribute__((noinline)) static unsigned hear(struct hearing *hearing, bool has_candidates)
{
    if (hearing->speaker->engine->needs_level)
        hearing->level = ql_level_of(hearing->question->subject.text, &hearing->history->report);
    if (hearing->history->has_open_block)
        continue_blocks(hearing);
    if (has_candidates)
        try_candidates(hearing);
    conclude(hearing);
    return hearing->match_count;
}

void ql_judge(struct ql_speaker *speaker, struct ql_history *history, const struct ql_question *question,
              struct ql_verdict *verdict)
{
    struct ql_engine *engine = speaker->engine;
    ql_span text = question->subject.text;
    verdict->fate = QL_SHOW;
    verdict->rule = NULL;
    verdict->spared_length = 0;
    verdict->limit_reopened = false;
    verdict->copy_count = 0;

    struct ql_screening screening = ql_prefilter_screen(&engine->prefilter, text, speaker->scratch->candidates);
    unsigned match_count = 0;
    if (screening.has_candidates || engine->needs_level || history->has_open_block) {
        struct hearing hearing = {speaker, history, question, verdict, .level = QL_INFO};
        match_count = hear(&hearing, screening.has_candidates);
    }
    if (screening.anchors_seen > match_count)
        ql_prefilter_learn(&engine->prefilter, text, &speaker->scratch->misfires);
}

static void carry_over(struct ql_open_block *block, const struct ql_engine *engine)
{
    if (block->rule)
        block->rule = ql_engine_find(engine, block->rule->identity);
}

void ql_history_carry_over(struct ql_history *history, const struct ql_engine *engine)
{
    carry_over(&history->kept, engine);
    carry_over(&history->decided, engine);
    for (size_t i = 0; i < QL_MAX_COPY_BLOCKS; i++)
        carry_over(&history->copied[i], engine);
}

#include "judge/engine.h"

#include "base/glob.h"
#include "base/hash.h"
#include "reading/words.h"
#include "rules/target.h"

static const struct ql_rule split_rule = {
    .source = {.file = "QUIETLOG_SPLIT", .text = {"", 0}},
    .name = {"QUIETLOG_SPLIT", sizeof "QUIETLOG_SPLIT" - 1},
    .action = QL_REDIRECT,
    .streams = QL_ALL_STREAMS,
    .levels = QL_ALL_LEVELS,
};
enum { SPLIT_IDENTITY = 1 };

uint64_t *ql_rule_identities(const struct ql_ruleset *set)
{
    size_t table_size = 16;
    while (table_size < 2 * set->rule_count)
        table_size *= 2;
    uint64_t *identities = QL_NEW(set->arena, uint64_t, set->rule_count);
    uint16_t *seen = QL_NEW(set->arena, uint16_t, table_size); /* hash table of 1-based rule numbers */
    if (!identities || !seen)
        return NULL;
    uint16_t index = 0;
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next) {
        uint64_t identity =
            ql_hash_span(ql_hash_span(0, ql_span_of(rule->source.file)), ql_span_trim(rule->source.text));
        size_t slot = identity & (table_size - 1);
        /* Identical rules in one file get different identities. */
        for (; seen[slot]; slot = (slot + 1) & (table_size - 1))
            identity += identities[seen[slot] - 1] == identity;
        identities[index++] = identity;
        seen[slot] = index;
    }
    return identities;
}

static bool fixed_condition_holds(const struct ql_condition *condition, const struct ql_process_facts *facts)
{
    bool holds = false;
    if (condition->kind == QL_IF_RANK) {
        ql_parse_rank_list(condition->value, facts->rank, &holds);
    } else if (condition->kind == QL_IF_PROGRAM) {
        holds = ql_glob_matches(condition->value, facts->program);
    } else if (condition->kind == QL_IF_ENV) {
        ql_span value = ql_span_of(ql_env_find(facts->environment, condition->value));
        holds = value.length && !ql_span_is(value, "0");
    } else {
        return true;
    }
    return holds != condition->negated;
}

/* The origin of a forwarded line is unknown, so a condition on the origin counts in favour of showing the line. */
static void evaluate_conditions(struct ql_live_rule *live, const struct ql_process_facts *facts)
{
    const struct ql_rule *rule = live->rule;
    bool environment_fits = true;
    bool asks_who_printed = rule->streams != QL_ALL_STREAMS;
    live->applies_here = true;
    live->has_line_conditions = rule->streams != QL_ALL_STREAMS || rule->levels != QL_ALL_LEVELS;
    for (const struct ql_condition *condition = rule->conditions; condition; condition = condition->next) {
        bool holds = fixed_condition_holds(condition, facts);
        live->applies_here &= holds;
        live->has_line_conditions |= condition->kind == QL_IF_THREAD || condition->kind == QL_IF_FROM;
        environment_fits &= holds || condition->kind != QL_IF_ENV;
        asks_who_printed |= condition->kind != QL_IF_ENV && (condition->kind != QL_IF_PROGRAM || condition->negated);
    }
    bool only_hides = (rule->action == QL_DROP || rule->action == QL_CUT) && !ql_rule_is_wildcard(rule);
    if (rule->action == QL_LIMIT && rule->sharing == QL_PER_RUN && live->applies_here && !asks_who_printed)
        live->action_when_forwarded = QL_COUNTS_AGAIN;
    else if (environment_fits && (rule->action == QL_KEEP || ql_rule_is_limit(rule)))
        live->action_when_forwarded = QL_PROTECTS;
    else if (live->applies_here && !asks_who_printed && (only_hides || rule->action == QL_MERGE))
        live->action_when_forwarded = QL_APPLIES_AGAIN;
}

static void collect_needs(struct ql_engine *engine, const struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    engine->merges |= rule->action == QL_MERGE;
    engine->streams_with_repeats |= rule->needs_repeat ? rule->streams : 0;
    engine->prepares_lines |= ql_rule_falls_through(rule) || rule->needs_repeat;
    engine->reads_messages |= rule->block == QL_BLOCK_WHOLE;
    engine->needs_level |=
        rule->levels != QL_ALL_LEVELS || rule->kinds || rule->excluded_kinds || ql_rule_falls_through(rule);
    engine->writes_files |= rule->action == QL_REDIRECT || rule->action == QL_COPY || rule->target.length;
    engine->needs_time |= rule->period_ms > 0 || rule->action == QL_MERGE;
    engine->has_wildcard |=
        ql_rule_is_wildcard(rule) && rule->action != QL_KEEP && rule->action != QL_COPY && !ql_rule_falls_through(rule);
    bool uses_name = ql_target_uses(rule->target, QL_FIELD_THREAD);
    for (const struct ql_condition *condition = rule->conditions; condition; condition = condition->next) {
        engine->needs_origin |= condition->kind == QL_IF_FROM;
        uses_name |= condition->kind == QL_IF_THREAD;
    }
    engine->needs_thread_name |= uses_name;
    engine->distinguishes_threads |= uses_name || rule->sharing == QL_PER_THREAD ||
                                     ql_target_uses(rule->target, QL_FIELD_TID) ||
                                     (rule->action == QL_REDIRECT && !rule->target.length);
}

/* Finding a line's kinds is the most expensive step, so `* kind=complaint` is prefiltered by complaint words. */
static struct ql_required_text needs_of(const struct ql_rule *rule, struct ql_arena *arena)
{
    bool takes_any_complaint = ql_rule_is_wildcard(rule) && rule->kinds == 1U << QL_KIND_COMPLAINT;
    return takes_any_complaint ? ql_meaning_required_text(QL_COMPLAINS, arena)
                               : ql_pattern_required_text(&rule->pattern, arena);
}

static bool init_patterns(struct ql_live_rule *live, struct ql_compiler *compiler)
{
    ql_pattern_init(&live->pattern, &live->rule->pattern, compiler);
    if (!live->rule->block_pattern.text.length)
        return true;
    if ((live->block_pattern = QL_NEW(compiler->arena, struct ql_pattern, 1)))
        ql_pattern_init(live->block_pattern, &live->rule->block_pattern, compiler);
    return live->block_pattern;
}

static bool sort_by_level(struct ql_engine *engine, struct ql_arena *arena)
{
    for (enum ql_level level = 0; level < QL_LEVEL_COUNT; level++) {
        uint64_t *bits = engine->rules_by_level[level] = QL_NEW(arena, uint64_t, engine->rule_count / 64 + 1);
        uint64_t *without_merges = engine->rules_without_merges[level] =
            QL_NEW(arena, uint64_t, engine->rule_count / 64 + 1);
        if (!bits || !without_merges)
            return false;
        for (size_t i = 0; i < engine->rule_count; i++) {
            const struct ql_rule *rule = engine->rules[i].rule;
            uint64_t applies = rule->levels >> level & 1 && rule->action != QL_THIN && !rule->needs_repeat;
            bits[i / 64] |= applies << i % 64;
            without_merges[i / 64] |= (applies & (rule->action != QL_MERGE)) << i % 64;
        }
    }
    return true;
}

struct ql_engine *ql_engine_build(const struct ql_ruleset *set, const struct ql_process_facts *facts)
{
    struct ql_arena *arena = set->arena;
    struct ql_engine *engine = QL_NEW(arena, struct ql_engine, 1);
    struct ql_live_rule *rules = QL_NEW(arena, struct ql_live_rule, set->rule_count + 1);
    struct ql_required_text *required = QL_NEW(arena, struct ql_required_text, set->rule_count);
    const uint64_t *identity = ql_rule_identities(set);
    if (!engine || !rules || !required || !identity)
        return NULL;
    engine->rules = rules;
    engine->platform = arena->platform;
    engine->compiler = (struct ql_compiler){.arena = arena, .scanner = ql_scanners()[0]};

    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next, identity++) {
        struct ql_live_rule *live = &rules[engine->rule_count];
        *live = (struct ql_live_rule){.rule = rule, .identity = *identity};
        evaluate_conditions(live, facts);
        /* Under a split, each rank's file is complete. */
        if (rule->switched_off || (rule->action == QL_MERGE && facts->split))
            continue;
        /* Rules for other ranks and programs count too, because those may be this process's children. */
        collect_needs(engine, live);
        if (!live->applies_here && live->action_when_forwarded == QL_IS_SKIPPED)
            continue;
        if (!init_patterns(live, &engine->compiler))
            return NULL;
        required[engine->rule_count++] = needs_of(rule, arena);
        if (rule->action == QL_THIN && !engine->first_thin)
            engine->first_thin = live;
        if (rule->action == QL_KEEP || rule->action == QL_COPY)
            engine->last_keep_or_copy = engine->rule_count;
    }
    engine->prepares_lines |= facts->reads_saved_log && engine->needs_time;
    if (facts->split) {
        engine->split = &rules[engine->rule_count];
        *engine->split = (struct ql_live_rule){.rule = &split_rule, .identity = SPLIT_IDENTITY, .applies_here = true};
        engine->needs_level = engine->has_wildcard = engine->writes_files = true;
        engine->split_also_shows = facts->is_teed;
        engine->distinguishes_threads |= facts->split == QL_SPLIT_THREAD;
    }
    engine->prefilter = (struct ql_prefilter){
        .arena = arena,
        .scanner = engine->compiler.scanner,
        .required = required,
        .pattern_count = engine->rule_count,
    };
    return sort_by_level(engine, arena) && ql_prefilter_build(&engine->prefilter) ? engine : NULL;
}

void ql_engine_release(struct ql_engine *engine)
{
    ql_compiler_release(&engine->compiler);
}

struct ql_live_rule *ql_engine_find(const struct ql_engine *engine, uint64_t identity)
{
    /* Search backwards: the pack auto comes last, and its thin is looked up for every frame. */
    for (size_t i = engine->rule_count; i-- > 0;)
        if (engine->rules[i].identity == identity)
            return &engine->rules[i];
    return identity == SPLIT_IDENTITY ? engine->split : NULL;
}

bool ql_engine_watches_origin(const struct ql_engine *engine, ql_span origin)
{
    for (size_t i = 0; i < engine->rule_count; i++)
        for (const struct ql_condition *condition = engine->rules[i].rule->conditions; condition;
             condition = condition->next)
            if (condition->kind == QL_IF_FROM && ql_glob_matches(condition->value, origin))
                return true;
    return false;
}

#include "cause/evidence.h"

#include "judge/engine.h"
#include "rules/parser.h"

/* The first row that is a prefix of a rule's name counts. */
static const struct {
    const char *start;
    enum ql_role role;
} names[] = {
    {"harmless-", QL_ROLE_HARMLESS}, {"progress-", QL_ROLE_PROGRESS},    {"success-", QL_ROLE_SUCCESS},
    {"preface-", QL_ROLE_PREFACE},   {"follow-on-", QL_ROLE_FOLLOW_ON},  {"witness-", QL_ROLE_WITNESS},
    {"pointer-kill-", QL_ROLE_KILL}, {"pointer-", QL_ROLE_EXIT},         {"wrapper-", QL_ROLE_WRAPPER},
    {"error-", QL_ROLE_ERROR},       {"heading-", QL_ROLE_HEADING},      {"cause-", QL_ROLE_CRASH},
    {"outside-stop-", QL_ROLE_STOP}, {"outside-oom-", QL_ROLE_OOM_KILL}, {"outside-", QL_ROLE_OUTSIDE},
    {"trailer-", QL_ROLE_TRAILER},
};

struct ql_cause_patterns {
    struct ql_engine *engine;
    struct ql_match_scratch scratch;
    unsigned misfires;
    uint64_t candidates[QL_CANDIDATE_WORDS];
};

enum ql_evidence ql_evidence_of(enum ql_role role)
{
    static const enum ql_evidence by_role[QL_ROLE_COUNT] = {
        [QL_ROLE_FOLLOW_ON] = QL_FOLLOW_ON, [QL_ROLE_WITNESS] = QL_WITNESS,       [QL_ROLE_EXIT] = QL_POINTER,
        [QL_ROLE_KILL] = QL_POINTER,        [QL_ROLE_WRAPPER] = QL_POINTER,       [QL_ROLE_HINT] = QL_OWN_ERROR,
        [QL_ROLE_ERROR] = QL_OWN_ERROR,     [QL_ROLE_HEADING] = QL_OWN_ERROR,     [QL_ROLE_CRASH] = QL_OWN_ERROR,
        [QL_ROLE_STOP] = QL_OUTSIDE_CAUSE,  [QL_ROLE_OUTSIDE] = QL_OUTSIDE_CAUSE, [QL_ROLE_OOM_KILL] = QL_OUTSIDE_CAUSE,
        [QL_ROLE_TRAILER] = QL_POINTER,
    };
    return by_role[role];
}

enum ql_role ql_role_of_rule(const struct ql_rule *rule)
{
    for (size_t i = 0; i < QL_COUNT(names); i++)
        if (ql_span_starts(rule->name, names[i].start))
            return names[i].role;
    return QL_ROLE_NONE;
}

/* Puts copies of the user's cause patterns before the set's own. Returns false when memory runs out. */
static bool add_user_rules(struct ql_ruleset *set, const struct ql_rule *rule)
{
    for (struct ql_rule **link = &set->rules; rule && set->rule_count < QL_MAX_RULES; rule = rule->next) {
        if (rule->from_pack || !ql_role_of_rule(rule))
            continue;
        struct ql_rule *copy = QL_NEW(set->arena, struct ql_rule, 1);
        if (!copy)
            return false;
        *copy = *rule;
        copy->action = QL_KEEP;
        copy->conditions = NULL; /* A saved line does not say which program or thread printed it. */
        copy->next = *link;
        *link = copy;
        link = &copy->next;
        set->rule_count++;
    }
    return true;
}

struct ql_cause_patterns *ql_cause_patterns_new(const struct ql_ruleset *active, bool is_in_host,
                                                struct ql_arena *arena)
{
    struct ql_ruleset set = {.arena = arena};
    ql_parse_pack(&(struct ql_parser){.set = &set, .packs = ql_lean_packs}, "causes");
    struct ql_cause_patterns *patterns = QL_NEW(arena, struct ql_cause_patterns, 1);
    if (!patterns || set.problems || !add_user_rules(&set, active ? active->rules : NULL))
        return NULL;
    patterns->engine = ql_engine_build(&set, &(struct ql_process_facts){0});
    if (!patterns->engine)
        return NULL;
    patterns->engine->compiler.without_jit = is_in_host;
    return patterns;
}

void ql_cause_patterns_release(struct ql_cause_patterns *patterns)
{
    ql_match_scratch_release(&patterns->scratch);
    ql_engine_release(patterns->engine);
}

static bool applies(struct ql_live_rule *live, struct ql_reading *reading, struct ql_match_scratch *scratch)
{
    const struct ql_rule *rule = live->rule;
    struct ql_subject subject = {.text = rule->is_unprefixed ? reading->text : reading->line};
    if (!ql_rule_is_wildcard(rule) && ql_pattern_match(&live->pattern, subject, scratch) != QL_MATCH)
        return false;
    return (!rule->kinds || ql_kinds(reading) & rule->kinds) && !(ql_kinds(reading) & rule->excluded_kinds);
}

enum ql_role ql_role_by_pattern(struct ql_cause_patterns *patterns, struct ql_reading *reading)
{
    struct ql_engine *engine = patterns->engine;
    struct ql_screening screening = ql_prefilter_screen(&engine->prefilter, reading->line, patterns->candidates);
    const uint64_t *at_level = engine->rules_by_level[reading->severity.level];
    for (size_t word = 0; screening.has_candidates && word * 64 < engine->rule_count; word++) {
        for (uint64_t bits = patterns->candidates[word] & at_level[word]; bits; bits &= bits - 1) {
            struct ql_live_rule *live = &engine->rules[word * 64 + (size_t)__builtin_ctzl(bits)];
            if (applies(live, reading, &patterns->scratch))
                return ql_role_of_rule(live->rule);
        }
    }
    if (screening.anchor_hits)
        ql_prefilter_learn(&engine->prefilter, reading->line, &patterns->misfires);
    return QL_ROLE_NONE;
}

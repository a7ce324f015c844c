#include "cli/check/reach.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "match/pattern.h"
#include "match/prefilter.h"
#include "match/token.h"
#include "rules/lexer.h"

struct entry {
    const struct ql_rule *rule;
    struct ql_pattern pattern;
    bool ignores_context; /* a match on some text implies a match on every line containing that text */
};

struct analysis {
    struct entry *entries;
    uint64_t *hashes; /* of each pattern's text; 0 for * */
    size_t count;
    struct ql_compiler compiler;
    struct ql_prefilter prefilter;
    struct ql_match_scratch scratch;
};

static bool ignores_context(const struct ql_pattern_text *pattern)
{
    struct ql_pattern_token token;
    for (ql_first_pattern_token(&token, pattern); token.kind != QL_TOKEN_END; ql_next_pattern_token(&token)) {
        bool is_possessive = token.quantifier.length > 1 && ql_span_ends(token.quantifier, "+");
        if (token.kind == QL_TOKEN_ASSERTION || token.kind == QL_TOKEN_LOOKAROUND || token.kind == QL_TOKEN_MODE ||
            token.kind == QL_TOKEN_UNKNOWN || is_possessive)
            return false;
    }
    return true;
}

static bool may_have_alternatives(const struct ql_pattern_text *pattern)
{
    struct ql_pattern_token token;
    for (ql_first_pattern_token(&token, pattern); token.kind != QL_TOKEN_END; ql_next_pattern_token(&token))
        if ((token.kind == QL_TOKEN_BAR && !token.depth) ||
            (token.kind == QL_TOKEN_UNKNOWN && ql_span_find_byte(token.typed, '|') != QL_NOT_FOUND))
            return true;
    return false;
}

static bool has_condition(const struct ql_rule *rule, const struct ql_condition *wanted)
{
    for (const struct ql_condition *condition = rule->conditions; condition; condition = condition->next)
        if (condition->kind == wanted->kind && condition->negated == wanted->negated &&
            ql_span_equal(condition->value, wanted->value))
            return true;
    return false;
}

/* Whether a line that matches both patterns always goes to the rule at `other`. */
static bool outranks(const struct analysis *analysis, size_t other, size_t index)
{
    const struct ql_rule *winner = analysis->entries[other].rule;
    const struct ql_rule *rule = analysis->entries[index].rule;
    /* A redirect still gets a copy of a kept line. */
    bool comes_first = winner->action == QL_KEEP ? rule->action != QL_REDIRECT : other < index;
    if (!comes_first || winner->action == QL_COPY || winner->switched_off || (rule->streams & ~winner->streams) ||
        (rule->levels & ~winner->levels) || ql_rule_falls_through(winner) ||
        (winner->needs_repeat && !rule->needs_repeat) || winner->kinds || winner->excluded_kinds)
        return false;
    for (const struct ql_condition *condition = winner->conditions; condition; condition = condition->next)
        if (!has_condition(rule, condition))
            return false;
    return ql_rule_is_wildcard(winner) || winner->pattern.nocase || !rule->pattern.nocase;
}

static const struct ql_rule *wildcard_or_duplicate(const struct analysis *analysis, size_t index)
{
    const struct ql_pattern_text *pattern = &analysis->entries[index].rule->pattern;
    for (size_t i = 0; i < analysis->count; i++) {
        if ((analysis->hashes[i] && analysis->hashes[i] != analysis->hashes[index]) || !outranks(analysis, i, index))
            continue;
        const struct ql_rule *other = analysis->entries[i].rule;
        if (ql_rule_is_wildcard(other) || other->pattern.literal == pattern->literal)
            return other;
    }
    return NULL;
}

static const struct ql_rule *winner_that_matches(struct analysis *analysis, size_t index, ql_span text)
{
    uint64_t candidates[QL_CANDIDATE_WORDS];
    if (!text.length || !ql_prefilter_screen(&analysis->prefilter, text, candidates).has_candidates)
        return NULL;
    for (size_t i = 0; i < analysis->count; i++) {
        struct entry *other = &analysis->entries[i];
        if ((candidates[i / 64] >> i % 64 & 1) && other->ignores_context && outranks(analysis, i, index) &&
            ql_pattern_match(&other->pattern, (struct ql_subject){.text = text}, &analysis->scratch) == QL_MATCH)
            return other->rule;
    }
    return NULL;
}

/* Tries the other rules on each literal that every line matched by the rule at `index` must contain. */
static const struct ql_rule *broader_rule(struct analysis *analysis, size_t index)
{
    const struct ql_pattern_text *pattern = &analysis->entries[index].rule->pattern;
    if (may_have_alternatives(pattern))
        return NULL;
    char buffer[QL_MAX_PATTERN_BYTES + 1];
    struct ql_text literal = QL_TEXT(buffer);
    struct ql_pattern_token token;
    for (ql_first_pattern_token(&token, pattern);; ql_next_pattern_token(&token)) {
        if (token.kind == QL_TOKEN_TEXT && !token.depth && !token.quantifier.length) {
            ql_text_add(&literal, token.text);
            continue;
        }
        const struct ql_rule *other = winner_that_matches(analysis, index, ql_text_span(&literal));
        if (other || token.kind == QL_TOKEN_END || token.kind == QL_TOKEN_MODE)
            return other;
        ql_text_truncate(&literal, 0);
    }
}

static void prepare(struct analysis *analysis, const struct ql_ruleset *set)
{
    struct ql_required_text *required = ql_check_alloc(QL_NEW(set->arena, struct ql_required_text, set->rule_count));
    analysis->entries = ql_check_alloc(QL_NEW(set->arena, struct entry, set->rule_count));
    analysis->hashes = ql_check_alloc(QL_NEW(set->arena, uint64_t, set->rule_count));
    analysis->compiler.arena = set->arena;
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next, analysis->count++) {
        struct entry *entry = &analysis->entries[analysis->count];
        entry->rule = rule;
        entry->ignores_context = !ql_rule_is_wildcard(rule) && ignores_context(&rule->pattern);
        ql_pattern_init(&entry->pattern, &rule->pattern, &analysis->compiler);
        analysis->hashes[analysis->count] = ql_rule_is_wildcard(rule) ? 0 : ql_hash_span(0, rule->pattern.text) | 1;
        required[analysis->count] = ql_pattern_required_text(&rule->pattern, set->arena);
    }
    analysis->prefilter = (struct ql_prefilter){
        .arena = set->arena, .scanner = ql_scanners()[0], .required = required, .pattern_count = analysis->count};
    if (!ql_prefilter_build(&analysis->prefilter))
        ql_check_alloc(NULL);
}

void ql_warn_of_unreachable(const struct ql_ruleset *set, struct ql_ruleset *warnings)
{
    struct analysis analysis = {0};
    prepare(&analysis, set);
    for (size_t i = 0; i < analysis.count; i++) {
        const struct ql_rule *rule = analysis.entries[i].rule;
        if (rule->from_pack || rule->switched_off || rule->action == QL_KEEP || rule->action == QL_COPY)
            continue;
        const struct ql_rule *other = wildcard_or_duplicate(&analysis, i);
        if (!other && !(other = broader_rule(&analysis, i)))
            continue;
        bool is_kept = other->action == QL_KEEP;
        char *place = ql_describe_line(&other->source);
        ql_ruleset_add_problem(warnings, &rule->source, ql_trim_blanks(rule->source.text).bytes,
                               "warning: this rule is never reached, as the rule at %s %s all of its lines; %s", place,
                               is_kept ? "keeps" : "comes first and takes",
                               is_kept ? "narrow the keep rule, or remove this rule"
                                       : "move this rule up, or remove it");
        free(place);
    }
    ql_match_scratch_release(&analysis.scratch);
    ql_compiler_release(&analysis.compiler);
}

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
    bool ignores_surroundings; /* if it matches some text, it matches every line that holds that text */
};

struct survey {
    struct entry *entries;
    uint64_t *hashes; /* of each pattern's text; 0 for * */
    size_t count;
    struct ql_compiler compiler;
    struct ql_prefilter prefilter;
    struct ql_match_scratch scratch;
};

static bool ignores_surroundings(const struct ql_pattern_text *pattern)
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

/* Whether a line that matches both patterns always goes to the rule at `rival`. */
static bool outranks(const struct survey *survey, size_t rival, size_t index)
{
    const struct ql_rule *winner = survey->entries[rival].rule;
    const struct ql_rule *rule = survey->entries[index].rule;
    /* A redirect still gets a copy of a kept line. */
    bool comes_first = winner->action == QL_KEEP ? rule->action != QL_REDIRECT : rival < index;
    if (!comes_first || winner->action == QL_COPY || winner->switched_off || (rule->streams & ~winner->streams) ||
        (rule->levels & ~winner->levels) || ql_rule_lets_lines_go_on(winner) ||
        (winner->needs_repeat && !rule->needs_repeat) || winner->kinds || winner->excluded_kinds)
        return false;
    for (const struct ql_condition *condition = winner->conditions; condition; condition = condition->next)
        if (!has_condition(rule, condition))
            return false;
    return ql_rule_is_wildcard(winner) || winner->pattern.nocase || !rule->pattern.nocase;
}

static const struct ql_rule *wildcard_or_twin(const struct survey *survey, size_t index)
{
    const struct ql_pattern_text *pattern = &survey->entries[index].rule->pattern;
    for (size_t i = 0; i < survey->count; i++) {
        if ((survey->hashes[i] && survey->hashes[i] != survey->hashes[index]) || !outranks(survey, i, index))
            continue;
        const struct ql_rule *rival = survey->entries[i].rule;
        if (ql_rule_is_wildcard(rival) || rival->pattern.literal == pattern->literal)
            return rival;
    }
    return NULL;
}

static const struct ql_rule *rival_that_matches(struct survey *survey, size_t index, ql_span text)
{
    uint64_t candidates[QL_CANDIDATE_WORDS];
    if (!text.length || !ql_prefilter_screen(&survey->prefilter, text, candidates).has_candidates)
        return NULL;
    for (size_t i = 0; i < survey->count; i++) {
        struct entry *rival = &survey->entries[i];
        if ((candidates[i / 64] >> i % 64 & 1) && rival->ignores_surroundings && outranks(survey, i, index) &&
            ql_pattern_match(&rival->pattern, (struct ql_subject){.text = text}, &survey->scratch) == QL_MATCH)
            return rival->rule;
    }
    return NULL;
}

/* Tries the other rules on each stretch of text that this one's lines must hold, in exactly that case. */
static const struct ql_rule *broader_rule(struct survey *survey, size_t index)
{
    const struct ql_pattern_text *pattern = &survey->entries[index].rule->pattern;
    if (may_have_alternatives(pattern))
        return NULL;
    char buffer[QL_MAX_PATTERN_BYTES + 1];
    struct ql_text stretch = QL_TEXT(buffer);
    struct ql_pattern_token token;
    for (ql_first_pattern_token(&token, pattern);; ql_next_pattern_token(&token)) {
        if (token.kind == QL_TOKEN_TEXT && !token.depth && !token.quantifier.length) {
            ql_text_add(&stretch, token.text);
            continue;
        }
        const struct ql_rule *rival = rival_that_matches(survey, index, ql_text_span(&stretch));
        if (rival || token.kind == QL_TOKEN_END || token.kind == QL_TOKEN_MODE)
            return rival;
        ql_text_truncate(&stretch, 0);
    }
}

static void prepare(struct survey *survey, const struct ql_ruleset *set)
{
    struct ql_needs *needs = ql_must_have(QL_NEW(set->arena, struct ql_needs, set->rule_count));
    survey->entries = ql_must_have(QL_NEW(set->arena, struct entry, set->rule_count));
    survey->hashes = ql_must_have(QL_NEW(set->arena, uint64_t, set->rule_count));
    survey->compiler.arena = set->arena;
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next, survey->count++) {
        struct entry *entry = &survey->entries[survey->count];
        entry->rule = rule;
        entry->ignores_surroundings = !ql_rule_is_wildcard(rule) && ignores_surroundings(&rule->pattern);
        ql_pattern_init(&entry->pattern, &rule->pattern, &survey->compiler);
        survey->hashes[survey->count] = ql_rule_is_wildcard(rule) ? 0 : ql_hash_span(0, rule->pattern.text) | 1;
        needs[survey->count] = ql_pattern_needs(&rule->pattern, set->arena);
    }
    survey->prefilter = (struct ql_prefilter){
        .arena = set->arena, .scanner = ql_scanners()[0], .needs = needs, .pattern_count = survey->count};
    if (!ql_prefilter_build(&survey->prefilter))
        ql_must_have(NULL);
}

void ql_warn_of_unreached(const struct ql_ruleset *set, struct ql_ruleset *warnings)
{
    struct survey survey = {0};
    prepare(&survey, set);
    for (size_t i = 0; i < survey.count; i++) {
        const struct ql_rule *rule = survey.entries[i].rule;
        if (rule->from_pack || rule->switched_off || rule->action == QL_KEEP || rule->action == QL_COPY)
            continue;
        const struct ql_rule *rival = wildcard_or_twin(&survey, i);
        if (!rival && !(rival = broader_rule(&survey, i)))
            continue;
        bool is_kept = rival->action == QL_KEEP;
        char *place = ql_describe_line(&rival->source);
        ql_ruleset_complain(warnings, &rule->source, ql_trim_blanks(rule->source.text).bytes,
                            "warning: this rule is never reached, as the rule at %s %s all of its lines; %s", place,
                            is_kept ? "keeps" : "comes first and takes",
                            is_kept ? "narrow the keep rule, or remove this rule" : "move this rule up, or remove it");
        free(place);
    }
    ql_match_scratch_release(&survey.scratch);
    ql_compiler_release(&survey.compiler);
}

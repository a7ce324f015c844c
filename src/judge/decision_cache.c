#include "judge/decision_cache.h"

#include "match/token.h"

enum { LINES_PER_PROOF = 32, MAX_DOUBLINGS = 16, MAX_CACHED_BYTES = 256 };

/* In a class, the whole range 0-9 treats all digits alike. */
static bool names_a_digit(ql_span typed, bool is_class)
{
    for (size_t i = 0; i < typed.length; i++) {
        if (is_class && ql_span_starts(ql_span_from(typed, i), "0-9") && !strchr("-\\x", typed.bytes[i - 1]))
            i += 2;
        else if (ql_is_digit(typed.bytes[i]))
            return true;
    }
    return false;
}

static bool distinguishes_digits(const struct ql_pattern_text *pattern)
{
    struct ql_pattern_token token;
    for (ql_first_pattern_token(&token, pattern); token.kind != QL_TOKEN_END; ql_next_pattern_token(&token))
        if (token.kind == QL_TOKEN_UNKNOWN || token.kind == QL_TOKEN_REFERENCE ||
            (token.kind == QL_TOKEN_TEXT && names_a_digit(token.text, false)) ||
            (token.kind == QL_TOKEN_CLASS && names_a_digit(token.typed, true)))
            return true;
    return false;
}

/* Whether the text contains the literal, ignoring case and taking all digits for equal. */
static bool may_hold(ql_span text, const struct ql_literal *literal)
{
    for (size_t start = 0; start + literal->length <= text.length; start++) {
        size_t i = 0;
        while (i < literal->length && ((text.bytes[start + i] | 0x20) == literal->bytes[i] ||
                                       (ql_is_digit(text.bytes[start + i]) && ql_is_digit(literal->bytes[i]))))
            i++;
        if (i == literal->length)
            return true;
    }
    return false;
}

/* Whether the text lacks something that the pattern needs, whatever its digits are. */
static bool can_never_match(struct ql_required_text required, ql_span text)
{
    for (size_t start = 0, end; start < required.count; start = end) {
        end = ql_clause_end(required, start);
        while (start < end && !may_hold(text, &required.literals[start]))
            start++;
        if (start == end)
            return true;
    }
    return false;
}

/* Whether more than a line's text may decide what the rule does with it. */
static bool looks_beyond_text(const struct ql_live_rule *live)
{
    const struct ql_rule *rule = live->rule;
    return live->has_line_conditions || rule->kinds || rule->excluded_kinds || rule->needs_repeat ||
           ql_rule_falls_through(rule);
}

/* After the deciding rule, only a keep or a copy can change the verdict. */
static bool all_rules_ignore_digits(const struct ql_engine *engine, const struct ql_live_rule *decider, ql_span text)
{
    for (size_t i = 0; i < engine->rule_count; i++) {
        struct ql_live_rule *live = &engine->rules[i];
        if (live > decider && live->rule->action != QL_KEEP && live->rule->action != QL_COPY)
            continue;
        if (live->digits == QL_DIGITS_UNKNOWN)
            live->digits = distinguishes_digits(&live->rule->pattern) ? QL_DIGITS_MATTER : QL_DIGITS_ARE_ALIKE;
        if ((live->digits == QL_DIGITS_MATTER || looks_beyond_text(live)) &&
            !can_never_match(engine->prefilter.required[i], text))
            return false;
    }
    return true;
}

/* A proof reads every rule, so proofs are rate-limited by the rule count, and back off while the cache has no hit. */
__attribute__((noinline)) static void try_to_cache(struct ql_decision_cache *cache, const struct ql_engine *engine,
                                                   const struct ql_line *line, struct ql_decision decision)
{
    const struct ql_rule *rule = decision.rule->rule;
    ql_span text = line->subject.text;
    if (++cache->lines_since < (LINES_PER_PROOF + 2 * engine->rule_count) << cache->proofs_since_hit)
        return;
    cache->lines_since = 0;
    cache->proofs_since_hit += cache->proofs_since_hit < MAX_DOUBLINGS;
    if (text.length > MAX_CACHED_BYTES || rule->key == QL_KEY_GROUPS ||
        !all_rules_ignore_digits(engine, decision.rule, text))
        return;
    bool is_only_dropped = !engine->needs_level && (rule->action == QL_DROP || rule->action == QL_CUT) &&
                           !rule->block && !decision.kept_length && !line->has_controls && !line->is_prompt;
    cache->entries[cache->count++ % QL_CACHED_DECISIONS] =
        (struct ql_cached_decision){ql_digitless_hash(text), decision, is_only_dropped};
    cache->lengths |= UINT64_C(1) << text.length % 64;
}

inline void ql_judge_cached(struct ql_decision_cache *cache, struct ql_context *context, struct ql_history *history,
                            const struct ql_line *line, struct ql_verdict *verdict)
{
    bool stands_alone = line->ends_line && !line->subject.is_truncated &&
                        !(line->preparation && line->preparation->taken_by) && ql_text_alone_decides(context, history);
    const struct ql_cached_decision *cached = stands_alone ? ql_find_cached_decision(cache, line->subject.text) : NULL;
    struct ql_decision decision =
        ql_judge(cached ? cached->decision : QL_UNKNOWN_DECISION, context, history, line, verdict);
    if (!cached && decision.rule && stands_alone && !looks_beyond_text(decision.rule))
        try_to_cache(cache, context->engine, line, decision);
}

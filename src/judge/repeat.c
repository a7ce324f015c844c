#include "judge/repeat.h"

#include "match/token.h"

enum { VECTOR_BYTES = 16, LINES_PER_PROOF = 32 };
enum { MOST_DOUBLINGS = 16, MOST_MISSES = 1024 };

typedef unsigned char vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef uint64_t halves __attribute__((vector_size(VECTOR_BYTES)));

/* Whether nothing but its text and its stream decides the line. */
static bool stands_alone(const struct ql_context *context, const struct ql_line *line)
{
    return line->ends_line && !line->reading && !line->subject.is_truncated && !context->passes_on &&
           !context->spared_by_wildcards && !context->engine->needs_level;
}

static bool fits(const struct ql_repeat *message, ql_span text)
{
    vector misfits = {0};
    size_t last = text.length - VECTOR_BYTES;
    for (size_t offset = 0; offset < text.length; offset += VECTOR_BYTES) {
        size_t at = ql_min(offset, last);
        vector above = *(const vector *)(text.bytes + at) - *(const vector *)(message->lowest + at);
        misfits |= (vector)(above > *(const vector *)(message->leeway + at));
    }
    return !(((halves)misfits)[0] | ((halves)misfits)[1]);
}

const struct ql_decision *ql_recall_among(struct ql_repeats *repeats, const struct ql_context *context,
                                          const struct ql_history *history, const struct ql_line *line)
{
    ql_span text = line->subject.text;
    for (const struct ql_repeat *message = repeats->messages; message < repeats->messages + repeats->count; message++) {
        if (message->length != text.length || !fits(message, text))
            continue;
        repeats->vain_proofs = repeats->misses = 0;
        return !history->has_open_block && stands_alone(context, line) ? &message->decision : NULL;
    }
    /* The floods are over, and the other lines should not pay for them. */
    if (++repeats->misses == MOST_MISSES)
        repeats->count = repeats->next = repeats->misses = 0;
    return NULL;
}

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

static bool tells_digits_apart(const struct ql_pattern_text *pattern)
{
    struct ql_pattern_token token;
    for (ql_first_pattern_token(&token, pattern); token.kind != QL_TOKEN_END; ql_next_pattern_token(&token))
        if (token.kind == QL_TOKEN_UNKNOWN || token.kind == QL_TOKEN_REFERENCE ||
            (token.kind == QL_TOKEN_TEXT && names_a_digit(token.text, false)) ||
            (token.kind == QL_TOKEN_CLASS && names_a_digit(token.typed, true)))
            return true;
    return false;
}

/* Letter case is folded away, as it is in the literal. */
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
static bool can_never_match(struct ql_needs needs, ql_span text)
{
    for (size_t start = 0, end; start < needs.count; start = end) {
        end = ql_clause_end(needs, start);
        while (start < end && !may_hold(text, &needs.literals[start]))
            start++;
        if (start == end)
            return true;
    }
    return false;
}

static bool all_rules_treat_its_forms_alike(const struct ql_engine *engine, ql_span text)
{
    for (size_t i = 0; i < engine->rule_count; i++) {
        struct ql_live_rule *live = &engine->rules[i];
        if (live->digits == QL_DIGITS_UNASKED)
            live->digits = tells_digits_apart(&live->rule->pattern) ? QL_DIGITS_MATTER : QL_DIGITS_ARE_ALIKE;
        if ((live->digits == QL_DIGITS_MATTER || live->has_line_conditions) &&
            !can_never_match(engine->prefilter.needs[i], text))
            return false;
    }
    return true;
}

__attribute__((noinline)) static void prove_and_keep(struct ql_repeats *repeats, const struct ql_engine *engine,
                                                     ql_span text, struct ql_decision decision)
{
    repeats->lines_since = 0;
    repeats->vain_proofs += repeats->vain_proofs < MOST_DOUBLINGS;
    if (text.length < VECTOR_BYTES || text.length > QL_REPEAT_BYTES || decision.rule->rule->key == QL_KEY_GROUPS ||
        !all_rules_treat_its_forms_alike(engine, text))
        return;
    struct ql_repeat *message = &repeats->messages[repeats->next++ % QL_REPEATS];
    repeats->count += repeats->count < QL_REPEATS;
    message->length = text.length;
    message->decision = decision;
    for (size_t i = 0; i < text.length; i++) {
        bool is_digit = ql_is_digit(text.bytes[i]);
        message->lowest[i] = (unsigned char)(is_digit ? '0' : text.bytes[i]);
        message->leeway[i] = is_digit ? 9 : 0;
    }
}

void ql_remember(struct ql_repeats *repeats, const struct ql_context *context, const struct ql_line *line,
                 struct ql_decision decision)
{
    /* A proof reads every rule, so with more rules it is tried less often. */
    size_t patience = (LINES_PER_PROOF + 2 * context->engine->rule_count) << repeats->vain_proofs;
    if (++repeats->lines_since >= patience && stands_alone(context, line))
        prove_and_keep(repeats, context->engine, line->subject.text, decision);
}

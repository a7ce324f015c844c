#include "judge/fold.h"

#include "base/hash.h"

enum { KEPT_VALUES = 4, MIN_MEAN_COUNT = 3 };

/*
 * The first KEPT_VALUES values of each number are kept for a period. A new value among them shows if the earlier values
 * have come MIN_MEAN_COUNT times on average: the number is then no counter. A full table shows the value too.
 */
static bool is_new_value(const struct ql_match_state *state, const struct ql_open_block *block, uint64_t number,
                         uint64_t value)
{
    struct ql_context *context = state->context;
    for (unsigned i = 0, all_times = 0; i < KEPT_VALUES; i++) {
        uint64_t key = (number + 2UL * i) | 1;
        ql_limit_cell *cell =
            context->find_limit(context, &(struct ql_limit_request){block->rule, key, .file = block->file});
        bool is_kept;
        if (!cell)
            return true;
        unsigned times = ql_limit_keep_value(cell, block->rule->rule, ql_limit_time(context), value, &is_kept);
        if (is_kept)
            return i && !times && all_times >= i * MIN_MEAN_COUNT;
        all_times += times;
    }
    return false;
}

/* Numbers are tracked in shown messages too, or a constant would not be recognised as constant. */
static enum ql_folding count(const struct ql_match_state *state, const struct ql_open_block *block, uint64_t key,
                             const struct ql_shape *shape, unsigned rest_count)
{
    enum ql_key by = block->rule->rule->key;
    const uint32_t *rest = block->message.rest_numbers;
    /* A trial must not change the table, and its result is never final. */
    bool is_watched = by == QL_KEY_SHAPE && !state->line->is_trial && !state->context->limits_are_used_up;
    bool has_new_value = false;
    for (unsigned i = 0; is_watched && i < shape->number_count + rest_count; i++)
        has_new_value |=
            is_new_value(state, block, ql_hash_number(key, i),
                         i < shape->number_count ? ql_masked_number_hash(state->reading->text, shape->numbers[i])
                                                 : rest[i - shape->number_count]);
    key =
        by == QL_KEY_TEXT ? ql_hash_span(key, (ql_span){(const char *)rest, sizeof block->message.rest_numbers}) : key;
    if (ql_ask_limit_of(state, (struct ql_limit_request){block->rule, key | 1, .file = block->file}) != QL_REFUSED)
        return QL_IS_NOT_FOLDED;
    return has_new_value ? QL_HAS_NEW_VALUE : QL_IS_FOLDED;
}

/* A Python warning is known to have several lines. Under any other message, further lines may be rows of data. */
static bool may_have_rows(const struct ql_match_state *state, const struct ql_open_block *block)
{
    return block->rule->rule->from_auto && state->context->may_be_data && !block->message.is_python_warning;
}

enum ql_folding ql_folding_of(const struct ql_match_state *state, struct ql_open_block *block)
{
    const struct ql_rule *rule = block->rule->rule;
    const struct ql_message *message = &block->message;
    /* A colon or a bare level announces more text. Folding the line without that text would orphan the text. */
    bool expects_more =
        ql_span_ends(ql_span_trim(state->reading->text), ":") || !ql_span_trim(ql_message_text(state->reading)).length;
    bool is_heading = rule->from_auto && !message->line_count && expects_more;
    if (message->introduces_traceback || message->rest_kinds & rule->excluded_kinds || is_heading ||
        (message->line_count && may_have_rows(state, block)) || (state->context->is_discarded && !block->file))
        return QL_IS_NOT_FOLDED;
    struct ql_shape shape = {0};
    if (rule->key == QL_KEY_SHAPE)
        shape = ql_shape(state->reading);
    block->key = rule->key == QL_KEY_SHAPE ? shape.hash : ql_limit_key(state, rule);
    if (rule->key == QL_KEY_SHAPE || rule->key == QL_KEY_TEXT)
        block->key = ql_hash_number(block->key, message->rest_shape);
    enum ql_folding folding =
        count(state, block, block->key, &shape, (unsigned)ql_min(message->rest_number_count, QL_REST_NUMBERS));
    return folding == QL_IS_FOLDED && ql_exempt_as_data(state, rule) ? QL_IS_NOT_FOLDED : folding;
}

bool ql_folds_late_line(const struct ql_match_state *state, struct ql_open_block *block)
{
    struct ql_message *message = &block->message;
    const struct ql_rule *rule = block->rule->rule;
    bool is_keyed_by_text = rule->key == QL_KEY_SHAPE || rule->key == QL_KEY_TEXT;
    struct ql_shape shape = ql_shape(state->reading);
    ql_message_add(message, state->reading);
    if (!block->key || may_have_rows(state, block) ||
        message->rest_kinds & (rule->excluded_kinds | 1U << QL_KIND_RESULT))
        return false;
    return !is_keyed_by_text ||
           count(state, block, ql_hash_number(~block->key, message->rest_shape), &shape, 0) == QL_IS_FOLDED;
}

#include "judge/fold.h"

#include "base/hash.h"

enum { KEPT_VALUES = 4, TIMES_OF_A_CONSTANT = 3 };

static bool is_refused(const struct ql_match_state *state, const struct ql_open_block *block, uint64_t key)
{
    return ql_ask_limit_of(state, (struct ql_limit_request){block->rule, key | 1, .file = block->file}) == QL_REFUSED;
}

/*
 * The first few values of each number are kept. A new one is news if the earlier ones have come three times each on
 * average, so that the number is a constant or a choice, and no counter. With no room to tell, it is news too.
 */
static bool is_news(const struct ql_match_state *state, const struct ql_open_block *block, unsigned place,
                    uint64_t value)
{
    struct ql_context *context = state->context;
    for (unsigned i = 0, all_times = 0; i < KEPT_VALUES; i++) {
        uint64_t key = ql_hash_number(block->key, place * KEPT_VALUES + i) | 1;
        ql_limit_cell *cell =
            context->find_limit(context, &(struct ql_limit_request){block->rule, key, .file = block->file});
        bool is_kept;
        if (!cell)
            return true;
        unsigned times = ql_limit_keep_value(cell, block->rule->rule, ql_limit_time(context), value, &is_kept);
        if (is_kept)
            return i && !times && all_times >= i * TIMES_OF_A_CONSTANT;
        all_times += times;
    }
    return false;
}

/* Every number is watched, also in a message that shows, or a constant one would not be known for one. */
static bool has_news(const struct ql_match_state *state, const struct ql_open_block *block,
                     const struct ql_shape *shape)
{
    bool has_any = false;
    for (unsigned i = 0; i < shape->figure_count; i++)
        has_any |= is_news(state, block, i, shape->figures[i]);
    for (unsigned i = 0; i < ql_min(block->message.rest_figure_count, QL_REST_FIGURES); i++)
        has_any |= is_news(state, block, QL_SHAPE_FIGURES + i, block->message.rest_figures[i]);
    return has_any;
}

/* A Python warning is known to have more lines. Under another, they may be rows of data. */
static bool may_have_rows(const struct ql_match_state *state, const struct ql_open_block *block)
{
    return block->rule->rule->from_auto && state->context->may_carry_data && !block->message.is_python_warning;
}

enum ql_folding ql_folding_of(const struct ql_match_state *state, struct ql_open_block *block)
{
    const struct ql_rule *rule = block->rule->rule;
    const struct ql_message *message = &block->message;
    /* Behind a colon or a bare level comes the rest of the message. Where that was not found, it would be left alone.
     */
    bool goes_on =
        ql_span_ends(ql_span_trim(state->reading->text), ":") || !ql_span_trim(ql_message_text(state->reading)).length;
    bool is_heading = rule->from_auto && !message->line_count && goes_on;
    if (message->introduces_traceback || message->rest_kinds & rule->excluded_kinds || is_heading ||
        (message->line_count && may_have_rows(state, block)) || (state->context->is_discarded && !block->file))
        return QL_GOES_ON;
    struct ql_shape shape = rule->key == QL_KEY_SHAPE ? ql_shape(state->reading) : (struct ql_shape){0};
    block->key = rule->key == QL_KEY_SHAPE ? shape.hash : ql_limit_key(state, rule);
    if (rule->key == QL_KEY_SHAPE || rule->key == QL_KEY_TEXT)
        block->key = ql_hash_number(block->key, message->rest_shape);
    if (rule->key == QL_KEY_TEXT)
        block->key =
            ql_hash_span(block->key, (ql_span){(const char *)message->rest_figures, sizeof message->rest_figures});
    /* A trial must change nothing, and what it finds is never final. */
    bool is_asked = !state->line->is_trial && !state->context->limits_are_used_up;
    bool brings_news = rule->key == QL_KEY_SHAPE && is_asked && has_news(state, block, &shape);
    if (!is_refused(state, block, block->key))
        return QL_GOES_ON;
    return brings_news ? QL_IS_NEWS : ql_spares_as_data(state, rule) ? QL_GOES_ON : QL_IS_FOLDED;
}

bool ql_folds_late_line(const struct ql_match_state *state, struct ql_open_block *block)
{
    struct ql_message *message = &block->message;
    const struct ql_rule *rule = block->rule->rule;
    bool goes_by_wording = rule->key == QL_KEY_SHAPE || rule->key == QL_KEY_TEXT;
    ql_message_add(message, state->reading);
    if (!block->key || may_have_rows(state, block) ||
        message->rest_kinds & (rule->excluded_kinds | 1U << QL_KIND_RESULT))
        return false;
    return !goes_by_wording || is_refused(state, block, ql_hash_number(~block->key, message->rest_shape));
}

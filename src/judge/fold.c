#include "judge/fold.h"

#include "base/hash.h"

static bool is_refused(const struct ql_match_state *state, const struct ql_open_block *block, uint64_t key,
                       uint64_t figure)
{
    return ql_ask_limit_of(state, (struct ql_limit_request){block->rule, key | 1, block->file, .figure = figure}) ==
           QL_REFUSED;
}

/* Every number is watched, also in a message that shows, or a constant one would not be known for one. */
static bool has_news(const struct ql_match_state *state, const struct ql_open_block *block,
                     const struct ql_shape *shape)
{
    uint64_t rest = block->message.rest_figures;
    bool is_news = rest && !is_refused(state, block, ql_hash_number(block->key, QL_SHAPE_FIGURES), rest);
    for (unsigned i = 0; i < shape->figure_count; i++)
        is_news |= !is_refused(state, block, ql_hash_number(block->key, i), shape->figures[i] | 1);
    return is_news;
}

bool ql_folds(const struct ql_match_state *state, struct ql_open_block *block)
{
    const struct ql_rule *rule = block->rule->rule;
    const struct ql_message *message = &block->message;
    /* Behind a colon comes the rest of the message, and where that was not found it would be left alone. */
    bool is_heading = rule->from_auto && !message->line_count && ql_span_ends(ql_span_trim(state->reading->text), ":");
    if (message->introduces_traceback || message->rest_kinds & rule->excluded_kinds || is_heading ||
        (state->context->is_discarded && !block->file))
        return false;
    struct ql_shape shape = rule->key == QL_KEY_SHAPE ? ql_shape(state->reading) : (struct ql_shape){0};
    block->key = rule->key == QL_KEY_SHAPE ? shape.hash : ql_limit_key(state, rule);
    if (rule->key == QL_KEY_SHAPE || rule->key == QL_KEY_TEXT)
        block->key = ql_hash_number(block->key, message->rest_shape);
    if (rule->key == QL_KEY_TEXT)
        block->key = ql_hash_number(block->key, message->rest_figures);
    bool is_news = rule->key == QL_KEY_SHAPE && has_news(state, block, &shape);
    return is_refused(state, block, block->key, 0) && !is_news && !ql_spares_as_data(state, rule);
}

bool ql_folds_late_line(const struct ql_match_state *state, struct ql_open_block *block)
{
    struct ql_message *message = &block->message;
    const struct ql_rule *rule = block->rule->rule;
    bool goes_by_wording = rule->key == QL_KEY_SHAPE || rule->key == QL_KEY_TEXT;
    ql_message_add(message, state->reading);
    if (!block->key || message->rest_kinds & (rule->excluded_kinds | 1U << QL_KIND_RESULT))
        return false;
    return !goes_by_wording || is_refused(state, block, ql_hash_number(~block->key, message->rest_shape), 0);
}

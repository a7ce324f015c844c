#include "judge/blocks.h"

#include "judge/fold.h"

void ql_add_copy(struct ql_verdict *verdict, struct ql_live_rule *live)
{
    for (unsigned i = 0; i < verdict->copy_count; i++)
        if (verdict->copies[i] == live)
            return;
    if (verdict->copy_count < QL_MAX_COPIES)
        verdict->copies[verdict->copy_count++] = live;
}

struct ql_open_block ql_block_here(const struct ql_match_state *state, struct ql_live_rule *live)
{
    const struct ql_input *input = state->line->input;
    struct ql_following following = {.bytes = QL_SPAN("")};
    if (input && input->rest.length && state->line->part == QL_WHOLE_LINE)
        following = (struct ql_following){input->rest, state->context->writes_whole_messages &&
                                                           input->line_count == 1 && !input->continues};
    /* The rest of an unfinished first line is not one of the lines that follow it. */
    struct ql_open_block block = {live, ql_launcher_label(state), live->rule->block_lines + !state->line->ends_line,
                                  .rank_slot = (uint32_t)ql_rank_slot(state->reading->labels),
                                  .first = state->reading->severity};
    if (live->rule->block == QL_BLOCK_WHOLE)
        block.message = ql_message_of(state->reading, following, &state->context->scratch->lookahead);
    return block;
}

void ql_open_block(const struct ql_match_state *state, struct ql_open_block *slot, struct ql_open_block block)
{
    if (state->preparation->is_frame)
        return;
    *slot = block;
    state->history->has_open_block = true;
}

void ql_begin_block(const struct ql_match_state *state, struct ql_open_block *slot, struct ql_live_rule *live,
                    enum ql_fate fate)
{
    if (!live->rule->block)
        return;
    struct ql_open_block block = ql_block_here(state, live);
    block.fate = fate;
    ql_open_block(state, slot, block);
}

static bool continues_message(const struct ql_match_state *state, struct ql_open_block *block)
{
    struct ql_message *message = &block->message;
    struct ql_severity severity = state->reading->severity;
    bool is_late = !message->line_count;
    bool is_fold = block->rule->rule->action == QL_FOLD;
    /* Another rank's warning may land in the middle of a traceback. */
    if ((severity.place && !block->first.place) ||
        (is_late && !(message->may_continue && ql_message_includes(message, state->reading))))
        return false;
    message->line_count -= !is_late && state->line->ends_line;
    if (!is_fold)
        return true;
    bool repeats =
        (severity.level < QL_ERROR || block->first.level >= QL_ERROR) && (!is_late || ql_folds_late_line(state, block));
    state->verdict->continues_fold |= block->fate == QL_HIDE;
    /* The message shows after all, and no fold may take its other lines. */
    if (block->fate == QL_HIDE && !repeats) {
        state->history->unfolded = *block;
        state->history->unfolded.fate = QL_SHOW;
    }
    return repeats || block->fate == QL_SHOW;
}

/* Whether the line belongs to the block. Closes the block behind its last line. */
static bool continue_open_block(struct ql_match_state *state, struct ql_open_block *block)
{
    struct ql_live_rule *live = block->rule;
    /* Another rank's line may land in the middle of it. */
    if (block->label != ql_launcher_label(state))
        return false;
    bool ends_line = state->line->ends_line;
    bool is_rest_of_first_line = block->lines_left > live->rule->block_lines;
    bool belongs = block->lines_left > 0;
    bool is_last = ends_line && block->lines_left <= 1;
    if (belongs && !is_rest_of_first_line && live->rule->block == QL_BLOCK_WHOLE) {
        belongs = continues_message(state, block);
    } else if (belongs && !is_rest_of_first_line && live->rule->block != QL_BLOCK_LINES) {
        enum ql_match match = ql_match_rules_pattern(state, live, live->block_pattern);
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

static bool continue_block(struct ql_match_state *state, struct ql_open_block *block)
{
    return block->rule && continue_open_block(state, block);
}

void ql_continue_blocks(struct ql_match_state *state)
{
    struct ql_history *history = state->history;
    struct ql_live_rule *keep = history->kept.rule;
    struct ql_live_rule *decider = history->decided.rule;
    enum ql_fate fate = history->decided.fate;
    if (continue_block(state, &history->kept))
        state->keep = keep;
    state->in_unfolded_message = continue_block(state, &history->unfolded);
    if (!state->line->is_prompt && continue_block(state, &history->decided)) {
        state->in_decided_block = true;
        state->verdict->rule = decider;
        state->verdict->fate = fate;
        state->redirect = fate == QL_MOVE ? decider : NULL;
    }
    state->in_unfolded_message |= state->verdict->continues_fold;
    history->has_open_block = history->kept.rule || history->decided.rule || history->unfolded.rule ||
                              history->interrupted[0] || history->interrupted[1];
    for (size_t i = 0; i < QL_MAX_COPY_BLOCKS; i++) {
        struct ql_live_rule *copy = history->copied[i].rule;
        if (continue_block(state, &history->copied[i]))
            ql_add_copy(state->verdict, copy);
        history->has_open_block |= history->copied[i].rule != NULL;
    }
}

void ql_switch_to_rank(struct ql_history *history, ql_interrupted waiting, struct ql_labels labels)
{
    struct ql_open_block *blocks[QL_MESSAGE_BLOCKS] = {&history->decided, &history->unfolded};
    size_t slot = ql_rank_slot(labels);
    for (size_t i = 0; i < QL_MESSAGE_BLOCKS; i++) {
        struct ql_open_block *block = blocks[i];
        if (block->rule && block->message.labels && block->rank_slot != slot) {
            waiting[i][block->rank_slot] = *block;
            history->interrupted[i] |= 1U << block->rank_slot;
            block->rule = NULL;
        }
        if (!block->rule && history->interrupted[i] >> slot & 1)
            *block = waiting[i][slot];
        history->interrupted[i] &= ~(1U << slot);
    }
}

void ql_begin_copy_block(const struct ql_match_state *state, struct ql_live_rule *live)
{
    struct ql_open_block *blocks = state->history->copied;
    size_t slot = 0;
    while (slot < QL_MAX_COPY_BLOCKS && blocks[slot].rule != live)
        slot++;
    for (size_t i = 0; slot == QL_MAX_COPY_BLOCKS && i < QL_MAX_COPY_BLOCKS; i++)
        slot = blocks[i].rule ? slot : i;
    if (slot < QL_MAX_COPY_BLOCKS)
        ql_begin_block(state, &blocks[slot], live, QL_SHOW);
}

static void carry_over(struct ql_open_block *block, const struct ql_engine *engine)
{
    block->rule = block->rule ? ql_engine_find(engine, block->rule->identity) : NULL;
    block->file = block->file ? ql_engine_find(engine, block->file->identity) : NULL;
}

void ql_history_carry_over(struct ql_history *history, const struct ql_engine *engine)
{
    memset(history->interrupted, 0, sizeof history->interrupted);
    carry_over(&history->kept, engine);
    carry_over(&history->decided, engine);
    carry_over(&history->unfolded, engine);
    for (size_t i = 0; i < QL_MAX_COPY_BLOCKS; i++)
        carry_over(&history->copied[i], engine);
}

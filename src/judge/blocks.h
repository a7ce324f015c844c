/* Tracks blocks: lines that share the verdict of their first line, by lines=, while=, until= or whole. */
#ifndef QL_JUDGE_BLOCKS_H
#define QL_JUDGE_BLOCKS_H

#include "judge/match_state.h"

/* Returns the block that would start at the current line. */
struct ql_open_block ql_block_here(const struct ql_match_state *state, struct ql_live_rule *live);
/* Stores the block in `slot`, unless the current line is a frame. */
void ql_open_block(const struct ql_match_state *state, struct ql_open_block *slot, struct ql_open_block block);
/* ql_block_here followed by ql_open_block. Does nothing for a rule without a block. */
void ql_begin_block(const struct ql_match_state *state, struct ql_open_block *slot, struct ql_live_rule *live,
                    enum ql_fate fate);
void ql_begin_copy_block(const struct ql_match_state *state, struct ql_live_rule *live);
/* The `decided` and `unfolded` blocks of messages that another rank's line has interrupted. Needs no zeroing. */
typedef struct ql_open_block ql_interrupted[QL_MESSAGE_BLOCKS][QL_FOLLOWED_RANKS];

/* Where ranks interleave, call before each line: parks another rank's open message and resumes this rank's. */
void ql_switch_to_rank(struct ql_history *history, ql_interrupted waiting, struct ql_labels labels);
/* Gives the line the verdicts of the blocks that it belongs to, and closes the others. */
void ql_continue_blocks(struct ql_match_state *state);
/* Call after a reload. A block stays open if its rule still exists. */
void ql_history_carry_over(struct ql_history *history, const struct ql_engine *engine);

void ql_add_copy(struct ql_verdict *verdict, struct ql_live_rule *live);

#endif

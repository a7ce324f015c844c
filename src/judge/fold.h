/* Decides whether a fold hides a message: only if all its lines are repeats and no number has a new value. */
#ifndef QL_JUDGE_FOLD_H
#define QL_JUDGE_FOLD_H

#include "judge/match_state.h"

/* A message with a new value is exempt from later folds too. */
enum ql_folding { QL_IS_NOT_FOLDED, QL_HAS_NEW_VALUE, QL_IS_FOLDED };

/* For a message's first line. Reads the message, rule and file from `block`, and sets the block's key. */
enum ql_folding ql_folding_of(const struct ql_match_state *state, struct ql_open_block *block);
/* For a line that came in a later write, and so is no part of the key. Also counts the lines of a shown message. */
bool ql_folds_late_line(const struct ql_match_state *state, struct ql_open_block *block);

#endif

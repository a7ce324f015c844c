/* Whether a fold hides a message: only if all of it repeats what has shown, and none of its numbers is news. */
#ifndef QL_JUDGE_FOLD_H
#define QL_JUDGE_FOLD_H

#include "judge/match_state.h"

/* For a message's first line. `block` has the message, its rule and its file, and gets its key. */
bool ql_folds(const struct ql_match_state *state, struct ql_open_block *block);
/* For a line that came in a later write, and so was no part of that key. Lines of a message that shows count too. */
bool ql_folds_late_line(const struct ql_match_state *state, struct ql_open_block *block);

#endif

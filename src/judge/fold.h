/* Whether a fold hides a message: only if all of it repeats what has shown, and none of its numbers is news. */
#ifndef QL_JUDGE_FOLD_H
#define QL_JUDGE_FOLD_H

#include "judge/match_state.h"

/* News is safe from later folds too. */
enum ql_folding { QL_IS_NOT_FOLDED, QL_HAS_NEW_VALUE, QL_IS_FOLDED };

/* For a message's first line. `block` has the message, its rule and its file, and gets its key. */
enum ql_folding ql_folding_of(const struct ql_match_state *state, struct ql_open_block *block);
/* For a line that came in a later write, and so was no part of that key. Lines of a message that shows count too. */
bool ql_folds_late_line(const struct ql_match_state *state, struct ql_open_block *block);

#endif

/*
 * A message's later lines may come in later writes, after its first has been folded or merged. Holding that one back
 * would lose it at a SIGKILL. So it is hidden, a copy is kept, and the copy shows if a later line turns out to differ.
 */
#ifndef QL_AUTO_RESTORE_H
#define QL_AUTO_RESTORE_H

#include "judge/context.h"

/* One writer's, by rank. Starts zeroed. */
typedef struct ql_hidden_start *ql_hidden_starts[QL_FOLLOWED_RANKS];

/* For each line, once it is judged. Returns the lines that must show before it; they are valid until the next call. */
ql_span ql_restore(ql_hidden_starts starts, const struct ql_platform *platform, const struct ql_line *line,
                   const struct ql_verdict *verdict);
void ql_hidden_starts_free(ql_hidden_starts starts, const struct ql_platform *platform);

#endif

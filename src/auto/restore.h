/*
 * Restores the hidden start of a message whose later line, in a later write, differs. Holding the start instead would
 * lose it at a SIGKILL, so the start is hidden at once, and a copy of up to 32 KiB is kept for each rank slot.
 */
#ifndef QL_AUTO_RESTORE_H
#define QL_AUTO_RESTORE_H

#include "judge/context.h"

/* One writer's copies, indexed by ql_rank_slot. Starts zeroed. */
typedef struct ql_hidden_start *ql_hidden_starts[QL_FOLLOWED_RANKS];

/* Call for each judged line. Returns the lines that must show before it, which are valid until the next call. */
ql_span ql_restore(ql_hidden_starts starts, const struct ql_platform *platform, const struct ql_line *line,
                   const struct ql_verdict *verdict);
void ql_hidden_starts_free(ql_hidden_starts starts, const struct ql_platform *platform);

#endif

/* Groups ranks that printed the same line, so that hundreds of ranks fit on a screen. */
#ifndef QL_CAUSE_GROUPS_H
#define QL_CAUSE_GROUPS_H

#include "base/arena.h"
#include "cause/diagnosis.h"

enum { QL_MAX_RANK_GROUPS = 64, QL_RANGES_BYTES = 32 };

struct ql_rank_group {
    const struct ql_rank_state *first;
    size_t count;
    uint64_t silent_seconds;      /* the minimum in the group */
    char ranges[QL_RANGES_BYTES]; /* "0-1,3", or "0,2,4,... (256)" where they do not fit */
};

struct ql_rank_groups {
    struct ql_rank_group *groups;
    size_t count;
    size_t ranks_left_out; /* beyond QL_MAX_RANK_GROUPS groups */
};

enum ql_grouping { QL_BY_LAST_LINE, QL_BY_FOLLOW_ON /* leaves out ranks without a follow-on */ };

/*
 * The smallest group comes first, and among equal sizes the group that fell silent first. Lines that differ only in
 * their numbers, and different follow-ons, get separate groups only if that makes at most `wanted` groups.
 */
struct ql_rank_groups ql_group_ranks(const struct ql_rank_state *ranks, size_t count, enum ql_grouping by,
                                     size_t wanted, struct ql_arena *arena);

#endif

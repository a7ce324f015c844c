/* Ranks that said the same are told once, so that hundreds fit a screen. */
#ifndef QL_CAUSE_GROUPS_H
#define QL_CAUSE_GROUPS_H

#include "base/arena.h"
#include "cause/diagnosis.h"

enum { QL_MAX_RANK_GROUPS = 64, QL_RANGES_BYTES = 32 };

struct ql_rank_group {
    const struct ql_rank_state *first;
    size_t count;
    uint64_t silent_seconds;      /* the least among them */
    char ranges[QL_RANGES_BYTES]; /* "0-1,3", or "0,2,4,... (256)" where they do not fit */
};

struct ql_rank_groups {
    struct ql_rank_group *groups;
    size_t count;
    size_t ranks_left_out; /* for want of groups */
};

enum ql_grouping { QL_BY_LAST_LINE, QL_BY_FOLLOW_ON /* ranks without one take no part */ };

/*
 * The smallest group comes first, and of two alike the one that fell silent earlier. Lines that differ only in their
 * figures, and follow-ons, are told apart where that makes at most `wanted` groups.
 */
struct ql_rank_groups ql_group_ranks(const struct ql_rank_state *ranks, size_t count, enum ql_grouping by,
                                     size_t wanted, struct ql_arena *arena);

#endif

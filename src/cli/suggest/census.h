/* Counts a log's most frequent groups of lines in bounded memory. */
#ifndef QL_CLI_SUGGEST_CENSUS_H
#define QL_CLI_SUGGEST_CENSUS_H

#include "cli/suggest/group.h"

enum { QL_MAX_GROUPS = 8192 };

/* Starts zeroed. */
struct ql_census {
    uint64_t line_count;
    uint64_t frame_count; /* of progress bars */
    char frame[200];      /* one of them */
    bool has_evicted;
    struct ql_census_slot {
        uint64_t key;
        uint64_t weight;
        struct ql_group *group;
    } slots[QL_MAX_GROUPS];
};

/* A group is valid until the next line is counted. */
struct ql_group *ql_census_count(struct ql_census *census, uint64_t key, const struct ql_sighting *sighting);
/* NULL if the key is not among the frequent ones. */
struct ql_group *ql_census_find(struct ql_census *census, uint64_t key);
/* Ends the counting: moves all groups to `groups`, and returns their number. */
size_t ql_census_take_groups(struct ql_census *census, struct ql_group *groups[QL_MAX_GROUPS]);

#endif

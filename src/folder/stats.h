/* Gathers the run's counts for stats.json and the closing summary. Needs a large stack. */
#ifndef QL_FOLDER_STATS_H
#define QL_FOLDER_STATS_H

#include "shm/counters.h"

#define QL_STATS_FORMAT 1

struct ql_rule_stats {
    uint64_t identity;
    uint64_t counts[QL_OUTCOME_COUNT];
    ql_span name;
    ql_span pattern;
    ql_span example;
};

struct ql_stats {
    struct ql_rule_stats *rules;
    size_t count;
    size_t capacity;
    struct ql_arena *arena;
};

/* The counts of the rules that matched something on this machine. */
struct ql_stats ql_stats_here(struct ql_arena *arena);
/* This machine's counts plus those that other machines have saved in the folder. */
struct ql_stats ql_stats_of_run(struct ql_arena *arena);

/* Rewrites stats.json with this process's active rules, if the run has a folder. Inside exclusive work. */
void ql_stats_write(void);
/* Rewrites stats.json for a killed run that ql_shared_sweep has found, and closes that run's mailbox. */
void ql_stats_recover(void);
/* Stores the active rules in shared memory, as ql_stats_recover runs in an unrelated process. Inside exclusive work. */
void ql_stats_share_rules(void);

#endif

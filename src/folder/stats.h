/* The run's counts, gathered for stats.json and the closing summary. Needs a large stack. */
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

/* Of the rules that matched something on this machine. */
struct ql_stats ql_stats_here(struct ql_arena *arena);
/* The same with what other machines have reported in the folder. */
struct ql_stats ql_stats_of_run(struct ql_arena *arena);

/* Renews stats.json, if the run has a folder, with the rules that this process has in force. Inside exclusive work. */
void ql_stats_write(void);
/* The same for a killed run, as ql_shared_sweep finds it. */
void ql_stats_rescue(void);
/* Leaves the list of the rules in force for that, as the sweeper cannot know them. Inside exclusive work. */
void ql_stats_share_rules(void);

#endif

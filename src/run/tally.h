/* The run's counts, gathered for stats.json and the closing summary. Needs a large stack. */
#ifndef QL_RUN_TALLY_H
#define QL_RUN_TALLY_H

#include "run/shared.h"

#define QL_STATS_FORMAT 1

struct ql_tally {
    uint64_t identity;
    uint64_t counts[QL_OUTCOME_COUNT];
    char name[QL_MAX_NAME_BYTES + 8];
};

struct ql_tallies {
    struct ql_tally *rules;
    size_t count;
    size_t capacity;
};

/* Of the rules that matched something in `shared`. */
struct ql_tallies ql_tallies_of(const struct ql_shared *shared, struct ql_arena *arena);
/* The same with what other machines have reported in the folder, and with every rule in force first, if given. */
struct ql_tallies ql_tallies_of_run(const struct ql_shared *shared, const struct ql_ruleset *in_force,
                                    struct ql_arena *arena);

/* Renews stats.json, if the run has a folder. Inside exclusive work. */
void ql_stats_write(void);

#endif

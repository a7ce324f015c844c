/* Decides which processes of a run count as failed, and which of them are candidates for the root cause. */
#ifndef QL_CAUSE_CANDIDATES_H
#define QL_CAUSE_CANDIDATES_H

#include "cause/history.h"

enum { QL_MAX_RANKS = 1 << 20 };

struct ql_histories {
    struct ql_process_history *processes;
    size_t count;
    size_t rank_limit; /* the highest rank plus 1, or 0 */
    bool ran_env;
};

#define QL_EACH_PROCESS(process, all)                                                                                \
    for (const struct ql_process_history *(process) = (all)->processes; (process) < (all)->processes + (all)->count; \
         (process)++)

static inline bool ql_process_has(const struct ql_process_history *process, unsigned traits)
{
    return ql_record_has(process->record, traits);
}

/* A launcher has no rank, even if another launcher numbered it. */
static inline int ql_rank_of(const struct ql_process_history *process)
{
    bool has_rank = ql_process_has(process, QL_HAS_RANK) && !ql_process_has(process, QL_SPEAKS_FOR_OTHERS);
    return has_rank && (unsigned)process->record->rank < QL_MAX_RANKS ? process->record->rank : QL_NO_RANK;
}

/* Whether the process's end makes the run a failure, judged by its own record alone. */
bool ql_plainly_fails_run(const struct ql_record *record, bool ran_env);
/* The same question, judged by all the run's processes. */
bool ql_fails_run(const struct ql_process_history *process, const struct ql_histories *all);
/* Whether the job went on after the process had ended. */
bool ql_is_outlived(const struct ql_process_history *process, const struct ql_histories *all);

struct ql_candidate {
    const struct ql_process_history *process;
    bool is_doubtful; /* the parent script may have failed for another reason */
};

/* Lists the main processes that failed and were not outlived. A child replaces a parent that forwarded its failure. */
size_t ql_find_candidates(const struct ql_histories *all, bool takes_outlived, struct ql_candidate *candidates);

#endif

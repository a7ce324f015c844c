/* Lists this user's live runs on this machine, from /dev/shm and /proc. */
#ifndef QL_CLI_RUNS_LIVE_H
#define QL_CLI_RUNS_LIVE_H

#include "base/arena.h"

#define QL_UNREACHABLE_REASON "it has printed nothing yet, has no /dev/shm, or runs another version of quietlog"

struct ql_live_run {
    uint64_t id; /* 0 if unreachable: the process has the library, but no shared memory */
    int first_pid;
    uint64_t age_seconds;
    int *pids;
    size_t process_count;
    ql_span command; /* the arguments, each ended by NUL */
    /* The rest is set only for a reachable run. */
    uint64_t shown;
    uint64_t hidden;
    const char *folder; /* or NULL */
    bool is_shell;      /* an interactive shell, whose jobs are separate runs */
};

struct ql_live_runs {
    struct ql_live_run *runs; /* the oldest first */
    size_t count;
    uint64_t ticks; /* when the list was read, in ticks since boot */
    struct ql_arena arena;
};

/* Also saves the counts of killed runs. The caller must not have any run's shared memory mapped. */
void ql_live_runs_read(struct ql_live_runs *live);
void ql_live_runs_release(struct ql_live_runs *live);

const struct ql_live_run *ql_live_run_in(const struct ql_live_runs *live, const char *folder);
/* Finds a run by the pid of any of its processes, or by a unique prefix of its id. */
const struct ql_live_run *ql_live_run_named(const struct ql_live_runs *live, const char *name);

#endif

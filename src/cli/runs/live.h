/* This user's live runs on this machine, and which of them, or which folder, a command's RUN means. */
#ifndef QL_CLI_RUNS_LIVE_H
#define QL_CLI_RUNS_LIVE_H

#include "base/arena.h"

#define QL_UNREACHABLE_REASON "it has printed nothing yet, has no /dev/shm, or runs another version of quietlog"

struct ql_live_run {
    uint64_t id; /* 0 for a process that is out of reach: it has the library, but no shared memory */
    int first_pid;
    uint64_t age_seconds;
    int *pids;
    size_t process_count;
    ql_span command; /* its words, each ended by NUL */
    /* Only within reach. */
    uint64_t shown;
    uint64_t hidden;
    const char *folder; /* or NULL */
    bool is_shell;      /* an interactive one, whose jobs are runs of their own */
};

struct ql_live_runs {
    struct ql_live_run *runs; /* the oldest first */
    size_t count;
    uint64_t ticks; /* since boot, when they were read */
    struct ql_arena arena;
};

/* Also saves the counts of killed runs. This process must have no shared memory. */
void ql_live_runs_read(struct ql_live_runs *live);
void ql_live_runs_release(struct ql_live_runs *live);

const struct ql_live_run *ql_live_run_in(const struct ql_live_runs *live, const char *folder);
/* By the pid of any of its processes, or by the start of its id. */
const struct ql_live_run *ql_live_run_named(const struct ql_live_runs *live, const char *name);

#endif

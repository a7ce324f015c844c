/* What a process hands down to its descendants, in one environment variable. */
#ifndef QL_JOB_INHERITED_H
#define QL_JOB_INHERITED_H

#include "base/arena.h"

enum { QL_LAUNCHER_COUNT = 9, QL_MAX_KNOWN_LOGS = 8 };

enum ql_run_flag {
    QL_IS_INTERACTIVE_SHELL = 1 << 0, /* each job that it starts is a new run */
    QL_HAS_NO_SHARED_MEMORY = 1 << 1, /* so its absence does not mean that the run has ended */
    QL_STARTED_APART = 1 << 2,        /* other machines or first processes may belong to the same job */
    QL_IS_RANK = 1 << 3,
    QL_IS_RELAYED = 1 << 4,
    QL_NEEDS_ORIGIN = 1 << 5, /* stdout must not mix the text of several callers */
    QL_HAS_JOB_RANK = 1 << 6, /* a number that LOCAL_RANK does not replace */
    /* Of the process that handed this state down. If that is a launcher, its ranks' streams are data as well. */
    QL_STDOUT_IS_DATA = 1 << 7,
    QL_STDERR_IS_SAME_DATA = 1 << 8,
    QL_IS_BELOW_LAUNCHER = 1 << 9, /* and above its ranks: the two flags before stay the launcher's */
    QL_MAY_NOT_CLONE = 1 << 10,    /* a seccomp filter was installed, and children inherit it */
    QL_TASKS_STAY_APART = 1 << 11, /* a launcher above labels its tasks' lines, or gives each a file */
};

enum ql_role {
    QL_ROLE_STDOUT = 1 << 0,
    QL_ROLE_STDERR = 1 << 1,
    QL_ROLE_SUBSTITUTION = 1 << 2, /* a shell's $(...): wildcards spare it */
};

struct ql_known_log {
    uint64_t identity;
    uint64_t roles;
};

/* Only 64-bit words: it is written out word by word. */
struct ql_inherited_numbers {
    uint64_t version;
    uint64_t id;              /* names the shared memory */
    uint64_t job_key;         /* names the folder for those that started apart */
    uint64_t job_earliest_ns; /* as in struct ql_job */
    uint64_t batch_job;
    uint64_t session;
    uint64_t flags;
    uint64_t machine;
    uint64_t settings_hash;
    uint64_t started_ns;
    uint64_t first_pid;
    uint64_t started_ticks;
    uint64_t shell_group;
    uint64_t rank;
    uint64_t signs[QL_LAUNCHER_COUNT]; /* hashes of the launchers' variables */
    uint64_t rank_variables[QL_LAUNCHER_COUNT];
    struct ql_known_log logs[QL_MAX_KNOWN_LOGS]; /* newest first */
    uint64_t directory_length;
};

struct ql_inherited {
    struct ql_inherited_numbers numbers;
    const char *directory;   /* where the run started */
    const char *found_rules; /* the file that was found where QUIETLOG_RULES is unset, or "" */
};

/* Empty when memory runs out. */
ql_span ql_inherited_encode(struct ql_inherited *inherited, struct ql_arena *arena);
/* False for anything that this version did not write. */
bool ql_inherited_decode(struct ql_inherited *inherited, const char *encoded, struct ql_arena *arena);

/* With too many, the oldest is forgotten, and so becomes data. */
void ql_inherited_add_log(struct ql_inherited *inherited, uint64_t identity, uint64_t roles);
/* 0 for a stream that is no known log. */
uint64_t ql_inherited_roles_of(const struct ql_inherited *inherited, uint64_t identity);

#endif

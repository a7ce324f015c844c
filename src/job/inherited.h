/* What a process hands down to its descendants, in one environment variable. */
#ifndef QL_JOB_INHERITED_H
#define QL_JOB_INHERITED_H

#include "base/arena.h"

enum { QL_LAUNCHER_COUNT = 11, QL_MAX_KNOWN_STREAMS = 8 };

enum ql_run_flag {
    QL_IS_INTERACTIVE_SHELL = 1 << 0, /* each job that it starts is a new run */
    QL_HAS_NO_SHARED_MEMORY = 1 << 1, /* so its absence does not mean that the run has ended */
    QL_STARTED_APART = 1 << 2,        /* other machines or first processes may belong to the same job */
    QL_IS_RANK = 1 << 3,
    QL_IS_RELAYED = 1 << 4,
    QL_NEEDS_ORIGIN = 1 << 5,      /* stdout must not mix the text of several callers */
    QL_HAS_JOB_RANK = 1 << 6,      /* a number that LOCAL_RANK does not replace */
    QL_IS_BELOW_LAUNCHER = 1 << 7, /* and above its ranks, so `outputs` stay the launcher's */
    QL_LAUNCHER_MERGES = 1 << 8,   /* that launcher labels its ranks' lines */
    QL_MAY_NOT_CLONE = 1 << 9,     /* a seccomp filter was installed, and children inherit it */
    QL_IS_BARE_COMMAND = 1 << 10,  /* only LD_PRELOAD started the run, and only wrappers have run in it */
    QL_IS_LEFT_ALONE = 1 << 11,    /* that command is a text tool, so the run has no log */
    QL_CONTINUES_RUN = 1 << 12,    /* the run began on another machine */
};

enum ql_stream_role {
    QL_SERVES_STDOUT = 1 << 0,
    QL_SERVES_STDERR = 1 << 1,
    QL_SERVES_SUBSTITUTION = 1 << 2, /* a shell's $(...): wildcards spare it */
    QL_SERVES_FORWARDER = 1 << 3,    /* it leads to a launcher or the relay, so its log's traits are not its own */
};

/* A destination whose text is filtered. */
struct ql_known_stream {
    uint64_t identity;
    uint64_t roles;
    uint64_t log; /* a ql_log */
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
    uint64_t launch;     /* a hash of the launches that led to this process */
    uint64_t job;        /* the same for ranks that may be merged; 0 for a process that is none */
    uint64_t outputs[2]; /* the ql_log of the stdout and the stderr of the process that handed this down */
    uint64_t own_stdout; /* the identity of the batch job's or the container's */
    uint64_t log_opener; /* the first process that had this stderr's log */
    uint64_t markers[QL_LAUNCHER_COUNT]; /* hashes of the launchers' variables */
    uint64_t rank_variables[QL_LAUNCHER_COUNT];
    struct ql_known_stream streams[QL_MAX_KNOWN_STREAMS]; /* newest first */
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

/* Its roles add to those that it had. With too many, the oldest is forgotten, and so becomes data. */
void ql_inherited_add_stream(struct ql_inherited *inherited, struct ql_known_stream stream);
/* It has no roles where it is not known. */
struct ql_known_stream ql_inherited_stream(const struct ql_inherited *inherited, uint64_t identity);

#endif

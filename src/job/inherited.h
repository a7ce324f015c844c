/* The state that a process passes to its descendants, encoded in QUIETLOG_STATE. */
#ifndef QL_JOB_INHERITED_H
#define QL_JOB_INHERITED_H

#include "base/arena.h"

enum { QL_LAUNCHER_COUNT = 11, QL_MAX_KNOWN_STREAMS = 8 };

enum ql_run_flag {
    QL_IS_INTERACTIVE_SHELL = 1 << 0, /* each job of this shell is a new run */
    QL_HAS_NO_SHARED_MEMORY = 1 << 1, /* so a missing file does not mean that the run has ended */
    QL_STARTED_APART = 1 << 2,        /* other machines or first processes may belong to the same job */
    QL_IS_RANK = 1 << 3,
    QL_IS_RELAYED = 1 << 4,
    QL_NEEDS_ORIGIN = 1 << 5,      /* stdout must not mix the text of several callers */
    QL_HAS_JOB_RANK = 1 << 6,      /* the rank is job-wide, so LOCAL_RANK does not replace it */
    QL_IS_BELOW_LAUNCHER = 1 << 7, /* between a launcher and its ranks; `outputs` stay the launcher's */
    QL_LAUNCHER_MERGES = 1 << 8,   /* the launcher labels its ranks' lines, and merges them itself */
    QL_MAY_NOT_CLONE = 1 << 9,     /* a seccomp filter was installed, and children inherit it */
    QL_IS_BARE_COMMAND = 1 << 10,  /* only LD_PRELOAD started the run, and only wrappers have run in it */
    QL_IS_UNFILTERED = 1 << 11,    /* the bare command is a text tool, so the run has no log */
    QL_CONTINUES_RUN = 1 << 12,    /* the run began on another machine */
};

enum ql_stream_role {
    QL_SERVES_STDOUT = 1 << 0,
    QL_SERVES_STDERR = 1 << 1,
    QL_SERVES_SUBSTITUTION = 1 << 2, /* a shell's $(...), which is exempt from wildcards */
    QL_SERVES_FORWARDER = 1 << 3,    /* a pipe to a launcher or the relay; the traits are the final log's */
};

/* A destination whose text is filtered. */
struct ql_known_stream {
    uint64_t identity;
    uint64_t roles;
    uint64_t log; /* a ql_log */
};

/* All members are 64-bit, as the struct is encoded word by word. A change must raise VERSION in inherited.c. */
struct ql_inherited_numbers {
    uint64_t version;
    uint64_t id;              /* names the shared memory */
    uint64_t job_key;         /* names the folder of ranks that start apart */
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
    uint64_t job;        /* equal for ranks that may be merged; 0 outside a job */
    uint64_t outputs[2]; /* the ql_log of the parent's stdout and stderr, which a rank's pipes take on */
    uint64_t own_stdout; /* the identity of the batch job's or container's stdout */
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
/* False unless this version of the format wrote `encoded`. */
bool ql_inherited_decode(struct ql_inherited *inherited, const char *encoded, struct ql_arena *arena);

/* Adds to the roles of a known stream. If the table is full, the oldest stream is dropped and becomes data. */
void ql_inherited_add_stream(struct ql_inherited *inherited, struct ql_known_stream stream);
/* An unknown stream has no roles. */
struct ql_known_stream ql_inherited_stream(const struct ql_inherited *inherited, uint64_t identity);

#endif

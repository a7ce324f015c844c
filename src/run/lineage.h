/* What a process hands down to its descendants, in one environment variable. */
#ifndef QL_RUN_LINEAGE_H
#define QL_RUN_LINEAGE_H

#include "base/arena.h"

enum { QL_SIGN_COUNT = 6, QL_RANK_VARIABLE_COUNT = 6, QL_MAX_KNOWN_LOGS = 8 };

enum ql_lineage_flag {
    QL_IS_INTERACTIVE_SHELL = 1 << 0, /* each job that it starts is a new run */
    QL_HAS_NO_SHARED_MEMORY = 1 << 1, /* so its absence does not mean that the run has ended */
    QL_STARTED_APART = 1 << 2,        /* other machines or first processes may belong to the same family */
    QL_IS_RANK = 1 << 3,
    QL_IS_RELAYED = 1 << 4,
    QL_NEEDS_ORIGIN = 1 << 5, /* stdout must not mix the text of several callers */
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
struct ql_lineage_numbers {
    uint64_t version;
    uint64_t id;     /* names the shared memory */
    uint64_t family; /* names the folder for those that started apart */
    uint64_t flags;
    uint64_t machine;
    uint64_t settings_hash;
    uint64_t started_ns;
    uint64_t founder_pid;
    uint64_t founded_ticks;
    uint64_t shell_group;
    uint64_t rank;
    uint64_t signs[QL_SIGN_COUNT]; /* hashes of the launchers' variables */
    uint64_t rank_variables[QL_RANK_VARIABLE_COUNT];
    struct ql_known_log logs[QL_MAX_KNOWN_LOGS]; /* newest first */
    uint64_t directory_length;
};

struct ql_lineage {
    struct ql_lineage_numbers numbers;
    const char *directory;   /* where the run started */
    const char *found_rules; /* the file that was found where QUIETLOG_RULES is unset, or "" */
};

/* Empty when memory runs out. */
ql_span ql_lineage_encode(struct ql_lineage *lineage, struct ql_arena *arena);
/* False for anything that this version did not write. */
bool ql_lineage_decode(struct ql_lineage *lineage, const char *encoded, struct ql_arena *arena);

void ql_lineage_add_log(struct ql_lineage *lineage, uint64_t identity, uint64_t roles);
/* 0 for a stream that is no known log. */
uint64_t ql_lineage_roles_of(const struct ql_lineage *lineage, uint64_t identity);

#endif

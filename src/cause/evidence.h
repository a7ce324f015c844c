/* Matches a line against the cause patterns: the rules of the pack `causes`, and user rules that are named alike. */
#ifndef QL_CAUSE_EVIDENCE_H
#define QL_CAUSE_EVIDENCE_H

#include "reading/reading.h"

enum ql_evidence {
    QL_NO_EVIDENCE,
    QL_FOLLOW_ON,     /* follows from another failure, or is a launcher's boilerplate: never the cause */
    QL_WITNESS,       /* the writer waited for a peer in vain: the best guess if no cause was printed */
    QL_POINTER,       /* a launcher or shell says who ended, and how, but not why */
    QL_OWN_ERROR,     /* the writer's own failure */
    QL_OUTSIDE_CAUSE, /* the scheduler or the kernel says why it ended the job: a time limit, memory, a node */
    QL_EVIDENCE_COUNT,
};

/* A line's role, which is finer than its evidence. The start of a rule's name gives the role: see docs/why.md. */
enum ql_role {
    QL_ROLE_NONE,
    QL_ROLE_HARMLESS, /* neither an error nor a sign of life */
    QL_ROLE_RESULT,   /* a result whose template has come before */
    QL_ROLE_PROGRESS, /* a step is counted, or a bar moves */
    QL_ROLE_NEW_RUN,
    QL_ROLE_SUCCESS,
    QL_ROLE_PREFACE, /* the lines above say how the job ended, and its output follows */
    QL_ROLE_FOLLOW_ON,
    QL_ROLE_WITNESS,
    QL_ROLE_EXIT,    /* a process ended badly, and may have said why before */
    QL_ROLE_TRAILER, /* like an exit, and the line above says why */
    QL_ROLE_KILL,    /* a process died of a signal that left it no time to say why */
    QL_ROLE_WRAPPER, /* a part of the job failed, and another line has the reason */
    QL_ROLE_HINT,    /* no error, but worded like one */
    QL_ROLE_ERROR,   /* of a sort that programs often survive */
    QL_ROLE_HEADING, /* heads a fatal error, whose message follows */
    QL_ROLE_CRASH,
    QL_ROLE_STOP, /* the job was told to stop, perhaps for another's failure */
    QL_ROLE_OUTSIDE,
    QL_ROLE_OOM_KILL,
    QL_ROLE_COUNT,
};

enum ql_role ql_role_of_rule(const struct ql_rule *rule);
enum ql_evidence ql_evidence_of(enum ql_role role);

struct ql_cause_patterns;

/*
 * `active` holds the user's rules, and may be NULL. The result lives in the arena, and is NULL when memory runs out.
 * Needs a large stack. Inside a host the JIT is off, because it takes a mutex that a fork may have left locked.
 */
struct ql_cause_patterns *ql_cause_patterns_new(const struct ql_ruleset *active, bool is_in_host,
                                                struct ql_arena *arena);
/* Call before the arena is released. */
void ql_cause_patterns_release(struct ql_cause_patterns *patterns);
/* The role of the first rule that matches the line. The line's level must have been read. */
enum ql_role ql_role_by_pattern(struct ql_cause_patterns *patterns, struct ql_reading *reading);

#endif

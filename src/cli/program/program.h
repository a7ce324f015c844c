/* Inspects a program's file to find out whether a preloaded library can see its output. */
#ifndef QL_CLI_PROGRAM_PROGRAM_H
#define QL_CLI_PROGRAM_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

enum ql_program_kind {
    QL_PROGRAM_MISSING,
    QL_PROGRAM_NOT_EXECUTABLE,
    QL_PROGRAM_UNKNOWN, /* unreadable, or of a format that is not known here */
    QL_PROGRAM_DYNAMIC, /* linked with glibc, so the preload works */
    QL_PROGRAM_GO,      /* makes system calls without libc, even if dynamically linked */
    QL_PROGRAM_STATIC,
    QL_PROGRAM_MUSL,
    QL_PROGRAM_PRIVILEGED, /* set-uid, set-gid or with capabilities: the loader ignores LD_PRELOAD */
    QL_PROGRAM_FOREIGN,    /* for another architecture, or 32-bit */
};

struct ql_program {
    enum ql_program_kind kind;
    bool is_script;
    char path[PATH_MAX];       /* the result of the PATH search */
    char executable[PATH_MAX]; /* the file at the end of all #! lines */
};

/* Looks `command` up as execvp does, and follows #! lines. */
void ql_program_inspect(const char *command, struct ql_program *program);
/* Completes "PROGRAM ...", as in "is statically linked". */
const char *ql_program_kind_text(enum ql_program_kind kind);
/* Whether `quietlog run` uses the relay without --relay. */
bool ql_program_needs_relay(enum ql_program_kind kind);

#endif

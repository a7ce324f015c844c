/* This process's place in a run: which run, with which settings, on which streams. */
#ifndef QL_RUN_RUN_H
#define QL_RUN_RUN_H

#include "run/lineage.h"
#include "run/settings.h"
#include "run/shared.h"

/* Of the stdout that the host's own language keeps. */
enum ql_buffering { QL_BUFFERING_UNKNOWN, QL_BUFFERED, QL_UNBUFFERED };

/* Set up once, before there are threads. Only `pid` changes later, in the child of a fork. */
struct ql_run {
    struct ql_settings settings;
    struct ql_lineage lineage;
    const char **environment; /* a copy: the host may change or overwrite its own */
    const char **arguments;
    ql_span program; /* base name */
    char host[65];
    int pid;
    bool is_new; /* this process started the run */
    enum ql_buffering buffering;
    bool only_passes_on;   /* tee, mpirun and their like */
    struct ql_arena arena; /* lasts as long as the process */
};

extern struct ql_run ql_run;

enum ql_beginning {
    QL_JOIN_OR_START,  /* as the library does: a new run only where one is due */
    QL_START_ANEW,     /* `quietlog run` and `quietlog env` */
    QL_START_UNSHARED, /* a run of this process alone, with no shared memory and no streams of its own */
};

/*
 * Reads `environ`, joins or starts a run, and makes relative paths absolute. `arguments` is the command to record.
 * False if quietlog is switched off, or memory runs out.
 */
bool ql_run_begin(enum ql_beginning how, const char *const *arguments);
/* Makes where `fd` leads a log of the run. Before ql_run_publish. */
void ql_run_add_log(int fd, enum ql_role role);
/* If the run took its stdout from a shell's $(...), as after a bare export, keeps wildcards off that. */
void ql_run_spare_substitution(void);
/* Hands the lineage down to children, through `environ`. */
void ql_run_publish(void);
void ql_run_set_variable(const char *name, const char *value);

/* The run's shared memory, joined or made at first need. NULL only when no memory at all can be had. */
struct ql_shared *ql_run_shared(void);
/* Before a child is started or this process execs: the run must outlast it. */
void ql_run_expect(int pid);

static inline bool ql_run_has(enum ql_lineage_flag flag)
{
    return ql_run.lineage.numbers.flags & flag;
}

#endif

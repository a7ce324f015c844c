/* The run that this process belongs to, with its settings and streams. */
#ifndef QL_JOB_RUN_H
#define QL_JOB_RUN_H

#include "job/inherited.h"
#include "job/settings.h"

/* Whether the host's language runtime buffers stdout. */
enum ql_buffering { QL_BUFFERING_UNKNOWN, QL_BUFFERED, QL_UNBUFFERED };

/* Set up once, before there are threads. Only `pid` and the rank change later. */
struct ql_run {
    struct ql_settings settings;
    struct ql_inherited inherited;
    const char **environment; /* a copy: the host may change or overwrite its own */
    const char **arguments;
    ql_span program; /* base name */
    char host[65];
    int pid;
    int rank_leader;   /* the pid at which the rank began: this process or its fork parent; else 0 */
    bool was_launched; /* a launcher started the rank */
    bool is_new;       /* this process started the run */
    enum ql_buffering buffering;
    bool labels_lines;  /* this process is a launcher that labels its ranks' lines */
    bool only_forwards; /* tee, mpirun and their like */
    /* The host has installed a seccomp filter, which may kill it for any system call that it would not make itself. */
    _Atomic bool is_sandboxed;
    struct ql_arena arena; /* lasts as long as the process */
};

extern struct ql_run ql_run;

/* Makes the destination of `fd` a stream of the run, by default in its own log. Call before ql_run_publish. */
void ql_run_add_stream(int fd, enum ql_stream_role role);
/* Exports the inherited state to children, through `environ`. */
void ql_run_publish(void);
void ql_run_set_variable(const char *name, const char *value);

static inline bool ql_run_has(enum ql_run_flag flag)
{
    return ql_run.inherited.numbers.flags & flag;
}

/* Whether this process or an ancestor in the run has installed a seccomp filter. */
static inline bool ql_has_seccomp_filter(void)
{
    return ql_run.is_sandboxed || ql_run_has(QL_MAY_NOT_CLONE);
}

#endif

/* Joins the run that a process inherits, or starts a new run. */
#ifndef QL_LIFECYCLE_START_H
#define QL_LIFECYCLE_START_H

#include "job/run.h"

enum ql_start_mode {
    QL_JOIN_OR_START,  /* the library: starts a new run only if it cannot join the inherited run */
    QL_START_NEW,      /* `quietlog run` and `quietlog env` */
    QL_START_UNSHARED, /* a run of this process alone, with no shared memory and no streams of its own */
};

/*
 * Reads `environ`, joins or starts a run, and makes relative paths absolute. `arguments` is the command to record.
 * False if quietlog is switched off, or memory runs out.
 */
bool ql_run_begin(enum ql_start_mode mode, const char *const *arguments);
/*
 * Call before ql_run_publish in the process that starts a run. Reports errors in the rules at once, and sets the
 * variables that the rules need. With only the default pack it loads no rules, so that start-up stays cheap.
 */
void ql_run_prepare(const char *show_label /* what messages call QUIETLOG_SHOW */);

#endif

/* How a process joins the run that it inherits, or starts a new one. */
#ifndef QL_LIFECYCLE_START_H
#define QL_LIFECYCLE_START_H

#include "job/run.h"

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
/*
 * For the process that starts a run, before ql_run_publish: reports what is wrong at once, and prepares the
 * environment for what the rules need. With the default pack alone it does nothing, so that start-up stays cheap.
 */
void ql_run_prepare(const char *show_label /* what messages call QUIETLOG_SHOW */);

#endif

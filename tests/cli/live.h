/* What the tests of the commands for a running job share. */
#ifndef TESTS_CLI_LIVE_H
#define TESTS_CLI_LIVE_H

#include "preload/common.h"

static inline const char *pid_of(const process *p)
{
    return formatted("%d", p->pid);
}

static inline bytes said_by(const char *const *argv)
{
    process *p = RUN(.argv = argv);
    expect_exit(p, 0);
    return p->out;
}

#endif

/* What `why` must say of the jobs in tests/cluster/fails.py and tests/frameworks/fails.py, whose rank 2 fails. */
#ifndef TESTS_SUPPORT_FAILURES_H
#define TESTS_SUPPORT_FAILURES_H

#include "preload/common.h"

struct failure {
    const char *launcher;
    const char *how;
    const char *reason;
};

#define FAILS(test, label, launcher, how, reason) CASE(test, label ", " how, (&(struct failure){launcher, how, reason}))
#define EACH_FAILURE(test, label, launcher)                                          \
    FAILS(test, label, launcher, "exception", "ValueError: bad label 17"),           \
        FAILS(test, label, launcher, "kill", "was killed with no message (SIGKILL"), \
        FAILS(test, label, launcher, "segfault", "died of SIGSEGV"),                 \
        FAILS(test, label, launcher, "disk", "OSError: [Errno 28] No space left on device")

/* Defines await_hang, a shell function that returns once rank 2 of the run in `logs` has kept the others waiting. */
#define AWAIT_HANG \
    "await_hang() { until quietlog why logs 2>&1 | grep -q '^0-1,3 .*entering barrier'; do sleep .1; done; }\n"

#define AFTER_FAILURE(run) "quietlog wait " run " >/dev/null && exit 1; quietlog why " run

static inline void expect_rank_2_to_be_blamed(bytes answer, const struct failure *failure)
{
    expect_match(answer, "^failed after .*\ncause     rank 2 on ");
    expect_contains(answer, failure->reason);
    expect_lacks(answer, "guess");
}

static inline void expect_log_to_end_with_rank_2(bytes log, const struct failure *failure)
{
    const char *ending =
        captured(log, "^(quietlog: failed after [^;]*; the cause is rank 2 on .*\n(quietlog:   .*\n){1,5})");
    expect_contains(bytes_of(ending), failure->reason);
    expect_text(bytes_of(log.data + log.length - strlen(ending)), ending);
}

static inline void expect_rank_2_to_be_odd(bytes answer)
{
    expect_match(answer,
                 "^RANKS +SILENT  LAST LINE\n2 +[0-9ms]+  step 5 loss 0.167\n0-1,3 +[0-9ms]+  entering barrier$");
}

#endif

#include "runtime/thread.h"

#include "run/run.h"
#include "sys/clock.h"
#include "sys/process.h"

enum { YIELDS_BEFORE_SLEEP = 20, SLEEP_US = 200 };

QL_THREAD_LOCAL struct ql_thread ql_thread;

/* Rarely reached: a lock's only rivals are the timer and a thread that flushes everything. */
bool ql_lock_wait(struct ql_lock *lock, int timeout_ms)
{
    if (timeout_ms == QL_NO_WAIT || ql_lock_is_ours(lock))
        return false;
    uint64_t started_ms = ql_steady_ms();
    for (unsigned attempt = 0; !ql_lock_try(lock); attempt++) {
        if (ql_thread.deferred_signal || (timeout_ms > 0 && ql_steady_ms() - started_ms > (uint64_t)timeout_ms))
            return false;
        if (attempt < YIELDS_BEFORE_SLEEP)
            QL_SYSCALL(sched_yield, 0);
        else
            ql_sleep_us(SLEEP_US);
    }
    return true;
}

bool ql_is_other_process(void)
{
    return ql_thread.may_be_vfork_child = ql_pid() != ql_run.pid;
}

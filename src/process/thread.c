#include "process/thread.h"

#include "job/run.h"
#include "sys/clock.h"
#include "sys/process.h"

enum { YIELDS_BEFORE_SLEEP = 20, SLEEP_US = 200, MAX_WAIT_FOR_HANDLER_MS = 10 };

QL_THREAD_LOCAL struct ql_thread ql_thread;
atomic_int ql_interrupted_holders;

/* Rarely reached: only the timer and a flushing thread contend for a writer. */
bool ql_lock_wait(struct ql_lock *lock, int timeout_ms)
{
    if (timeout_ms == QL_NO_WAIT || ql_lock_is_ours(lock))
        return false;
    uint64_t started_ms = ql_steady_ms();
    uint64_t last_free_ms = started_ms;
    for (unsigned attempt = 0; !ql_lock_try(lock); attempt++) {
        uint64_t now_ms = ql_steady_ms();
        last_free_ms = ql_interrupted_holders > ql_thread.interruptions ? last_free_ms : now_ms;
        if (ql_thread.once_unlocked || now_ms - last_free_ms > MAX_WAIT_FOR_HANDLER_MS ||
            (timeout_ms > 0 && now_ms - started_ms > (uint64_t)timeout_ms))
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

/* The runtime's start, and what it does as the process forks, execs and ends. */
#ifndef QL_RUNTIME_LIFECYCLE_H
#define QL_RUNTIME_LIFECYCLE_H

#include <sys/types.h>

#include "runtime/thread.h"

/* Until this is true, and for good under QUIETLOG=0, every hook only makes the real call. */
extern bool ql_is_active;

/* After ql_run_begin, while there is one thread. */
void ql_runtime_begin(void);

/* Nonzero, until the kernel wipes it in the child of a fork that ran no handlers (a raw clone). */
extern _Atomic(atomic_bool *) ql_fork_canary;
void ql_check_canary(void);
/* For _Fork, which runs no handlers. */
pid_t ql_fork_with_own_handlers(pid_t (*bare_fork)(void));

/* Whether the caller may use the runtime's state. */
static inline bool ql_is_ready(void)
{
    if (!ql_is_active)
        return false;
    if (!atomic_load_explicit(atomic_load_explicit(&ql_fork_canary, memory_order_acquire), memory_order_relaxed))
        ql_check_canary();
    return !ql_is_vfork_child();
}

/* Each of these does nothing in the child of a vfork but what that child may do. */
void ql_before_child(void);
void ql_before_exec(void);
void ql_after_failed_exec(void);
/* Flushes, stops holding, and leaves the run. More than once does no harm. */
void ql_process_end(void);

#endif

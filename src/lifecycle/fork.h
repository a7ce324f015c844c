/* Activates the write path, and keeps it consistent as the process forks, spawns and execs. */
#ifndef QL_LIFECYCLE_FORK_H
#define QL_LIFECYCLE_FORK_H

#include <sys/types.h>

#include "process/state.h"
#include "process/thread.h"

/* Call after ql_run_begin, while single-threaded. `in_child`, which may be NULL, runs last in each forked child. */
void ql_activate(void (*in_child)(void));

/* Points to true until the kernel wipes the page in a child. Detects a fork that ran no handlers (a raw clone). */
extern _Atomic(atomic_bool *) ql_fork_canary;
bool ql_is_ready_slow_path(void);

static inline bool ql_is_ready_fast_path(void)
{
    return QL_LIKELY(QL_PEEK(*atomic_load_explicit(&ql_fork_canary, memory_order_acquire)) &&
                     !ql_thread.may_be_vfork_child && !ql_thread.handler_depth);
}

/* Whether a hook may use the write path. */
static inline bool ql_is_ready(void)
{
    return ql_is_ready_fast_path() || ql_is_ready_slow_path();
}

/* For _Fork, which runs no atfork handlers. */
pid_t ql_fork_with_own_handlers(pid_t (*bare_fork)(void));

/* These are safe in a vfork child, where they leave the state that is shared with the parent alone. */
void ql_before_child(void);
void ql_before_exec(void);
void ql_after_failed_exec(void);

#endif

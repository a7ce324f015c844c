/* The start of the write path, and what it does as the process forks, spawns and execs. */
#ifndef QL_LIFECYCLE_FORK_H
#define QL_LIFECYCLE_FORK_H

#include <sys/types.h>

#include "process/state.h"
#include "process/thread.h"

/* After ql_run_begin, while there is one thread. `in_child` runs last in the child of each fork, and may be NULL. */
void ql_activate(void (*in_child)(void));

/* Nonzero, until the kernel wipes it in the child of a fork that ran no handlers (a raw clone). */
extern _Atomic(atomic_bool *) ql_fork_canary;
bool ql_is_ready_slowly(void);

static inline bool ql_is_ready_as_usual(void)
{
    return QL_LIKELY(QL_PEEK(*atomic_load_explicit(&ql_fork_canary, memory_order_acquire)) &&
                     !ql_thread.may_be_vfork_child && !ql_thread.handler_depth);
}

/* Whether a hook may use the write path. */
static inline bool ql_is_ready(void)
{
    return ql_is_ready_as_usual() || ql_is_ready_slowly();
}

/* For _Fork, which runs no handlers. */
pid_t ql_fork_with_own_handlers(pid_t (*bare_fork)(void));

/* Each of these does nothing in the child of a vfork but what that child may do. */
void ql_before_child(void);
void ql_before_exec(void);
void ql_after_failed_exec(void);

#endif

#include "lifecycle/fork.h"

#include <pthread.h>

#include "job/run.h"
#include "lifecycle/exit.h"
#include "lifecycle/fatal.h"
#include "lifecycle/handlers.h"
#include "lifecycle/leave.h"
#include "output/author.h"
#include "output/flush.h"
#include "output/timer.h"
#include "output/turn.h"
#include "process/notes.h"
#include "process/private_fds.h"
#include "process/signals.h"
#include "shm/counters.h"
#include "shm/header.h"
#include "shm/limits.h"
#include "shm/members.h"
#include "sys/hidden_thread.h"
#include "sys/next.h"
#include "sys/process.h"

enum { WIPE_ON_FORK = 18, PAGE_BYTES = 4096 };

static atomic_bool no_canary_yet;
_Atomic(atomic_bool *) ql_fork_canary = &no_canary_yet;
static void (*hooks_in_child)(void);

/* No lock is held across fork. If another thread was in exclusive work, the child discards and reloads the rules. */
static void reset_in_child(void)
{
    bool was_mid_change = ql_exclusive_after_fork();
    ql_exclusive_enter();
    ql_config_after_fork(was_mid_change);
    ql_run.pid = ql_pid();
    ql_run.is_new = false;
    ql_thread.may_be_vfork_child = false;
    ql_thread.once_unlocked = NULL;
    ql_backlog_after_fork();
    memset(&ql_state, 0, sizeof ql_state);
    ql_claims_after_fork();
    ql_state.input_waiters = ql_thread.waits_for_input;
    ql_interrupted_holders = ql_thread.interruptions;
    if (ql_fork_canary != &no_canary_yet)
        *ql_fork_canary = true;
    ql_timer_after_fork();
    ql_authors_after_fork(was_mid_change);
    ql_private_after_fork();
    ql_counters_after_fork();
    ql_limits_after_fork();
    ql_notes_after_fork();
    /* daemon() and forkpty() go on to replace descriptors inside libc, where no hook sees the change. */
    ql_fd_invalidate_all();
    if (hooks_in_child)
        hooks_in_child();
    ql_exclusive_leave();
}

/* The canary's page is mapped at the first write, so that a process that never prints does not pay for the page. */
static void check_canary(void)
{
    static atomic_bool never_wiped = true;
    atomic_bool *seen = ql_fork_canary;
    if (seen != &no_canary_yet) {
        if (!*seen)
            reset_in_child();
        return;
    }
    atomic_bool *page = ql_map(PAGE_BYTES);
    if (page) {
        *page = true;
        QL_SYSCALL(madvise, page, PAGE_BYTES, WIPE_ON_FORK);
    }
    if (!atomic_compare_exchange_strong(&ql_fork_canary, &seen, page ? page : &never_wiped) && page)
        ql_unmap(page, PAGE_BYTES);
}

bool ql_is_ready_slow_path(void)
{
    if (!ql_traits.is_active)
        return false;
    check_canary();
    if (ql_is_vfork_child())
        return false;
    ql_check_handlers();
    return true;
}

void ql_before_child(void)
{
    if (!ql_traits.is_active || ql_is_other_process())
        return;
    int saved_errno = errno;
    ql_flush(QL_OWN_AND_TAILS, QL_ANY_FD, QL_FLUSH_NOW);
    ql_take_turn_for_child();
    ql_backlog_wait_once();
    ql_timer_watch_backlogs();
    ql_shared_ensure();
    errno = saved_errno;
}

static void before_fork(void)
{
    ql_before_child();
    ql_timer_before_fork();
    ql_thread.is_forking = true;
    ql_thread.forks_with_fatal_handlers = ql_traits.has_fatal_handlers;
}

static void after_fork_in_parent(void)
{
    int saved_errno = errno;
    ql_thread.is_forking = false;
    ql_timer_after_fork_in_parent();
    errno = saved_errno;
}

static void after_fork_in_child(void)
{
    /* The kernel copies signal handlers before memory, and another thread may have installed handlers in between. */
    ql_traits.has_fatal_handlers = ql_thread.forks_with_fatal_handlers;
    reset_in_child();
    ql_thread.is_forking = false;
}

pid_t ql_fork_with_own_handlers(pid_t (*bare_fork)(void))
{
    before_fork();
    pid_t pid = bare_fork();
    if (pid == 0)
        after_fork_in_child();
    else
        after_fork_in_parent();
    return pid;
}

static void write_stats(void *unused)
{
    (void)unused;
    ql_run_save();
}

void ql_before_exec(void)
{
    if (!ql_traits.is_active)
        return;
    int saved_errno = errno;
    if (!ql_is_other_process()) {
        ql_die_if_signalled();
        ql_flush_and_wait(QL_ANY_FD, QL_FLUSH_AT_END);
        ql_shared_ensure();
        ql_record_exec(false);
        if (ql_state.has_counted && ql_shared_folder())
            ql_exclusively(write_stats, NULL);
        ql_notes_finish();
    }
    ql_shared_expect(ql_pid());
    errno = saved_errno;
}

void ql_after_failed_exec(void)
{
    if (!ql_traits.is_active)
        return;
    int saved_errno = errno;
    ql_shared_arrived(ql_pid());
    if (!ql_is_other_process())
        ql_record_exec(true);
    errno = saved_errno;
}

/* glibc's pthread_atfork needs __register_atfork, and linking to that would keep musl programs from starting. */
static void register_fork_handlers(void)
{
    typedef void (*handler)(void);
    int (*register_atfork)(handler, handler, handler, void *) =
        QL_NEXT_AS(__typeof__(register_atfork), "__register_atfork");
    if (register_atfork)
        register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
    else if (QL_NEXT(pthread_atfork))
        QL_NEXT(pthread_atfork)(before_fork, after_fork_in_parent, after_fork_in_child);
}

void ql_activate(void (*in_child)(void))
{
    hooks_in_child = in_child;
    ql_authors_begin(ql_thread_end);
    ql_races_begin();
    ql_hidden_threads_begin();
    ql_signals_begin(ql_call_hosts_handler, ql_fatal_signal_handler);
    register_fork_handlers();
    ql_traits.is_active = true;
}

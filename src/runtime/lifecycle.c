#include "runtime/lifecycle.h"

#include <pthread.h>

#include "run/accounts.h"
#include "run/closing.h"
#include "run/folder.h"
#include "run/notes.h"
#include "run/run.h"
#include "run/tally.h"
#include "runtime/batch.h"
#include "runtime/fatal.h"
#include "runtime/input.h"
#include "runtime/outlet.h"
#include "runtime/private_fds.h"
#include "runtime/release.h"
#include "runtime/timer.h"
#include "runtime/torn.h"
#include "sys/next.h"
#include "sys/process.h"

enum { WIPE_ON_FORK = 18, PAGE_BYTES = 4096 };

bool ql_is_active;
static atomic_bool no_canary_yet;
_Atomic(atomic_bool *) ql_fork_canary = &no_canary_yet;
static atomic_bool has_ended;

static void start_afresh_in_child(void)
{
    bool was_mid_change = ql_exclusive_forget();
    ql_exclusive_enter();
    ql_config_after_fork(was_mid_change);
    ql_run.pid = ql_pid();
    ql_run.is_new = false;
    ql_thread.may_be_vfork_child = false;
    ql_thread.deferred_signal = 0;
    has_ended = false;
    if (ql_fork_canary != &no_canary_yet)
        *ql_fork_canary = true;
    ql_fatal_after_fork();
    ql_timer_after_fork();
    ql_input_after_fork();
    ql_lanes_after_fork(was_mid_change);
    ql_torn_after_fork();
    ql_batch_after_fork();
    ql_private_after_fork();
    ql_outlet_after_fork();
    ql_accounts_after_fork();
    ql_shared_after_fork();
    ql_notes_after_fork();
    /* daemon() and forkpty() go on to replace descriptors where no hook sees it. */
    ql_fd_forget_all();
    ql_exclusive_leave();
}

/* The canary's page is mapped at the first write, so that a process that never prints does not pay for it. */
void ql_check_canary(void)
{
    static atomic_bool never_wiped = true;
    atomic_bool *seen = ql_fork_canary;
    if (seen != &no_canary_yet) {
        if (!*seen)
            start_afresh_in_child();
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

void ql_before_child(void)
{
    if (!ql_is_active || ql_is_other_process())
        return;
    int saved_errno = errno;
    ql_release_before_child();
    ql_run_shared();
    errno = saved_errno;
}

static void before_fork(void)
{
    ql_before_child();
    ql_thread.is_forking = true;
    ql_timer_dismiss();
}

static void after_fork_in_parent(void)
{
    ql_thread.is_forking = false;
}

static void after_fork_in_child(void)
{
    start_afresh_in_child();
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

static void on_thread_end(void *unused)
{
    (void)unused;
    ql_thread.handler_depth = 0;
    ql_lanes_recover();
    ql_release_own(0, QL_MAX_NESTING);
    ql_lanes_give_up_own();
}

static void write_stats(void *unused)
{
    (void)unused;
    ql_stats_write();
}

void ql_before_exec(void)
{
    if (!ql_is_active)
        return;
    int saved_errno = errno;
    if (!ql_is_other_process()) {
        ql_die_if_doomed();
        ql_release_all(QL_ANY_FD);
        ql_run_shared();
        if (ql_has_counted() && ql_folder_if_made())
            ql_exclusively(write_stats, NULL);
    }
    ql_shared_expect(ql_pid());
    errno = saved_errno;
}

void ql_after_failed_exec(void)
{
    if (ql_is_active)
        ql_shared_arrived(ql_pid());
}

void ql_process_end(void)
{
    if (!ql_is_active || ql_is_other_process())
        return;
    /* This may be a signal handler that interrupted a write. It will not return there. */
    ql_lanes_recover();
    ql_timer_retire();
    ql_batch_set_eager(true);
    ql_release_all(QL_ANY_FD);
    if (!atomic_exchange(&has_ended, true))
        ql_run_leave(ql_has_counted());
}

/* pthread_atfork is glibc's wrapper around this, and would keep a musl program with LD_PRELOAD from starting. */
static void register_fork_handlers(void)
{
    typedef void (*handler)(void);
    int (*glibcs)(handler, handler, handler, void *) = QL_NEXT_AS(__typeof__(glibcs), "__register_atfork");
    if (glibcs)
        glibcs(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
    else if (QL_NEXT(pthread_atfork))
        QL_NEXT(pthread_atfork)(before_fork, after_fork_in_parent, after_fork_in_child);
}

void ql_runtime_begin(void)
{
    ql_lanes_begin(on_thread_end);
    register_fork_handlers();
    ql_folder_follow_edits();
    ql_is_active = true;
}

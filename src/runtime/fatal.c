#include "runtime/fatal.h"

#include <time.h>
#include <ucontext.h>

#include "run/run.h"
#include "runtime/backlog.h"
#include "runtime/lifecycle.h"
#include "runtime/thread.h"
#include "sys/next.h"
#include "sys/process.h"

enum { GRACE_SECONDS = 1, FIRST_PUBLIC_REALTIME_SIGNAL = 34 };

static atomic_int doom;

bool ql_is_crash_signal(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
           signal == SIGTRAP || signal == SIGSYS;
}

bool ql_is_fatal_by_default(int signal)
{
    const unsigned long harmless = QL_SIGNAL_BIT(SIGCHLD) | QL_SIGNAL_BIT(SIGCONT) | QL_SIGNAL_BIT(SIGTSTP) |
                                   QL_SIGNAL_BIT(SIGTTIN) | QL_SIGNAL_BIT(SIGTTOU) | QL_SIGNAL_BIT(SIGURG) |
                                   QL_SIGNAL_BIT(SIGWINCH) | QL_SIGNAL_BIT(SIGKILL) | QL_SIGNAL_BIT(SIGSTOP);
    /* A container's first process ignores signals that it has no handler for, unless they are its own faults. */
    if (ql_run.pid == 1)
        return ql_is_crash_signal(signal);
    return !(harmless & QL_SIGNAL_BIT(signal)) && (signal <= SIGSYS || signal >= FIRST_PUBLIC_REALTIME_SIGNAL);
}

static void restore_default(int signal)
{
    QL_NEXT(sigaction)(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static void set_blocked(int signal, int how)
{
    unsigned long set = QL_SIGNAL_BIT(signal);
    QL_SYSCALL(rt_sigprocmask, how, &set, NULL, QL_SIGNAL_SET_BYTES);
}

/* Whatever the flush gets stuck on, the kernel sends the signal again. */
static void set_deadline(int signal)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
    struct itimerspec when = {.it_value.tv_sec = GRACE_SECONDS};
    int timer = 0;
    if (QL_SYSCALL(timer_create, CLOCK_MONOTONIC, &event, &timer) == 0)
        QL_SYSCALL(timer_settime, timer, 0, &when);
}

static void die_now(int signal)
{
    restore_default(signal);
    set_blocked(signal, SIG_UNBLOCK);
    QL_SYSCALL(tgkill, ql_pid(), ql_tid(), signal);
}

void ql_die_of_deferred_signal(void)
{
    int signal = ql_thread.deferred_signal;
    ql_thread.deferred_signal = 0;
    ql_process_end();
    die_now(signal);
}

void ql_die_if_doomed(void)
{
    if (doom)
        die_now(doom);
}

static void end_process(void *unused)
{
    (void)unused;
    ql_process_end();
}

void ql_stand_in(int signal, siginfo_t *info, void *context)
{
    bool is_fault = ql_is_crash_signal(signal) && info->si_code > 0;
    if ((signal == SIGXFSZ && ql_thread.writes_own_file) || (ql_pid() == 1 && !is_fault))
        return;
    int saved_errno = errno;
    restore_default(signal);
    if (!ql_is_other_process() && !ql_is_exclusive()) {
        int earlier = 0;
        if (!atomic_compare_exchange_strong(&doom, &earlier, signal) && !is_fault)
            die_now(earlier);
        set_deadline(signal);
        ql_backlog_hurry(true);
        /* This thread's own text is halfway through a change. A write that it is blocked in fails with EINTR. */
        if (ql_thread.locks_held && !is_fault && signal != SIGABRT) {
            ql_thread.deferred_signal = signal;
            errno = saved_errno;
            return;
        }
        ql_on_fresh_stack(end_process, NULL);
    }
    /* The instruction faults again by itself. */
    if (is_fault && signal != SIGTRAP && signal != SIGSYS && doom == signal)
        return;
    /* Sent again with its details, and delivered as this handler returns: a core file shows the real place. */
    set_blocked(signal, SIG_BLOCK);
    sigdelset(&((ucontext_t *)context)->uc_sigmask, signal);
    if (QL_SYSCALL(rt_tgsigqueueinfo, ql_pid(), ql_tid(), signal, info) < 0)
        QL_SYSCALL(tgkill, ql_pid(), ql_tid(), signal);
}

void ql_fatal_after_fork(void)
{
    doom = 0;
}

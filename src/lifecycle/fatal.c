#include "lifecycle/fatal.h"

#include <time.h>
#include <ucontext.h>

#include "lifecycle/exit.h"
#include "process/recorder.h"
#include "process/signals.h"
#include "process/state.h"
#include "process/thread.h"
#include "sys/next.h"
#include "sys/process.h"

enum { GRACE_SECONDS = 1 };

static void restore_default(int signal)
{
    QL_NEXT(sigaction)(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

/* A kernel timer sends the signal again, so the process dies even if the flush hangs. */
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
    ql_mask_signals(SIG_UNBLOCK, QL_SIGNAL_BIT(signal));
    QL_SYSCALL(tgkill, ql_pid(), ql_tid(), signal);
}

void ql_die_if_signalled(void)
{
    if (ql_state.fatal_signal)
        die_now(ql_state.fatal_signal);
}

static void end_process(void *unused)
{
    (void)unused;
    ql_process_end((struct ql_exit){.signal = ql_state.fatal_signal});
}

static void end_and_die(void)
{
    ql_thread.once_unlocked = NULL;
    end_process(NULL);
    ql_die_if_signalled();
}

/*
 * A stack overflow gets here only on a host's alternate stack. Adding one would change where the host's handlers run.
 */
QL_SIGNAL_ENTRY void ql_fatal_signal_handler(int signal, siginfo_t *info, void *context)
{
    bool is_fault = ql_is_crash_signal(signal) && info->si_code > 0;
    if ((signal == SIGXFSZ && ql_thread.writes_own_file) || (ql_pid() == 1 && !is_fault))
        return;
    int saved_errno = errno;
    restore_default(signal);
    if (!ql_is_other_process() && !ql_is_exclusive()) {
        int earlier = 0;
        ql_record_stop_request(ql_own_record(), signal, info->si_code <= 0 ? info->si_pid : 0);
        if (!atomic_compare_exchange_strong(&ql_state.fatal_signal, &earlier, signal) && !is_fault)
            die_now(earlier);
        set_deadline(signal);
        ql_state.dying_threads++;
        /* The signal interrupted the write path, so defer until the locks are released. A blocked write gets EINTR. */
        if (ql_thread.locks_held && !is_fault && signal != SIGABRT) {
            ql_thread.once_unlocked = end_and_die;
            errno = saved_errno;
            return;
        }
        ql_on_fresh_stack(end_process, NULL);
    }
    /* Returning re-executes the faulting instruction, which raises the signal again. */
    if (is_fault && signal != SIGTRAP && signal != SIGSYS && ql_state.fatal_signal == signal)
        return;
    /* Resend the signal with its siginfo, for delivery as this handler returns, so a core file shows the real place. */
    ql_mask_signals(SIG_BLOCK, QL_SIGNAL_BIT(signal));
    sigdelset(&((ucontext_t *)context)->uc_sigmask, signal);
    if (QL_SYSCALL(rt_tgsigqueueinfo, ql_pid(), ql_tid(), signal, info) < 0)
        QL_SYSCALL(tgkill, ql_pid(), ql_tid(), signal);
}

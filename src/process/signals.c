#include "process/signals.h"

#include "job/run.h"
#include "process/state.h"
#include "process/thread.h"
#include "sys/kernel.h"
#include "sys/next.h"

enum { FIRST_PUBLIC_REALTIME_SIGNAL = 34 };

struct host_setting {
    _Atomic(ql_handler) handler;
    atomic_bool is_one_shot;
    /* These three describe the default action that the fatal-signal handler replaced. */
    atomic_int flags;
    _Atomic unsigned long mask;
    _Atomic(void (*)(void)) restorer;
};

QL_LARGE_BSS static struct host_setting settings[NSIG];
static ql_handler wrapper;
static ql_handler fatal_handler;

void ql_signals_begin(ql_handler handler_wrapper, ql_handler flush_and_die)
{
    wrapper = handler_wrapper;
    fatal_handler = flush_and_die;
}

bool ql_is_crash_signal(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
           signal == SIGTRAP || signal == SIGSYS;
}

static bool is_fatal_by_default(int signal)
{
    const unsigned long harmless = QL_SIGNAL_BIT(SIGCHLD) | QL_SIGNAL_BIT(SIGCONT) | QL_SIGNAL_BIT(SIGTSTP) |
                                   QL_SIGNAL_BIT(SIGTTIN) | QL_SIGNAL_BIT(SIGTTOU) | QL_SIGNAL_BIT(SIGURG) |
                                   QL_SIGNAL_BIT(SIGWINCH) | QL_SIGNAL_BIT(SIGKILL) | QL_SIGNAL_BIT(SIGSTOP);
    /* A container's first process ignores signals that it has no handler for, unless they are its own faults. */
    if (ql_run.pid == 1)
        return ql_is_crash_signal(signal);
    return !(harmless & QL_SIGNAL_BIT(signal)) && (signal <= SIGSYS || signal >= FIRST_PUBLIC_REALTIME_SIGNAL);
}

static void catch_if_default(int signal)
{
    struct sigaction before;
    struct sigaction action = {.sa_sigaction = fatal_handler, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    if (!is_fatal_by_default(signal) || QL_NEXT(sigaction)(signal, NULL, &before) < 0 || before.sa_handler != SIG_DFL)
        return;
    /* Leave this signal unblocked, because the handler's deadline timer delivers it. */
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, signal);
    unsigned long mask;
    memcpy(&mask, &before.sa_mask, sizeof mask);
    settings[signal].flags = before.sa_flags;
    settings[signal].mask = mask;
    settings[signal].restorer = before.sa_restorer;
    /* Another thread may have installed a handler in between. */
    if (QL_NEXT(sigaction)(signal, &action, &before) == 0 && before.sa_handler != SIG_DFL &&
        before.sa_sigaction != fatal_handler)
        QL_NEXT(sigaction)(signal, &before, NULL);
}

/* Concurrent callers all do the work. A caller that returned early could lose its text to an uncaught signal. */
void ql_signals_catch_fatal(void)
{
    if (QL_PEEK(ql_traits.has_fatal_handlers) || !fatal_handler)
        return;
    int saved_errno = errno;
    ql_traits.wants_fatal_handlers = true;
    ql_killable_set_fatal_handler(fatal_handler);
    for (int signal = 1; signal < NSIG; signal++)
        catch_if_default(signal);
    ql_traits.has_fatal_handlers = true;
    errno = saved_errno;
}

ql_handler ql_host_handler(int signal)
{
    return signal > 0 && signal < NSIG ? settings[signal].handler : NULL;
}

void ql_signal_received(int signal)
{
    int saved_errno = errno;
    /* Read the flags before the host's handler runs, because it may change them. */
    struct sigaction action;
    if (ql_state.backlogs_in_use && QL_NEXT(sigaction)(signal, NULL, &action) == 0 && !(action.sa_flags & SA_RESTART))
        ql_thread.was_interrupted = true;
    if ((signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT) && !ql_is_vfork_child())
        ql_state.got_stop_signal = true;
    if (settings[signal].is_one_shot && ql_traits.wants_fatal_handlers && !ql_is_vfork_child())
        catch_if_default(signal);
    errno = saved_errno;
}

static bool is_host_function(sighandler_t handler)
{
    void *address = (void *)handler;
    return handler != SIG_DFL && handler != SIG_IGN && handler != SIG_HOLD && handler != SIG_ERR &&
           address != (void *)wrapper && address != (void *)fatal_handler;
}

static bool may_wrap(int signal)
{
    return signal > 0 && signal < NSIG && signal != SIGKILL && signal != SIGSTOP && ql_traits.is_active &&
           !ql_is_vfork_child();
}

/* Returns the handler to install in the kernel. */
static sighandler_t wrap(int signal, sighandler_t handler, bool is_one_shot)
{
    if (!may_wrap(signal) || !is_host_function(handler))
        return handler;
    settings[signal].handler = (ql_handler)(void *)handler;
    settings[signal].is_one_shot = is_one_shot;
    return (sighandler_t)(void *)wrapper;
}

static sighandler_t unwrap(sighandler_t in_kernel, ql_handler host_handler)
{
    if ((void *)in_kernel == (void *)wrapper)
        return (sighandler_t)(void *)host_handler;
    return (void *)in_kernel == (void *)fatal_handler ? SIG_DFL : in_kernel;
}

static void after_install(int signal, sighandler_t handler)
{
    int saved_errno = errno;
    if (handler == SIG_DFL && ql_traits.wants_fatal_handlers && may_wrap(signal))
        catch_if_default(signal);
    errno = saved_errno;
}

int ql_sigaction(int signal, const struct sigaction *action, struct sigaction *previous)
{
    ql_handler before = ql_host_handler(signal);
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_handler = wrap(signal, action->sa_handler, (unsigned)action->sa_flags & SA_RESETHAND);
    }
    if (QL_NEXT(sigaction)(signal, action ? &wrapped : NULL, previous) < 0)
        return -1;
    if (previous && fatal_handler && previous->sa_sigaction == fatal_handler) {
        unsigned long mask = settings[signal].mask;
        memcpy(&previous->sa_mask, &mask, sizeof mask);
        previous->sa_flags = settings[signal].flags;
        previous->sa_restorer = settings[signal].restorer;
    }
    if (previous)
        previous->sa_handler = unwrap(previous->sa_handler, before);
    if (action)
        after_install(signal, wrapped.sa_handler);
    return 0;
}

sighandler_t ql_signal(sighandler_t (*install)(int, sighandler_t), int signal, sighandler_t handler)
{
    ql_handler before = ql_host_handler(signal);
    /* Some variants install one-shot handlers. Treating all as one-shot costs only a sigaction query. */
    sighandler_t previous = unwrap(install(signal, wrap(signal, handler, true)), before);
    if (previous != SIG_ERR)
        after_install(signal, handler);
    return previous;
}

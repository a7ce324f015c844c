#include "runtime/signals.h"

#include "runtime/fatal.h"
#include "runtime/lifecycle.h"
#include "runtime/release.h"
#include "sys/next.h"
#include "sys/os.h"
#include "sys/process.h"

/* The kernel passes three arguments to either kind of handler on both processors, so one type serves. */
typedef void (*handler_function)(int, siginfo_t *, void *);

struct hosts_setting {
    _Atomic(handler_function) handler;
    atomic_bool is_one_shot;
    /* Of the default that a stand-in replaced. */
    atomic_int flags;
    _Atomic unsigned long mask;
    _Atomic(void (*)(void)) restorer;
};

QL_BULKY static struct hosts_setting settings[NSIG];
static atomic_bool stands_by;

static void stand_in_for_default(int signal)
{
    struct sigaction before;
    struct sigaction stand_in = {.sa_sigaction = ql_stand_in, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    if (!ql_is_fatal_by_default(signal) || QL_NEXT(sigaction)(signal, NULL, &before) < 0 ||
        before.sa_handler != SIG_DFL)
        return;
    /* Its own signal stays open, for the deadline that it sets. */
    sigfillset(&stand_in.sa_mask);
    sigdelset(&stand_in.sa_mask, signal);
    unsigned long mask;
    memcpy(&mask, &before.sa_mask, sizeof mask);
    settings[signal].flags = before.sa_flags;
    settings[signal].mask = mask;
    settings[signal].restorer = before.sa_restorer;
    /* Another thread may have installed a handler in between. */
    if (QL_NEXT(sigaction)(signal, &stand_in, &before) == 0 && before.sa_handler != SIG_DFL)
        QL_NEXT(sigaction)(signal, &before, NULL);
}

void ql_signals_stand_by(void)
{
    if (atomic_load_explicit(&stands_by, memory_order_relaxed) || atomic_exchange(&stands_by, true))
        return;
    int saved_errno = errno;
    for (int signal = 1; signal < NSIG; signal++)
        stand_in_for_default(signal);
    errno = saved_errno;
}

static void call_hosts_handler(int signal, siginfo_t *info, void *context)
{
    struct ql_thread *self = &ql_thread;
    handler_function handler = settings[signal].handler;
    if (signal == SIGXFSZ && self->writes_own_file)
        return;
    int saved_errno = errno;
    if (settings[signal].is_one_shot && stands_by && !ql_is_vfork_child())
        stand_in_for_default(signal);
    errno = saved_errno;

    unsigned depth = self->handler_depth;
    unsigned locks_held = self->locks_held;
    bool was_in_crash_handler = self->in_crash_handler;
    if (depth < QL_MAX_NESTING)
        self->handler_frames[depth] = (uintptr_t)__builtin_frame_address(0);
    atomic_signal_fence(memory_order_seq_cst);
    self->handler_depth = depth + 1;
    self->locks_held = 0;
    self->in_crash_handler |= ql_is_crash_signal(signal);

    handler(signal, info, context);

    saved_errno = errno;
    if (ql_is_active && !ql_is_vfork_child()) {
        /* abort() goes on to restore the default itself, past any stand-in. */
        if (signal == SIGABRT)
            ql_release_before_abort();
        else if (depth + 1 < QL_MAX_NESTING && self->lanes[depth + 1] && self->lanes[depth + 1]->needs_timer)
            ql_release_own(depth + 1, depth + 2);
    }
    self->in_crash_handler = was_in_crash_handler;
    self->locks_held = locks_held;
    self->handler_depth = depth;
    errno = saved_errno;
}

static bool is_hosts_function(sighandler_t handler)
{
    void *address = (void *)handler;
    return handler != SIG_DFL && handler != SIG_IGN && handler != SIG_HOLD && handler != SIG_ERR &&
           address != (void *)call_hosts_handler && address != (void *)ql_stand_in;
}

static bool may_wrap(int signal)
{
    return signal > 0 && signal < NSIG && signal != SIGKILL && signal != SIGSTOP && ql_is_active &&
           !ql_is_vfork_child();
}

/* Returns what to hand to the kernel. */
static sighandler_t wrap(int signal, sighandler_t handler, bool is_one_shot)
{
    if (!may_wrap(signal) || !is_hosts_function(handler))
        return handler;
    settings[signal].handler = (handler_function)(void *)handler;
    settings[signal].is_one_shot = is_one_shot;
    return (sighandler_t)(void *)call_hosts_handler;
}

static sighandler_t unwrap(sighandler_t in_kernel, handler_function hosts)
{
    if ((void *)in_kernel == (void *)call_hosts_handler)
        return (sighandler_t)(void *)hosts;
    return (void *)in_kernel == (void *)ql_stand_in ? SIG_DFL : in_kernel;
}

static handler_function hosts_handler(int signal)
{
    return signal > 0 && signal < NSIG ? settings[signal].handler : NULL;
}

static void after_install(int signal, sighandler_t handler)
{
    int saved_errno = errno;
    if (handler == SIG_DFL && stands_by && may_wrap(signal))
        stand_in_for_default(signal);
    errno = saved_errno;
}

int ql_sigaction(int signal, const struct sigaction *action, struct sigaction *previous)
{
    handler_function before = hosts_handler(signal);
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_handler = wrap(signal, action->sa_handler, (unsigned)action->sa_flags & SA_RESETHAND);
    }
    if (QL_NEXT(sigaction)(signal, action ? &wrapped : NULL, previous) < 0)
        return -1;
    if (previous && previous->sa_sigaction == ql_stand_in) {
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
    handler_function before = hosts_handler(signal);
    /* Some of these functions install one-shot handlers; treating all as such costs only a look. */
    sighandler_t previous = unwrap(install(signal, wrap(signal, handler, true)), before);
    if (previous != SIG_ERR)
        after_install(signal, handler);
    return previous;
}

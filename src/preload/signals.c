/* The calls that set and report signal handlers. */
#include "runtime/signals.h"

#include "preload/hooks.h"

int ql_hook_sigaction(int signal, const struct sigaction *action, struct sigaction *previous)
{
    return ql_sigaction(signal, action, previous);
}

sighandler_t ql_hook_signal(int signal, sighandler_t handler)
{
    return ql_signal(REAL(signal), signal, handler);
}
QL_DEFINE_ALIAS(bsd_signal, signal);

sighandler_t ql_hook_sysv_signal(int signal, sighandler_t handler)
{
    return ql_signal(QL_NEXT_AS(__typeof__(&ql_hook_signal), "__sysv_signal"), signal, handler);
}
QL_DEFINE_ALIAS(__sysv_signal, sysv_signal);

sighandler_t ql_hook_sigset(int signal, sighandler_t handler)
{
    return ql_signal(REAL(sigset), signal, handler);
}

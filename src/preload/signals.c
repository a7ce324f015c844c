/* The calls that set, report and leave signal handlers. */
#include "runtime/signals.h"

#include "preload/hooks.h"
#include "runtime/lane.h"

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

void ql_hook_siglongjmp(void *place, int value)
{
    ql_leave_handlers();
    REAL(siglongjmp)(place, value);
}

void ql_hook_longjmp(void *place, int value)
{
    ql_leave_handlers();
    REAL(longjmp)(place, value);
}

void ql_hook__longjmp(void *place, int value)
{
    ql_leave_handlers();
    REAL(_longjmp)(place, value);
}

void ql_hook___longjmp_chk(void *place, int value)
{
    ql_leave_handlers();
    REAL(__longjmp_chk)(place, value);
}

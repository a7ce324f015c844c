/* Hooks for the calls that install, query and jump out of signal handlers. */
#include "process/signals.h"

#include "lifecycle/handlers.h"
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

/* glibc mangles the saved stack pointer. On aarch64 the frame pointer, which is not mangled, serves as well. */
static void before_jump(const uintptr_t *saved)
{
#if defined(__x86_64__)
    enum { STACK_POINTER = 6, ROTATION = 17 };
    uintptr_t guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    ql_before_jump((saved[STACK_POINTER] >> ROTATION | saved[STACK_POINTER] << (64 - ROTATION)) ^ guard);
#else
    enum { FRAME_POINTER = 10 };
    ql_before_jump(saved[FRAME_POINTER]);
#endif
}

void ql_hook_siglongjmp(void *env, int value)
{
    before_jump(env);
    REAL(siglongjmp)(env, value);
}

void ql_hook_longjmp(void *env, int value)
{
    before_jump(env);
    REAL(longjmp)(env, value);
}

void ql_hook__longjmp(void *env, int value)
{
    before_jump(env);
    REAL(_longjmp)(env, value);
}

void ql_hook___longjmp_chk(void *env, int value)
{
    before_jump(env);
    REAL(__longjmp_chk)(env, value);
}

/* Declares ql_hook_NAME for each hook. Only its assembler label is libc's name, so fortified headers leave it alone. */
#ifndef QL_PRELOAD_HOOKS_H
#define QL_PRELOAD_HOOKS_H

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/uio.h>

#include "sys/next.h"

#define QL_EXPORTED __attribute__((visibility("default"), used))

#define HOOK(result, name, parameters) QL_EXPORTED result ql_hook_##name parameters __asm__(#name);
#define ALIAS(name, hook)
#include "preload/hooks.def"
#undef HOOK
#undef ALIAS

/* Use beside the hook's definition, for each ALIAS in hooks.def. */
#define QL_DEFINE_ALIAS(name, hook) \
    QL_EXPORTED __typeof__(ql_hook_##hook) ql_hook_##name __asm__(#name) __attribute__((alias(#hook)))

/* The function that the hook replaces, or NULL if this glibc lacks it. */
#define REAL(name) QL_NEXT_AS(__typeof__(&ql_hook_##name), #name)

/* For a variadic hook: `call` may use `args`. */
#define QL_WITH_ARGS(last_parameter, call) \
    ({                                     \
        va_list args;                      \
        va_start(args, last_parameter);    \
        int outcome = (call);              \
        va_end(args);                      \
        outcome;                           \
    })

/* Converts a raw system call's result to libc's convention: -1 and errno. */
static inline long ql_with_errno(long result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

#endif

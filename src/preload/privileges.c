/*
 * Hooks for the calls that change privileges or namespaces. libc does not apply them to the timer's thread, and some
 * fail beside a second thread. So the timer exits first, and the next timer inherits the host's new privileges.
 */
#include "preload/privileges.h"

#include <linux/prctl.h>

#include "job/run.h"
#include "lifecycle/fork.h"
#include "output/timer.h"
#include "preload/hooks.h"
#include "sys/kernel.h"

enum { SYS_SECCOMP = QL_NUMBER(317, 277), SYS_LANDLOCK_RESTRICT_SELF = 446, NO_NEW_PRIVS = 38, CAP_AMBIENT = 47 };
enum { SECCOMP_MODE_OF_FILTER = 1 };

bool ql_needs_timer_pause(long number, long first_argument)
{
    switch (number) {
    case SYS_prctl:
        return first_argument == PR_SET_SECCOMP || first_argument == PR_CAPBSET_DROP ||
               first_argument == PR_SET_SECUREBITS || first_argument == NO_NEW_PRIVS || first_argument == CAP_AMBIENT;
    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setgroups:
    case SYS_capset:
    case SYS_unshare:
    case SYS_setns:
    case SYS_SECCOMP:
    case SYS_LANDLOCK_RESTRICT_SELF:
        return true;
    default:
        return false;
    }
}

bool ql_before_privileged_call(void)
{
    if (!ql_is_ready() || ql_is_other_process())
        return false;
    ql_timer_pause();
    return true;
}

void ql_after_privileged_call(long number, long first_argument, long result)
{
    int saved_errno = errno;
    /* A seccomp filter cannot be read back and may kill at a clone, so no timer starts here or in any child. */
    if (result >= 0 && ((number == SYS_prctl && first_argument == PR_SET_SECCOMP) ||
                        (number == SYS_SECCOMP && first_argument <= SECCOMP_MODE_OF_FILTER))) {
        ql_traits.holds_nothing = true;
        ql_run.is_sandboxed = true;
        ql_run.inherited.numbers.flags |= QL_MAY_NOT_CLONE;
        ql_run_publish();
    }
    ql_timer_resume();
    errno = saved_errno;
}

#define WITHOUT_TIMER(number, first_argument, real_call)              \
    ({                                                                \
        bool is_paused = ql_before_privileged_call();                 \
        int result = (real_call);                                     \
        if (is_paused)                                                \
            ql_after_privileged_call(number, first_argument, result); \
        result;                                                       \
    })

#define DEFINE_HOOK(name, parameters, ...)                   \
    int ql_hook_##name parameters                            \
    {                                                        \
        return WITHOUT_TIMER(0, 0, REAL(name)(__VA_ARGS__)); \
    }

DEFINE_HOOK(setuid, (uid_t id), id)
DEFINE_HOOK(setgid, (gid_t id), id)
DEFINE_HOOK(seteuid, (uid_t id), id)
DEFINE_HOOK(setegid, (gid_t id), id)
DEFINE_HOOK(setreuid, (uid_t real, uid_t effective), real, effective)
DEFINE_HOOK(setregid, (gid_t real, gid_t effective), real, effective)
DEFINE_HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)
DEFINE_HOOK(setresgid, (gid_t real, gid_t effective, gid_t saved), real, effective, saved)
DEFINE_HOOK(setgroups, (size_t count, const gid_t *groups), count, groups)
DEFINE_HOOK(initgroups, (const char *user, gid_t group), user, group)
DEFINE_HOOK(capset, (void *header, const void *data), header, data)
DEFINE_HOOK(unshare, (int flags), flags)
DEFINE_HOOK(setns, (int fd, int kind), fd, kind)

/* On x86-64 and aarch64, a variadic integer or pointer is passed as a fixed argument is. */
int ql_hook_prctl(int option, long a, long b, long c, long d)
{
    int (*real)(int, ...) = QL_NEXT_AS(__typeof__(real), "prctl");
    return ql_needs_timer_pause(SYS_prctl, option) ? WITHOUT_TIMER(SYS_prctl, option, real(option, a, b, c, d))
                                                   : real(option, a, b, c, d);
}

/* The hook on syscall(2), with which glog's RAW_LOG prints and libuv closes descriptors. */
#include "lifecycle/exit.h"
#include "lifecycle/fd_changes.h"
#include "output/timer.h"
#include "preload/bypass.h"
#include "preload/end.h"
#include "preload/hooks.h"
#include "preload/privileges.h"
#include "preload/write.h"
#include "sys/kernel.h"

static long write_fragments(int fd, const struct iovec *iov, size_t count)
{
    return ql_write_if_log(&(struct ql_write){fd, iov, count, .is_not_cancellable = true});
}

/* Unlike close(), this is no cancellation point. */
static long close_directly(int fd)
{
    bool is_ours = ql_before_fd_change(fd).is_ours;
    long result = QL_SYSCALL(close, fd);
    if (is_ours)
        ql_fd_closed(fd);
    return ql_with_errno(result);
}

__attribute__((noinline)) static long intercept(long number, long a, long b, long c, long d, long e)
{
    switch (number) {
    case SYS_write:
        return write_fragments((int)a, &(struct iovec){(void *)b, (size_t)c}, 1);
    case SYS_writev:
        return write_fragments((int)a, (const struct iovec *)b, (size_t)c);
    case SYS_close:
        return close_directly((int)a);
    case SYS_close_range:
        return ql_hook_close_range((unsigned)a, (unsigned)b, (int)c);
#ifdef SYS_dup2
    case SYS_dup2:
        return ql_hook_dup2((int)a, (int)b);
#endif
    case SYS_dup3:
        return ql_hook_dup3((int)a, (int)b, (int)c);
    case SYS_execve:
        return ql_hook_execve((const char *)a, (char *const *)b, (char *const *)c);
    case SYS_exit_group:
        ql_end_with_status((int)a);
        return QL_PASSTHROUGH;
    case SYS_exit:
        if (!ql_is_other_process()) {
            ql_thread_end(NULL);
            ql_timer_before_raw_exit();
        }
        return QL_PASSTHROUGH;
    case SYS_tkill:
        ql_before_signal(0, (int)b);
        return QL_PASSTHROUGH;
    case SYS_execveat:
        return ql_hook_execveat((int)a, (const char *)b, (char *const *)c, (char *const *)d, (int)e);
    case SYS_kill:
        ql_before_signal((int)a, (int)b);
        return QL_PASSTHROUGH;
    case SYS_tgkill:
        ql_before_signal((int)a, (int)c);
        return QL_PASSTHROUGH;
    default:
        return QL_PASSTHROUGH;
    }
}

long ql_hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    long (*real)(long, ...) = QL_NEXT_AS(__typeof__(real), "syscall");
    if (number == SYS_futex || !ql_traits.is_active)
        return real(number, a, b, c, d, e, f);
    bool is_paused = ql_needs_timer_pause(number, (int)a) && ql_before_privileged_call();
    long result = intercept(number, a, b, c, d, e);
    if (result == QL_PASSTHROUGH)
        result = real(number, a, b, c, d, e, f);
    if (is_paused)
        ql_after_privileged_call(number, (int)a, result);
    return result;
}

/* syscall(2), which glog's RAW_LOG prints with, and libuv closes descriptors with. */
#include <fcntl.h>

#include "preload/hooks.h"
#include "runtime/changes.h"
#include "runtime/funnel.h"
#include "runtime/lifecycle.h"
#include "sys/kernel.h"

static long write_pieces(int fd, const struct iovec *pieces, size_t count)
{
    if (ql_fd_is_known_data(fd))
        return QL_PASS;
    return ql_funnel(&(struct ql_write){.fd = fd, .pieces = pieces, .piece_count = count, .is_not_cancellable = true});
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

__attribute__((noinline)) static long intercept(long number, long a, long b, long c)
{
    switch (number) {
    case SYS_write:
        return write_pieces((int)a, &(struct iovec){(void *)b, (size_t)c}, 1);
    case SYS_writev:
        return write_pieces((int)a, (const struct iovec *)b, (size_t)c);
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
        ql_process_end();
        return QL_PASS;
    default:
        return QL_PASS;
    }
}

long ql_hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    long result = number != SYS_futex && ql_is_active ? intercept(number, a, b, c) : QL_PASS;
    return result == QL_PASS ? QL_NEXT_AS(long (*)(long, ...), "syscall")(number, a, b, c, d, e, f) : result;
}

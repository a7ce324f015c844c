/* Hooks for the calls that close and duplicate descriptors. */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lifecycle/fd_changes.h"
#include "lifecycle/fork.h"
#include "preload/hooks.h"
#include "process/streams.h"
#include "sys/kernel.h"

enum { ONLY_SETS_CLOSE_ON_EXEC = 4 };

int ql_hook_close(int fd)
{
    struct ql_fd_change change = ql_before_fd_change(fd);
    int result = REAL(close)(fd);
    if (change.is_ours)
        ql_fd_closed(fd);
    return result == 0 && change.error ? (int)ql_with_errno(-change.error) : result;
}

int ql_hook_close_range(unsigned first, unsigned last, int flags)
{
    bool is_ours = !(flags & ONLY_SETS_CLOSE_ON_EXEC) && ql_before_range_closed(first, last);
    int result = REAL(close_range) ? REAL(close_range)(first, last, flags)
                                   : (int)ql_with_errno(QL_SYSCALL(close_range, first, last, flags));
    if (is_ours && result == 0)
        ql_after_range_closed(first, last);
    return result;
}

void ql_hook_closefrom(int first)
{
    unsigned lowest = first > 0 ? (unsigned)first : 0;
    bool is_ours = ql_before_range_closed(lowest, UINT_MAX);
    if (REAL(closefrom))
        REAL(closefrom)(first);
    else if (QL_SYSCALL(close_range, lowest, UINT_MAX) < 0)
        for (long fd = lowest, end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
            QL_SYSCALL(close, fd);
    if (is_ours)
        ql_after_range_closed(lowest, UINT_MAX);
}

static int track_copy(int from, int copy)
{
    if (copy >= 0 && ql_traits.is_active && !ql_is_vfork_child())
        ql_fd_duplicated(from, copy);
    return copy;
}

int ql_hook_dup(int fd)
{
    ql_before_fd_use(fd);
    return track_copy(fd, REAL(dup)(fd));
}

int ql_hook_dup2(int from, int to)
{
    ql_before_fd_use(from);
    bool is_ours = from != to && ql_before_fd_change(to).is_ours;
    int result = REAL(dup2)(from, to);
    return is_ours ? track_copy(from, result) : result;
}

int ql_hook_dup3(int from, int to, int flags)
{
    ql_before_fd_use(from);
    bool is_ours = from != to && ql_before_fd_change(to).is_ours;
    int result = REAL(dup3)(from, to, flags);
    return is_ours ? track_copy(from, result) : result;
}

/* On x86-64 and aarch64, a variadic integer or pointer is passed as a fixed argument is. */
int ql_hook_fcntl(int fd, int command, long argument)
{
    ql_before_fd_use(fd);
    int result = QL_NEXT_AS(int (*)(int, int, ...), "fcntl")(fd, command, argument);
    return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? track_copy(fd, result) : result;
}
QL_DEFINE_ALIAS(fcntl64, fcntl);

/* Before glibc 2.34, login_tty lives in libutil, which may be loaded after libc. */
static int take_terminal(int fd)
{
    QL_SYSCALL(setsid, 0);
    long result = QL_SYSCALL(ioctl, fd, TIOCSCTTY);
    for (int standard = STDIN_FILENO; result == 0 && standard <= STDERR_FILENO; standard++)
        QL_SYSCALL(dup3, fd, standard);
    if (result == 0 && fd > STDERR_FILENO)
        QL_SYSCALL(close, fd);
    return (int)ql_with_errno(result);
}

int ql_hook_login_tty(int fd)
{
    bool is_ours = ql_before_range_closed(STDIN_FILENO, STDERR_FILENO) && ql_before_fd_change(fd).is_ours;
    int result = (REAL(login_tty) ? REAL(login_tty) : take_terminal)(fd);
    for (int standard = STDIN_FILENO; is_ours && standard <= STDERR_FILENO; standard++)
        ql_fd_duplicated(-1, standard);
    if (is_ours)
        ql_fd_invalidate(fd);
    return result;
}

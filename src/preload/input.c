/* Hooks for the calls that wait for input. They only report the wait; the real call is made unchanged. */
#include "preload/input.h"

#include <unistd.h>

#include "lifecycle/fork.h"
#include "preload/hooks.h"
#include "process/streams.h"

/* Only the epoll set that was last given an input descriptor is tracked. */
static atomic_int input_set = QL_NO_INPUT;
static atomic_int input_in_set = QL_NO_INPUT;

static bool is_input(int fd)
{
    if (fd == STDIN_FILENO)
        return ql_is_ready();
    return QL_PEEK(ql_state.may_have_prompt) && ql_is_ready() && (ql_fd_classify(fd) & QL_FD_TERMINAL);
}

int ql_input_fd(int fd)
{
    return is_input(fd) ? fd : QL_NO_INPUT;
}

static int input_among(const struct pollfd *fds, nfds_t count, bool may_wait)
{
    for (nfds_t i = 0; may_wait && fds && i < count; i++)
        if ((fds[i].events & POLLIN) && is_input(fds[i].fd))
            return fds[i].fd;
    return QL_NO_INPUT;
}

/* Not FD_ISSET: a set may be larger than FD_SETSIZE, and its fortified form aborts then. */
static int input_in(const fd_set *reads, int count, bool may_wait)
{
    const unsigned char *bits = (const unsigned char *)reads;
    for (int fd = 0; may_wait && bits && fd < count && fd < FD_SETSIZE; fd++)
        if ((bits[fd / 8] >> fd % 8 & 1) && is_input(fd))
            return fd;
    return QL_NO_INPUT;
}

static bool is_longer_than_zero(const struct timespec *timeout)
{
    return !timeout || timeout->tv_sec || timeout->tv_nsec;
}

ssize_t ql_hook_read(int fd, void *buffer, size_t length)
{
    return QL_WAITING_ON(ql_input_fd(fd), REAL(read)(fd, buffer, length));
}

ssize_t ql_hook___read_chk(int fd, void *buffer, size_t length, size_t capacity)
{
    return QL_WAITING_ON(ql_input_fd(fd), REAL(__read_chk)(fd, buffer, length, capacity));
}

ssize_t ql_hook_readv(int fd, const struct iovec *iov, int count)
{
    return QL_WAITING_ON(ql_input_fd(fd), REAL(readv)(fd, iov, count));
}

/* Node gives its children sockets for their streams. */
ssize_t ql_hook_recv(int fd, void *buffer, size_t length, int flags)
{
    return QL_WAITING_ON(ql_input_fd(fd), REAL(recv)(fd, buffer, length, flags));
}

ssize_t ql_hook_recvmsg(int fd, void *message, int flags)
{
    return QL_WAITING_ON(ql_input_fd(fd), REAL(recvmsg)(fd, message, flags));
}

int ql_hook_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    return QL_WAITING_ON(input_among(fds, count, timeout_ms != 0), REAL(poll)(fds, count, timeout_ms));
}

int ql_hook___poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t capacity)
{
    return QL_WAITING_ON(input_among(fds, ql_min(count, capacity / sizeof *fds), timeout_ms != 0),
                         REAL(__poll_chk)(fds, count, timeout_ms, capacity));
}

int ql_hook_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    return QL_WAITING_ON(input_among(fds, count, is_longer_than_zero(timeout)), REAL(ppoll)(fds, count, timeout, mask));
}

int ql_hook___ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask,
                        size_t capacity)
{
    return QL_WAITING_ON(input_among(fds, ql_min(count, capacity / sizeof *fds), is_longer_than_zero(timeout)),
                         REAL(__ppoll_chk)(fds, count, timeout, mask, capacity));
}

int ql_hook_select(int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *timeout)
{
    return QL_WAITING_ON(input_in(reads, count, !timeout || timeout->tv_sec || timeout->tv_usec),
                         REAL(select)(count, reads, writes, errors, timeout));
}

int ql_hook_pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *timeout,
                    const sigset_t *mask)
{
    return QL_WAITING_ON(input_in(reads, count, is_longer_than_zero(timeout)),
                         REAL(pselect)(count, reads, writes, errors, timeout, mask));
}

int ql_hook_epoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
    int result = REAL(epoll_ctl)(set, operation, fd, event);
    bool listens = result == 0 && operation != EPOLL_CTL_DEL && (event->events & EPOLLIN);
    if (listens && ql_is_ready() && (fd == STDIN_FILENO || (ql_fd_classify(fd) & QL_FD_TERMINAL))) {
        input_in_set = fd;
        input_set = set;
    } else if (!listens && set == input_set && fd == input_in_set) {
        input_set = QL_NO_INPUT;
    }
    return result;
}

static int input_of_set(int set, int timeout_ms)
{
    return timeout_ms && set == input_set ? input_in_set : QL_NO_INPUT;
}

int ql_hook_epoll_wait(int set, struct epoll_event *events, int count, int timeout_ms)
{
    return QL_WAITING_ON(input_of_set(set, timeout_ms), REAL(epoll_wait)(set, events, count, timeout_ms));
}

int ql_hook_epoll_pwait(int set, struct epoll_event *events, int count, int timeout_ms, const sigset_t *mask)
{
    return QL_WAITING_ON(input_of_set(set, timeout_ms), REAL(epoll_pwait)(set, events, count, timeout_ms, mask));
}

int ql_hook_epoll_pwait2(int set, struct epoll_event *events, int count, const struct timespec *timeout,
                         const sigset_t *mask)
{
    if (!REAL(epoll_pwait2))
        return (int)ql_with_errno(-ENOSYS);
    return QL_WAITING_ON(input_of_set(set, is_longer_than_zero(timeout)),
                         REAL(epoll_pwait2)(set, events, count, timeout, mask));
}

#include "output/nonblocking.h"

#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "job/run.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/kernel.h"

struct attempt {
    struct ql_queue *queue;
    bool was_made;
    int error;
};

static int send_until_refused(struct ql_queue *queue, enum ql_send_mode mode, size_t max_bytes, bool polls)
{
    int error = 0;
    queue->mode = mode;
    while (ql_queue_length(queue) && !error)
        error = polls && !ql_poll_one(queue->fd, POLLOUT, 0) ? EAGAIN : ql_queue_send_some(queue, max_bytes);
    return error;
}

/* A reopened pipe or terminal has flags of its own, so it can be non-blocking. */
static void send_reopened(void *argument)
{
    struct attempt *attempt = argument;
    struct ql_queue *queue = attempt->queue;
    int host_fd = queue->fd;
    char path[32];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/self/fd/%d", host_fd);
    queue->fd = ql_open(path, O_WRONLY, 0);
    attempt->was_made = queue->fd >= 0 && ql_fd_leads_to(queue->fd, queue->class);
    if (attempt->was_made)
        attempt->error = send_until_refused(queue, QL_SEND_NO_SIGNAL, PIPE_BUF, false);
    ql_close(queue->fd);
    queue->fd = host_fd;
}

int ql_send_nonblocking(struct ql_queue *queue)
{
    if (!ql_is_blocking(queue->fd))
        return send_until_refused(queue, QL_SEND_NO_SIGNAL, SIZE_MAX, false);
    struct stat status;
    struct attempt attempt = {.queue = queue};
    bool may_probe = !ql_has_seccomp_filter() && ql_fstat(queue->fd, &status) == 0;
    if (may_probe && S_ISSOCK(status.st_mode))
        return send_until_refused(queue, QL_SEND_TO_SOCKET, PIPE_BUF, false);
    /* Reopening a pty's master would create a new pty. */
    bool is_terminal = queue->class & QL_FD_TERMINAL;
    bool may_reopen =
        may_probe && (is_terminal ? QL_SYSCALL(ioctl, queue->fd, TIOCGPTN, &(int){0}) < 0 : S_ISFIFO(status.st_mode));
    if (may_reopen && ql_has_private_descriptors)
        send_reopened(&attempt);
    else if (may_reopen && ql_queue_length(queue) && ql_poll_one(queue->fd, POLLOUT, 0))
        ql_with_private_descriptors(STDERR_FILENO, send_reopened, &attempt);
    else if (may_reopen)
        return ql_queue_length(queue) ? EAGAIN : 0;
    /* A stream that polls as writable surely has room for PIPE_BUF bytes, but a terminal only for one byte. */
    return attempt.was_made ? attempt.error
                            : send_until_refused(queue, QL_SEND_NO_SIGNAL, is_terminal ? 1 : PIPE_BUF, true);
}

#include "output/room.h"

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

static int send_until_refused(struct ql_queue *queue, enum ql_sending sending, size_t most, bool polls)
{
    int error = 0;
    queue->sending = sending;
    while (ql_queue_length(queue) && !error)
        error = polls && !ql_poll_one(queue->fd, POLLOUT, 0) ? EAGAIN : ql_queue_send_some(queue, most);
    return error;
}

/* A pipe or terminal that is opened again has flags of its own. */
static void send_reopened(void *argument)
{
    struct attempt *attempt = argument;
    struct ql_queue *queue = attempt->queue;
    int hosts_fd = queue->fd;
    char path[32];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/self/fd/%d", hosts_fd);
    queue->fd = ql_open(path, O_WRONLY, 0);
    attempt->was_made = queue->fd >= 0 && ql_fd_leads_to(queue->fd, queue->class);
    if (attempt->was_made)
        attempt->error = send_until_refused(queue, QL_QUIETLY, PIPE_BUF, false);
    ql_close(queue->fd);
    queue->fd = hosts_fd;
}

int ql_send_what_fits(struct ql_queue *queue)
{
    if (!ql_blocks(queue->fd))
        return send_until_refused(queue, QL_QUIETLY, SIZE_MAX, false);
    struct stat status;
    struct attempt attempt = {.queue = queue};
    bool may_ask = !ql_has_seccomp_filter() && ql_fstat(queue->fd, &status) == 0;
    if (may_ask && S_ISSOCK(status.st_mode))
        return send_until_refused(queue, QL_AS_MESSAGE, PIPE_BUF, false);
    /* To open a pty's master again would make a new pty. */
    bool is_terminal = queue->class & QL_FD_TERMINAL;
    bool may_reopen =
        may_ask && (is_terminal ? QL_SYSCALL(ioctl, queue->fd, TIOCGPTN, &(int){0}) < 0 : S_ISFIFO(status.st_mode));
    if (may_reopen && ql_has_private_descriptors)
        send_reopened(&attempt);
    else if (may_reopen && ql_queue_length(queue) && ql_poll_one(queue->fd, POLLOUT, 0))
        ql_with_private_descriptors(STDERR_FILENO, send_reopened, &attempt);
    else if (may_reopen)
        return ql_queue_length(queue) ? EAGAIN : 0;
    /* What polls as writable has sure room for PIPE_BUF bytes, but a terminal only for one. */
    return attempt.was_made ? attempt.error : send_until_refused(queue, QL_QUIETLY, is_terminal ? 1 : PIPE_BUF, true);
}

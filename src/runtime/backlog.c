#include "runtime/backlog.h"

#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/next.h"

enum { STALLED_WAIT_MS = 1000, HURRIED_WAIT_MS = 100 };

static atomic_bool is_hurried;

bool ql_is_passing_error(int error)
{
    return error == EAGAIN || error == EINTR;
}

ssize_t ql_way_out_write(const struct ql_way_out *way, ql_span first, ql_span second)
{
    if (way->take)
        return way->take(first, second, way->is_cancellable);
    struct iovec pieces[] = {{(void *)first.bytes, first.length}, {(void *)second.bytes, second.length}};
    if (!way->is_cancellable)
        return QL_SYSCALL(writev, way->fd, pieces, 2);
    ssize_t written =
        second.length ? QL_NEXT(writev)(way->fd, pieces, 2) : QL_NEXT(write)(way->fd, first.bytes, first.length);
    return written < 0 ? -errno : written;
}

struct ql_sent ql_backlog_send(struct ql_backlog *backlog, const struct ql_way_out *way, ql_span more)
{
    atomic_store_explicit(&backlog->is_being_written, true, memory_order_relaxed);
    ssize_t written = ql_way_out_write(way, (ql_span){backlog->bytes, backlog->length}, more);
    atomic_store_explicit(&backlog->is_being_written, false, memory_order_relaxed);

    struct ql_sent sent = {.bytes = written > 0 ? (size_t)written : 0};
    if (sent.bytes < backlog->length + more.length)
        sent.error = written < 0 ? (int)-written : EAGAIN;
    size_t of_backlog =
        !sent.error || ql_is_passing_error(sent.error) ? ql_min(sent.bytes, backlog->length) : backlog->length;
    sent.of_more = sent.bytes > backlog->length ? sent.bytes - backlog->length : 0;
    backlog->length -= of_backlog;
    backlog->is_stalled = backlog->length > 0;
    if (backlog->length)
        memmove(backlog->bytes, backlog->bytes + of_backlog, backlog->length);
    return sent;
}

void ql_backlog_hurry(void)
{
    is_hurried = true;
}

int ql_backlog_finish(struct ql_backlog *backlog, const struct ql_way_out *way)
{
    int error = 0;
    while (backlog->length) {
        bool is_bounded = is_hurried || (backlog->is_stalled && error != EINTR);
        if (is_bounded && !ql_poll_one(way->fd, POLLOUT, is_hurried ? HURRIED_WAIT_MS : STALLED_WAIT_MS)) {
            ql_backlog_clear(backlog);
            return EAGAIN;
        }
        error = ql_backlog_send(backlog, way, QL_SPAN("")).error;
    }
    return error;
}

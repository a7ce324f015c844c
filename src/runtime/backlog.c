#include "runtime/backlog.h"

#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/next.h"

enum { STALLED_WAIT_MS = 1000, HURRIED_WAIT_MS = 100 };

static atomic_int hurries;

bool ql_is_passing_error(int error)
{
    return error == EAGAIN || error == EINTR || error == QL_SHORT_WRITE;
}

ssize_t ql_way_out_write(const struct ql_way_out *way, ql_span first, ql_span second)
{
    if (way->take)
        return way->take(first, second, way->occasion);
    struct iovec pieces[] = {{(void *)first.bytes, first.length}, {(void *)second.bytes, second.length}};
    if (way->occasion == QL_OWN_FLUSH)
        return ql_writev_quietly(way->fd, pieces, 2);
    if (way->occasion == QL_HOSTS_RAW_CALL)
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
        sent.error = written < 0 ? (int)-written : (written ? QL_SHORT_WRITE : ENOSPC);
    size_t of_backlog =
        !sent.error || ql_is_passing_error(sent.error) ? ql_min(sent.bytes, backlog->length) : backlog->length;
    sent.of_more = sent.bytes > backlog->length ? sent.bytes - backlog->length : 0;
    backlog->length -= of_backlog;
    backlog->host_knows_of_stall &= backlog->length > 0;
    if (backlog->length)
        memmove(backlog->bytes, backlog->bytes + of_backlog, backlog->length);
    return sent;
}

void ql_backlog_hurry(bool begins)
{
    hurries += begins ? 1 : -1;
}

int ql_backlog_finish(struct ql_backlog *backlog, const struct ql_way_out *way)
{
    int error = 0;
    while (backlog->length) {
        int wait_ms =
            hurries > 0 || way->take ? HURRIED_WAIT_MS : (backlog->host_knows_of_stall ? STALLED_WAIT_MS : -1);
        if ((wait_ms >= 0 || error) && !ql_poll_one(way->fd, POLLOUT, wait_ms)) {
            ql_backlog_clear(backlog);
            return EAGAIN;
        }
        error = ql_backlog_send(backlog, way, QL_SPAN("")).error;
    }
    return error;
}

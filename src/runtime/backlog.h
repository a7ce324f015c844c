/* Text that was judged and is to be shown, on its way to the stream. */
#ifndef QL_RUNTIME_BACKLOG_H
#define QL_RUNTIME_BACKLOG_H

#include <sys/types.h>

#include "engine/lines.h"

enum {
    QL_PIPE_CHUNK_BYTES = 4096, /* PIPE_BUF: up to this, a write is not mixed with other processes' */
    QL_FILE_CHUNK_BYTES = 16 * 1024,
    QL_BACKLOG_BYTES = QL_FILE_CHUNK_BYTES + 2 * QL_HELD_BYTES,
};

/* Starts zeroed. */
struct ql_backlog {
    size_t length;
    bool is_stalled; /* the stream would not take all of it */
    atomic_bool is_being_written;
    char bytes[QL_BACKLOG_BYTES];
};

struct ql_way_out {
    int fd;
    bool is_cancellable; /* inside a call that is a cancellation point anyway */
    /* Instead of `fd`, if given. Like writev, but returns -errno. */
    ssize_t (*take)(ql_span first, ql_span second, bool is_cancellable);
};

/* Returns a count, or -errno. */
ssize_t ql_way_out_write(const struct ql_way_out *way, ql_span first, ql_span second);

struct ql_sent {
    size_t bytes; /* of the backlog and of `more` together */
    size_t of_more;
    int error; /* 0, or a positive errno; a short write counts as EAGAIN */
};

/*
 * Writes the backlog and then `more`, in one call. After EAGAIN or EINTR the rest of the backlog stays; after any
 * other error it is dropped, as the host's own write would have failed.
 */
struct ql_sent ql_backlog_send(struct ql_backlog *backlog, const struct ql_way_out *way, ql_span more);

/* Waits until all is out. A stream that has stalled before gets a second, since the host may have given up on it. */
int ql_backlog_finish(struct ql_backlog *backlog, const struct ql_way_out *way);
/* From now on ql_backlog_finish hardly waits: a signal is to end the process. */
void ql_backlog_hurry(void);

static inline void ql_backlog_add(struct ql_backlog *backlog, ql_span bytes)
{
    size_t length = ql_min(bytes.length, QL_BACKLOG_BYTES - backlog->length);
    memcpy(backlog->bytes + backlog->length, bytes.bytes, length);
    backlog->length += length;
}

static inline void ql_backlog_clear(struct ql_backlog *backlog)
{
    backlog->length = 0;
    backlog->is_stalled = false;
    atomic_store_explicit(&backlog->is_being_written, false, memory_order_relaxed);
}

bool ql_is_passing_error(int error);

#endif

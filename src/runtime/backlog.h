/* Text that was judged and is to be shown, on its way to the stream. */
#ifndef QL_RUNTIME_BACKLOG_H
#define QL_RUNTIME_BACKLOG_H

#include <errno.h>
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
    bool host_knows_of_stall; /* it was told that the stream would not take this, and may have given up */
    atomic_bool is_being_written;
    char bytes[QL_BACKLOG_BYTES];
};

enum ql_occasion {
    QL_HOSTS_CALL,     /* in place of the host's own write, which is a cancellation point */
    QL_HOSTS_RAW_CALL, /* the same, for one that is none */
    QL_OWN_FLUSH,      /* the host is not writing, so it must not get SIGPIPE or SIGXFSZ */
};

struct ql_way_out {
    int fd;
    enum ql_occasion occasion;
    /* Instead of `fd`, if given. Like writev, but returns -errno. */
    ssize_t (*take)(ql_span first, ql_span second, enum ql_occasion occasion);
};

/* Returns a count, or -errno. */
ssize_t ql_way_out_write(const struct ql_way_out *way, ql_span first, ql_span second);

/* In place of an errno, for a write that took only a part. The host never sees it. */
enum { QL_SHORT_WRITE = EINPROGRESS };

struct ql_sent {
    size_t bytes; /* of the backlog and of `more` together */
    size_t of_more;
    int error; /* 0, a positive errno, or QL_SHORT_WRITE */
};

/*
 * Writes the backlog and then `more`, in one call. After a passing error the rest of the backlog stays; after any
 * other error it is dropped, as the host's own write would have failed.
 */
struct ql_sent ql_backlog_send(struct ql_backlog *backlog, const struct ql_way_out *way, ql_span more);

/* Waits until all is out, but only a second for a stream that the host may have given up on. Returns 0 or an errno. */
int ql_backlog_finish(struct ql_backlog *backlog, const struct ql_way_out *way);
/* While any thread is in a hurry, because the process is dying, ql_backlog_finish hardly waits. */
void ql_backlog_hurry(bool begins);

static inline void ql_backlog_add(struct ql_backlog *backlog, ql_span bytes)
{
    size_t length = ql_min(bytes.length, QL_BACKLOG_BYTES - backlog->length);
    memcpy(backlog->bytes + backlog->length, bytes.bytes, length);
    backlog->length += length;
}

static inline void ql_backlog_clear(struct ql_backlog *backlog)
{
    backlog->length = 0;
    backlog->host_knows_of_stall = false;
    atomic_store_explicit(&backlog->is_being_written, false, memory_order_relaxed);
}

/* EAGAIN, EINTR or a short write. */
bool ql_is_passing_error(int error);

#endif

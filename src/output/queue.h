/* The text that one call shows, on its way to the stream. */
#ifndef QL_OUTPUT_QUEUE_H
#define QL_OUTPUT_QUEUE_H

#include <errno.h>

#include "process/streams.h"

enum { QL_QUEUE_BYTES = 32 * 1024, QL_ANY_FD = -1 };
/* Bounds the backlog, as all text judged before a refusal joins it. Large enough for any datagram. */
enum { QL_MAX_CHUNK_BYTES = 256 * 1024 };

enum ql_send_mode {
    QL_NOT_SENDING,
    QL_SEND_AS_HOST,   /* in place of the host's own write, which is a cancellation point */
    QL_SEND_RAW,       /* in place of a write that is no cancellation point */
    QL_SEND_NO_SIGNAL, /* the host is not writing, so it must not get SIGPIPE or SIGXFSZ */
    QL_SEND_TO_SOCKET, /* no signal and no waiting; only for ql_queue_send_some */
    QL_SEND_NEVER,     /* the text stays here, for ql_queue_text */
};

/* The queue's text is the copied bytes followed by the borrowed bytes. Starts zeroed. */
struct ql_queue {
    int fd;
    ql_fd_class class;
    enum ql_send_mode mode;
    bool finishes_short_writes;
    size_t chunk_bytes; /* the queue is sent, between two lines, before it grows beyond this */
    size_t copy_bytes;  /* and before more than this would have to be copied */
    ql_span borrowable; /* the caller's own bytes, which outlast the queue's use */

    int error; /* stops all sending. A short write counts as EINTR if the stream blocks, else as EAGAIN */
    bool has_sent;
    _Atomic enum ql_send_mode in_flight; /* the mode of the system call under way */
    ql_span borrowed;
    size_t copied;
    size_t removed; /* from the front of the buffer */
    char *large;    /* replaces `small` while that is too small */
    size_t large_bytes;
    char small[QL_QUEUE_BYTES];
};

/* Binds an empty queue to a stream. */
void ql_queue_begin(struct ql_queue *queue, int fd, ql_fd_class class, enum ql_send_mode mode);
/* For a write of whole lines: keeps the text in one write, unless it is huge. */
void ql_queue_keep_whole(struct ql_queue *queue, bool has_several_fragments);
void ql_queue_add(struct ql_queue *queue, ql_span bytes);
/* Sends all text, normally in one write. After an error, the unsent text stays in the queue. */
void ql_queue_send(struct ql_queue *queue);
/* Makes one write of at most `max_bytes`. Returns 0 or an errno. A permanent error empties the queue. */
int ql_queue_send_some(struct ql_queue *queue, size_t max_bytes);
/* Removes the first `count` bytes. */
void ql_queue_remove(struct ql_queue *queue, size_t count);
void ql_queue_remove_last(struct ql_queue *queue, size_t count);
void ql_queue_clear(struct ql_queue *queue);
/* Returns all text as one span, after copying the borrowed bytes. */
ql_span ql_queue_text(struct ql_queue *queue);

static inline size_t ql_queue_length(const struct ql_queue *queue)
{
    return queue->copied + queue->borrowed.length;
}

/*
 * A host may ignore a short count, so a write that a signal interrupts is accepted whole, or at least up to
 * QL_MAX_CHUNK_BYTES. By then the kernel would surely have returned a short count too.
 */
static inline bool ql_queue_takes_more(const struct ql_queue *queue)
{
    return !queue->error || (queue->error == EINTR && (!queue->has_sent || queue->finishes_short_writes ||
                                                       ql_queue_length(queue) < QL_MAX_CHUNK_BYTES));
}

static inline bool ql_is_transient_error(int error)
{
    return error == EAGAIN || error == EINTR;
}

#endif

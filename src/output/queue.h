/* The text that one call shows, on its way to the stream. */
#ifndef QL_OUTPUT_QUEUE_H
#define QL_OUTPUT_QUEUE_H

#include <errno.h>

#include "process/streams.h"

enum { QL_QUEUE_BYTES = 32 * 1024, QL_ANY_FD = -1 };
/* All that is judged before a stream refuses some becomes backlog, so that has a bound. It holds any datagram. */
enum { QL_MAX_CHUNK_BYTES = 256 * 1024 };

enum ql_send_mode {
    QL_NOT_SENDING,
    QL_SEND_AS_HOST,   /* in place of the host's own write, which is a cancellation point */
    QL_SEND_RAW,       /* the same, for one that is none */
    QL_SEND_NO_SIGNAL, /* the host is not writing, so it must not get SIGPIPE or SIGXFSZ */
    QL_SEND_TO_SOCKET, /* the same, to a socket and without waiting; only for ql_queue_send_some */
    QL_SEND_NEVER,     /* the text stays here, for ql_queue_text */
};

/* Its text is what was copied, and then what is borrowed. Starts zeroed. */
struct ql_queue {
    int fd;
    ql_fd_class class;
    enum ql_send_mode mode;
    bool finishes_short_writes;
    size_t chunk_bytes; /* it is sent, between two lines, before it grows beyond this */
    size_t copy_bytes;  /* and before more than this would have to be copied */
    ql_span borrowable; /* the caller's own bytes, which outlast the queue's use */

    int error; /* nothing is sent after one. A short write counts as EINTR if the stream blocks, else as EAGAIN */
    bool has_sent;
    _Atomic enum ql_send_mode in_flight; /* how it is being written just now */
    ql_span borrowed;
    size_t copied;
    size_t removed; /* from the front of the buffer */
    char *large;    /* in place of `small`, while that is too small */
    size_t large_bytes;
    char small[QL_QUEUE_BYTES];
};

/* Empties it, and aims it at a stream. */
void ql_queue_begin(struct ql_queue *queue, int fd, ql_fd_class class, enum ql_send_mode mode);
/* The text is all of one write of whole lines, which is not split unless it is huge. */
void ql_queue_keep_whole(struct ql_queue *queue, bool has_several_fragments);
void ql_queue_add(struct ql_queue *queue, ql_span bytes);
/* One write. After an error, the rest stays. */
void ql_queue_send(struct ql_queue *queue);
/* One write of at most that many bytes. Returns 0 or an errno; one that will not pass empties the queue. */
int ql_queue_send_some(struct ql_queue *queue, size_t max_bytes);
/* Removes its first bytes. */
void ql_queue_remove(struct ql_queue *queue, size_t count);
void ql_queue_remove_last(struct ql_queue *queue, size_t count);
void ql_queue_clear(struct ql_queue *queue);
/* All of it, in one piece that borrows nothing. */
ql_span ql_queue_text(struct ql_queue *queue);

static inline size_t ql_queue_length(const struct ql_queue *queue)
{
    return queue->copied + queue->borrowed.length;
}

/* A host may ignore a short count, so a signal causes one only where the kernel would surely have given one too. */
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

#include "output/queue.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "line/visible.h"
#include "process/state.h"
#include "shm/header.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/next.h"
#include "sys/os.h"

enum { MAX_GATHERED_BYTES = 16 * 1024 * 1024 };

static char *buffer_of(struct ql_queue *queue)
{
    return (queue->large ? queue->large : queue->small) + queue->removed;
}

void ql_queue_clear(struct ql_queue *queue)
{
    char *large = queue->large;
    queue->copied = queue->removed = queue->borrowed.length = 0;
    queue->large = NULL;
    atomic_store_explicit(&queue->in_flight, QL_NOT_SENDING, memory_order_relaxed);
    if (large)
        ql_unmap(large, queue->large_bytes);
}

void ql_queue_begin(struct ql_queue *queue, int fd, ql_fd_class class, enum ql_send_mode mode)
{
    QL_ASSERT(!ql_queue_length(queue));
    queue->fd = fd;
    queue->class = class;
    queue->mode = mode;
    queue->finishes_short_writes = false;
    /* Up to PIPE_BUF, a write to a pipe is not mixed with other processes'. */
    queue->chunk_bytes = class & QL_FD_REGULAR ? SIZE_MAX : PIPE_BUF;
    queue->copy_bytes = QL_QUEUE_BYTES;
    queue->borrowable.length = 0;
    queue->error = 0;
    queue->has_sent = false;
}

void ql_queue_keep_whole(struct ql_queue *queue, bool has_several_fragments)
{
    queue->chunk_bytes = queue->class & QL_FD_REGULAR ? SIZE_MAX : QL_MAX_CHUNK_BYTES;
    queue->copy_bytes = has_several_fragments ? MAX_GATHERED_BYTES : QL_QUEUE_BYTES;
}

/* Returns a count, or -errno. */
static inline ssize_t write_once(const struct ql_queue *queue, ql_span first, ql_span second)
{
    struct iovec iov[] = {{(void *)first.bytes, first.length}, {(void *)second.bytes, second.length}};
    if (queue->mode == QL_SEND_NO_SIGNAL)
        return ql_writev_nosignal(queue->fd, iov, 2);
    if (queue->mode == QL_SEND_TO_SOCKET)
        return QL_SYSCALL(sendto, queue->fd, first.bytes, first.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (queue->mode == QL_SEND_RAW)
        return QL_SYSCALL(writev, queue->fd, iov, 2);
    /* Copied text may come from an earlier, accepted write. So allow cancellation only if this write would block. */
    int cancel_state = PTHREAD_CANCEL_DISABLE;
    if (first.length && QL_PEEK(ql_traits.has_threads) &&
        ((queue->class & QL_FD_REGULAR) ||
         (first.length + second.length <= PIPE_BUF && ql_poll_one(queue->fd, POLLOUT, 0))))
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    ql_span only = first.length ? first : second;
    ssize_t written = first.length && second.length ? QL_NEXT(writev)(queue->fd, iov, 2)
                                                    : QL_NEXT(write)(queue->fd, only.bytes, only.length);
    written = written < 0 ? -errno : written;
    if (cancel_state == PTHREAD_CANCEL_ENABLE)
        pthread_setcancelstate(cancel_state, &cancel_state);
    return written;
}

/* glog's colour reset behind a newline leaves no line open. */
__attribute__((noinline)) static void update_open_line(ql_fd_class class, ql_span sent)
{
    size_t start = sent.length;
    while (start && sent.bytes[start - 1] != '\n' && sent.length - start < 32)
        start--;
    bool is_open = start < sent.length && ql_leading_reset_length(ql_span_from(sent, start)) < sent.length - start;
    if (is_open || start)
        ql_set_line_open(ql_fd_destination(class), is_open);
}

static void track_open_line(ql_fd_class class, ql_span sent)
{
    if (!ql_span_ends(sent, "\n") || ql_line_is_open(ql_fd_destination(class)))
        update_open_line(class, sent);
}

void ql_queue_remove(struct ql_queue *queue, size_t count)
{
    size_t of_copied = ql_min(count, queue->copied);
    queue->borrowed = ql_span_from(queue->borrowed, count - of_copied);
    queue->copied -= of_copied;
    queue->removed = queue->copied ? queue->removed + of_copied : 0;
}

void ql_queue_remove_last(struct ql_queue *queue, size_t count)
{
    size_t of_borrowed = ql_min(count, queue->borrowed.length);
    queue->borrowed.length -= of_borrowed;
    queue->copied -= count - of_borrowed;
    if (!ql_queue_length(queue))
        ql_queue_clear(queue);
}

__attribute__((noinline)) static void handle_short_write(struct ql_queue *queue, ssize_t written)
{
    if (written <= 0) {
        queue->error = written ? (int)-written : ENOSPC;
        return;
    }
    ql_queue_remove(queue, (size_t)written);
    /* A short write to a file means that it is full. Retry to learn the error, but raise no SIGXFSZ yet. */
    if ((queue->class & QL_FD_REGULAR) && !queue->finishes_short_writes)
        queue->mode = QL_SEND_NO_SIGNAL;
    if (!queue->finishes_short_writes && queue->mode != QL_SEND_NO_SIGNAL)
        queue->error = ql_is_blocking(queue->fd) ? EINTR : EAGAIN;
}

void ql_queue_send(struct ql_queue *queue)
{
    while (ql_queue_length(queue) && !queue->error && queue->mode != QL_SEND_NEVER) {
        ql_span copied = {buffer_of(queue), queue->copied};
        track_open_line(queue->class, queue->borrowed.length ? queue->borrowed : copied);
        atomic_store_explicit(&queue->in_flight, queue->mode, memory_order_relaxed);
        ssize_t written = write_once(queue, copied, queue->borrowed);
        atomic_store_explicit(&queue->in_flight, QL_NOT_SENDING, memory_order_relaxed);
        queue->has_sent |= written > 0;
        if (written == (ssize_t)ql_queue_length(queue))
            ql_queue_clear(queue);
        else
            handle_short_write(queue, written);
    }
}

int ql_queue_send_some(struct ql_queue *queue, size_t max_bytes)
{
    ql_span text = ql_span_first(ql_queue_text(queue), max_bytes);
    /* End at a newline, because another process may write between two writes. */
    const char *newline = text.length == max_bytes ? memrchr(text.bytes, '\n', max_bytes) : NULL;
    text.length = newline ? (size_t)(newline + 1 - text.bytes) : text.length;
    track_open_line(queue->class, text);
    ssize_t written = write_once(queue, text, QL_SPAN(""));
    int error = written > 0 ? 0 : (written ? (int)-written : ENOSPC);
    if (written == (ssize_t)ql_queue_length(queue) || (error && !ql_is_transient_error(error)))
        ql_queue_clear(queue);
    else if (!error)
        ql_queue_remove(queue, (size_t)written);
    return error;
}

static bool grow(struct ql_queue *queue, size_t needed)
{
    char *larger = ql_map(2 * needed);
    if (!larger)
        return false;
    memcpy(larger, buffer_of(queue), queue->copied);
    if (queue->large)
        ql_unmap(queue->large, queue->large_bytes);
    queue->large = larger;
    queue->removed = 0;
    queue->large_bytes = 2 * needed;
    return true;
}

/* With no memory left to keep text in, waiting for the stream is the only way not to lose it. */
static void send_blocking(struct ql_queue *queue)
{
    while (ql_queue_length(queue) && queue->mode != QL_SEND_NEVER &&
           (!queue->error || ql_is_transient_error(queue->error))) {
        ql_poll_one(queue->fd, POLLOUT, -1);
        queue->error = 0;
        ql_queue_send(queue);
    }
    queue->borrowed.length = 0;
}

static void copy_borrowed(struct ql_queue *queue)
{
    size_t needed = ql_queue_length(queue);
    if (queue->removed + needed > (queue->large ? queue->large_bytes : QL_QUEUE_BYTES) && !grow(queue, needed))
        send_blocking(queue);
    if (!queue->borrowed.length)
        return;
    memcpy(buffer_of(queue) + queue->copied, queue->borrowed.bytes, queue->borrowed.length);
    queue->copied = needed;
    queue->borrowed.length = 0;
}

static bool ends_line(struct ql_queue *queue)
{
    return ql_span_ends(queue->borrowed.length ? queue->borrowed : (ql_span){buffer_of(queue), queue->copied}, "\n");
}

__attribute__((noinline)) static void make_room(struct ql_queue *queue, size_t added, bool is_adjacent)
{
    size_t total = ql_queue_length(queue) + added;
    if ((total > queue->chunk_bytes && ends_line(queue)) ||
        (!is_adjacent && total > queue->copy_bytes && (ends_line(queue) || queue->borrowed.length > QL_QUEUE_BYTES)))
        ql_queue_send(queue);
    if (!is_adjacent)
        copy_borrowed(queue);
}

__attribute__((noinline)) static void add_slow(struct ql_queue *queue, ql_span bytes, bool is_borrowable,
                                               bool is_adjacent)
{
    size_t length = ql_queue_length(queue);
    if (!bytes.length)
        return;
    if (length && (!is_adjacent || length + bytes.length > queue->chunk_bytes))
        make_room(queue, bytes.length, is_adjacent);
    if (queue->borrowed.length)
        queue->borrowed.length += bytes.length;
    else
        queue->borrowed = bytes;
    if (!is_borrowable)
        copy_borrowed(queue);
}

void ql_queue_add(struct ql_queue *queue, ql_span bytes)
{
    bool is_borrowable = (uintptr_t)bytes.bytes - (uintptr_t)queue->borrowable.bytes < queue->borrowable.length;
    bool is_adjacent =
        is_borrowable && queue->borrowed.length && bytes.bytes == queue->borrowed.bytes + queue->borrowed.length;
    size_t length = ql_queue_length(queue);
    if (is_adjacent && length + bytes.length <= queue->chunk_bytes)
        queue->borrowed.length += bytes.length;
    else if (is_borrowable && !length && !queue->error)
        queue->borrowed = bytes;
    else
        add_slow(queue, bytes, is_borrowable, is_adjacent);
}

ql_span ql_queue_text(struct ql_queue *queue)
{
    copy_borrowed(queue);
    return (ql_span){buffer_of(queue), queue->copied};
}

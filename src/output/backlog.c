#include "output/backlog.h"

#include <poll.h>

#include "base/hash.h"
#include "process/thread.h"
#include "sys/clock.h"
#include "sys/files.h"

enum { RETRIES = 64, HASHED_BYTES = 1023, LENGTH_SHIFT = 34, LONGEST_RETRY = (1 << 30) - 1, LOCK_WAIT_MS = 100 };
enum { STEP_MS = 100, GIVEN_UP_WAIT_MS = 1000 };
enum { WAIT_BEFORE_CHILD_MS = 1000, RETRY_STEP_US = 2000, MAX_RETRY_STEPS = 2000 };

struct ql_backlog {
    /* Each is a length, above a hash of the first line, above the number of bytes hashed. A forgotten one is judged
     * again. */
    _Atomic uint64_t retries[RETRIES];
    atomic_uint next_retry;
    atomic_int retries_expected;
    atomic_bool has_text;
    atomic_bool was_waited_for;
    struct ql_lock lock;
    atomic_bool host_knows;
    struct ql_queue queue;
};

static struct ql_backlog *stall_of(enum ql_stream stream)
{
    struct ql_backlog *stall = ql_state.backlogs[stream];
    struct ql_backlog *fresh = stall ? NULL : ql_map(sizeof *fresh);
    if (fresh && atomic_compare_exchange_strong(&ql_state.backlogs[stream], &stall, fresh))
        return fresh;
    if (fresh)
        ql_unmap(fresh, sizeof *fresh);
    return stall;
}

bool ql_is_stalled(enum ql_stream stream)
{
    struct ql_backlog *stall = ql_state.backlogs[stream];
    return stall && stall->has_text;
}

static void unlock(struct ql_backlog *stall)
{
    stall->has_text = ql_queue_length(&stall->queue) > 0;
    ql_lock_release(&stall->lock);
}

static void send_as(struct ql_backlog *stall, int fd, enum ql_sending sending)
{
    stall->queue.fd = fd;
    stall->queue.sending = sending;
    stall->queue.error = 0;
    ql_queue_send(&stall->queue);
}

/* Locks it, if text waits there. */
static struct ql_backlog *enter(enum ql_stream stream, int timeout_ms)
{
    struct ql_backlog *stall = ql_state.backlogs[stream];
    return stall && stall->has_text && ql_lock_take(&stall->lock, timeout_ms) ? stall : NULL;
}

static int finish(struct ql_queue *queue, bool host_knows)
{
    for (int waited_ms = 0; ql_queue_length(queue);) {
        bool is_dying = ql_state.hurries > 0;
        bool has_room = ql_poll_one(queue->fd, POLLOUT, STEP_MS);
        waited_ms = has_room ? 0 : waited_ms + STEP_MS;
        queue->error = has_room ? 0 : EAGAIN;
        queue->sending = QL_QUIETLY;
        if (!ql_fd_leads_to(queue->fd, queue->class) || (!has_room && is_dying) ||
            (host_knows && waited_ms >= GIVEN_UP_WAIT_MS))
            ql_queue_clear(queue);
        ql_queue_send(queue);
    }
    return queue->error;
}

void ql_backlog_keep(struct ql_queue *queue, bool host_knows)
{
    struct ql_backlog *stall = stall_of(ql_fd_stream(queue->class));
    bool is_locked = stall && ql_lock_take(&stall->lock, QL_WAIT_FOR_EVER);
    if (is_locked && !ql_queue_length(&stall->queue)) {
        ql_queue_begin(&stall->queue, queue->fd, queue->class, QL_QUIETLY);
        stall->was_waited_for = false;
    }
    if (is_locked && ql_fd_destination(stall->queue.class) == ql_fd_destination(queue->class)) {
        stall->queue.error = EAGAIN;
        ql_queue_add(&stall->queue, ql_queue_text(queue));
        stall->host_knows = host_knows;
        ql_queue_clear(queue);
    }
    if (is_locked)
        unlock(stall);
    /* No memory, a signal handler in the middle of this, or another stream that is stalled too. */
    if (ql_queue_length(queue))
        finish(queue, false);
}

void ql_backlog_send(struct ql_queue *queue, bool tells_host)
{
    for (enum ql_stream stream = 0; stream < QL_STREAM_COUNT && !queue->error; stream++) {
        struct ql_backlog *stall = enter(stream, QL_WAIT_FOR_EVER);
        if (!stall)
            continue;
        if (ql_fd_destination(stall->queue.class) == ql_fd_destination(queue->class)) {
            send_as(stall, queue->fd, queue->sending);
            queue->error = stall->queue.error;
            stall->host_knows = tells_host || stall->host_knows;
        }
        unlock(stall);
    }
}

int ql_backlog_finish(enum ql_stream stream, int fd, bool is_at_end)
{
    struct ql_backlog *stall = enter(stream, ql_state.hurries ? LOCK_WAIT_MS : QL_WAIT_FOR_EVER);
    if (!stall)
        return 0;
    bool waits = (fd == QL_ANY_FD || fd == stall->queue.fd) && (is_at_end || !stall->host_knows);
    int error = waits ? finish(&stall->queue, stall->host_knows) : 0;
    unlock(stall);
    return error;
}

void ql_backlog_retry(enum ql_stream stream)
{
    struct ql_backlog *stall = enter(stream, QL_NO_WAIT);
    if (!stall)
        return;
    if (!ql_fd_leads_to(stall->queue.fd, stall->queue.class))
        ql_queue_clear(&stall->queue);
    else if (ql_poll_one(stall->queue.fd, POLLOUT, 0))
        send_as(stall, stall->queue.fd, QL_QUIETLY);
    unlock(stall);
}

void ql_backlog_wait_once(enum ql_stream stream)
{
    struct ql_backlog *stall = ql_state.backlogs[stream];
    if (!stall || !stall->has_text || stall->host_knows || stall->was_waited_for)
        return;
    uint64_t start_ms = ql_steady_ms();
    /* Steps are counted too, as a host may have stopped the clock. */
    for (int step = 0; step < MAX_RETRY_STEPS && stall->has_text && ql_steady_ms() - start_ms < WAIT_BEFORE_CHILD_MS;
         step++) {
        ql_sleep_us(RETRY_STEP_US);
        ql_backlog_retry(stream);
    }
    stall->was_waited_for = stall->has_text;
}

#define SIGNATURE_MASK ((1UL << LENGTH_SHIFT) - 1)

static uint64_t signature_of(ql_span start)
{
    return (ql_hash_span(0, start) * (HASHED_BYTES + 1) | start.length) & SIGNATURE_MASK;
}

/* `length` bytes that begin with `start` were handed back to the host. */
static void expect_retry(enum ql_stream stream, ql_span start, size_t length)
{
    struct ql_backlog *stall = stall_of(stream);
    size_t newline = ql_span_find_byte(start = ql_span_first(start, ql_min(length, HASHED_BYTES)), '\n');
    uint64_t retry = ql_min(length, LONGEST_RETRY) << LENGTH_SHIFT |
                     signature_of(newline == QL_NOT_FOUND ? start : ql_span_first(start, newline + 1));
    if (stall && !atomic_exchange(&stall->retries[stall->next_retry++ % RETRIES], retry))
        stall->retries_expected++;
}

/* Several may begin alike, as with a newline. The nearest in length is taken. Returns it, or 0. */
static uint64_t take_nearest_retry(struct ql_backlog *stall, ql_span start, size_t length)
{
    for (;;) {
        uint64_t nearest = 0;
        size_t place = 0;
        size_t least_distance = SIZE_MAX;
        for (size_t i = 0; i < RETRIES; i++) {
            uint64_t retry = stall->retries[i];
            size_t expected = retry >> LENGTH_SHIFT;
            size_t distance = expected > length ? expected - length : length - expected;
            if (retry && distance < least_distance &&
                signature_of(ql_span_first(start, retry & HASHED_BYTES)) == (retry & SIGNATURE_MASK)) {
                nearest = retry;
                place = i;
                least_distance = distance;
            }
        }
        if (!nearest || atomic_compare_exchange_strong(&stall->retries[place], &nearest, 0))
            return nearest;
    }
}

size_t ql_take_retry(enum ql_stream stream, ql_span start, size_t length)
{
    struct ql_backlog *stall = ql_state.backlogs[stream];
    uint64_t retry = stall && stall->retries_expected ? take_nearest_retry(stall, start, length) : 0;
    if (!retry)
        return 0;
    stall->retries_expected--;
    size_t expected = retry >> LENGTH_SHIFT;
    /* The host comes back with smaller writes. */
    if (expected > length)
        expect_retry(stream, QL_SPAN(""), expected - length);
    return ql_min(expected, length);
}

__attribute__((noinline)) ssize_t ql_report_refusal(struct ql_call *call)
{
    struct ql_queue *queue = &call->writer->queue;
    size_t *held_length = &call->writer->filter.joiner.held_length;
    if (!ql_is_passing_error(queue->error))
        return -queue->error;
    if (!call->write->authors && ql_queue_length(queue) && *held_length + call->judged_from <= call->taken) {
        call->taken -= *held_length;
        *held_length = 0;
    }
    size_t judged_to = call->taken > call->judged_from ? call->taken : call->judged_from;
    /* Lines that wait come behind the queue, so its end is not the write's, even where the bytes are the same. */
    for (bool is_whole = !ql_preparer_has_lines(&call->writer->filter.preparer); call->taken && is_whole;) {
        ql_span piece = ql_piece_at(call->write, call->taken - 1, true);
        size_t returned = ql_queue_take_back(queue, piece);
        call->taken -= returned;
        is_whole = returned == piece.length;
    }
    if (call->taken < judged_to)
        expect_retry(call->writer->context.stream, ql_piece_at(call->write, call->taken, false),
                     judged_to - call->taken);
    if (ql_queue_length(queue))
        ql_backlog_keep(queue, call->taken < call->length);
    return call->taken ? (ssize_t)call->taken : -queue->error;
}

void ql_backlogs_recover(void)
{
    for (enum ql_stream stream = 0; stream < QL_STREAM_COUNT; stream++)
        if (ql_state.backlogs[stream] && ql_lock_is_ours(&ql_state.backlogs[stream]->lock))
            ql_lock_break(&ql_state.backlogs[stream]->lock);
}

#include "output/tail.h"

#include <unistd.h>

#include "job/run.h"
#include "output/flush.h"
#include "output/loop.h"
#include "output/timer.h"
#include "process/signals.h"
#include "sys/kernel.h"

enum { BUFFER_UNIT_BYTES = 1024 };

typedef _Atomic(struct ql_writer *) tail_place;
enum tail_fate { NO_TAIL, TAIL_IS_BACK, TAIL_WENT_ALONE };

bool ql_is_full_buffer(size_t length, enum ql_uneven_size uneven)
{
    bool is_round = (length + 1) % BUFFER_UNIT_BYTES <= 1; /* libstdc++ writes one byte less */
    return length >= BUFFER_UNIT_BYTES && (is_round || length >= uneven);
}

/* A long line's verdict points into the rules, so both writers must have the same. */
static void hand_over(struct ql_writer *from, struct ql_writer *to)
{
    while (from->config != to->config) {
        ql_writer_update(from);
        ql_writer_update(to);
    }
    ql_filter_hand_over(&from->filter, &to->filter);
    to->state = from->state;
    to->seen_ms = 0;
    to->origin[0] = '\0';
    from->state = QL_HOLDS_NOTHING;
}

static struct ql_writer *keeper_at(tail_place *place, enum ql_stream stream)
{
    struct ql_writer *keeper = *place;
    struct ql_author *fresh = keeper ? NULL : ql_author_new();
    if (fresh && atomic_compare_exchange_strong(place, &keeper, &fresh->writers[stream]))
        return &fresh->writers[stream];
    if (fresh)
        fresh->users = 0;
    return keeper;
}

/* Where memory runs out or the place is taken, the tail stays where it is. */
static void put_aside(struct ql_writer *writer, tail_place *place)
{
    struct ql_writer *keeper = keeper_at(place, writer->context.stream);
    if (!keeper || !ql_lock_take(&keeper->lock, QL_WAIT_FOR_EVER))
        return;
    if (!keeper->filter.joiner.held_length) {
        ql_filter_reset(&keeper->filter);
        hand_over(writer, keeper);
        keeper->fd = writer->fd;
        keeper->class = writer->class;
        keeper->tid = writer->tid;
        keeper->is_from_buffer = writer->is_from_buffer;
        keeper->flusher = writer->flusher;
        ql_writer_set_name(keeper, writer->name);
        ql_state.has_tails = true;
        if (keeper->state == QL_HOLDS_LIKELY_TAIL && !ql_timer_watch(keeper))
            hand_over(keeper, writer);
        else if (keeper->state == QL_HOLDS_TAIL && ql_state.input_waiters)
            ql_timer_watch(keeper);
    }
    ql_lock_release(&keeper->lock);
}

/* Within a call whose `queue` has begun, the text must join that queue to keep its place. */
static void flush_in_order(struct ql_writer *writer, enum ql_urgency urgency, struct ql_queue *queue)
{
    if (!queue) {
        ql_flush_writer(writer, urgency);
    } else if (ql_writer_update(writer)) {
        ql_writer_aim(writer, queue->fd, queue->class);
        ql_pass_lines(writer, &(struct ql_request){.flush = urgency}, queue);
    }
}

/* Only if it would show. Its other half then shows too: judged apart, that might be taken for noise. */
static void send_first_half(struct ql_writer *keeper, struct ql_queue *queue)
{
    enum ql_writer_state state = keeper->state;
    bool had_text = keeper->filter.joiner.held_length > 0;
    flush_in_order(keeper, QL_FLUSH_IF_SHOWN, queue);
    if (had_text && !keeper->filter.joiner.held_length)
        ql_filter_continue_line(&keeper->filter);
    keeper->state = state;
}

static void send_tail_at(tail_place *place)
{
    struct ql_writer *keeper = *place;
    if (!keeper || !ql_lock_take(&keeper->lock, QL_WAIT_FOR_EVER))
        return;
    send_first_half(keeper, NULL);
    ql_lock_release(&keeper->lock);
}

static bool has_tail_for(const struct ql_writer *keeper, const struct ql_writer *writer)
{
    return ql_is_in_mid_line(&keeper->filter.joiner) &&
           ql_fd_destination(keeper->class) == ql_fd_destination(writer->class);
}

/* Before stdio brings the second half of a line. A piece that came between the halves is no part of that line. */
static void send_piece_between(struct ql_writer *writer, tail_place *place, struct ql_queue *queue)
{
    struct ql_writer *keeper = *place;
    if (!keeper || writer->state >= QL_HOLDS_TAIL || !ql_is_in_mid_line(&writer->filter.joiner) ||
        !ql_lock_take(&keeper->lock, QL_WAIT_FOR_EVER))
        return;
    if (has_tail_for(keeper, writer)) {
        send_first_half(keeper, queue);
        flush_in_order(writer, QL_FLUSH_NOW, queue);
        writer->filter.joiner.in_long_line = false;
    }
    ql_lock_release(&keeper->lock);
}

/*
 * Another thread's tail goes out by itself, with this urgency, unless the write is known to come from the buffer:
 * joined to an unrelated line of noise, it would be lost.
 */
static enum tail_fate take_back(struct ql_writer *writer, tail_place *place, enum ql_urgency if_anothers)
{
    struct ql_writer *keeper = *place;
    if (!keeper || !ql_lock_take(&keeper->lock, QL_WAIT_FOR_EVER))
        return NO_TAIL;
    enum tail_fate fate = NO_TAIL;
    if (has_tail_for(keeper, writer)) {
        bool is_anothers =
            if_anothers && (ql_thread.handler_depth ||
                            (keeper->tid != writer->tid &&
                             (!keeper->is_from_buffer || QL_SYSCALL(tgkill, ql_run.pid, keeper->tid, 0) == 0)));
        fate = is_anothers || ql_is_in_mid_line(&writer->filter.joiner) ? TAIL_WENT_ALONE : TAIL_IS_BACK;
    }
    if (fate == TAIL_IS_BACK) {
        hand_over(keeper, writer);
    } else if (fate == TAIL_WENT_ALONE) {
        ql_flush_writer(keeper, if_anothers ? if_anothers : QL_FLUSH_NOW);
        ql_filter_reset(&keeper->filter);
    }
    ql_lock_release(&keeper->lock);
    return fate;
}

static tail_place *place_for(const struct ql_call *call, struct ql_writer *writer)
{
    enum ql_source source = call->write->source;
    enum ql_stream stream = writer->context.stream;
    if (call->write->authors)
        return &writer->author->tails[stream];
    if (source == QL_ANOTHER_PROCESS)
        return NULL;
    return &ql_state.tails[source == QL_STDIO_BUFFER_OUT ? QL_STDIO_BUFFER : QL_HOSTS_OWN_BUFFER][stream];
}

void ql_follow_buffer(struct ql_call *call, bool keeps_order)
{
    struct ql_writer *writer = call->writer;
    bool is_direct = call->write->source <= QL_UNBUFFERED_STDIO;
    /* A direct write may overtake stdio's buffer, but not what its thread wrote before that. */
    if (is_direct && writer->has_piece_in_tail) {
        send_tail_at(&ql_state.tails[QL_STDIO_BUFFER][writer->context.stream]);
        send_tail_at(&writer->author->tails[writer->context.stream]);
        writer->has_piece_in_tail = false;
    }
    bool may_be_python = ql_run.buffering != QL_UNBUFFERED && !(call->class & QL_FD_TERMINAL);
    bool is_full = call->write->source == QL_SYSTEM_CALL &&
                   ql_is_full_buffer(call->length, may_be_python ? QL_PYTHONS_SIZE : QL_ONLY_ROUND);
    bool is_pythons_buffer = ql_run.buffering == QL_BUFFERED && writer->context.stream == QL_STDOUT;
    /* Outside Python, a large write of uneven size is as likely a thread's own text. */
    bool is_surely_full = is_full && (is_pythons_buffer || ql_is_full_buffer(call->length, QL_ONLY_ROUND));
    tail_place *place = call->write->authors ? NULL : place_for(call, writer);
    enum tail_fate tail = NO_TAIL;
    if (place && QL_PEEK(*place)) {
        bool is_from_buffer = !is_direct || is_surely_full || is_pythons_buffer;
        enum ql_urgency if_anothers = keeps_order ? QL_FLUSH_UNJUDGED : QL_FLUSH_NOW;
        if (call->write->source == QL_STDIO_BUFFER_OUT)
            send_piece_between(writer, place, NULL);
        tail = take_back(writer, place, is_from_buffer ? QL_NO_FLUSH : if_anothers);
    }
    if (tail == TAIL_WENT_ALONE && keeps_order && !writer->filter.joiner.held_length)
        ql_filter_pass_line(&writer->filter);
    writer->is_from_buffer = is_surely_full;
    /* A handler's large write ends in a piece like any other: its thread would take a tail for its own. */
    if (ql_thread.handler_depth)
        return;
    /* A slow job fills its buffer once an hour, and half a line in a shared log would be torn by the other ranks. */
    if (is_full && (tail == TAIL_IS_BACK || ql_find_in_pieces(call->write, '\n') != QL_NOT_FOUND))
        call->end = is_surely_full && !(call->class & QL_FD_STANDS_APART) ? QL_HOLDS_TAIL : QL_HOLDS_LIKELY_TAIL;
}

void ql_resume_authors_tail(struct ql_writer *writer, struct ql_queue *queue)
{
    tail_place *place = &writer->author->tails[writer->context.stream];
    send_piece_between(writer, place, queue);
    take_back(writer, place, QL_NO_FLUSH);
}

void ql_leave_tail(struct ql_writer *writer, const struct ql_call *call)
{
    bool is_tail = writer->state >= QL_HOLDS_TAIL && ql_is_in_mid_line(&writer->filter.joiner);
    bool is_next = !ql_preparer_has_lines(&writer->filter.preparer);
    tail_place *place = is_tail && is_next ? place_for(call, writer) : NULL;
    if (is_tail)
        ql_signals_stand_by();
    if (place)
        put_aside(writer, place);
    if (writer->state == QL_HOLDS_LIKELY_TAIL)
        ql_timer_watch(writer);
}

static void make_pieces_of_tail(struct ql_writer *writer, tail_place *place, int fd, ql_fd_class class)
{
    if (!QL_PEEK(*place) || !ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
        return;
    if (ql_writer_update(writer)) {
        ql_turn_to(writer, fd, class);
        if (take_back(writer, place, QL_NO_FLUSH) == TAIL_IS_BACK) {
            writer->state = QL_HOLDS_PIECES;
            if (!ql_timer_watch(writer))
                ql_flush_writer(writer, QL_FLUSH_IF_SEEN);
        }
    }
    ql_lock_release(&writer->lock);
}

void ql_buffer_was_flushed(int fd, ql_fd_class class)
{
    enum ql_stream stream = ql_fd_stream(class);
    int saved_errno = errno;
    struct ql_author *own = QL_PEEK(ql_state.tails[QL_STDIO_BUFFER][stream]) ? ql_own_author(stream) : NULL;
    if (own)
        make_pieces_of_tail(&own->writers[stream], &ql_state.tails[QL_STDIO_BUFFER][stream], fd, class);
    if (fd == STDOUT_FILENO && QL_PEEK(ql_state.has_tails) && atomic_exchange(&ql_state.has_tails, false))
        for (struct ql_author *author = ql_state.authors; author; author = author->next)
            make_pieces_of_tail(&author->writers[stream], &author->tails[stream], fd, class);
    errno = saved_errno;
}

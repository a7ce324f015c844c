#include "output/dispatch.h"

#include <limits.h>

#include "output/author.h"
#include "output/backlog.h"
#include "output/flush.h"
#include "output/loop.h"
#include "output/origin.h"
#include "output/source.h"
#include "output/timer.h"
#include "process/signals.h"

__attribute__((always_inline)) static inline void feed(struct ql_writer *writer, ql_span bytes, bool goes_on,
                                                       enum ql_urgency flush, struct ql_call *call)
{
    struct ql_request request = {{bytes, .continues = goes_on, .draws_display = call->starts_display}, .flush = flush};
    ql_loop_run(writer, &request, &call->writer->queue);
    call->taken += bytes.length - request.input.rest.length;
    if (request.input.line_count)
        ql_writer_set_state(writer, QL_HOLDS_NOTHING);
}

static void queue_unjudged(ql_span bytes, struct ql_call *call)
{
    call->writer->queue.borrowable = bytes;
    ql_queue_add(&call->writer->queue, bytes);
    call->taken += bytes.length;
}

__attribute__((always_inline)) static inline void feed_fragment(struct ql_writer *writer, ql_span fragment,
                                                                bool is_last, struct ql_call *call)
{
    ql_span text = ql_span_first(fragment, call->data_from > call->taken ? call->data_from - call->taken : 0);
    bool has_data = text.length < fragment.length;
    bool goes_on = (!is_last || call->end != QL_HOLDS_PARTIAL) && !ql_span_ends(text, "\n");
    feed(writer, text, goes_on, has_data ? QL_FLUSH_UNJUDGED : QL_NO_FLUSH, call);
    /* A flush consumes all of `text`, even after the stream has refused some. */
    if (has_data)
        queue_unjudged(ql_span_from(fragment, text.length), call);
}

static void flush_in_place(struct ql_writer *writer, struct ql_call *call)
{
    feed(writer, QL_SPAN(""), false, ql_state.has_ended ? QL_FLUSH_AT_END : QL_FLUSH_IF_SEEN, call);
    ql_writer_stop_waiting(writer);
}

/* Whether the held text is sure to be flushed later. A tail needs no timer, unless the host awaits input. */
static bool may_hold(struct ql_writer *writer, enum ql_writer_state state)
{
    if (ql_is_tail(state))
        ql_state.has_buffered_tails = true;
    if (state != QL_HOLDS_TAIL || ql_state.input_waiters)
        return !(state == QL_HOLDS_PARTIAL && ql_has_too_many_flush_requests(writer->claim.printer)) &&
               ql_timer_watch(writer);
    ql_signals_catch_fatal();
    return !ql_state.has_ended && !ql_traits.holds_nothing;
}

/* Decides what the partial line waits for. Text that the host flushed keeps its timeout if a tail joins it. */
static void hold_partial_line(struct ql_writer *writer, struct ql_call *call)
{
    struct ql_filter *filter = &writer->filter;
    enum ql_writer_state before = QL_PEEK(writer->state);
    enum ql_writer_state state = before == QL_HOLDS_PARTIAL ? before : call->end;
    if (state == QL_HOLDS_PARTIAL ? !filter->joiner.held_length : !ql_is_in_mid_line(&filter->joiner)) {
        enum ql_urgency urgency = ql_state.has_ended ? QL_FLUSH_AT_END : QL_FLUSH_IF_SEEN;
        bool has_text = filter->preparer.is_used && ql_filter_has_text(filter, &writer->context, urgency);
        state = has_text ? QL_HOLDS_PARTIAL : QL_HOLDS_NOTHING;
    }
    /* An error that waits for other ranks needs the timer, whose flush would cut the tail. So stop waiting. */
    if (state > QL_HOLDS_PARTIAL && filter->preparer.merger.held_count && call->write->route != QL_ANOTHER_PROCESS) {
        ql_merge_show_held(&filter->preparer.merger, &writer->context, &filter->preparer.pending);
        feed(writer, QL_SPAN(""), false, QL_NO_FLUSH, call);
    }
    if (state != before)
        writer->first_seen_ms = 0;
    ql_writer_set_state(writer, state);
    if (!state)
        ql_writer_stop_waiting(writer);
    else if (!may_hold(writer, state))
        flush_in_place(writer, call);
    bool may_be_prompt = state || filter->joiner.in_long_line || filter->in_mid_line || filter->preparer.ends_in_return;
    if (may_be_prompt && !QL_PEEK(ql_state.may_have_prompt))
        ql_state.may_have_prompt = true;
}

static struct ql_writer *writer_of_share(const struct ql_call *call, size_t index)
{
    return &call->write->shares[index].author->writers[QL_BUFFERED_WRITER];
}

/* Each writer stays locked until its lines are sent, so that its held text cannot overtake them. */
__attribute__((noinline)) static void lock_share_writers(const struct ql_call *call)
{
    for (size_t i = 0; i < call->write->iov_count; i++) {
        struct ql_writer *writer = writer_of_share(call, i);
        if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER))
            continue;
        ql_writer_list(writer);
        if (!ql_writer_refresh_config(writer)) {
            ql_lock_release(&writer->lock);
            continue;
        }
        ql_writer_switch_to(writer, writer->author, call->write->file, call->write->fd, call->class);
        writer->sender = call->writer;
    }
}

static void unlock_share_writers(const struct ql_call *call)
{
    for (size_t i = 0; i < call->write->iov_count; i++) {
        struct ql_writer *writer = writer_of_share(call, i);
        if (QL_PEEK(writer->sender) != call->writer)
            continue;
        writer->sender = NULL;
        ql_writer_sync_claim(writer);
        ql_lock_release(&writer->lock);
    }
}

__attribute__((noinline)) static void feed_share(size_t index, struct ql_call *call)
{
    struct ql_writer *writer = writer_of_share(call, index);
    ql_span fragment = ql_fragment(call->write, index);
    /* The writer could not be locked: a signal handler has interrupted the lock's holder. */
    if (writer != call->writer && QL_PEEK(writer->sender) != call->writer) {
        queue_unjudged(fragment, call);
        return;
    }
    if (fragment.length)
        feed_fragment(writer, fragment, true, call);
    if (call->write->shares[index].ends_turn) {
        flush_in_place(writer, call);
        ql_filter_interrupt(&writer->filter, &writer->context);
        ql_writer_stop_waiting(writer);
    } else if (fragment.length) {
        hold_partial_line(writer, call);
    }
}

__attribute__((noinline)) static void feed_fragments(struct ql_call *call)
{
    const struct ql_write *write = call->write;
    struct ql_writer *writer = call->writer;
    for (size_t i = 0; i < write->iov_count && ql_queue_takes_more(&writer->queue); i++) {
        ql_span fragment = ql_span_first(ql_fragment(write, i), call->length - call->taken);
        if (write->shares)
            feed_share(i, call);
        else if (fragment.length)
            feed_fragment(writer, fragment, call->taken + fragment.length == call->length, call);
    }
    if (!write->shares && call->taken)
        hold_partial_line(writer, call);
}

static void feed_whole_lines(struct ql_call *call)
{
    struct ql_writer *writer = call->writer;
    const struct ql_filter *filter = &writer->filter;
    feed(writer, ql_fragment(call->write, 0), false, QL_NO_FLUSH, call);
    bool leaves_nothing = call->taken == call->length && !filter->in_mid_line &&
                          !ql_preparer_has_lines(&filter->preparer) && !ql_has_bars(&writer->context);
    if (call->taken && !leaves_nothing)
        hold_partial_line(writer, call);
}

/* Text from one library is not joined to another's, if a rule or --blame distinguishes them. */
__attribute__((noinline)) static void update_origin(const struct ql_call *call)
{
    struct ql_writer *writer = call->writer;
    char origin[QL_ORIGIN_BYTES] = "";
    if (ql_origin_changes(call, origin))
        ql_flush_writer(writer, QL_FLUSH_NOW);
    if (!writer->filter.joiner.held_length)
        memcpy(writer->origin, origin, sizeof origin);
}

static void begin_queue(const struct ql_call *call)
{
    const struct ql_write *write = call->write;
    struct ql_queue *queue = &call->writer->queue;
    ql_queue_begin(queue, write->fd, call->class, write->is_not_cancellable ? QL_SEND_RAW : QL_SEND_AS_HOST);
    queue->finishes_short_writes = write->file;
    if (call->length > PIPE_BUF && !call->writer->filter.joiner.held_length && write->end != QL_HOLDS_TAIL &&
        write->route != QL_ANOTHER_PROCESS && ql_span_ends(ql_fragment_at(write, call->length - 1, true), "\n"))
        ql_queue_keep_whole(queue, write->iov_count > 1);
    if (ql_has_backlog())
        queue->error = ql_backlog_send(write->fd, call->class, write);
}

/* Whether the queue ends in `count` bytes of the write, those before offset `end`. */
static bool ends_in_own_bytes(const struct ql_call *call, size_t end, size_t count)
{
    ql_span unsent = ql_queue_text(&call->writer->queue);
    for (size_t done = 0, length; done < count; done += length) {
        ql_span fragment = ql_fragment_at(call->write, end - done - 1, true);
        length = ql_min(fragment.length, count - done);
        if (memcmp(fragment.bytes + fragment.length - length, unsent.bytes + unsent.length - done - length, length) !=
            0)
            return false;
    }
    return true;
}

/* Tells the host how much was written. If the rules changed the unsent text, the count is unknown: the write fails. */
__attribute__((noinline)) static void report_failure(struct ql_call *call)
{
    struct ql_queue *queue = &call->writer->queue;
    size_t *held_length = &call->writer->filter.joiner.held_length;
    size_t end = call->taken - ql_min(call->taken, *held_length);
    size_t unsent = ql_min(ql_queue_length(queue), end);
    *held_length -= call->taken - end;
    call->taken = queue->has_sent && unsent && ends_in_own_bytes(call, end, unsent) ? end - unsent : 0;
    call->error = queue->error;
    ql_queue_clear(queue);
    /* A retry starts earlier than the filter has got, so no verdict may carry over to it. */
    ql_filter_end_block(&call->writer->filter);
    ql_filter_interrupt(&call->writer->filter, &call->writer->context);
}

/* Judged text is accepted for good. Unsent data is refused, as later data would overtake a backlog. */
__attribute__((noinline)) static void report_refusal(struct ql_call *call)
{
    struct ql_queue *queue = &call->writer->queue;
    size_t data = ql_min(ql_queue_length(queue), call->taken - ql_min(call->taken, call->data_from));
    ql_queue_remove_last(queue, data);
    call->taken -= data;
    call->error = call->taken < call->length ? queue->error : 0;
    ql_backlog_keep(queue, call->error);
}

void ql_dispatch_call(struct ql_call *call, bool shows_first_line)
{
    const struct ql_write *write = call->write;
    struct ql_writer *writer = call->writer;
    if (write->shares)
        lock_share_writers(call);
    if (QL_PEEK(ql_config_needs) & QL_NEEDS_NAMES)
        ql_writer_refresh_name(writer);
    if (QL_PEEK(ql_config_needs) & QL_NEEDS_CALLERS)
        update_origin(call);
    if (shows_first_line)
        ql_filter_show_next_line(&writer->filter);
    begin_queue(call);
    bool is_direct = write->route == QL_SYSTEM_CALL && !writer->queue.error;
    /* Whole lines after a whole line leave no tail, so there is no buffer to guess. */
    bool has_whole_lines = write->fast_writer && !QL_PEEK(writer->state) && ql_span_ends(ql_fragment(write, 0), "\n");
    if (is_direct && !has_whole_lines)
        ql_guess_buffer(call);

    if (!writer->queue.error && has_whole_lines)
        feed_whole_lines(call);
    else if (!writer->queue.error)
        feed_fragments(call);
    if (ql_queue_length(&writer->queue))
        ql_queue_send(&writer->queue);

    if (writer->queue.has_sent)
        writer->silent_writes = 0;
    if (ql_is_transient_error(writer->queue.error))
        report_refusal(call);
    else if (writer->queue.error)
        report_failure(call);
    if (is_direct)
        atomic_store_explicit(&writer->has_guessed_tail, ql_is_tail(QL_PEEK(writer->state)), memory_order_relaxed);
    if (write->shares)
        unlock_share_writers(call);
    if (QL_PEEK(ql_state.may_hold_lines) || ql_own_record())
        ql_timer_watch_frames();
}

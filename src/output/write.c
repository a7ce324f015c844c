#include "output/write.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>

#include "folder/upkeep.h"
#include "job/run.h"
#include "output/backlog.h"
#include "output/flush.h"
#include "output/loop.h"
#include "output/origin.h"
#include "output/screen.h"
#include "output/tail.h"
#include "output/timer.h"
#include "process/notes.h"
#include "sys/files.h"

enum { SILENT_WRITES_PER_CHECK = 1024 };

static size_t find_data(const struct ql_call *call)
{
    size_t offset = call->class & QL_FD_STANDS_APART ? ql_find_in_pieces(call->write, '\0') : QL_NOT_FOUND;
    if (offset == QL_NOT_FOUND)
        return call->length;
    while (offset && ql_piece_at(call->write, offset - 1, false).bytes[0] != '\n')
        offset--;
    return offset;
}

/* Text from one library is not joined to another's, where a rule or --blame tells them apart. */
__attribute__((noinline)) static void learn_origin(const struct ql_call *call)
{
    struct ql_writer *writer = call->writer;
    char origin[QL_ORIGIN_BYTES] = "";
    if (ql_origin_changes(call, origin))
        ql_flush_writer(writer, QL_FLUSH_NOW);
    if (!writer->filter.joiner.held_length)
        memcpy(writer->origin, origin, sizeof origin);
}

static void pass(struct ql_writer *writer, ql_span bytes, bool goes_on, enum ql_urgency flush, struct ql_call *call)
{
    struct ql_request request = {{bytes, .goes_on = goes_on, .draws_display = call->starts_display}, .flush = flush};
    ql_pass_lines(writer, &request, &call->writer->queue);
    call->taken += bytes.length - request.input.rest.length;
}

static void pass_unjudged(ql_span bytes, struct ql_call *call)
{
    call->writer->queue.lendable = bytes;
    ql_queue_add(&call->writer->queue, bytes);
    call->taken += bytes.length;
}

static void pass_piece(struct ql_writer *writer, ql_span piece, bool is_last, struct ql_call *call)
{
    size_t end = call->taken + piece.length;
    if (call->taken < call->judged_from) {
        pass_unjudged(ql_span_first(piece, call->judged_from - call->taken), call);
        piece = ql_span_from(piece, piece.length - (end - call->taken));
    }
    ql_span text = ql_span_first(piece, call->data_from > call->taken ? call->data_from - call->taken : 0);
    bool has_data = text.length < piece.length;
    bool goes_on = (!is_last || call->end != QL_HOLDS_PIECES) && !ql_span_ends(text, "\n");
    pass(writer, text, goes_on, has_data ? QL_FLUSH_UNJUDGED : QL_NO_FLUSH, call);
    if (has_data)
        pass_unjudged(ql_span_from(piece, text.length), call);
}

/* Decides what the writer's unfinished line waits for. Where nothing can wait, it is flushed into the same queue. */
static void hold_the_rest(struct ql_writer *writer, size_t held_before, size_t added, struct ql_call *call)
{
    bool is_same_line = writer->filter.joiner.held_length == held_before + added;
    if (!is_same_line || writer->state != call->end)
        writer->seen_ms = 0;
    bool is_tail = call->end != QL_HOLDS_PIECES;
    writer->has_piece_in_tail =
        is_tail && is_same_line && held_before && (writer->state == QL_HOLDS_PIECES || writer->has_piece_in_tail);
    bool has_text = is_tail ? ql_is_in_mid_line(&writer->filter.joiner) : writer->filter.joiner.held_length > 0;
    if (!has_text && writer->filter.preparer.is_used) {
        is_tail = false;
        has_text = ql_filter_has_text(&writer->filter, &writer->context,
                                      ql_state.has_ended ? QL_FLUSH_AT_END : QL_FLUSH_IF_SEEN);
    }
    /* The tail moves to another writer, and would overtake an error that waits in this one. */
    struct ql_preparer *preparer = &writer->filter.preparer;
    if (is_tail && preparer->merger.held_count && call->write->source != QL_ANOTHER_PROCESS) {
        ql_merge_give_up(&preparer->merger, &writer->context, &preparer->pending);
        pass(writer, QL_SPAN(""), false, QL_NO_FLUSH, call);
    }
    writer->state = !has_text ? QL_HOLDS_NOTHING : is_tail ? call->end : QL_HOLDS_PIECES;
    if (!has_text || (is_tail ? !ql_state.has_ended && !ql_traits.holds_nothing : ql_timer_watch(writer)))
        return;
    pass(writer, QL_SPAN(""), false, ql_state.has_ended ? QL_FLUSH_AT_END : QL_FLUSH_IF_SEEN, call);
    writer->state = writer->filter.joiner.held_length ? QL_HOLDS_UNSEEN : QL_HOLDS_NOTHING;
}

static bool is_authors_last_piece(const struct ql_write *write, size_t index)
{
    size_t later = index + 1;
    while (later < write->piece_count && write->authors[later] != write->authors[index])
        later++;
    return later == write->piece_count;
}

/* A piece of stdout's buffer goes through the writer of the thread that put it there. */
static void pass_as_author(size_t index, struct ql_call *call)
{
    struct ql_author *author = call->write->authors[index];
    ql_span piece = ql_piece(call->write, index);
    struct ql_writer *writer = &author->writers[call->writer->context.stream];
    bool is_locked = writer != call->writer && ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER);
    /* Its thread is this one, and was interrupted by the handler that is flushing. */
    if (!is_locked)
        writer = call->writer;
    if (is_locked && ql_writer_update(writer))
        ql_turn_to(writer, call->write->fd, call->class);
    ql_resume_authors_tail(writer, &call->writer->queue);
    writer->flusher = (struct ql_call_mark){call->writer, QL_PEEK(call->writer->calls)};
    size_t held_before = writer->filter.joiner.held_length;
    pass_piece(writer, piece, true, call);
    /* The last words of an ended thread stay where they stand. */
    if (author->has_ended && is_authors_last_piece(call->write, index))
        pass(writer, QL_SPAN(""), false, QL_FLUSH_NOW, call);
    hold_the_rest(writer, held_before, piece.length, call);
    ql_leave_tail(writer, call);
    if (is_locked)
        ql_lock_release(&writer->lock);
}

static void pass_pieces(struct ql_call *call)
{
    const struct ql_write *write = call->write;
    struct ql_writer *writer = call->writer;
    size_t held_before = writer->filter.joiner.held_length;
    for (size_t i = 0; i < write->piece_count && !writer->queue.error; i++) {
        ql_span piece = ql_piece(write, i);
        if (write->authors)
            pass_as_author(i, call);
        else if (piece.length)
            pass_piece(writer, piece, call->taken + piece.length == call->length, call);
    }
    if (!write->authors)
        hold_the_rest(writer, held_before, call->taken, call);
}

static void aim_queue(const struct ql_call *call)
{
    const struct ql_write *write = call->write;
    struct ql_queue *queue = &call->writer->queue;
    ql_queue_begin(queue, write->fd, call->class, write->is_not_cancellable ? QL_AS_HOST_RAW : QL_AS_HOST);
    queue->finishes_short_writes = write->finishes_short_writes;
}

/* Returns a count, or -errno. Inlined, as the kernel clears the return predictor and each frame above it costs time. */
__attribute__((flatten, always_inline)) static inline ssize_t send(struct ql_call *call)
{
    struct ql_queue *queue = &call->writer->queue;
    if (ql_queue_length(queue))
        ql_queue_send(queue);
    if (queue->has_sent)
        call->writer->silent_writes = 0;
    return queue->error ? ql_report_refusal(call) : (ssize_t)call->taken;
}

static void begin_queue(struct ql_call *call)
{
    const struct ql_write *write = call->write;
    struct ql_queue *queue = &call->writer->queue;
    aim_queue(call);
    if (call->length > PIPE_BUF && !call->writer->filter.joiner.held_length && write->end != QL_HOLDS_TAIL &&
        write->source != QL_ANOTHER_PROCESS && ql_span_ends(ql_piece_at(write, call->length - 1, true), "\n"))
        ql_queue_keep_whole(queue, write->piece_count > 1);
    if (ql_has_ever_stalled(QL_STDOUT) || ql_has_ever_stalled(QL_STDERR)) {
        bool continues_line = call->writer->filter.joiner.held_length > 0;
        /* Its retry may come from another thread, so it is judged first, and the held piece joins what waits. */
        bool is_refused_later = continues_line && write->source == QL_SYSTEM_CALL;
        ql_backlog_send(queue, !is_refused_later);
        if (is_refused_later && (queue->error == EAGAIN || queue->error == EINTR)) {
            queue->refusal = queue->error;
            queue->error = 0;
        }
        /* A write that continues a held line is no retry, though another thread's may have the same bytes. */
        if (!continues_line)
            call->judged_from = ql_take_retry(call->writer->context.stream, ql_piece_at(write, 0, false), call->length);
    }
}

/* Returns a count, or -errno. */
static ssize_t write_locked(struct ql_call *call, bool continues_anothers_line)
{
    struct ql_writer *writer = call->writer;
    bool keeps_order = call->write->source == QL_SYSTEM_CALL && ql_order_matters(writer, call->class);
    ql_turn_to(writer, call->write->fd, call->class);
    if (QL_PEEK(ql_config_needs) & QL_NEEDS_NAMES)
        ql_writer_learn_name(writer);
    if (continues_anothers_line && !writer->filter.joiner.held_length)
        ql_filter_pass_line(&writer->filter);
    ql_follow_buffer(call, keeps_order);
    if (QL_PEEK(ql_config_needs) & QL_NEEDS_CALLERS)
        learn_origin(call);

    begin_queue(call);
    pass_pieces(call);
    ssize_t result = send(call);

    if (call->taken > call->data_from)
        ql_fd_turn_to_data(call->write->fd);
    if (!call->write->authors)
        ql_leave_tail(writer, call);
    return result;
}

/* The host's own write is then made, so that it meets the real error. With every line hidden, it never would. */
static bool stream_is_broken(struct ql_writer *writer, ql_fd_class class, int fd)
{
    if (writer->late_error) {
        writer->late_error = 0;
        return writer->class == class && !writer->filter.joiner.held_length;
    }
    if (++writer->silent_writes < SILENT_WRITES_PER_CHECK)
        return false;
    bool is_gone = ql_poll_one(fd, 0, 0) & POLLERR;
    writer->silent_writes = is_gone ? SILENT_WRITES_PER_CHECK : 0;
    return is_gone;
}

/* Only the writer's own thread counts, so this needs no atomic addition. */
static void count_call(struct ql_writer *writer)
{
    atomic_store_explicit(&writer->calls, QL_PEEK(writer->calls) + 1, memory_order_relaxed);
}

/* With the writer locked, which this releases. */
__attribute__((always_inline)) static inline void finish(struct ql_writer *writer, const struct ql_write *write,
                                                         enum ql_writer_state end)
{
    bool is_open = ql_is_in_mid_line(&writer->filter.joiner);
    bool leaves_line = is_open && write->source == QL_SYSTEM_CALL && ql_order_matters(writer, writer->class);
    if (!QL_PEEK(ql_state.may_have_prompt) && (is_open || writer->state || writer->filter.preparer.ends_in_return ||
                                               writer->filter.in_mid_line || end != QL_HOLDS_PIECES || write->authors))
        ql_state.may_have_prompt = true;
    ql_lock_release(&writer->lock);
    if (leaves_line)
        ql_leave_line_open(writer);
    count_call(writer);
}

/* These two return a count, -errno, or 0 where they leave the write to the next way. */

__attribute__((noinline)) static ssize_t write_anything(const struct ql_write *write, ql_fd_class class)
{
    struct ql_call call = {write, class, .end = write->end ? write->end : QL_HOLDS_PIECES,
                           .length = ql_total_length(write)};
    if (!call.length || ((class & QL_FD_TERMINAL) && ql_draws_screen(write->pieces, write->piece_count, class)))
        return 0;
    struct ql_author *author = ql_own_author(ql_fd_stream(class));
    if (!author)
        return 0;
    struct ql_writer *writer = call.writer = &author->writers[ql_fd_stream(class)];
    call.data_from = find_data(&call);
    call.starts_display = ql_starts_display(ql_piece_at(write, call.length - 1, true));
    count_call(writer);
    bool continues_anothers_line =
        ql_flush_earlier_text(writer, class, write->source == QL_STDIO_BUFFER_OUT, call.data_from < call.length);
    if (!ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER)) {
        count_call(writer);
        return 0;
    }
    ssize_t result = ql_writer_update(writer) && !stream_is_broken(writer, class, write->fd) ? -QL_SHORT_WRITE : 0;
    /* Progress on earlier text is nothing that the host could be told, so go on. */
    while (result == -QL_SHORT_WRITE)
        result = write_locked(&call, continues_anothers_line);
    finish(writer, write, call.end);
    return result;
}

/* Whether none of the steps of write_anything and write_locked but the loop has anything to do, as for most writes. */
static bool is_routine(const struct ql_writer *writer, const struct ql_write *write, ql_fd_class class)
{
    enum ql_buffer buffer = write->source == QL_STDIO_BUFFER_OUT ? QL_STDIO_BUFFER : QL_HOSTS_OWN_BUFFER;
    return writer->class == class && writer->fd == write->fd && writer->config == QL_PEEK(ql_current_config) &&
           !writer->late_error && !writer->has_piece_in_tail && writer->silent_writes < SILENT_WRITES_PER_CHECK &&
           !QL_PEEK(ql_state.tails[buffer][ql_fd_stream(class)]) &&
           !(QL_PEEK(ql_config_needs) & ~(unsigned)QL_NEEDS_FILES) && !ql_has_ever_stalled(QL_STDOUT) &&
           !ql_has_ever_stalled(QL_STDERR) && !ql_may_follow_earlier_text(writer, class, buffer) &&
           !ql_may_start_display(ql_piece(write, 0));
}

/* Behind a system call, memchr's code is cold and dear. The scanner's is needed anyway. */
static bool has_nul(const struct ql_writer *writer, ql_span bytes)
{
    bytes = ql_span_from(bytes, writer->context.engine->prefilter.scanner->find_control(bytes));
    return bytes.length && (!bytes.bytes[0] || (bytes.length > 1 && memchr(bytes.bytes, '\0', bytes.length)));
}

static ssize_t write_routinely(const struct ql_write *write, ql_fd_class class)
{
    struct ql_author *author = ql_thread.authors[0];
    if (!author || ql_thread.handler_depth || write->piece_count != 1 || !write->pieces || write->authors ||
        write->end > QL_HOLDS_PIECES || (class & QL_FD_TERMINAL))
        return 0;
    ql_span bytes = ql_piece(write, 0);
    struct ql_writer *writer = &author->writers[ql_fd_stream(class)];
    if (!bytes.bytes || !bytes.length || bytes.length >= QL_ANY_READ - 1 || !ql_lock_take(&writer->lock, QL_NO_WAIT))
        return 0;
    if (!is_routine(writer, write, class) || ((class & QL_FD_STANDS_APART) && has_nul(writer, bytes))) {
        ql_lock_release(&writer->lock);
        return 0;
    }
    count_call(writer);
    writer->silent_writes++;
    ql_writer_aim_again(writer);
    struct ql_call call = {write, class, writer, QL_HOLDS_PIECES, bytes.length, .data_from = bytes.length};
    size_t held_before = writer->filter.joiner.held_length;
    aim_queue(&call);
    pass(writer, bytes, false, QL_NO_FLUSH, &call);
    if (writer->filter.joiner.held_length || writer->state || writer->filter.preparer.is_used)
        hold_the_rest(writer, held_before, call.taken, &call);
    ssize_t result = send(&call);
    finish(writer, write, QL_HOLDS_PIECES);
    return result == -QL_SHORT_WRITE ? 0 : result;
}

ssize_t ql_write(const struct ql_write *write, ql_fd_class class)
{
    int saved_errno = errno;
    if (!write->is_not_cancellable)
        pthread_testcancel();
    ql_upkeep();
    ssize_t result = write_routinely(write, class);
    if (!result)
        result = write_anything(write, class);
    ql_timer_watch_backlogs();
    if (QL_PEEK(ql_notes_are_queued))
        ql_notes_flush();
    errno = result < 0 ? (int)-result : saved_errno;
    return result < 0 ? -1 : (result ? result : QL_PASS);
}

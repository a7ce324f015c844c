#include "output/write.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>

#include "folder/housekeeping.h"
#include "job/run.h"
#include "output/author.h"
#include "output/backlog.h"
#include "output/dispatch.h"
#include "output/fast_path.h"
#include "output/flush.h"
#include "output/screen.h"
#include "output/source.h"
#include "output/timer.h"
#include "output/turn.h"
#include "process/notes.h"
#include "sys/files.h"

/* If so, the real write is made. Otherwise a host whose lines are all hidden would never meet the error. */
static bool stream_is_broken(struct ql_writer *writer, ql_fd_class class, int fd)
{
    if (writer->deferred_error) {
        writer->deferred_error = 0;
        return writer->class == class && !writer->filter.joiner.held_length;
    }
    if (++writer->silent_writes < QL_SILENT_WRITES_PER_CHECK)
        return false;
    bool is_gone = ql_poll_one(fd, 0, 0) & POLLERR;
    writer->silent_writes = is_gone ? QL_SILENT_WRITES_PER_CHECK : 0;
    return is_gone;
}

/* Without a timer a backlog must be waited for, so a non-blocking stream gets only as much as it can take. */
static void limit_to_writable(struct ql_call *call)
{
    /* A sandbox may kill the process for polling, but hardly one whose host has met a refusal and so must poll too. */
    if (ql_has_seccomp_filter() && !ql_state.backlogs[0])
        return;
    if (ql_would_refuse(call->write->fd)) {
        call->error = EAGAIN;
    } else if (call->length > PIPE_BUF && !ql_is_blocking(call->write->fd)) {
        size_t whole_lines = ql_line_start(call->write, PIPE_BUF);
        call->length = whole_lines ? whole_lines : PIPE_BUF;
    }
}

static size_t find_data(const struct ql_call *call)
{
    size_t offset = call->class & QL_FD_MAY_BE_DATA ? ql_find_in_write(call->write, '\0') : QL_NOT_FOUND;
    return offset < call->length ? ql_line_start(call->write, offset) : call->length;
}

static bool has_callers_text(const struct ql_call *call)
{
    const struct ql_write *write = call->write;
    for (size_t i = 0; write->shares && i < write->iov_count; i++)
        if (write->shares[i].author == call->author && write->iov[i].iov_len)
            return true;
    return !write->shares;
}

/* Node's and tokio's pools write data from any free thread. Python (known buffering) has no such pool. */
static bool may_be_thread_pool_data(const struct ql_call *call)
{
    return (call->class & QL_FD_MAY_BE_DATA) && call->write->route == QL_SYSTEM_CALL &&
           ql_run.buffering == QL_BUFFERING_UNKNOWN && !(QL_PEEK(ql_config_needs) & QL_NEEDS_THREADS_APART);
}

/* Call with the writer locked. The lock is released meanwhile; returns false if it cannot be taken again. */
static bool take_turn(struct ql_call *call, struct ql_turn *turn)
{
    struct ql_writer *writer = call->writer;
    bool is_printing = has_callers_text(call);
    if (is_printing && QL_PEEK(writer->claim.slot))
        ql_writer_mark_printing(writer);
    bool brings_data = call->data_from < call->length;
    if (!brings_data && !ql_may_need_turn(call->author, writer, call->class))
        return true;
    ql_lock_release(&writer->lock);
    /* std::cerr flushes std::cout before each fragment. Racers' text in that flush must not cut std::cerr's line. */
    turn->contention.skips_own_claims = !is_printing && (call->author->flushes_first || ql_is_racer(call->author));
    turn->contention.holds_file = call->write->file;
    turn->may_be_data = may_be_thread_pool_data(call);
    ql_take_turn(turn);
    if (turn->contention.is_refused)
        call->error = EAGAIN;
    else if (brings_data)
        ql_flush_before_data(writer);
    return ql_lock_take(&writer->lock, QL_WAIT_FOR_EVER);
}

/* The source's writer may be locked by the code that this signal handler interrupted. Then use the handler's own. */
static bool lock_writer(struct ql_call *call)
{
    if (call->writer && ql_lock_take(&call->writer->lock, QL_WAIT_FOR_EVER))
        return true;
    call->writer = &call->author->writers[ql_fd_stream(call->class)];
    call->end = QL_HOLDS_PARTIAL;
    return ql_lock_take(&call->writer->lock, QL_WAIT_FOR_EVER);
}

/* Call with the writer locked, after ql_dispatch_call. */
static void release_writer(const struct ql_call *call)
{
    struct ql_writer *writer = call->writer;
    if (QL_PEEK(writer->state) || QL_PEEK(writer->claim.slot))
        ql_writer_sync_claim(writer);
    bool has_guessed_tail = QL_PEEK(writer->has_guessed_tail);
    ql_lock_release(&writer->lock);
    if (has_guessed_tail)
        ql_publish_guessed_tail(writer, ql_fd_stream(call->class));
    if (call->taken > call->data_from)
        ql_fd_mark_as_data(call->write->fd);
    ql_timer_watch_backlogs();
}

/* Leaves `taken` and `error` at 0 if the real write is to be made. */
static void write_filtered(struct ql_call *call)
{
    const struct ql_write *write = call->write;
    call->end = write->end ? write->end : QL_HOLDS_PARTIAL;
    call->length = ql_total_length(write);
    if (!call->length ||
        ((call->class & QL_FD_TERMINAL) && ql_uses_alternate_screen(write->iov, write->iov_count, call->class)))
        return;
    if (ql_traits.holds_nothing && write->route == QL_SYSTEM_CALL && !(call->class & QL_FD_REGULAR))
        limit_to_writable(call);
    call->data_from = find_data(call);
    call->starts_display = ql_starts_display(ql_fragment_at(write, call->length - 1, true));
    /* A crash handler may end the process in any way, so flush the thread's held text first. */
    if (ql_thread.in_crash_handler && !(call->writer && call->writer->is_watched))
        ql_flush(QL_OWN_THREAD, QL_ANY_FD, QL_FLUSH_NOW);
    if (call->error || !lock_writer(call))
        return;
    struct ql_writer *writer = call->writer;
    struct ql_turn turn = ql_turn_for(call->author, writer, write->file, write->fd, call->class);
    if (!take_turn(call, &turn))
        return;
    ql_writer_list(writer);
    if (!call->error && ql_writer_refresh_config(writer) && !stream_is_broken(writer, call->class, write->fd)) {
        ql_writer_switch_to(writer, call->author, write->file, write->fd, call->class);
        ql_fast_path_enable(call);
        ql_dispatch_call(call, turn.continues_line);
    }
    release_writer(call);
}

static ssize_t result_of(const struct ql_call *call, int saved_errno)
{
    if (QL_PEEK(ql_notes_are_queued))
        ql_notes_flush();
    /* stdio treats a short count as an error and needs errno; write(2) does not. */
    errno = call->error && (!call->taken || call->write->file) ? call->error : saved_errno;
    return call->taken ? (ssize_t)call->taken : (call->error ? -1 : QL_PASSTHROUGH);
}

__attribute__((noinline)) static ssize_t write_slow(const struct ql_write *write, ql_fd_class class)
{
    int saved_errno = errno;
    if (!write->is_not_cancellable)
        pthread_testcancel();
    uint64_t generation = ql_output_generation();
    bool did_housekeeping = ql_housekeeping();
    /* The host has carried on after a termination signal, and that signal left no backlog. */
    if (QL_PEEK(ql_state.got_stop_signal) && !ql_has_backlog())
        ql_state.got_stop_signal = false;
    struct ql_call call = {write, class, .author = ql_own_author(ql_fd_stream(class)), .generation = generation};
    if (call.author) {
        ql_find_writer(&call);
        write_filtered(&call);
    }
    /* Not even the real write may overtake the backlog. */
    if (call.length && !call.taken && !call.error)
        call.error = ql_backlog_send(write->fd, class, write);
    if (call.tail_owner)
        ql_author_release(call.tail_owner);
    if (call.author && !write->shares)
        ql_author_after_write(call.author);
    /* Save last, so that the folder gets this line too, and a signal during the save cannot lose the line. */
    if (did_housekeeping && call.taken)
        ql_save_records_if_due();
    return result_of(&call, saved_errno);
}

/* ql_fast_write has checked the text, and has left the writer locked and bound. */
static ssize_t write_fast(const struct ql_write *write, ql_fd_class class)
{
    int saved_errno = errno;
    struct ql_writer *writer = write->fast_writer;
    size_t length = write->iov->iov_len;
    struct ql_call call = {
        write, class, ql_thread.authors[0], writer, .end = QL_HOLDS_PARTIAL, length, .data_from = length};
    if (QL_PEEK(writer->claim.slot))
        ql_writer_mark_printing(writer);
    ql_writer_list(writer);
    ql_dispatch_call(&call, false);
    release_writer(&call);
    ql_author_after_write(call.author);
    return result_of(&call, saved_errno);
}

ssize_t ql_write(const struct ql_write *write, ql_fd_class class)
{
    return write->fast_writer ? write_fast(write, class) : write_slow(write, class);
}

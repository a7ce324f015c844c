#include "output/flush.h"

#include <poll.h>
#include <unistd.h>

#include "output/author.h"
#include "output/backlog.h"
#include "output/loop.h"
#include "process/auto.h"
#include "process/notes.h"
#include "process/private_fds.h"
#include "sys/files.h"

enum { LOCK_STEP_MS = 20, MAX_LOCK_WAIT_MS = 2000, MAX_WAIT_FOR_KERNEL_MS = 100, DYING_WAIT_MS = 100 };

/* Another thread may have replaced the writer's descriptor, and held text must never land in the host's data. */
static int find_descriptor(const struct ql_writer *writer)
{
    const int candidates[] = {writer->fd, STDERR_FILENO, STDOUT_FILENO};
    for (size_t i = 0; i < QL_COUNT(candidates); i++)
        if (ql_fd_leads_to(candidates[i], writer->class))
            return candidates[i];
    /* A bar may have continued on a duplicate of the descriptor that its log was first written to. */
    for (int fd = STDERR_FILENO + 1; fd <= (int)ql_fd_highest_known(); fd++)
        if (ql_fd_was_log(fd) && ql_fd_leads_to(fd, writer->class))
            return fd;
    return -1;
}

/* Returns false if the writer has no text, or no descriptor leads to its log. */
static bool send_flushed(struct ql_writer *writer, enum ql_urgency urgency)
{
    struct ql_queue *queue = &writer->queue;
    int fd =
        writer->class && ql_filter_has_text(&writer->filter, &writer->context, urgency) ? find_descriptor(writer) : -1;
    if (fd >= 0 && ql_writer_refresh_config(writer)) {
        ql_writer_bind(writer, fd, writer->class);
        ql_queue_begin(queue, fd, writer->class, QL_SEND_NO_SIGNAL);
        /* The caller may be a watchdog that acts because the stream is stuck, so only the printer waits for room. */
        bool may_block =
            !ql_state.dying_threads && (writer->claim.printer == ql_thread.authors[0] || ql_traits.holds_nothing);
        bool is_stuck = !may_block && !ql_poll_one(fd, POLLOUT, ql_state.dying_threads ? DYING_WAIT_MS : 0);
        queue->error = is_stuck ? EAGAIN : ql_backlog_send(fd, writer->class, NULL);
        ql_loop_run(writer, &(struct ql_request){.flush = urgency}, queue);
        ql_queue_send(queue);
        ql_backlog_keep(queue, false);
        if (queue->error && !ql_is_transient_error(queue->error))
            writer->deferred_error = queue->error;
    }
    return fd >= 0;
}

void ql_flush_due_frames(struct ql_writer *writer)
{
    send_flushed(writer, QL_FLUSH_DUE_FRAMES);
}

void ql_flush_writer(struct ql_writer *writer, enum ql_urgency urgency)
{
    bool was_sent = send_flushed(writer, urgency);
    writer->fast.class = 0;
    ql_writer_stop_waiting(writer);
    writer->has_guessed_tail = writer->has_guessed_tail && writer->state;
    /* An error block may still be waiting for its remaining lines. */
    if (writer->filter.preparer.merger.held_count && was_sent) {
        writer->state = QL_HOLDS_PARTIAL;
        writer->first_seen_ms = 0;
    }
    ql_writer_sync_claim(writer);
}

void ql_end_turn(struct ql_writer *writer, enum ql_urgency urgency)
{
    ql_flush_writer(writer, urgency);
    ql_filter_interrupt(&writer->filter, &writer->context);
    if (writer->state == QL_HOLDS_HIDDEN)
        ql_writer_stop_waiting(writer);
    ql_writer_sync_claim(writer);
    writer->has_guessed_tail = false;
}

void ql_writer_switch_to(struct ql_writer *writer, struct ql_author *printer, const FILE *file, int fd,
                         ql_fd_class class)
{
    bool is_other_log =
        ql_fd_destination(writer->class) != ql_fd_destination(class) || writer->context.stream != ql_fd_stream(class);
    /* Any thread may write the rest of a buffer. */
    bool continues_buffer = ql_is_tail(QL_PEEK(writer->state)) || QL_PEEK(writer->has_guessed_tail);
    bool is_other_thread = QL_PEEK(writer->claim.printer) != printer && !continues_buffer;
    if (writer->class && (is_other_log || is_other_thread)) {
        ql_flush_writer(writer, QL_FLUSH_NOW);
        ql_filter_reset(&writer->filter);
    } else if (writer->file != file && ql_is_in_mid_line(&writer->filter.joiner)) {
        ql_flush_writer(writer, QL_FLUSH_NOW);
        writer->filter.joiner.in_long_line = false;
    }
    /* The lines that an open block expects may have gone through the printer's other writer. */
    _Atomic(struct ql_writer *) *last = &printer->last_writers[ql_fd_stream(class)];
    if (QL_PEEK(*last) != writer && !continues_buffer)
        ql_filter_end_block(&writer->filter);
    atomic_store_explicit(last, writer, memory_order_relaxed);
    ql_writer_check_eviction(writer);
    writer->file = file;
    writer->context.tid = QL_PEEK(printer->tid);
    atomic_store_explicit(&writer->claim.printer, printer, memory_order_release);
    atomic_store_explicit(&writer->claim.source, ql_source_of(writer, file), memory_order_release);
    ql_writer_bind(writer, fd, class);
}

/*
 * Times out, so that no exit is held up by a thread that is stuck on a full pipe (its text is in that write already),
 * or by one that a signal handler keeps in the middle of a write.
 */
static bool lock_for_flush(struct ql_writer *writer)
{
    for (int waited_ms = 0; waited_ms < MAX_LOCK_WAIT_MS && !ql_lock_is_ours(&writer->lock);
         waited_ms += LOCK_STEP_MS) {
        if (ql_lock_take(&writer->lock, LOCK_STEP_MS))
            return true;
        struct ql_writer *sender = writer->sender;
        enum ql_send_mode in_flight = (sender ? sender : writer)->queue.in_flight;
        /* But wait for a flush in flight: the host was told that this text is written. */
        if (in_flight == QL_SEND_NO_SIGNAL && !ql_state.dying_threads)
            waited_ms = 0;
        else if (waited_ms >= MAX_WAIT_FOR_KERNEL_MS && (in_flight || ql_state.dying_threads))
            break;
    }
    return false;
}

struct flush {
    int fd;
    enum ql_urgency urgency;
    int error;
};

static void flush_one(struct flush *flush, struct ql_writer *writer)
{
    if (!lock_for_flush(writer))
        return;
    bool is_target = flush->fd == QL_ANY_FD ||
                     (flush->urgency == QL_FLUSH_AT_END ? writer->class && ql_fd_leads_to(flush->fd, writer->class)
                                                        : writer->fd == flush->fd);
    if (is_target) {
        ql_flush_writer(writer, flush->urgency);
        flush->error = flush->error ? flush->error : writer->deferred_error;
        writer->is_watched = writer->is_watched && writer->state == QL_HOLDS_PARTIAL;
    }
    ql_writer_unlist_if_idle(writer);
    ql_lock_release(&writer->lock);
}

/* A tail stays with its buffer. */
static void flush_if_printed_by(struct flush *flush, struct ql_writer *writer, const struct ql_author *author)
{
    if (writer && writer->claim.printer == author && !ql_is_tail(writer->state))
        flush_one(flush, writer);
}

static void flush_own(struct flush *flush, struct ql_author *author)
{
    /* The rest of an ended thread's line may still be in stdout's buffer, so skip its buffered writer. */
    size_t count = author->has_ended && author->has_buffered_text ? QL_BUFFERED_WRITER : QL_WRITER_COUNT;
    for (size_t i = 0; i < count; i++)
        flush_if_printed_by(flush, &author->writers[i], author);
    for (size_t i = 0; i < QL_MAX_FILE_SOURCES; i++) {
        struct ql_author *file = ql_state.files[i].author;
        flush_if_printed_by(flush, file && file != author ? &file->writers[QL_BUFFERED_WRITER] : NULL, author);
    }
    for (enum ql_stream stream = 0; stream < QL_STREAM_COUNT; stream++)
        flush_if_printed_by(flush, ql_state.guessed_tails[stream], author);
}

/* A bar outlives the thread that drew it, so this thread shows its last frame. */
static void flush_bars_of(struct ql_log_screen *log)
{
    enum ql_stream stream = ql_fd_stream(log->class);
    struct ql_author *author = ql_own_author(stream);
    struct ql_writer *writer = author ? &author->writers[stream] : NULL;
    if (!writer || !lock_for_flush(writer))
        return;
    if (ql_writer_refresh_config(writer)) {
        ql_writer_switch_to(writer, author, writer->file, log->fd, log->class);
        /* Needed even if the thin rule has been removed since. */
        writer->context.screen = &log->screen;
        writer->filter.preparer.is_used = true;
        ql_flush_writer(writer, QL_FLUSH_AT_END);
    }
    ql_lock_release(&writer->lock);
}

void ql_flush_bars(int fd)
{
    int saved_errno = errno;
    for (size_t i = 0; i < QL_MAX_SCREENS && ql_state.screens[i]; i++) {
        struct ql_log_screen *log = ql_state.screens[i];
        if (log->screen.is_used && (fd == QL_ANY_FD || ql_fd_leads_to(fd, log->class)))
            flush_bars_of(log);
    }
    errno = saved_errno;
}

int ql_flush(enum ql_scope scope, int fd, enum ql_urgency urgency)
{
    struct flush flush = {fd, urgency, 0};
    int saved_errno = errno;
    /* Tails first: they were printed before any other partial line. */
    for (struct ql_writer *writer = NULL; scope >= QL_OWN_AND_TAILS && (writer = ql_next_writer(writer, true));)
        if (ql_is_tail(writer->state) || writer->has_guessed_tail)
            flush_one(&flush, writer);
    for (unsigned depth = scope == QL_OWN_HANDLER ? ql_thread.handler_depth : 0; depth < QL_MAX_NESTING; depth++)
        if (ql_thread.authors[depth])
            flush_own(&flush, ql_thread.authors[depth]);
    for (struct ql_writer *writer = NULL; scope == QL_ALL_THREADS && (writer = ql_next_writer(writer, true));)
        flush_one(&flush, writer);
    if (urgency == QL_FLUSH_AT_END)
        ql_flush_bars(fd);
    ql_notes_flush();
    errno = saved_errno;
    return flush.error;
}

int ql_flush_and_wait(int fd, enum ql_urgency urgency)
{
    int error = ql_flush(QL_ALL_THREADS, fd, urgency);
    int backlog_error = ql_backlog_finish(fd, urgency == QL_FLUSH_AT_END);
    return error ? error : backlog_error;
}

bool ql_author_retain(struct ql_author *author)
{
    int users = author->users;
    while (users && !atomic_compare_exchange_weak(&author->users, &users, users + 1))
        continue;
    return users;
}

void ql_author_release(struct ql_author *author)
{
    if (--author->users)
        return;
    struct flush flush = {QL_ANY_FD, QL_FLUSH_NOW, 0};
    for (size_t i = QL_WRITER_COUNT; i--;)
        flush_one(&flush, &author->writers[i]);
    ql_author_free(author);
}

void ql_recover_writers(void)
{
    bool may_hold_locks = ql_thread.locks_held || ql_thread.interruptions;
    for (struct ql_writer *writer = NULL; may_hold_locks && (writer = ql_next_writer(writer, false));) {
        if (!ql_lock_is_ours(&writer->lock))
            continue;
        /* Whether an interrupted write went out is unknown, as it would be to the host. */
        ql_queue_clear(&writer->queue);
        ql_preparer_recover(&writer->filter.preparer, &writer->context);
        writer->sender = NULL;
        ql_lock_break(&writer->lock);
    }
    if (ql_lock_is_ours(&ql_state.buffer_lock))
        ql_lock_break(&ql_state.buffer_lock);
    ql_thread.cleanup = NULL;
    ql_auto_recover();
    ql_private_recover();
    ql_config_recover();
    ql_notes_recover();
    if (ql_thread.authors[0]) {
        ql_thread.authors[0]->stdio_call = 0;
        ql_thread.authors[0]->stdio_flush = 0;
    }
    ql_interrupted_holders -= ql_thread.interruptions;
    ql_thread.interruptions = 0;
    ql_thread.locks_held = 0;
    ql_thread.writes_own_file = false;
}

#include "output/flush.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "output/auto.h"
#include "output/backlog.h"
#include "output/loop.h"
#include "process/notes.h"
#include "process/private_fds.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/process.h"

enum { LOCK_STEP_MS = 20, MAX_LOCK_WAIT_MS = 2000, MAX_WAIT_FOR_KERNEL_MS = 100, HURRIED_WAIT_MS = 100 };

static uintptr_t stdio_locks[QL_STREAM_COUNT];

void ql_flush_begin(void)
{
    stdio_locks[QL_STDOUT] = (uintptr_t)stdout->_lock;
    stdio_locks[QL_STDERR] = (uintptr_t)stderr->_lock;
}

bool ql_is_held_up(int tid)
{
    struct ql_thread_wait wait = ql_thread_wait_of(tid);
    return wait.is_runnable ||
           (wait.futex && (wait.futex == stdio_locks[QL_STDOUT] || wait.futex == stdio_locks[QL_STDERR]));
}

/* Another thread may have replaced the descriptor since: held text must never land in the host's data. */
static int find_descriptor(const struct ql_writer *writer)
{
    const int candidates[] = {writer->fd, STDERR_FILENO, STDOUT_FILENO};
    for (size_t i = 0; i < QL_COUNT(candidates); i++)
        if (ql_fd_leads_to(candidates[i], writer->class))
            return candidates[i];
    /* A bar may have gone on through a copy of the descriptor that its log was first written to. */
    for (int fd = STDERR_FILENO + 1; fd <= (int)ql_fd_highest_known(); fd++)
        if (ql_fd_was_log(fd) && ql_fd_leads_to(fd, writer->class))
            return fd;
    return -1;
}

void ql_flush_writer(struct ql_writer *writer, enum ql_urgency urgency)
{
    struct ql_queue *queue = &writer->queue;
    int fd =
        writer->class && ql_filter_has_text(&writer->filter, &writer->context, urgency) ? find_descriptor(writer) : -1;
    if (fd >= 0 && ql_writer_update(writer)) {
        ql_writer_aim(writer, fd, writer->class);
        ql_queue_begin(queue, fd, writer->class, QL_QUIETLY);
        /* A watchdog may abort just because the stream is stuck. */
        if (ql_state.hurries && !ql_poll_one(fd, POLLOUT, HURRIED_WAIT_MS))
            queue->error = EAGAIN;
        ql_backlog_send(queue, false);
        ql_pass_lines(writer, &(struct ql_request){.flush = urgency}, queue);
        ql_queue_send(queue);
        if (ql_queue_length(queue))
            ql_backlog_keep(queue, false);
        if (queue->error && !ql_is_passing_error(queue->error))
            writer->late_error = queue->error;
    }
    writer->state = writer->filter.joiner.held_length ? QL_HOLDS_UNSEEN : QL_HOLDS_NOTHING;
    /* An error block may go on waiting for its rest. */
    if (writer->filter.preparer.merger.held_count && fd >= 0) {
        writer->state = QL_HOLDS_PIECES;
        writer->seen_ms = 0;
    }
}

void ql_turn_to(struct ql_writer *writer, int fd, ql_fd_class class)
{
    if (writer->class && ql_fd_destination(writer->class) != ql_fd_destination(class)) {
        ql_flush_writer(writer, QL_FLUSH_NOW);
        ql_filter_reset(&writer->filter);
    }
    ql_writer_aim(writer, fd, class);
}

/*
 * A thread that is stuck on a full pipe has its text in that write already, and must not hold up an exit. Nor must
 * one that a signal handler keeps in the middle of its write.
 */
static bool lock_for_flush(struct ql_writer *writer)
{
    for (int waited_ms = 0; waited_ms < MAX_LOCK_WAIT_MS && !ql_lock_is_ours(&writer->lock);
         waited_ms += LOCK_STEP_MS) {
        if (ql_lock_take(&writer->lock, LOCK_STEP_MS))
            return true;
        bool is_in_kernel = writer->queue.is_in_kernel;
        /* The timer's text, though, is what the host has flushed. */
        if (is_in_kernel && writer->calls % 2 == 0 && !ql_state.hurries)
            waited_ms = 0;
        else if (waited_ms >= MAX_WAIT_FOR_KERNEL_MS && (is_in_kernel || ql_state.hurries))
            break;
    }
    return false;
}

/* The flusher may need this writer again, so it is waited for with no lock held. */
static bool lock_behind_flusher(struct ql_writer *writer)
{
    if (!lock_for_flush(writer))
        return false;
    struct ql_writer *flusher = ql_busy_flusher(writer);
    if (!flusher || ql_lock_is_ours(&flusher->lock) || !ql_is_in_mid_line(&writer->filter.joiner))
        return true;
    ql_lock_release(&writer->lock);
    if (lock_for_flush(flusher))
        ql_lock_release(&flusher->lock);
    return lock_for_flush(writer);
}

struct flush {
    int fd;
    enum ql_urgency urgency;
    int error;
};

static void flush_one(struct flush *flush, struct ql_writer *writer)
{
    if (!writer || !lock_behind_flusher(writer))
        return;
    bool is_meant = flush->fd == QL_ANY_FD ||
                    (flush->urgency == QL_FLUSH_AT_END ? writer->class && ql_fd_leads_to(flush->fd, writer->class)
                                                       : writer->fd == flush->fd);
    if (is_meant) {
        ql_flush_writer(writer, flush->urgency);
        flush->error = flush->error ? flush->error : writer->late_error;
        writer->is_watched = writer->is_watched && writer->state == QL_HOLDS_PIECES;
    }
    ql_lock_release(&writer->lock);
}

static void flush_own(struct flush *flush, unsigned first_depth)
{
    for (unsigned depth = first_depth; depth < QL_MAX_NESTING; depth++)
        for (enum ql_stream stream = 0; ql_thread.authors[depth] && stream < QL_STREAM_COUNT; stream++)
            flush_one(flush, &ql_thread.authors[depth]->writers[stream]);
}

struct inquiry {
    int tid;
    bool is_held_up;
};

static void inquire(void *argument)
{
    struct inquiry *inquiry = argument;
    inquiry->is_held_up = ql_is_held_up(inquiry->tid);
}

static void flush_if_resting(struct ql_writer *writer)
{
    unsigned calls = writer->calls;
    if (calls % 2 || !writer->is_watched || !ql_lock_take(&writer->lock, QL_NO_WAIT))
        return;
    struct inquiry inquiry = {writer->tid, false};
    bool holds_pieces = writer->state == QL_HOLDS_PIECES;
    ql_lock_release(&writer->lock);
    uint64_t cpu_ns = holds_pieces ? ql_thread_cpu_ns(inquiry.tid) : 0;
    if (!holds_pieces || ql_thread_cpu_ns(inquiry.tid) != cpu_ns)
        return;
    ql_with_private_descriptors(STDERR_FILENO, inquire, &inquiry);
    if (inquiry.is_held_up || !ql_lock_take(&writer->lock, QL_NO_WAIT))
        return;
    if (writer->calls == calls && !ql_busy_flusher(writer))
        ql_flush_writer(writer, QL_FLUSH_IF_SEEN);
    ql_lock_release(&writer->lock);
}

static void flush_others(struct flush *flush, enum ql_scope scope)
{
    QL_EACH_WRITER (writer) {
        if (scope == QL_RESTING_THREADS)
            flush_if_resting(writer);
        else if (writer->author->users)
            flush_one(flush, writer);
    }
}

/* A bar outlives the thread that drew it, so this thread shows its last frame. */
static void flush_bars_of(struct ql_log_screen *log)
{
    enum ql_stream stream = ql_fd_stream(log->class);
    struct ql_author *author = ql_own_author(stream);
    struct ql_writer *writer = author ? &author->writers[stream] : NULL;
    if (!writer || !lock_for_flush(writer))
        return;
    if (ql_writer_update(writer)) {
        ql_turn_to(writer, log->fd, log->class);
        /* Also where an edit has removed the thin since. */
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
    /* Tails first: they were printed before whatever their threads hold now. */
    for (enum ql_stream stream = 0; scope >= QL_RESTING_THREADS && stream < QL_STREAM_COUNT; stream++) {
        for (enum ql_buffer buffer = 0; buffer < QL_BUFFER_KINDS; buffer++)
            flush_one(&flush, ql_state.tails[buffer][stream]);
        for (struct ql_author *author = ql_state.authors; author; author = author->next)
            flush_one(&flush, author->tails[stream]);
    }
    flush_own(&flush, scope == QL_OWN_HANDLER ? ql_thread.handler_depth : 0);
    if (scope >= QL_RESTING_THREADS)
        flush_others(&flush, scope);
    if (urgency == QL_FLUSH_AT_END)
        ql_flush_bars(fd);
    for (enum ql_stream stream = 0; scope == QL_ALL_THREADS && urgency >= QL_FLUSH_NOW && stream < QL_STREAM_COUNT;
         stream++) {
        int error = ql_backlog_finish(stream, fd, urgency == QL_FLUSH_AT_END);
        flush.error = flush.error ? flush.error : error;
    }
    ql_notes_flush();
    errno = saved_errno;
    return flush.error;
}

void ql_author_release(struct ql_author *author)
{
    for (int users = author->users; users > 1;)
        if (atomic_compare_exchange_weak(&author->users, &users, users - 1))
            return;
    struct flush flush = {QL_ANY_FD, QL_FLUSH_NOW, 0};
    for (enum ql_stream stream = 0; stream < QL_STREAM_COUNT; stream++) {
        flush_one(&flush, author->tails[stream]);
        flush_one(&flush, &author->writers[stream]);
    }
    author->users = 0;
}

void ql_recover_writers(void)
{
    QL_EACH_WRITER (writer) {
        if (!ql_lock_is_ours(&writer->lock))
            continue;
        /* Whether an interrupted write went out is unknown, as it would be to the host. */
        ql_queue_clear(&writer->queue);
        ql_preparer_recover(&writer->filter.preparer, &writer->context);
        writer->facts_seen = 0; /* it may be half aimed */
        ql_lock_break(&writer->lock);
    }
    if (ql_lock_is_ours(&ql_state.buffer_lock))
        ql_lock_break(&ql_state.buffer_lock);
    ql_thread.cleanup = NULL;
    ql_auto_recover();
    ql_backlogs_recover();
    ql_private_recover();
    ql_config_recover();
    ql_notes_recover();
    for (size_t depth = 0; depth < QL_MAX_NESTING; depth++)
        for (enum ql_stream stream = 0; ql_thread.authors[depth] && stream < QL_STREAM_COUNT; stream++)
            ql_thread.authors[depth]->writers[stream].calls = 0;
    ql_interrupted_holders -= ql_thread.interruptions;
    ql_thread.interruptions = 0;
    ql_thread.locks_held = 0;
    ql_thread.writes_own_file = false;
}

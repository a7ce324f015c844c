#include "output/fast_path.h"

#include <pthread.h>
#include <unistd.h>

#include "job/run.h"
#include "output/loop.h"
#include "output/source.h"
#include "output/timer.h"
#include "output/turn.h"
#include "process/notes.h"
#include "shm/counters.h"
#include "sys/clock.h"
#include "sys/next.h"

#define INLINED __attribute__((always_inline)) static inline

void ql_fast_path_enable(const struct ql_call *call)
{
    const struct ql_write *write = call->write;
    struct ql_writer *writer = call->writer;
    bool has_one_source =
        !call->tail_owner && !write->shares && write->route != QL_ANOTHER_PROCESS && !ql_may_forward();
    /* The class is checked after the generation was read, so an unchanged generation proves the class current. */
    bool is_current = ql_fd_classes_are_current() && ql_fd_cached_class(write->fd) == call->class;
    bool needs_printer = QL_PEEK(ql_config_needs) & (QL_NEEDS_NAMES | QL_NEEDS_CALLERS);
    /* In Python without -u, even a short write may have another source than the last. */
    bool needs_guess = write->route == QL_SYSTEM_CALL && ql_run.buffering == QL_BUFFERED;
    bool is_recorded = ql_records_lines(writer);
    writer->fast = (struct ql_fast_state){
        .class = has_one_source && is_current ? call->class : 0,
        .generation = call->generation,
        .lines_need_only_verdicts = ql_lines_need_only_verdicts(writer),
        .may_hold_fragments = !needs_printer && !needs_guess && (!is_recorded || ql_own_record()),
        .records_fragments = is_recorded,
    };
}

/* A backlog, a termination signal, a live display's start or a queued note needs the slow path. */
INLINED bool process_allows_fast_path(void)
{
    return QL_LIKELY(!ql_has_backlog() && !QL_PEEK(ql_state.got_stop_signal) &&
                     !QL_PEEK(ql_state.has_just_hidden_cursor) && !QL_PEEK(ql_notes_are_queued));
}

/* Locks and returns the writer that this thread last printed through, if its fast path applies. Else NULL. */
INLINED struct ql_writer *lock_fast_writer(int fd, ql_fd_class class, ql_span bytes, const FILE *file)
{
    struct ql_author *author = ql_thread.authors[0];
    struct ql_writer *writer = author ? QL_PEEK(author->last_writers[ql_fd_stream(class)]) : NULL;
    if (!QL_LIKELY(writer && bytes.bytes && bytes.length - 1 < QL_MATCHED_BYTES && process_allows_fast_path() &&
                   ql_lock_take(&writer->lock, QL_NO_WAIT)))
        return NULL;
    if (QL_LIKELY(writer->fast.class == class && writer->fd == fd && writer->file == file &&
                  QL_PEEK(writer->claim.printer) == author && writer->config == QL_PEEK(ql_current_config) &&
                  writer->fast.generation == ql_output_generation() && !ql_may_need_turn(author, writer, class)))
        return writer;
    ql_lock_release(&writer->lock);
    return NULL;
}

INLINED void release(struct ql_writer *writer)
{
    ql_lock_release(&writer->lock);
    ql_author_after_write(ql_thread.authors[0]);
}

/* The timer must still watch the writer from an earlier partial line. Only a line's first fragment makes a claim. */
INLINED bool try_hold_fragment(struct ql_writer *writer, ql_span bytes)
{
    enum ql_writer_state state = QL_PEEK(writer->state);
    if (bytes.bytes[bytes.length - 1] == '\n' ||
        !QL_LIKELY(writer->fast.may_hold_fragments && bytes.length < QL_BUFFER_UNIT_BYTES &&
                   QL_PEEK(ql_state.may_have_prompt) && ql_timer_watches(writer)))
        return false;
    bool may_hold = state ? state == QL_HOLDS_PARTIAL && ql_claim_refresh(&writer->claim)
                          : !ql_has_too_many_flush_requests(ql_thread.authors[0]);
    if (!may_hold || ++writer->silent_writes >= QL_SILENT_WRITES_PER_CHECK ||
        !ql_filter_hold_fragment(&writer->filter, &writer->context, bytes))
        return false;
    if (!state) {
        writer->first_seen_ms = 0;
        ql_writer_set_state(writer, QL_HOLDS_PARTIAL);
        ql_writer_sync_claim(writer);
    }
    if (writer->fast.records_fragments)
        ql_recorder_add_partial_line(ql_held_line(&writer->filter.joiner).bytes);
    return true;
}

bool ql_fast_hold(int fd, ql_fd_class class, ql_span bytes, const FILE *file)
{
    struct ql_writer *writer = lock_fast_writer(fd, class, bytes, file);
    if (!writer)
        return false;
    if (!try_hold_fragment(writer, bytes)) {
        ql_lock_release(&writer->lock);
        return false;
    }
    release(writer);
    return true;
}

/* No rule can match the rest after a short write either, so the host may retry as it likes. */
static ssize_t write_untouched(int fd, ql_span line, bool finishes_short_writes)
{
    ssize_t written = QL_NEXT(write)(fd, line.bytes, line.length);
    size_t taken = (size_t)written;
    while (finishes_short_writes && written > 0 && taken < line.length &&
           (written = QL_NEXT(write)(fd, line.bytes + taken, line.length - taken)) > 0)
        taken += (size_t)written;
    if (taken == line.length)
        ql_lines_add_shown((unsigned)QL_PEEK(ql_thread.authors[0]->tid), 1);
    return (ssize_t)taken;
}

/* Whether the bytes can go straight to the loop. Terminal escapes and NULs need the slow path's checks. */
static bool may_skip_checks(const struct ql_writer *writer, ql_span bytes)
{
    ql_span text = {bytes.bytes, bytes.length - (bytes.bytes[bytes.length - 1] == '\n')};
    bool is_whole_for_log = text.length < bytes.length && !(writer->class & (QL_FD_TERMINAL | QL_FD_MAY_BE_DATA));
    return !QL_PEEK(ql_traits.holds_nothing) &&
           (is_whole_for_log || writer->context.engine->prefilter.scanner->find_control(text) == text.length);
}

struct ql_fast_result ql_fast_write(int fd, ql_fd_class class, ql_span bytes, const FILE *file, const void *caller)
{
    pthread_testcancel();
    struct ql_writer *writer = lock_fast_writer(fd, class, bytes, file);
    if (!writer)
        return (struct ql_fast_result){0};
    if (try_hold_fragment(writer, bytes)) {
        writer->last_write = (struct ql_write_site){bytes, caller, NULL};
        release(writer);
        return (struct ql_fast_result){.written = (ssize_t)bytes.length};
    }
    writer->context.now_ms = ql_steady_ms();
    bool needs_slow_path =
        writer->context.now_ms >= ql_config_due_ms() || ++writer->silent_writes >= QL_SILENT_WRITES_PER_CHECK;
    if (QL_LIKELY(!needs_slow_path) && !QL_PEEK(writer->state) && writer->fast.lines_need_only_verdicts) {
        if (ql_count_flood_line(writer, bytes)) {
            release(writer);
            return (struct ql_fast_result){.written = (ssize_t)bytes.length};
        }
        if (!ql_line_is_open(ql_fd_destination(class)) && ql_filter_ignores(&writer->filter, &writer->context, bytes)) {
            writer->silent_writes = 0;
            release(writer);
            return (struct ql_fast_result){.written = write_untouched(fd, bytes, file)};
        }
    }
    if (!needs_slow_path && may_skip_checks(writer, bytes))
        return (struct ql_fast_result){.fast_writer = writer};
    ql_lock_release(&writer->lock);
    return (struct ql_fast_result){0};
}

#include "output/timer.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/prctl.h>
#include <time.h>

#include "base/calendar.h"
#include "folder/housekeeping.h"
#include "job/run.h"
#include "output/author.h"
#include "output/backlog.h"
#include "output/flush.h"
#include "output/race.h"
#include "process/auto.h"
#include "process/notes.h"
#include "process/signals.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/process.h"

enum {
    TICK_MS = 10,
    PARTIAL_TIMEOUT_MS = 60, /* 100 ms, less two ticks and the coarse clock's error */
    /* A server that waits for its next request gets its last reply out within 10 ms. */
    QUICK_TICK_MS = 2,
    REPLY_TIMEOUT_MS = 4,
    LIKELY_TAIL_TIMEOUT_MS = 5000, /* also for QL_HOLDS_LARGE_PARTIAL; a sure tail has no timeout */
    STALLED_TIMEOUT_MS = 3000,     /* while the printing thread gets no processor */
    IDLE_MS = 500,
    /* A moving bar shows its own frame within this time. After twice as long, any writer of its log shows it. */
    FRAME_GRACE_MS = 50,
    /* A flush for another process takes a tenth of this. Above 333 a second, a thread stops holding fragments. */
    DEBT_PER_REQUEST_MS = 3,
    MAX_DEBT_MS = 1000,
};
#define NO_TIMEOUT UINT64_MAX

/* When the timer must next wake even if no text is held: for a frame, or to save the records. 0 if never. */
static uint64_t next_due_ms(void)
{
    uint64_t frame_ms = ql_auto_due_ms();
    uint64_t records_ms = ql_records_due_ms();
    return frame_ms && (!records_ms || frame_ms < records_ms) ? frame_ms : records_ms;
}

static uint64_t timeout_for(const struct ql_writer *writer)
{
    bool awaits_input = ql_state.input_waiters > 0;
    bool may_be_data = writer->class & QL_FD_MAY_BE_DATA;
    if (writer->state == QL_HOLDS_NOTHING || writer->state == QL_HOLDS_HIDDEN)
        return NO_TIMEOUT;
    if (awaits_input && may_be_data && writer->state != QL_HOLDS_TAIL)
        return REPLY_TIMEOUT_MS;
    if (awaits_input || writer->state == QL_HOLDS_PARTIAL)
        return PARTIAL_TIMEOUT_MS;
    return writer->state == QL_HOLDS_TAIL ? NO_TIMEOUT : LIKELY_TAIL_TIMEOUT_MS;
}

static bool is_due(struct ql_writer *writer, uint64_t now_ms)
{
    uint64_t timeout_ms = timeout_for(writer);
    if (timeout_ms == NO_TIMEOUT) {
        writer->is_watched = false;
        return false;
    }
    if (!writer->first_seen_ms) {
        writer->first_seen_ms = now_ms;
        writer->first_seen_cpu_ns = ql_thread_cpu_ns(writer->context.tid);
    }
    /* Skip a full pipe: nobody would see the text, and the writer's thread would have to wait for the timer. */
    return (ql_claim_must_flush(&writer->claim) || now_ms - writer->first_seen_ms >= timeout_ms) &&
           ql_poll_one(writer->fd, POLLOUT, 0);
}

/* A thread that got no processor, or that waits in a write, could not finish its line, so it gets more time. */
static bool gets_more_time(const struct ql_writer *writer)
{
    const struct ql_claim_slot *slot = writer->claim.slot;
    if (ql_steady_ms() - writer->first_seen_ms > STALLED_TIMEOUT_MS || (slot && slot->must_flush && slot->takes_turns))
        return false;
    return (slot && slot->is_printing) ||
           (ql_thread_cpu_ns(writer->context.tid) - writer->first_seen_cpu_ns <= QL_NS_PER_MS && ql_is_stalled(writer));
}

static void flush_unless_stalled(void *argument)
{
    struct ql_writer *writer = argument;
    if (gets_more_time(writer))
        return;
    if (ql_claim_must_flush(&writer->claim)) {
        struct ql_author *printer = writer->claim.printer;
        uint64_t now_ms = ql_steady_ms();
        printer->request_debt_until_ms =
            (printer->request_debt_until_ms > now_ms ? printer->request_debt_until_ms : now_ms) + DEBT_PER_REQUEST_MS;
        ql_author_set_racing(printer, false);
        ql_end_turn(writer, QL_FLUSH_IF_SEEN);
    } else {
        ql_flush_writer(writer, ql_state.input_waiters ? QL_FLUSH_AS_PROMPT : QL_FLUSH_IF_SEEN);
    }
}

static bool has_due_frame(const struct ql_writer *writer, uint64_t now_ms)
{
    uint64_t due_ms = ql_writer_frame_due_ms(writer);
    return due_ms &&
           now_ms >= due_ms + FRAME_GRACE_MS * (writer->context.screen->source == &writer->context ? 1UL : 2) &&
           !ql_line_is_open(ql_fd_destination(writer->class)) && ql_poll_one(writer->fd, POLLOUT, 0);
}

static void flush_due_frames(void *writer)
{
    ql_flush_due_frames(writer);
}

/* Returns whether any writer or backlog needed the timer. */
static bool check_writers(void)
{
    bool was_needed = ql_has_backlog();
    ql_backlog_retry();
    QL_EACH_LISTED_WRITER (writer) {
        was_needed |= writer->is_watched;
        if (!ql_lock_take(&writer->lock, QL_NO_WAIT))
            continue;
        /* Judging may open files (counters, logs, /proc), which must not take the host's next descriptor. */
        if (writer->is_watched && is_due(writer, ql_steady_ms()))
            ql_with_private_descriptors(writer->fd > 2 ? writer->fd : 2, flush_unless_stalled, writer);
        if (has_due_frame(writer, ql_steady_ms()))
            ql_with_private_descriptors(writer->fd > 2 ? writer->fd : 2, flush_due_frames, writer);
        ql_writer_unlist_if_idle(writer);
        ql_lock_release(&writer->lock);
    }
    if (ql_records_due_ms())
        ql_save_records_if_due();
    ql_notes_flush();
    return was_needed;
}

static bool is_needed(void)
{
    QL_EACH_LISTED_WRITER (writer)
        if (writer->is_watched)
            return true;
    return ql_state.backlogs_in_use;
}

/* How long to sleep if only a frame or a save waits. A frame stays overdue while its log is full or in mid-line. */
static uint64_t idle_sleep_ms(void)
{
    uint64_t now_ms = ql_steady_ms();
    uint64_t due_ms = next_due_ms();
    uint64_t sleep_ms = due_ms > now_ms ? due_ms - now_ms : ql_min((now_ms - due_ms) / 2, IDLE_MS);
    /* A writer sets its flag or due time and then reads this. The timer does the reverse, so no wake-up is lost. */
    ql_state.timer_sleeps_until_ms = now_ms + sleep_ms + TICK_MS;
    return due_ms && due_ms == next_due_ms() && !is_needed() ? sleep_ms + TICK_MS : TICK_MS;
}

static void tick_until_idle(void)
{
    atomic_int *doorbell = ql_doorbell_of(ql_run.pid);
    int seen = *doorbell;
    for (uint64_t idle_ms = 0; (idle_ms < IDLE_MS || next_due_ms()) && !ql_state.timer_pauses;) {
        uint64_t tick_ms = ql_state.input_waiters ? QUICK_TICK_MS : TICK_MS;
        idle_ms = check_writers() ? 0 : idle_ms + tick_ms;
        /* If the timer stays, its periodic saves tell other machines that a silent job is still alive. */
        if (idle_ms >= IDLE_MS && ql_own_record() && ql_shared_folder_is_joinable())
            ql_state.timer_may_stay = ql_thread_count() > 2;
        tick_ms = idle_ms >= IDLE_MS ? idle_sleep_ms() : tick_ms;
        struct timespec tick = {(time_t)(tick_ms / 1000), (long)(tick_ms % 1000 * QL_NS_PER_MS)};
        QL_SYSCALL(futex, doorbell, FUTEX_WAIT, seen, &tick);
        ql_state.timer_sleeps_until_ms = 0;
        seen = *doorbell;
    }
}

static void run(void)
{
    QL_SYSCALL(prctl, PR_SET_NAME, "quietlog");
    /* A writer sets its flag and then reads `timer_runs`. The timer does the reverse, so one sees the other. */
    do {
        tick_until_idle();
        ql_state.timer_runs = false;
    } while (!ql_state.timer_pauses && (is_needed() || next_due_ms()) && !atomic_exchange(&ql_state.timer_runs, true));
}

static struct ql_hidden_thread thread = {.work = run};

/* During a pause the timer counts as started, because ql_timer_resume will start it. */
static bool start(void)
{
    if (ql_traits.holds_nothing || ql_state.has_ended || ql_thread.is_forking)
        return false;
    if (ql_state.timer_runs)
        return true;
    /* Block signals: a handler that paused the timer between the flag and the start would wait for ever. */
    ql_exclusive_enter();
    bool is_started = true;
    /* A pause that ends while this thread has set the flag starts no timer, so check again. */
    while (is_started && !ql_state.timer_pauses && !atomic_exchange(&ql_state.timer_runs, true)) {
        if (!ql_state.timer_pauses && (is_started = ql_hidden_thread_start(&thread)))
            break;
        ql_state.timer_runs = false;
    }
    ql_exclusive_leave();
    return is_started;
}

bool ql_has_too_many_flush_requests(const struct ql_author *author)
{
    uint64_t until_ms = QL_PEEK(author->request_debt_until_ms);
    return until_ms && until_ms > ql_steady_ms() + MAX_DEBT_MS;
}

bool ql_timer_watch_slow(struct ql_writer *writer)
{
    ql_signals_catch_fatal();
    writer->is_watched = true;
    if (ql_state.timer_sleeps_until_ms)
        ql_doorbell_ring(ql_run.pid);
    return start();
}

void ql_timer_watch_frames(void)
{
    static _Atomic uint64_t next_try_ms;
    uint64_t due_ms = next_due_ms();
    if (due_ms && !ql_state.timer_runs) {
        if (ql_steady_ms() >= next_try_ms && !start() && !ql_thread.is_forking)
            next_try_ms = ql_steady_ms() + IDLE_MS;
    } else if (due_ms && due_ms + IDLE_MS < ql_state.timer_sleeps_until_ms && due_ms > ql_steady_ms()) {
        ql_doorbell_ring(ql_run.pid);
    }
}

void ql_timer_wake(void)
{
    if (!is_needed())
        return;
    ql_signals_catch_fatal();
    if (ql_state.timer_runs) {
        ql_doorbell_ring(ql_run.pid);
    } else if (!start()) {
        ql_flush(QL_ALL_THREADS, QL_ANY_FD, QL_FLUSH_IF_SEEN);
        ql_backlog_wait_once();
    }
}

enum { WAIT_STEP_US = 50 };

void ql_timer_pause(void)
{
    ql_state.timer_pauses++;
    for (ql_doorbell_ring(ql_run.pid); ql_state.timer_runs; ql_doorbell_ring(ql_run.pid))
        ql_sleep_us(WAIT_STEP_US);
    ql_hidden_thread_join(&thread);
}

void ql_timer_resume(void)
{
    if (--ql_state.timer_pauses)
        return;
    ql_timer_wake();
    ql_timer_watch_frames();
}

/* If frames wait and the timer would not restart by itself, it stays when the host has other threads anyway. */
static void stop_if_idle(bool will_restart, bool shows_frames)
{
    if (!thread.last_tid || is_needed() || (!will_restart && ql_auto_due_ms() && ql_thread_count() > 2))
        return;
    if (shows_frames && ql_auto_due_ms())
        ql_flush_bars(QL_ANY_FD);
    ql_timer_pause();
    if (--ql_state.timer_pauses == 0)
        ql_timer_wake();
}

/* Python counts its threads after the fork, so in Python only a later write restarts the timer. */
static bool restarts_after_fork(void)
{
    return !ql_span_starts(ql_run.program, "python");
}

void ql_timer_before_fork(void)
{
    static _Atomic uint64_t next_frames_ms;
    uint64_t due_ms = ql_auto_due_ms();
    /* The host may hang before that write, so show waiting frames early, but only once in a period. */
    bool shows_frames = due_ms && !restarts_after_fork() && ql_steady_ms() >= next_frames_ms;
    if (shows_frames)
        next_frames_ms = due_ms;
    stop_if_idle(restarts_after_fork(), shows_frames);
}

void ql_timer_after_fork_in_parent(void)
{
    if (restarts_after_fork() || (!ql_state.timer_runs && ql_records_due_ms() && ql_thread_count() > 1))
        ql_timer_watch_frames();
}

void ql_timer_before_raw_exit(void)
{
    stop_if_idle(false, true);
}

void ql_timer_after_fork(void)
{
    thread.tid = thread.last_tid = 0;
}

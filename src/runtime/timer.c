#include "runtime/timer.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/calendar.h"
#include "run/notes.h"
#include "run/run.h"
#include "runtime/input.h"
#include "runtime/release.h"
#include "runtime/signals.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/process.h"

enum {
    TICK_MS = 10,
    PATIENCE_MS = 60, /* with a tick on each side and the coarse clock's error, within 100 ms */
    PATIENCE_FOR_STARVED_MS = 3000,
    IDLE_TICKS = 50,
    MAX_DISMISSAL_WAIT_MS = 500,
    STACK_BYTES = 1024 * 1024,
};

static atomic_bool is_running;
static atomic_bool is_retired;
static atomic_int is_dismissed; /* an int, to be a futex */
static atomic_int last_tid;

static bool is_starved(const struct ql_lane *lane, const struct ql_channel *channel)
{
    return ql_thread_cpu_ns(lane->tid) - channel->cpu_ns_when_seen <= QL_NS_PER_MS && ql_is_about_to_go_on(lane);
}

static bool is_due(const struct ql_lane *lane, struct ql_channel *channel, uint64_t now_ms)
{
    if (channel->deadline == QL_WHILE_INPUT_IS_AWAITED && !ql_input_is_awaited())
        channel->deadline = QL_NO_DEADLINE;
    if (!channel->deadline)
        return false;
    if (!channel->first_seen_ms) {
        channel->first_seen_ms = now_ms;
        channel->cpu_ns_when_seen = ql_thread_cpu_ns(lane->tid);
    }
    uint64_t age_ms = now_ms - channel->first_seen_ms;
    if (age_ms < PATIENCE_MS || ql_channel_is_unflushed(channel))
        return false;
    return age_ms > PATIENCE_FOR_STARVED_MS || !is_starved(lane, channel);
}

static void attend_to(struct ql_lane *lane, uint64_t now_ms)
{
    bool has_deadline = false;
    for (struct ql_channel *channel = lane->channels; channel < lane->channels + QL_STREAM_COUNT; channel++) {
        bool is_stalled = channel->deadline && channel->backlog.length;
        if (is_stalled || is_due(lane, channel, now_ms)) {
            channel->first_seen_ms = 0;
            /* Behind a full pipe nobody would see it, and its thread would have to wait for this one. */
            bool has_room = ql_poll_one(channel->fd, POLLOUT, 0);
            if (has_room && is_stalled)
                ql_release_backlog(lane, channel);
            else if (has_room)
                ql_release_channel(lane, channel, ql_input_is_awaited() ? QL_RELEASE_AS_PROMPT : QL_RELEASE_IF_SEEN);
        }
        has_deadline |= channel->deadline != QL_NO_DEADLINE;
    }
    lane->needs_timer = has_deadline;
}

static bool is_needed(void)
{
    QL_EACH_LANE (lane)
        if (lane->needs_timer)
            return true;
    return false;
}

static void tick_until_idle(void)
{
    for (int idle_ticks = 0; idle_ticks < IDLE_TICKS; idle_ticks++) {
        struct timespec tick = {0, TICK_MS * (long)QL_NS_PER_MS};
        QL_SYSCALL(futex, &is_dismissed, FUTEX_WAIT_PRIVATE, false, &tick);
        uint64_t now_ms = ql_steady_ms();
        QL_EACH_LANE (lane) {
            if (!lane->needs_timer)
                continue;
            idle_ticks = 0;
            if (ql_lock_take(&lane->lock, QL_NO_WAIT)) {
                attend_to(lane, now_ms);
                ql_lock_release(&lane->lock);
            }
        }
        ql_notes_flush();
        if (is_dismissed && !is_needed())
            return;
        is_dismissed = false;
    }
}

static void *run_timer(void *unused)
{
    last_tid = ql_tid();
    QL_SYSCALL(prctl, PR_SET_NAME, "quietlog");
    /* A lane raises its flag and then looks at `is_running`; this does the reverse, so one sees the other. */
    do {
        tick_until_idle();
        is_running = false;
    } while (is_needed() && !atomic_exchange(&is_running, true));
    return unused;
}

/* Through the public name, so that a sanitizer in the host learns of the thread. */
static bool create_thread(size_t stack_bytes)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    bool created = pthread_create(&thread, &attributes, run_timer, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

static bool start(void)
{
    if (atomic_exchange(&is_running, true))
        return true;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    ql_thread.starts_timer = true;
    /* The host's TLS is carved out of the stack, and may be larger than ours. */
    bool started = create_thread(STACK_BYTES) || create_thread(0);
    ql_thread.starts_timer = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started)
        is_running = false;
    return started;
}

__attribute__((noinline)) static bool watch_slowly(struct ql_lane *lane)
{
    ql_signals_stand_by();
    lane->needs_timer = true;
    if (is_retired || ql_thread.is_forking)
        return false;
    if (is_running)
        return true;
    /* pthread_create may deadlock in a signal handler. A crash report is flushed however its handler ends. */
    if (ql_thread.handler_depth)
        return ql_thread.in_crash_handler;
    return start();
}

bool ql_timer_watch(struct ql_lane *lane)
{
    return (atomic_load_explicit(&lane->needs_timer, memory_order_relaxed) &&
            atomic_load_explicit(&is_running, memory_order_relaxed) && !ql_timer_is_retired()) ||
           watch_slowly(lane);
}

void ql_timer_dismiss(void)
{
    enum { STEP_US = 50 };
    if (!is_running && !last_tid)
        return;
    is_dismissed = true;
    QL_SYSCALL(futex, &is_dismissed, FUTEX_WAKE_PRIVATE, 1);
    /* Until the kernel has let go of it: Python counts threads in /proc, and unshare asks the kernel. */
    uint64_t deadline_ms = ql_steady_ms() + MAX_DISMISSAL_WAIT_MS;
    while (is_dismissed && ql_steady_ms() < deadline_ms) {
        int tid = last_tid;
        if (!is_running && (!tid || QL_SYSCALL(tgkill, ql_run.pid, tid, 0) < 0)) {
            atomic_compare_exchange_strong(&last_tid, &tid, 0);
            break;
        }
        ql_sleep_us(STEP_US);
    }
    is_dismissed = false;
}

void ql_timer_after_fork(void)
{
    is_running = false;
    is_retired = false;
    is_dismissed = false;
    last_tid = 0;
}

void ql_timer_retire(void)
{
    is_retired = true;
}

bool ql_timer_is_retired(void)
{
    return atomic_load_explicit(&is_retired, memory_order_relaxed);
}

#include "runtime/lane.h"

#include <pthread.h>
#include <stdio.h>

#include "runtime/batch.h"
#include "runtime/input.h"
#include "runtime/outlet.h"
#include "runtime/release.h"
#include "sys/clock.h"
#include "sys/process.h"

/* A handler's own calls go no deeper than this below its first frame. */
enum { MAX_HANDLER_STACK_BYTES = 512 * 1024 };

_Atomic(struct ql_lane *) ql_lanes;
static pthread_key_t thread_end_key;
static bool has_key;
static uintptr_t stdio_locks[QL_STREAM_COUNT]; /* noted early: the host may later point stdout at a FILE and free it */

void ql_lanes_begin(void (*on_thread_end)(void *))
{
    /* Made this early, the key is among the first 32, for which pthread_setspecific never allocates. */
    has_key = pthread_key_create(&thread_end_key, on_thread_end) == 0;
    stdio_locks[QL_STDOUT] = (uintptr_t)stdout->_lock;
    stdio_locks[QL_STDERR] = (uintptr_t)stderr->_lock;
}

static void clear_channel(struct ql_channel *channel)
{
    if (!channel->class)
        return;
    ql_lines_reset(&channel->lines);
    ql_backlog_clear(&channel->backlog);
    memset(channel, 0, offsetof(struct ql_channel, lines));
}

static void clear_for_new_thread(struct ql_lane *lane)
{
    for (size_t i = 0; i < QL_STREAM_COUNT; i++)
        clear_channel(&lane->channels[i]);
    if (lane->has_thread_limits)
        memset(lane->thread_limits, 0, sizeof lane->thread_limits);
    memset(lane->files, 0, sizeof lane->files);
    lane->has_thread_limits = false;
    lane->needs_timer = false;
    lane->tid = ql_tid();
}

struct ql_lane *ql_lane_new(void)
{
    QL_EACH_LANE (lane) {
        if (lane->is_taken || atomic_exchange(&lane->is_taken, true))
            continue;
        if (!ql_lock_take(&lane->lock, QL_WAIT_FOR_EVER))
            continue;
        clear_for_new_thread(lane);
        lane->has_given_name = false;
        ql_lock_release(&lane->lock);
        return lane;
    }
    struct ql_lane *lane = ql_map(sizeof *lane);
    if (!lane)
        return NULL;
    ql_outlet_init(lane);
    lane->is_taken = true;
    lane->tid = ql_tid();
    lane->next = ql_lanes;
    while (!atomic_compare_exchange_weak(&ql_lanes, &lane->next, lane))
        continue;
    return lane;
}

void ql_lanes_recover(void)
{
    QL_EACH_LANE (lane) {
        if (!ql_lock_is_ours(&lane->lock))
            continue;
        /* Whether an interrupted write went out is unknown, as it would be to the host. */
        for (size_t i = 0; i < QL_STREAM_COUNT; i++)
            if (lane->channels[i].class)
                ql_backlog_clear(&lane->channels[i].backlog);
        ql_lock_break(&lane->lock);
    }
    ql_batch_recover();
    ql_input_wait_end();
    ql_thread.locks_held = 0;
    ql_thread.writes_own_file = false;
}

void ql_leave_handlers(void)
{
    if (!ql_thread.handler_depth)
        return;
    ql_lanes_recover();
    ql_release_own(1, QL_MAX_NESTING);
    ql_thread.in_crash_handler = false;
    ql_thread.handler_depth = 0;
}

unsigned ql_handler_depth(void)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    unsigned depth = ql_thread.handler_depth;
    while (depth && depth <= QL_MAX_NESTING && ql_thread.handler_frames[depth - 1] - frame > MAX_HANDLER_STACK_BYTES)
        depth--;
    if (depth == 0)
        ql_leave_handlers();
    return ql_thread.handler_depth = depth;
}

struct ql_lane *ql_lane_enter_slowly(void)
{
    for (unsigned depth = ql_handler_depth(); depth < QL_MAX_NESTING; depth++) {
        if (!ql_thread.lanes[depth]) {
            ql_thread.lanes[depth] = ql_lane_new();
            if (has_key)
                pthread_setspecific(thread_end_key, &ql_thread);
        }
        struct ql_lane *lane = ql_thread.lanes[depth];
        if (lane && ql_lock_take(&lane->lock, QL_WAIT_FOR_EVER))
            return lane;
    }
    return NULL;
}

void ql_lanes_give_up_own(void)
{
    for (size_t depth = 0; depth < QL_MAX_NESTING; depth++) {
        struct ql_lane *lane = ql_thread.lanes[depth];
        ql_thread.lanes[depth] = NULL;
        if (lane)
            lane->is_taken = false;
    }
}

/* The other threads' lanes are left untouched, so their pages stay shared with the parent. */
void ql_lanes_after_fork(bool config_was_abandoned)
{
    ql_lanes = NULL;
    for (size_t depth = 0; depth < QL_MAX_NESTING; depth++) {
        struct ql_lane *lane = ql_thread.lanes[depth];
        if (!lane)
            continue;
        /* The parent will print what is held; keeping it here would print it twice. */
        if (!ql_lock_is_ours(&lane->lock)) {
            ql_lock_break(&lane->lock);
            clear_for_new_thread(lane);
            lane->config = config_was_abandoned ? NULL : lane->config;
        }
        lane->shard = 0;
        lane->next = ql_lanes;
        ql_lanes = lane;
    }
}

bool ql_is_about_to_go_on(const struct ql_lane *lane)
{
    struct ql_thread_wait wait = ql_thread_wait_of(lane->tid);
    return wait.is_runnable ||
           (wait.futex && (wait.futex == stdio_locks[QL_STDOUT] || wait.futex == stdio_locks[QL_STDERR]));
}

bool ql_channel_is_unflushed(const struct ql_channel *channel)
{
    return channel->deadline == QL_ONCE_FLUSHED && channel->flush_count == ql_batch_flush_count();
}

static void carry_over(void *context, const struct ql_engine *engine)
{
    struct ql_lane *lane = context;
    for (size_t i = 0; i < QL_STREAM_COUNT; i++)
        if (lane->channels[i].class)
            ql_lines_carry_over(&lane->channels[i].lines, engine);
}

void ql_lane_adopt_current_config(struct ql_lane *lane)
{
    /* As one step: a signal handler that jumped out between them would leave the lane half changed. */
    ql_exclusive_enter();
    ql_config_swap(&lane->config, carry_over, lane);
    lane->outlet.speaker.engine = lane->config ? lane->config->engine : NULL;
    memset(lane->files, 0, sizeof lane->files);
    ql_exclusive_leave();
}

void ql_lane_aim(struct ql_lane *lane, struct ql_channel *channel, enum ql_occasion occasion)
{
    struct ql_speaker *speaker = &lane->outlet.speaker;
    lane->channel = channel;
    lane->way = (struct ql_way_out){channel->fd, occasion, channel->is_batched ? ql_batch_take : NULL};
    lane->error = 0;
    lane->has_sent = lane->outlet.is_blocked = false;
    lane->origin_state = QL_ORIGIN_IN_CHANNEL;
    speaker->stream = ql_fd_stream(channel->class);
    speaker->spared_by_wildcards = channel->class & QL_FD_SUBSTITUTION;
    speaker->passes_on = ql_passes_on(lane, speaker->stream);
    if (speaker->engine->needs_time)
        speaker->now_ms = ql_steady_ms();
}

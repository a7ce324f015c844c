#include "runtime/torn.h"

#include "run/run.h"
#include "runtime/release.h"
#include "runtime/timer.h"
#include "sys/kernel.h"

enum { LOCK_WAIT_MS = 1000 };

atomic_bool ql_torn_tail_waits[QL_BUFFER_KINDS][QL_STREAM_COUNT];
static _Atomic(struct ql_lane *) lanes[QL_BUFFER_KINDS];

struct ql_lane *ql_torn_lane(enum ql_buffer buffer)
{
    return lanes[buffer];
}

static struct ql_lane *enter(enum ql_buffer buffer)
{
    struct ql_lane *lane = lanes[buffer];
    if (!lane) {
        struct ql_lane *fresh = ql_lane_new();
        if (atomic_compare_exchange_strong(&lanes[buffer], &lane, fresh))
            lane = fresh;
        else if (fresh)
            fresh->is_taken = false;
    }
    return lane && ql_lock_take(&lane->lock, LOCK_WAIT_MS) ? lane : NULL;
}

/* A long line's verdict points into the rules, so both lanes must have the same. */
static void agree_on_config(struct ql_lane *a, struct ql_lane *b)
{
    while (a->config != b->config) {
        ql_lane_adopt_current_config(a);
        ql_lane_adopt_current_config(b);
    }
}

bool ql_torn_park(struct ql_lane *lane, struct ql_channel *channel, enum ql_buffer buffer)
{
    struct ql_lane *parking = enter(buffer);
    if (!parking)
        return false;
    enum ql_stream stream = ql_fd_stream(channel->class);
    struct ql_channel *place = &parking->channels[stream];
    bool is_free = !place->lines.held_length && !place->backlog.length;
    if (is_free) {
        agree_on_config(lane, parking);
        ql_lines_reset(&place->lines);
        place->fd = channel->fd;
        place->class = channel->class;
        place->deadline = QL_NO_DEADLINE;
        parking->tid = lane->tid;
        memcpy(parking->name, lane->name, sizeof parking->name);
        parking->outlet.speaker.thread_name = ql_span_of(parking->name);
        ql_lines_hand_over(&channel->lines, &place->lines);
        atomic_store_explicit(&ql_torn_tail_waits[buffer][stream], true, memory_order_release);
    }
    ql_lock_release(&parking->lock);
    return is_free;
}

bool ql_torn_resume(struct ql_lane *lane, struct ql_channel *channel, enum ql_buffer buffer, bool is_from_buffer)
{
    struct ql_lane *parking = enter(buffer);
    if (!parking)
        return false;
    enum ql_stream stream = ql_fd_stream(channel->class);
    struct ql_channel *place = &parking->channels[stream];
    bool is_for_here = ql_fd_destination(place->class) == ql_fd_destination(channel->class);
    bool resumes = is_for_here && ql_channel_has_unfinished_line(place) && !ql_channel_has_unfinished_line(channel);
    if (resumes && !is_from_buffer && parking->tid != lane->tid &&
        QL_SYSCALL(tgkill, ql_run.pid, parking->tid, 0) == 0) {
        ql_release_channel(parking, place, QL_RELEASE_NOW);
        ql_lines_reset(&place->lines);
        resumes = false;
    }
    if (resumes) {
        agree_on_config(lane, parking);
        ql_lines_hand_over(&place->lines, &channel->lines);
        channel->origin[0] = '\0';
        place->deadline = QL_NO_DEADLINE;
    }
    atomic_store_explicit(&ql_torn_tail_waits[buffer][stream], ql_channel_has_unfinished_line(place),
                          memory_order_relaxed);
    ql_lock_release(&parking->lock);
    return resumes;
}

void ql_torn_set_deadline(enum ql_buffer buffer, enum ql_stream stream, enum ql_deadline deadline)
{
    struct ql_lane *parking = ql_torn_tail_waits[buffer][stream] ? enter(buffer) : NULL;
    if (!parking)
        return;
    struct ql_channel *place = &parking->channels[stream];
    if (place->lines.held_length && place->deadline != QL_SOON && place->deadline != deadline) {
        place->deadline = deadline;
        place->first_seen_ms = 0;
        if (!ql_timer_watch(parking))
            ql_release_channel(parking, place, QL_RELEASE_IF_SEEN);
    }
    ql_lock_release(&parking->lock);
}

void ql_torn_after_fork(void)
{
    for (enum ql_buffer buffer = 0; buffer < QL_BUFFER_KINDS; buffer++) {
        lanes[buffer] = NULL;
        ql_torn_tail_waits[buffer][QL_STDOUT] = ql_torn_tail_waits[buffer][QL_STDERR] = false;
    }
}

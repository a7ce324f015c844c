#include "runtime/release.h"

#include <unistd.h>

#include "run/notes.h"
#include "runtime/batch.h"
#include "runtime/outlet.h"
#include "runtime/torn.h"
#include "sys/clock.h"

enum { LOCK_STEP_MS = 20, MAX_LOCK_WAIT_MS = 2000, MAX_WAIT_FOR_WRITER_MS = 100 };

/* Another thread may have replaced the descriptor since: held text must never land in the host's data. */
static bool find_descriptor(struct ql_channel *channel)
{
    const int candidates[] = {channel->fd, STDERR_FILENO, STDOUT_FILENO};
    for (size_t i = 0; i < QL_COUNT(candidates); i++) {
        if (ql_fd_leads_to(candidates[i], channel->class)) {
            channel->is_batched &= i == 0;
            channel->fd = candidates[i];
            return true;
        }
    }
    return false;
}

void ql_release_channel(struct ql_lane *lane, struct ql_channel *channel, enum ql_release how)
{
    bool has_prompt = how == QL_RELEASE_AS_PROMPT && channel->lines.unseen_prompt_length;
    channel->deadline = QL_NO_DEADLINE;
    if ((!channel->lines.held_length && !channel->backlog.length && !has_prompt) || !find_descriptor(channel))
        return;
    if (lane->config != ql_current_config)
        ql_lane_adopt_current_config(lane);
    ql_lane_aim(lane, channel, QL_OWN_FLUSH);
    int error = 0;
    if (how == QL_RELEASE_NOW)
        error = ql_backlog_finish(&channel->backlog, &lane->way);
    else
        ql_outlet_drain(lane);
    if (!lane->outlet.is_blocked)
        ql_lines_release(&channel->lines, &lane->outlet, how);
    if (how == QL_RELEASE_NOW && channel->backlog.length)
        error = ql_backlog_finish(&channel->backlog, &lane->way);
    else
        ql_outlet_drain(lane);
    if (channel->backlog.length)
        channel->deadline = QL_SOON;
    int batch_error = channel->is_batched ? ql_batch_finish() : 0;
    error = error ? error : (lane->error ? lane->error : batch_error);
    if (error && !ql_is_passing_error(error))
        channel->late_error = error;
}

void ql_release_backlog(struct ql_lane *lane, struct ql_channel *channel)
{
    if (!find_descriptor(channel)) {
        channel->deadline = QL_NO_DEADLINE;
        return;
    }
    ql_lane_aim(lane, channel, QL_OWN_FLUSH);
    ql_outlet_drain(lane);
    if (lane->error && !ql_is_passing_error(lane->error))
        channel->late_error = lane->error;
}

static bool is_writing(const struct ql_lane *lane)
{
    return lane->channels[QL_STDOUT].backlog.is_being_written || lane->channels[QL_STDERR].backlog.is_being_written;
}

/* A thread that is stuck on a full pipe has its text in that write already, and must not hold up an exit. */
static bool lock_for_release(struct ql_lane *lane)
{
    for (int waited_ms = 0; waited_ms < MAX_LOCK_WAIT_MS && !ql_lock_is_ours(&lane->lock); waited_ms += LOCK_STEP_MS) {
        if (ql_lock_take(&lane->lock, LOCK_STEP_MS))
            return true;
        if (waited_ms >= MAX_WAIT_FOR_WRITER_MS && is_writing(lane))
            break;
    }
    return false;
}

static int release_lane(struct ql_lane *lane, int fd)
{
    if (!lane || !lock_for_release(lane))
        return 0;
    int error = 0;
    for (struct ql_channel *channel = lane->channels; channel < lane->channels + QL_STREAM_COUNT; channel++) {
        if (!channel->class || (fd != QL_ANY_FD && channel->fd != fd))
            continue;
        ql_release_channel(lane, channel, QL_RELEASE_NOW);
        error = error ? error : channel->late_error;
    }
    if (!lane->channels[QL_STDOUT].deadline && !lane->channels[QL_STDERR].deadline)
        lane->needs_timer = false;
    ql_lock_release(&lane->lock);
    return error;
}

void ql_release_own(unsigned first_depth, unsigned end_depth)
{
    for (unsigned depth = first_depth; depth < end_depth && depth < QL_MAX_NESTING; depth++)
        release_lane(ql_thread.lanes[depth], QL_ANY_FD);
    ql_notes_flush();
}

int ql_release_all(int fd)
{
    int error = 0;
    for (unsigned depth = 0; depth < QL_MAX_NESTING; depth++) {
        int result = release_lane(ql_thread.lanes[depth], fd);
        error = error ? error : result;
    }
    QL_EACH_LANE (lane) {
        int result = lane->is_taken ? release_lane(lane, fd) : 0;
        error = error ? error : result;
    }
    int batch_error = fd == QL_ANY_FD || fd == STDOUT_FILENO ? ql_batch_finish() : 0;
    ql_notes_flush();
    return error ? error : batch_error;
}

void ql_release_before_abort(void)
{
    ql_backlog_hurry(true);
    ql_release_all(QL_ANY_FD);
    ql_backlog_hurry(false);
}

static void release_of_resting_thread(struct ql_lane *lane)
{
    if (!lane->needs_timer || !ql_lock_take(&lane->lock, QL_NO_WAIT))
        return;
    for (struct ql_channel *channel = lane->channels; channel < lane->channels + QL_STREAM_COUNT; channel++)
        if (channel->deadline && !ql_channel_is_unflushed(channel) && !ql_is_about_to_go_on(lane))
            ql_release_channel(lane, channel, QL_RELEASE_IF_SEEN);
    ql_lock_release(&lane->lock);
}

void ql_release_before_child(void)
{
    for (enum ql_buffer buffer = 0; buffer < QL_BUFFER_KINDS; buffer++)
        release_lane(ql_torn_lane(buffer), QL_ANY_FD);
    ql_release_own(0, QL_MAX_NESTING);
    QL_EACH_LANE (lane)
        release_of_resting_thread(lane);
    ql_batch_finish();
}

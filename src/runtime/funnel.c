#include "runtime/funnel.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>

#include "base/hash.h"
#include "run/notes.h"
#include "run/run.h"
#include "runtime/batch.h"
#include "runtime/input.h"
#include "runtime/lifecycle.h"
#include "runtime/names.h"
#include "runtime/outlet.h"
#include "runtime/private_fds.h"
#include "runtime/release.h"
#include "runtime/screen.h"
#include "runtime/signals.h"
#include "runtime/timer.h"
#include "runtime/torn.h"
#include "sys/files.h"

enum {
    BLOCK_BYTES = 4000, /* Python flushes a little less than its buffer's size */
    BUFFER_UNIT_BYTES = 1024,
    MAX_UNACKNOWLEDGED_BYTES = 1024,
    SILENT_WRITES_PER_CHECK = 1024,
};

/* One write on its way through a lane. */
struct passage {
    struct ql_lane *lane;
    struct ql_channel *channel;
    const struct ql_write *write;
    enum ql_buffer buffer;
    size_t length;
    size_t taken;
    char last_taken;
    bool is_torn;
    bool is_data;
};

static ql_span piece_of(const struct ql_write *write, size_t index)
{
    return (ql_span){write->pieces[index].iov_base, write->pieces[index].iov_len};
}

static enum ql_occasion occasion_of(const struct ql_write *write)
{
    return write->is_not_cancellable ? QL_HOSTS_RAW_CALL : QL_HOSTS_CALL;
}

static enum ql_buffer buffer_of(const struct ql_write *write)
{
    return write->route == QL_DIRECT ? QL_HOSTS_OWN_BUFFER : QL_STDIO_BUFFER;
}

/* 0 for a write that the kernel would refuse. */
static size_t total_length(const struct ql_write *write)
{
    size_t total = 0;
    if (!write->pieces || write->piece_count > IOV_MAX)
        return 0;
    for (size_t i = 0; i < write->piece_count; i++) {
        ql_span piece = piece_of(write, i);
        if ((piece.length && !piece.bytes) || piece.length > (size_t)SSIZE_MAX - total)
            return 0;
        total += piece.length;
    }
    return total;
}

static bool is_bound(const struct ql_channel *channel, ql_fd_class class, const struct ql_write *write)
{
    return channel->class == class && channel->fd == write->fd &&
           channel->is_batched == (write->route == QL_STDIO_BATCHED);
}

__attribute__((noinline)) static void bind_channel(struct passage *passage, ql_fd_class class)
{
    struct ql_channel *channel = passage->channel;
    if (channel->class && ql_fd_destination(channel->class) != ql_fd_destination(class)) {
        ql_release_channel(passage->lane, channel, QL_RELEASE_NOW);
        ql_lines_reset(&channel->lines);
        ql_backlog_clear(&channel->backlog);
    }
    /* A line that stdio began must not overtake the lines before it. */
    if (channel->is_batched && channel->lines.held_length && passage->write->route != QL_STDIO_BATCHED)
        ql_batch_finish();
    channel->class = class;
    channel->fd = passage->write->fd;
    channel->is_batched = passage->write->route == QL_STDIO_BATCHED;
}

/* Text from one library is not joined to another's, where a rule or --blame tells them apart. */
__attribute__((noinline)) static void separate_origins(struct passage *passage)
{
    struct ql_channel *channel = passage->channel;
    const struct ql_engine *engine = passage->lane->outlet.speaker.engine;
    char origin[QL_ORIGIN_BYTES] = "";
    if (!passage->write->has_many_authors)
        ql_find_origin(origin);
    if (channel->lines.held_length && origin[0] && channel->origin[0] && strcmp(origin, channel->origin) != 0 &&
        (ql_engine_watches_origin(engine, ql_span_of(origin)) ||
         ql_engine_watches_origin(engine, ql_span_of(channel->origin))))
        ql_release_channel(passage->lane, channel, QL_RELEASE_NOW);
    if (!channel->lines.held_length)
        memcpy(channel->origin, origin, sizeof origin);
}

static bool has_size_of_a_block(const struct passage *passage)
{
    size_t length = passage->length;
    bool is_round = (length + 1) % BUFFER_UNIT_BYTES <= 1; /* libstdc++ flushes one byte less */
    return length >= BUFFER_UNIT_BYTES && (is_round || (length >= BLOCK_BYTES && ql_run.buffering != QL_UNBUFFERED &&
                                                        !(passage->channel->class & QL_FD_TERMINAL)));
}

/* Takes up the tail that the same buffer left, and tells whether this write may leave one. */
static void follow_buffer(struct passage *passage, enum ql_stream stream)
{
    const struct ql_write *write = passage->write;
    bool is_direct = write->route == QL_DIRECT;
    bool is_block = is_direct && has_size_of_a_block(passage);
    bool has_lines = false;
    passage->buffer = buffer_of(write);
    if (atomic_load_explicit(&ql_torn_tail_waits[passage->buffer][stream], memory_order_acquire)) {
        bool is_from_buffer = !is_direct || is_block || (ql_run.buffering == QL_BUFFERED && stream == QL_STDOUT);
        has_lines = ql_torn_resume(passage->lane, passage->channel, passage->buffer, is_from_buffer);
    }
    for (size_t i = 0; is_block && !has_lines && i < write->piece_count; i++)
        has_lines = ql_span_find_byte(piece_of(write, i), '\n') != QL_NOT_FOUND;
    passage->is_torn = is_direct ? is_block && has_lines : write->route == QL_STDIO_OVERFLOW;
}

static bool wants_thread_name(const struct ql_lane *lane)
{
    return lane->outlet.speaker.engine->needs_thread_name || ql_run.settings.format == QL_JSONL;
}

static bool wants_origin(const struct ql_lane *lane)
{
    return lane->outlet.speaker.engine->needs_origin || ql_run.settings.blame;
}

static void prepare(struct passage *passage, ql_fd_class class)
{
    struct ql_lane *lane = passage->lane;
    const struct ql_write *write = passage->write;
    enum ql_stream stream = ql_fd_stream(class);
    struct ql_channel *channel = passage->channel = &lane->channels[stream];
    struct ql_channel *other = &lane->channels[stream == QL_STDOUT ? QL_STDERR : QL_STDOUT];
    if (!is_bound(channel, class, write))
        bind_channel(passage, class);
    /* Where both streams go to one place, what the thread printed first comes first. */
    if (other->deadline && ql_fd_destination(other->class) == ql_fd_destination(class) &&
        !ql_channel_is_unflushed(other))
        ql_release_channel(lane, other, QL_RELEASE_IF_SEEN);

    if (wants_thread_name(lane))
        ql_learn_thread_name(lane);
    follow_buffer(passage, stream);

    bool is_whole_lines = !channel->lines.held_length && !write->has_many_authors &&
                          ql_span_ends(piece_of(write, write->piece_count - 1), "\n");
    if (wants_origin(lane) && !is_whole_lines)
        separate_origins(passage);
    ql_lane_aim(lane, channel, occasion_of(write));
    /* For whole lines, the stack is walked only if a rule gets as far as asking. */
    if (wants_origin(lane) && is_whole_lines)
        lane->origin_state = QL_ORIGIN_UNASKED;
}

/* Filters the lines before the one with the NUL, and shows all from there on as it is. */
__attribute__((noinline)) static size_t feed_up_to_data(struct passage *passage, ql_span piece, size_t nul)
{
    struct ql_outlet *outlet = &passage->lane->outlet;
    struct ql_lines *lines = &passage->channel->lines;
    /* What other threads hold would land behind the data. */
    ql_release_all(passage->write->fd);
    while (nul && piece.bytes[nul - 1] != '\n')
        nul--;
    size_t taken = ql_lines_feed(lines, outlet, ql_span_first(piece, nul), true);
    if (outlet->is_blocked)
        return taken;
    ql_lines_release(lines, outlet, QL_RELEASE_UNJUDGED);
    ql_fd_turn_to_data(passage->write->fd);
    passage->is_data = true;
    return taken + outlet->show(outlet, ql_span_from(piece, taken));
}

static size_t feed_piece(struct passage *passage, ql_span piece)
{
    struct ql_outlet *outlet = &passage->lane->outlet;
    if (passage->is_data)
        return outlet->show(outlet, piece);
    size_t nul = passage->channel->class & QL_FD_MAY_TURN_DATA ? ql_span_find_byte(piece, '\0') : QL_NOT_FOUND;
    if (nul != QL_NOT_FOUND)
        return feed_up_to_data(passage, piece, nul);
    bool more_follows = passage->is_torn || passage->taken + piece.length < passage->length;
    return ql_lines_feed(&passage->channel->lines, outlet, piece, more_follows && !ql_span_ends(piece, "\n"));
}

static size_t acknowledge_retry(struct ql_channel *channel, ql_span piece)
{
    ql_span retried = ql_span_first(piece, channel->unacknowledged_length);
    bool is_retry = ql_hash_span(0, retried) == channel->unacknowledged_hash;
    /* A whole write is known again even if a signal handler prints in between. One byte is not. */
    if (is_retry || channel->unacknowledged_length == 1)
        channel->unacknowledged_length = 0;
    return is_retry ? retried.length : 0;
}

static void feed(struct passage *passage)
{
    for (size_t i = 0; i < passage->write->piece_count && !passage->lane->outlet.is_blocked; i++) {
        ql_span piece = piece_of(passage->write, i);
        if (!piece.length)
            continue;
        size_t taken = passage->channel->unacknowledged_length ? acknowledge_retry(passage->channel, piece) : 0;
        passage->taken += taken;
        size_t fed = feed_piece(passage, ql_span_from(piece, taken));
        passage->taken += fed;
        if (taken + fed)
            passage->last_taken = piece.bytes[taken + fed - 1];
    }
}

/*
 * Judged text cannot be judged again, so what the stream refused stays in the backlog. The host is told that the
 * end of it was not written: it then waits or gives up as it would have, and its retry of that end is skipped.
 */
__attribute__((noinline)) static ssize_t report_trouble(struct passage *passage)
{
    struct ql_lane *lane = passage->lane;
    struct ql_channel *channel = passage->channel;
    if (!ql_is_passing_error(lane->error)) {
        ql_backlog_clear(&channel->backlog);
        return -lane->error;
    }
    if (channel->backlog.length && passage->taken && !channel->unacknowledged_length) {
        ql_span first = piece_of(passage->write, 0);
        bool refuses_all = !lane->has_sent && passage->taken <= ql_min(first.length, MAX_UNACKNOWLEDGED_BYTES);
        ql_span refused = refuses_all ? ql_span_first(first, passage->taken) : (ql_span){&passage->last_taken, 1};
        channel->unacknowledged_length = refused.length;
        channel->unacknowledged_hash = ql_hash_span(0, refused);
        passage->taken -= refused.length;
    }
    channel->backlog.host_knows_of_stall = passage->taken < passage->length && channel->backlog.length;
    return passage->taken ? (ssize_t)passage->taken : -lane->error;
}

static void hold_the_rest(struct passage *passage, bool is_same_line)
{
    struct ql_lane *lane = passage->lane;
    struct ql_channel *channel = passage->channel;
    bool is_stalled = channel->backlog.length > 0;
    if (passage->is_torn && !is_stalled && !ql_timer_is_retired() && ql_torn_park(lane, channel, passage->buffer)) {
        ql_signals_stand_by();
        channel->deadline = QL_NO_DEADLINE;
        return;
    }
    if (!is_same_line || !channel->deadline) {
        channel->first_seen_ms = 0;
        channel->flush_count = ql_batch_flush_count();
    }
    if (!channel->lines.held_length && !is_stalled) {
        channel->deadline = QL_NO_DEADLINE;
        return;
    }
    channel->deadline = channel->is_batched ? QL_ONCE_FLUSHED : QL_SOON;
    if (!ql_timer_watch(lane) && !is_stalled)
        ql_release_channel(lane, channel, ql_timer_is_retired() ? QL_RELEASE_NOW : QL_RELEASE_IF_SEEN);
}

/* The host's own write is then made, so that it meets the real error. With every line hidden, it never would. */
static bool stream_is_broken(struct ql_lane *lane, ql_fd_class class, int fd)
{
    struct ql_channel *channel = &lane->channels[ql_fd_stream(class)];
    if (channel->late_error) {
        channel->late_error = 0;
        return channel->class == class && !channel->lines.held_length;
    }
    if (++lane->silent_writes < SILENT_WRITES_PER_CHECK)
        return false;
    bool is_gone = ql_poll_one(fd, 0, 0) & POLLERR;
    lane->silent_writes = is_gone ? SILENT_WRITES_PER_CHECK : 0;
    return is_gone;
}

/* These return a count, or -errno. */

static ssize_t conclude(struct passage *passage, size_t held_before)
{
    struct ql_lane *lane = passage->lane;
    struct ql_channel *channel = passage->channel;
    ssize_t result = lane->error ? report_trouble(passage) : (ssize_t)passage->taken;
    if (passage->last_taken != '\n' && !atomic_load_explicit(&ql_may_have_prompt, memory_order_relaxed))
        ql_may_have_prompt = true;
    if (lane->has_sent)
        lane->silent_writes = 0;
    if (ql_channel_has_unfinished_line(channel) || channel->backlog.length)
        hold_the_rest(passage, channel->lines.held_length == held_before + passage->taken);
    else
        channel->deadline = QL_NO_DEADLINE;
    return result;
}

__attribute__((noinline)) static ssize_t pass_through_lane(struct ql_lane *lane, ql_fd_class class,
                                                           const struct ql_write *write, size_t length)
{
    struct passage passage = {.lane = lane, .write = write, .length = length};
    prepare(&passage, class);
    size_t held_before = passage.channel->lines.held_length;
    if (passage.channel->backlog.length) {
        ql_outlet_drain(lane);
        lane->has_sent = false;
    }
    feed(&passage);
    ql_outlet_drain(lane);
    return conclude(&passage, held_before);
}

/* Whether all that `prepare` and `feed` look after can be skipped, as it can for most writes. */
static bool is_routine(const struct ql_lane *lane, ql_fd_class class, const struct ql_write *write)
{
    enum ql_stream stream = ql_fd_stream(class);
    const struct ql_channel *channel = &lane->channels[stream];
    if (write->piece_count != 1 || !ql_span_ends(piece_of(write, 0), "\n") || !is_bound(channel, class, write))
        return false;
    bool has_arrears = lane->channels[QL_STDOUT].deadline || lane->channels[QL_STDERR].deadline ||
                       channel->backlog.length || channel->unacknowledged_length ||
                       atomic_load_explicit(&ql_torn_tail_waits[buffer_of(write)][stream], memory_order_acquire);
    return !has_arrears && !wants_thread_name(lane) && !wants_origin(lane);
}

/* The short way. Leaves to the long one, by -QL_SHORT_WRITE, anything but one plain line. */
static ssize_t pass_routinely(struct ql_lane *lane, ql_fd_class class, const struct ql_write *write)
{
    struct ql_channel *channel = &lane->channels[ql_fd_stream(class)];
    ql_span line = piece_of(write, 0);
    ql_lane_aim(lane, channel, occasion_of(write));
    if (!ql_lines_feed_plain(&channel->lines, &lane->outlet, line))
        return -QL_SHORT_WRITE;
    ql_outlet_drain(lane);
    if (lane->error) {
        struct passage passage = {
            lane, channel, write, .length = line.length, .taken = line.length, .last_taken = '\n'};
        return conclude(&passage, 0);
    }
    if (lane->has_sent)
        lane->silent_writes = 0;
    return (ssize_t)line.length;
}

ssize_t ql_funnel_to(ql_fd_class class, const struct ql_write *write)
{
    size_t length = total_length(write);
    if (!length || ((class & QL_FD_TERMINAL) && ql_draws_screen(write, class)))
        return QL_PASS;
    int saved_errno = errno;
    if (!write->is_not_cancellable)
        pthread_testcancel();
    ql_config_refresh();
    if (ql_thread.in_crash_handler)
        ql_release_own(0, ql_handler_depth());
    struct ql_lane *lane = ql_lane_enter();
    if (!lane)
        return QL_PASS;
    if (lane->config != atomic_load_explicit(&ql_current_config, memory_order_relaxed))
        ql_lane_adopt_current_config(lane);
    bool passes = !lane->config || stream_is_broken(lane, class, write->fd);
    ssize_t result = passes ? 0 : -QL_SHORT_WRITE;
    if (!passes && !ql_thread.deferred_signal && is_routine(lane, class, write))
        result = pass_routinely(lane, class, write);
    /* Progress on earlier text is nothing that the host could be told, so go on. */
    while (result == -QL_SHORT_WRITE && !ql_thread.deferred_signal)
        result = pass_through_lane(lane, class, write, length);
    ql_lock_release(&lane->lock);
    if (atomic_load_explicit(&ql_notes_are_queued, memory_order_relaxed))
        ql_notes_flush();
    errno = result < 0 ? (int)-result : saved_errno;
    return passes ? QL_PASS : (result < 0 ? -1 : result);
}

ssize_t ql_funnel(const struct ql_write *write)
{
    if (!ql_is_ready())
        return QL_PASS;
    ql_fd_class class = ql_fd_classify(write->fd);
    if (class & QL_FD_PRIVATE)
        ql_private_give_way((unsigned)write->fd, (unsigned)write->fd);
    return class & QL_FD_LOG ? ql_funnel_to(class, write) : QL_PASS;
}

size_t ql_funnel_all(const struct ql_write *how, ql_span bytes)
{
    struct iovec rest;
    struct ql_write write = *how;
    write.pieces = &rest;
    write.piece_count = 1;
    size_t done = 0;
    while (done < bytes.length) {
        rest = (struct iovec){(void *)(bytes.bytes + done), bytes.length - done};
        ssize_t written = ql_funnel(&write);
        if (written == QL_PASS) {
            bool is_batched = write.route == QL_STDIO_BATCHED && !ql_is_vfork_child();
            struct ql_way_out way = {write.fd, occasion_of(&write), is_batched ? ql_batch_take : NULL};
            do
                written = ql_way_out_write(&way, ql_span_from(bytes, done), QL_SPAN(""));
            while (written == -QL_SHORT_WRITE);
            if (written < 0)
                errno = (int)-written;
        }
        if (written < 0)
            break;
        done += (size_t)written;
    }
    return done;
}

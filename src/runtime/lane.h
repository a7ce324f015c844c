/*
 * A lane is one printer's state: a thread's, or that of a signal handler on it. Lanes are never unmapped, so their
 * list can be walked without a lock; an ended thread's lane goes to the next new one.
 */
#ifndef QL_RUNTIME_LANE_H
#define QL_RUNTIME_LANE_H

#include "run/config.h"
#include "run/streams.h"
#include "runtime/backlog.h"
#include "runtime/thread.h"

enum { QL_THREAD_NAME_BYTES = 64, QL_ORIGIN_BYTES = 96, QL_THREAD_LIMIT_KEYS = 1024, QL_CACHED_FILES = 4 };

/* When the timer is to release held text. */
enum ql_deadline {
    QL_NO_DEADLINE,
    QL_SOON,
    QL_ONCE_FLUSHED, /* without quietlog it would still be in stdout's buffer */
    QL_WHILE_INPUT_IS_AWAITED,
};

/* A lane's side of one stream. */
struct ql_channel {
    int fd;
    ql_fd_class class;
    bool is_batched;
    bool is_blamed; /* the line on the stream has its label */
    int late_error; /* from writing held text, after the host was told that it was written */
    enum ql_deadline deadline;
    unsigned flush_count;   /* the batch's, when the text was held */
    uint64_t first_seen_ms; /* by the timer; 0 if not yet */
    uint64_t cpu_ns_when_seen;
    /* The end of a write that was taken but reported as unwritten, so that the host waits for a stalled stream. */
    size_t unacknowledged_length;
    uint64_t unacknowledged_hash;
    char origin[QL_ORIGIN_BYTES]; /* of the held text */
    struct ql_lines lines;
    struct ql_backlog backlog;
};

struct ql_cached_file {
    const struct ql_live_rule *rule;
    enum ql_stream stream;
    uint64_t name_hash;
};

/* All but the atomics, `next` and `tid` is guarded by `lock`. */
struct ql_lane {
    struct ql_outlet outlet;
    struct ql_lock lock;
    atomic_bool is_taken;
    atomic_bool needs_timer;
    struct ql_lane *next;
    int tid;
    unsigned shard; /* counted from 1; 0 until the first count */
    struct ql_config *config;

    /* Of the write or release under way. */
    struct ql_channel *channel;
    struct ql_way_out way;
    int error;
    bool has_sent;
    enum { QL_ORIGIN_UNASKED, QL_ORIGIN_IN_CHANNEL } origin_state;
    struct ql_live_rule *uncounted_move;

    unsigned silent_writes;
    bool has_given_name;
    bool has_thread_limits;
    char name[QL_THREAD_NAME_BYTES];
    struct ql_cached_file files[QL_CACHED_FILES];
    struct ql_judge_scratch scratch;
    struct ql_channel channels[QL_STREAM_COUNT];
    struct ql_limit_entry thread_limits[QL_THREAD_LIMIT_KEYS];
    char text_buffer[QL_HELD_BYTES + 1024];
};

extern _Atomic(struct ql_lane *) ql_lanes;
#define QL_EACH_LANE(lane) for (struct ql_lane * (lane) = ql_lanes; (lane); (lane) = (lane)->next)

/* `on_thread_end` runs as each thread that has a lane ends. */
void ql_lanes_begin(void (*on_thread_end)(void *));
/* A lane for nobody in particular. NULL when memory runs out. */
struct ql_lane *ql_lane_new(void);
struct ql_lane *ql_lane_enter_slowly(void);

/* The calling thread's or handler's, locked. NULL if it can have none. */
static inline struct ql_lane *ql_lane_enter(void)
{
    struct ql_lane *lane = ql_thread.lanes[0];
    return lane && !ql_thread.handler_depth && ql_lock_take(&lane->lock, QL_NO_WAIT) ? lane : ql_lane_enter_slowly();
}

/* How many of the host's signal handlers this thread is in. Notices those that it left by an exception. */
unsigned ql_handler_depth(void);
/* Before a longjmp, which is taken to leave them all. */
void ql_leave_handlers(void);
/* Frees what this thread left locked. Only where it cannot be inside quietlog. */
void ql_lanes_recover(void);
void ql_lanes_give_up_own(void);
void ql_lanes_after_fork(bool config_was_abandoned);

/* Whether its thread runs, waits for a processor, or waits for its turn at a FILE, rather than resting in mid-line. */
bool ql_is_about_to_go_on(const struct ql_lane *lane);

void ql_lane_adopt_current_config(struct ql_lane *lane);
/* Starts a write or release on the channel, which has its descriptor. */
void ql_lane_aim(struct ql_lane *lane, struct ql_channel *channel, enum ql_occasion occasion);

/* Whether the host would, without quietlog, still have the held text in stdout's buffer. */
bool ql_channel_is_unflushed(const struct ql_channel *channel);

static inline bool ql_channel_has_unfinished_line(const struct ql_channel *channel)
{
    return channel->lines.held_length || channel->lines.in_long_line;
}

#endif

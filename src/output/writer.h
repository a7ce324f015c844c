/*
 * An author is a thread, or a signal handler on one. It has a writer for each stream, with all that the stream's
 * filter knows of it. Authors are never unmapped; an ended thread's goes to the next new one.
 */
#ifndef QL_OUTPUT_WRITER_H
#define QL_OUTPUT_WRITER_H

#include "config/config.h"
#include "filter/filter.h"
#include "output/queue.h"
#include "process/state.h"
#include "process/thread.h"

enum { QL_THREAD_NAME_BYTES = 64, QL_ORIGIN_BYTES = 96, QL_THREAD_LIMIT_KEYS = 1024, QL_CACHED_FILES = 4 };

/* What a writer's unfinished line waits for. */
enum ql_writer_state {
    QL_HOLDS_NOTHING,
    QL_HOLDS_PIECES,      /* the timer flushes them soon */
    QL_HOLDS_UNSEEN,      /* flushing would only hide them, so they wait to be judged whole */
    QL_HOLDS_TAIL,        /* the end of a buffer that filled; its other half is sure to come */
    QL_HOLDS_LIKELY_TAIL, /* the same, but it may have been flushed on purpose, so it waits only some seconds */
};

struct ql_cached_file {
    const struct ql_live_rule *rule;
    uint64_t name_hash;
};

/* One call of one writer. It is under way while that writer's `calls` has this number. */
struct ql_call_mark {
    struct ql_writer *writer;
    unsigned number;
};

/* All but the atomics and `author` is guarded by `lock`. */
struct ql_writer {
    struct ql_context context; /* first, so that its functions reach the rest */
    struct ql_author *author;
    struct ql_lock lock;
    enum ql_writer_state state;
    atomic_bool is_watched; /* by the timer */
    atomic_uint calls;      /* odd while its thread is inside a write */
    struct ql_config *config;
    int fd;
    ql_fd_class class; /* 0 until its first write */
    int tid;           /* its author's; for a tail, that of the thread which left it */
    int late_error;    /* from writing held text, after the host was told that it was written */
    unsigned silent_writes;
    unsigned facts_seen;    /* as it was last aimed, plus 1 */
    unsigned shard;         /* of the counters, counted from 1; 0 until the first count */
    bool is_dry;            /* it counts nothing and writes no file: its user only wants the verdicts */
    bool knows_origin;      /* if not, the stack is walked when a rule asks */
    bool is_from_buffer;    /* its tail surely is, so any thread may finish it once its own has ended */
    bool has_piece_in_tail; /* its tail of stdio's buffer begins with a piece that the host had written before */
    bool is_blamed;         /* the line on the stream has its --blame label */
    uint64_t seen_ms;       /* when the timer first saw the held text; 0 if not yet */
    uint64_t seen_cpu_ns;
    struct ql_call_mark flusher; /* of stdout's buffer: its queue has the lines before the held text */
    char name[QL_THREAD_NAME_BYTES];
    char origin[QL_ORIGIN_BYTES];
    struct ql_cached_file files[QL_CACHED_FILES];
    struct ql_filter filter;
    struct ql_judge_scratch scratch;
    struct ql_queue queue;
    char record[QL_HELD_BYTES + 1024]; /* a line in a file's format */
};

struct ql_author {
    struct ql_author *next;
    atomic_int users;  /* its thread, and stdout's buffer while it has pieces there; 0 when it is free */
    bool is_in_buffer; /* under ql_state.buffer_lock */
    atomic_bool has_ended;
    atomic_bool has_limits;
    char given_name[QL_THREAD_NAME_BYTES];
    _Atomic(struct ql_writer *) tails[QL_STREAM_COUNT]; /* where its tail of stdout's buffer waits */
    struct ql_writer writers[QL_STREAM_COUNT];
    struct ql_limit_entry limits[QL_THREAD_LIMIT_KEYS];
};

#define QL_EACH_WRITER(writer)                                                   \
    for (struct ql_author *each_ = ql_state.authors; each_; each_ = each_->next) \
        for (struct ql_writer * (writer) = each_->writers; (writer) < each_->writers + QL_STREAM_COUNT; (writer)++)

/* `on_thread_end` runs as each thread that has an author ends. */
void ql_authors_begin(void (*on_thread_end)(void *));
/* One that belongs to no thread. NULL when memory runs out. */
struct ql_author *ql_author_new(void);
struct ql_author *ql_own_author_slowly(enum ql_stream stream);

/* The calling thread's or handler's, whose writer for this stream it has not locked. NULL if it can have none. */
static inline struct ql_author *ql_own_author(enum ql_stream stream)
{
    struct ql_author *author = ql_thread.authors[0];
    bool is_usual = author && !ql_thread.handler_depth && !ql_lock_is_ours(&author->writers[stream].lock);
    return is_usual ? author : ql_own_author_slowly(stream);
}

/* In the child of a fork. If it caught another thread changing the rules, the old ones are not let go of. */
void ql_authors_after_fork(bool config_was_abandoned);

/* These need the writer's lock. */

/* Takes up the rules in force. False if there are none. */
bool ql_writer_update(struct ql_writer *writer);
/* Before text is passed for a descriptor. */
void ql_writer_aim(struct ql_writer *writer, int fd, ql_fd_class class);
/* The same, for the descriptor that it has. */
void ql_writer_aim_again(struct ql_writer *writer);

/* The writer whose queue still has the lines before this one's held text, or NULL. Those must go out first. */
static inline struct ql_writer *ql_busy_flusher(const struct ql_writer *writer)
{
    struct ql_writer *flusher = writer->flusher.writer;
    return flusher && flusher->calls == writer->flusher.number ? flusher : NULL;
}
/* By the writer's own thread. It asks the kernel each time: a name can change in ways that no hook sees. */
void ql_writer_learn_name(struct ql_writer *writer);
void ql_writer_set_name(struct ql_writer *writer, const char name[QL_THREAD_NAME_BYTES]);

/* In place of the kernel's name for the calling thread; empty or NULL goes back to that. */
void ql_name_thread(const char *name);

#endif

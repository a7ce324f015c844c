/*
 * A writer has all that the filter knows of one source of text, and owns that source's unfinished line. Held text never
 * moves to another writer. Writers come in threes, as an author; see author.h.
 */
#ifndef QL_OUTPUT_WRITER_H
#define QL_OUTPUT_WRITER_H

#include <stdio.h>

#include "config/config.h"
#include "filter/filter.h"
#include "folder/appender.h"
#include "output/queue.h"
#include "process/recorder.h"
#include "process/state.h"
#include "process/thread.h"
#include "shm/claims.h"

enum { QL_THREAD_NAME_BYTES = 64, QL_ORIGIN_BYTES = 96, QL_THREAD_LIMIT_KEYS = 1024 };

/* After so many writes that showed nothing, the stream is asked whether its reader is still there. */
enum { QL_SILENT_WRITES_PER_CHECK = 1024 };

/* What a writer's unfinished line waits for. */
enum ql_writer_state {
    QL_HOLDS_NOTHING,
    QL_HOLDS_PIECES,        /* the timer flushes them soon */
    QL_HOLDS_LARGE_PARTIAL, /* the same, but the write's size hints at a buffer, so the timer waits some seconds */
    QL_HOLDS_HIDDEN,        /* flushing would only hide them, so they wait to be judged whole */
    QL_HOLDS_TAIL,          /* the end of a buffer that filled. It counts as still in that buffer, and has no claim */
    QL_HOLDS_LIKELY_TAIL,   /* the same, but its other half may never come, so it waits only some seconds */
};

static inline bool ql_is_tail(enum ql_writer_state state)
{
    return state >= QL_HOLDS_TAIL;
}

/* Where a direct write came from. These addresses are only compared, to know a buffer of the host's own again. */
struct ql_write_site {
    ql_span bytes;
    const void *caller;
    const void *stack;
};

/* What held for a writer's last write that went through all steps; see steady.h. */
struct ql_fast_state {
    ql_fd_class class; /* 0 while it is not steady */
    uint64_t generation;

    bool lines_need_only_verdicts;
    bool may_hold_fragments;
    bool records_fragments;
};

/* All but the atomics, `author` and `place` is guarded by `lock`. */
struct ql_writer {
    struct ql_context context; /* first, so that its functions reach the rest */
    struct ql_author *author;
    unsigned slab_index; /* on its author's shelf */
    struct ql_lock lock;
    _Atomic enum ql_writer_state state;
    atomic_bool is_watched;             /* by the timer */
    atomic_bool has_guessed_tail;       /* its last write looked like a full buffer of the host's own */
    bool is_listed;                     /* see author.h */
    _Atomic(struct ql_writer *) sender; /* whose queue has this one's lines, while stdout's buffer is flushed */
    struct ql_claim claim;              /* its `printer` is the author that printed last */
    atomic_uint log;                    /* the destination in `class`, for those who lack the lock */
    struct ql_config *config;
    int fd;
    ql_fd_class class; /* 0 until its first write */

    const FILE *file; /* that the last text came through, or NULL */
    struct ql_fast_state fast;
    struct ql_write_site last_write;
    int deferred_error; /* from writing held text, after the host was told that it was written */
    unsigned silent_writes;
    unsigned shard;         /* of the counters, counted from 1; 0 until the first count */
    bool is_dry;            /* it counts nothing and writes no file: its user only wants the verdicts */
    bool knows_origin;      /* if not, the stack is walked when a rule asks */
    bool has_blame_label;   /* the line on the stream has its --blame label */
    uint64_t first_seen_ms; /* when the timer first saw the held text; 0 if not yet */
    uint64_t first_seen_cpu_ns;
    char name[QL_THREAD_NAME_BYTES];
    char origin[QL_ORIGIN_BYTES];
    struct ql_filter filter;
    struct ql_appender appender;
    struct ql_recorder recorder;
    struct ql_judge_scratch scratch;
    struct ql_queue queue;
};

/* An author's writers: one for each stream's unbuffered text, and this one for text from a FILE's buffer. */
enum { QL_BUFFERED_WRITER = QL_STREAM_COUNT, QL_WRITER_COUNT };

struct ql_author {
    struct ql_shelf *slab;
    struct ql_author *next_free;
    atomic_int users; /* its thread, and each buffer that has its text; 0 when it is free */
    atomic_int tid;
    atomic_bool has_ended;
    atomic_bool has_limits;
    bool is_in_buffer;               /* stdout's buffer is one of its users; under ql_state.buffer_lock */
    atomic_bool has_buffered_text;   /* in stdout's buffer */
    struct ql_claim buffer_claim;    /* for its unfinished line there; under ql_state.buffer_lock */
    _Atomic ql_fd_class stdio_call;  /* of the log whose FILE its thread prints to or waits to lock; else 0 */
    _Atomic ql_fd_class stdio_flush; /* the same for fflush */
    atomic_bool flushes_first;       /* it flushed stdout just before its last write, as std::cerr does */
    _Atomic uint64_t races_until_ms; /* these are what race.h remembers */
    atomic_bool takes_turns;
    uint64_t repaid_at_us;
    _Atomic uint64_t request_debt_until_ms; /* each piece that another process asks for adds to this */
    _Atomic(struct ql_writer *) last_writers[QL_STREAM_COUNT]; /* that it printed through */
    char given_name[QL_THREAD_NAME_BYTES];
    struct ql_writer writers[QL_WRITER_COUNT];
    struct ql_limit_entry limits[QL_THREAD_LIMIT_KEYS];
};

/* What a claim calls the source of the text. All shares of a buffer are one, as that buffer has settled their order. */
static inline const void *ql_source_of(const struct ql_writer *writer, const FILE *file)
{
    return writer && writer == &writer->author->writers[QL_BUFFERED_WRITER] ? (const void *)file : writer;
}

/* By its own thread, after each write that is no flush of shares. */
static inline void ql_author_after_write(struct ql_author *author)
{
    atomic_store_explicit(&author->flushes_first, ql_thread.has_just_flushed, memory_order_relaxed);
    ql_thread.has_just_flushed = false;
}

/* Remembers what a wait has shown: that it races, or that it takes turns. */
void ql_author_set_racing(struct ql_author *author, bool races);
bool ql_is_racer(const struct ql_author *author);
/* Makes or renews a claim for the author's unfinished line. */
void ql_author_claim(struct ql_author *author, struct ql_claim *claim, uint32_t log, enum ql_claim_kind kind);
/* Its owner prints again. If a rival was waiting to see that, they race. False if there is no such claim any more. */
bool ql_author_mark_printing(struct ql_claim *claim);

/* False where no line of this process can be another's that it only passes on. */
bool ql_may_forward(void);
bool ql_is_torchrun(void);
/* torchrun logs to stderr from its main thread, and repeats its ranks from other threads. */
bool ql_forwards_ranks(int tid, enum ql_stream stream);

/* These need the writer's lock. */

/* Takes up the rules in force. False if there are none. */
bool ql_writer_refresh_config(struct ql_writer *writer);
/* Before text is passed for a descriptor. */
void ql_writer_bind(struct ql_writer *writer, int fd, ql_fd_class class);
void ql_writer_handle_eviction(struct ql_writer *writer);

/* If another process has evicted its claim, that one's text now stands between its pieces. */
static inline void ql_writer_check_eviction(struct ql_writer *writer)
{
    if (QL_PEEK(writer->claim.slot) && !ql_claim_is_held(&writer->claim))
        ql_writer_handle_eviction(writer);
}

/* As its source prints: shows that to its rivals, until it is settled. */
void ql_writer_mark_printing(struct ql_writer *writer);
/* Once its text is sent: brings its claim into line with what it still holds. */
void ql_writer_sync_claim(struct ql_writer *writer);

static inline void ql_writer_set_state(struct ql_writer *writer, enum ql_writer_state state)
{
    atomic_store_explicit(&writer->state, state, memory_order_relaxed);
}

/* When the timer is to show a frame through it, or 0. Any writer of the bar's log will do, also after its thread's end.
 */
static inline uint64_t ql_writer_frame_due_ms(const struct ql_writer *writer)
{
    return writer->class && writer->filter.preparer.is_used ? ql_frames_due_ms(&writer->context) : 0;
}

/* Its line is finished or was flushed. What is left of it would not show. */
static inline void ql_writer_stop_waiting(struct ql_writer *writer)
{
    ql_writer_set_state(writer, ql_filter_withholds_line(&writer->filter) ? QL_HOLDS_HIDDEN : QL_HOLDS_NOTHING);
}

/* By the printer's thread. It asks the kernel each time: a name can change in ways that no hook sees. */
void ql_writer_refresh_name(struct ql_writer *writer);

#endif

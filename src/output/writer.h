/*
 * A writer holds the filter's state for one source of text, and owns that source's partial line. Writers come in
 * threes, which make an author; see author.h.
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

/* After this many writes that showed nothing, the stream is polled to see whether its reader is gone. */
enum { QL_SILENT_WRITES_PER_CHECK = 1024 };

/* What a writer's partial line waits for. timer.c has the timeouts. */
enum ql_writer_state {
    QL_HOLDS_NOTHING,
    QL_HOLDS_PARTIAL,       /* the timer flushes the line soon */
    QL_HOLDS_LARGE_PARTIAL, /* the write's size hints at a buffer, so the timer waits some seconds */
    QL_HOLDS_HIDDEN,        /* a flush would only hide the line, so it waits to be judged whole */
    QL_HOLDS_TAIL,          /* the end of a full buffer; counts as still buffered, and has no claim */
    QL_HOLDS_LIKELY_TAIL,   /* a tail whose other half may never come, so the timer waits some seconds */
};

static inline bool ql_is_tail(enum ql_writer_state state)
{
    return state >= QL_HOLDS_TAIL;
}

/* Where a direct write came from. The addresses are only compared, to recognise a buffer of the host's own. */
struct ql_write_site {
    ql_span bytes;
    const void *caller;
    const void *stack;
};

/* What the last write on the slow path found out, cached for the fast path; see fast_path.h. */
struct ql_fast_state {
    ql_fd_class class; /* 0 while the fast path is disabled */
    uint64_t generation;

    bool lines_need_only_verdicts;
    bool may_hold_fragments; /* a fragment only needs to be joined to the partial line */
    bool records_fragments;  /* and copied to the process's record */
};

/* `lock` guards all members but the atomics, `author` and `slab_index`. */
struct ql_writer {
    struct ql_context context; /* first, so that callbacks can cast it to the writer */
    struct ql_author *author;
    unsigned slab_index; /* in its author's slab */
    struct ql_lock lock;
    _Atomic enum ql_writer_state state;
    atomic_bool is_watched;             /* by the timer */
    atomic_bool has_guessed_tail;       /* its last write looked like a full buffer of the host's own */
    bool is_listed;                     /* see author.h */
    _Atomic(struct ql_writer *) sender; /* whose queue takes these lines during a flush of stdout's buffer */
    struct ql_claim claim;              /* its `printer` is the author that printed last */
    atomic_uint log;                    /* the destination in `class`, for reading without the lock */
    struct ql_config *config;
    int fd;
    ql_fd_class class; /* 0 until its first write */

    const FILE *file; /* the FILE that the last text came through, or NULL */
    struct ql_fast_state fast;
    struct ql_write_site last_write;
    int deferred_error; /* from writing held text, after the host was told that it was written */
    unsigned silent_writes;
    unsigned shard;         /* of the counters, counted from 1; 0 until the first count */
    bool is_dry;            /* counts nothing and writes no file: only the verdicts are wanted */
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

/* An author has a writer for each stream's unbuffered text, and a third for text from a FILE's buffer. */
enum { QL_BUFFERED_WRITER = QL_STREAM_COUNT, QL_WRITER_COUNT };

struct ql_author {
    struct ql_author_slab *slab;
    struct ql_author *next_free;
    atomic_int users; /* a reference count: its thread, and each buffer that has its text */
    atomic_int tid;
    atomic_bool has_ended;
    atomic_bool has_limits;
    bool is_in_buffer;               /* stdout's buffer is one of its users; under ql_state.buffer_lock */
    atomic_bool has_buffered_text;   /* in stdout's buffer */
    struct ql_claim buffer_claim;    /* for its partial line there; under ql_state.buffer_lock */
    _Atomic ql_fd_class stdio_call;  /* of the log whose FILE its thread prints to or waits to lock; else 0 */
    _Atomic ql_fd_class stdio_flush; /* the same for fflush */
    atomic_bool flushes_first;       /* it flushed stdout just before its last write, as std::cerr does */
    _Atomic uint64_t races_until_ms; /* this and the next two are the results of waits; see race.h */
    atomic_bool takes_turns;
    uint64_t repaid_at_us;
    _Atomic uint64_t request_debt_until_ms; /* each flush that another process requests adds to this */
    _Atomic(struct ql_writer *) last_writers[QL_STREAM_COUNT]; /* the last that it printed through */
    char given_name[QL_THREAD_NAME_BYTES];
    struct ql_writer writers[QL_WRITER_COUNT];
    struct ql_limit_entry limits[QL_THREAD_LIMIT_KEYS];
};

/* The source that a claim names. All shares of a buffer count as one source, as the buffer has fixed their order. */
static inline const void *ql_source_of(const struct ql_writer *writer, const FILE *file)
{
    return writer && writer == &writer->author->writers[QL_BUFFERED_WRITER] ? (const void *)file : writer;
}

/* Called by the author's thread after each write, except a flush of shares. */
static inline void ql_author_after_write(struct ql_author *author)
{
    atomic_store_explicit(&author->flushes_first, ql_thread.has_just_flushed, memory_order_relaxed);
    ql_thread.has_just_flushed = false;
}

/* Records the result of a wait: the author races, or takes turns. */
void ql_author_set_racing(struct ql_author *author, bool races);
bool ql_is_racer(const struct ql_author *author);
/* Makes or refreshes a claim for the author's partial line. */
void ql_author_claim(struct ql_author *author, struct ql_claim *claim, uint32_t log, enum ql_claim_kind kind);
/* Shows that the claim's owner prints again, which proves a race if a contender waits. False if the claim is gone. */
bool ql_author_mark_printing(struct ql_claim *claim);

/* False if this process is sure to forward no other process's lines. */
bool ql_may_forward(void);
bool ql_is_torchrun(void);
/* torchrun logs to stderr from its main thread, and forwards its ranks' lines from other threads. */
bool ql_forwards_ranks(int tid, enum ql_stream stream);

/* The functions below need the writer's lock. */

/* Switches the writer to the active rules. False if there are none. */
bool ql_writer_refresh_config(struct ql_writer *writer);
/* Sets up the writer's context for text to this descriptor, and disables its fast path. */
void ql_writer_bind(struct ql_writer *writer, int fd, ql_fd_class class);
void ql_writer_handle_eviction(struct ql_writer *writer);

/* If another process has evicted the claim, that process's text came in mid-line, so the line gets a seam. */
static inline void ql_writer_check_eviction(struct ql_writer *writer)
{
    if (QL_PEEK(writer->claim.slot) && !ql_claim_is_held(&writer->claim))
        ql_writer_handle_eviction(writer);
}

/* Shows contenders that the writer's source prints, until ql_writer_sync_claim. */
void ql_writer_mark_printing(struct ql_writer *writer);
/* After text was sent: holds or drops the claim, to match what the writer still holds. */
void ql_writer_sync_claim(struct ql_writer *writer);

static inline void ql_writer_set_state(struct ql_writer *writer, enum ql_writer_state state)
{
    atomic_store_explicit(&writer->state, state, memory_order_relaxed);
}

/* When the timer must show a frame, or 0. Any writer of the bar's log can show it, even after its thread has ended. */
static inline uint64_t ql_writer_frame_due_ms(const struct ql_writer *writer)
{
    return writer->class && writer->filter.preparer.is_used ? ql_frames_due_ms(&writer->context) : 0;
}

/* After the line was finished or flushed: any text that is still held would be hidden. */
static inline void ql_writer_stop_waiting(struct ql_writer *writer)
{
    ql_writer_set_state(writer, ql_filter_withholds_line(&writer->filter) ? QL_HOLDS_HIDDEN : QL_HOLDS_NOTHING);
}

/* Call from the printing thread. The kernel is asked each time, as a name can change in ways that no hook sees. */
void ql_writer_refresh_name(struct ql_writer *writer);

#endif

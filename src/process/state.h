/*
 * All that the write path keeps for a whole process, what fork does to it, and the order of its locks.
 *
 * Locks are taken in this order, and none is held across fork:
 *   1. a FILE's lock, which is libc's
 *   2. one writer; in stdout's write slot, the caller's and then that of each share
 *   3. a backlog, with signals blocked; or the turn at a log that has bars, which is waited for only a second
 *   4. ql_exclusively, which blocks signals; inside it, the lock on the run's shared memory
 * A lock knows its owner, so a signal handler never waits for the code that it interrupted. Nor do other threads wait
 * long for that code: the handler may be waiting for them. A log's screen, the authors of stdout's buffer, the flush of
 * notes and the look for edited rules have locks that are only tried. After a jump out of a write, ql_recover_writers
 * frees what the thread held.
 *
 * The modules with state of their own (locks, descriptors, claims, rules, shared memory, notes, open files, the timer's
 * stack) are reset in lifecycle/fork.c, beside this.
 */
#ifndef QL_PROCESS_STATE_H
#define QL_PROCESS_STATE_H

#include <stdatomic.h>
#include <stdio.h>

#include "process/thread.h"
#include "rules/rule.h"

/* Any further FILE's text goes through its threads' own writers, and for any further log the reader is waited for. */
enum { QL_MAX_FILE_SOURCES = 16, QL_MAX_BACKLOGS = 4 };

struct ql_file_source {
    _Atomic(const FILE *) file;
    _Atomic(struct ql_author *) author;
};

/* In any further log of one process, bars are left alone. */
enum { QL_MAX_SCREENS = 8 };

/* What the child of a fork keeps. */
struct ql_traits {
    bool is_active; /* until then, and for good under QUIETLOG=0, every hook only makes the real call */
    bool is_relay;
    bool relays_one_stream; /* which brings both the stdout and the stderr of its program */
    int relayed_pid;
    bool reads_saved_log; /* it is `quietlog filter` */
    /* No timer may run (seccomp), or the process may end where no hook sees it (Go, sanitizers). */
    atomic_bool holds_nothing;
    atomic_bool wants_stand_ins;
    atomic_bool has_stand_ins; /* for every signal */
    atomic_bool has_threads;   /* that may be cancelled */
    atomic_bool has_folder;
    atomic_uint second_screen; /* the terminal on which a full-screen program draws, plus 1, or 0 */
};

/* What the child of a fork finds zeroed. The parent will print what was held, so the child must not. */
struct ql_state {
    _Atomic(struct ql_shelf *) shelves; /* of all authors; never unmapped, so they are walked without a lock */
    _Atomic(struct ql_author *) free_authors;
    struct ql_file_source files[QL_MAX_FILE_SOURCES];
    _Atomic(struct ql_writer *) guessed_tails[QL_STREAM_COUNT]; /* the last to hold the tail of a host's own buffer */
    _Atomic(struct ql_author *) torchruns_authors[QL_STREAM_COUNT]; /* of the threads that repeat its ranks */
    struct ql_lock buffer_lock; /* over the notes of who wrote what in stdout's buffer */
    _Atomic(struct ql_backlog *) backlogs[QL_MAX_BACKLOGS];
    atomic_uint backlogs_in_use; /* a bit for each */
    _Atomic(struct ql_record *) record;
    _Atomic(struct ql_log_screen *) screens[QL_MAX_SCREENS];
    atomic_bool may_hold_lines;     /* rules that thin or merge have been in force */
    atomic_bool has_buffered_tails; /* a writer may hold the tail of a FILE's buffer */
    atomic_bool may_have_prompt;    /* a write ended in mid-line since the host last waited for input */
    atomic_bool has_just_hidden_cursor;
    atomic_int input_waiters;

    atomic_bool has_printed; /* a line of its own */
    atomic_bool has_counted;
    atomic_uint changes; /* raise it after changing anything that a writer is aimed by; see output/steady.h */
    atomic_uint facts_seen;
    atomic_int launcher_fact; /* the ql_fact that a rank left about this process, or 0 */

    atomic_bool timer_runs;
    atomic_bool timer_may_stay; /* the host has other threads, so one more changes nothing for it */
    atomic_int timer_pauses;
    _Atomic uint64_t timer_sleeps_until_ms; /* where only a frame waits; 0 while it ticks */

    atomic_bool was_told_to_end; /* by SIGTERM, SIGINT, SIGHUP or SIGQUIT, which the host has handled */
    atomic_bool is_exiting;      /* exit() has begun */
    atomic_bool has_ended;       /* all is flushed, and nothing may be held any more */
    atomic_bool has_left_run;
    atomic_bool notes_are_stuck; /* behind a full pipe, as the process ends */
    atomic_int hurries;          /* threads that are about to die, and must not wait for a reader */
    atomic_int fatal_signal;     /* the first that any thread took */
};

extern struct ql_traits ql_traits;
extern struct ql_state ql_state;

#define QL_PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

/* NULL if the FILE has no writer of its own. For NULL, a free place. */
static inline struct ql_file_source *ql_find_file_source(const FILE *file)
{
    for (struct ql_file_source *source = ql_state.files; source < ql_state.files + QL_MAX_FILE_SOURCES; source++)
        if (QL_PEEK(source->file) == file)
            return source;
    return NULL;
}

#endif

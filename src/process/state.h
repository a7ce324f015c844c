/*
 * The process-wide state of the write path, what fork does to it, and the lock order.
 *
 * Locks are taken in this order, and none is held across fork:
 *   1. a FILE's lock, which is libc's
 *   2. one writer; in stdout's write slot, the caller's writer and then the writer of each share
 *   3. a backlog, with signals blocked; or a screen's write lock, with a timeout of one second
 *   4. ql_exclusively, which blocks signals; inside it, ql_shared_lock
 * A lock knows its owner, so a signal handler never waits for the code that it interrupted. Other threads wait only
 * briefly for that code, because the handler may be waiting for them. The locks on a screen's contents, the authors of
 * stdout's buffer, the flush of notes and the poll for edited rules are only tried. After a jump out of a write,
 * ql_recover_writers releases the thread's locks.
 *
 * lifecycle/fork.c resets this state, and that of the modules with their own (descriptors, claims, rules, notes, ...).
 */
#ifndef QL_PROCESS_STATE_H
#define QL_PROCESS_STATE_H

#include <stdatomic.h>
#include <stdio.h>

#include "process/thread.h"
#include "rules/rule.h"

/* Further FILEs use their threads' own writers. Writes to further logs get no backlog, and wait for the reader. */
enum { QL_MAX_FILE_SOURCES = 16, QL_MAX_BACKLOGS = 4 };

struct ql_file_source {
    _Atomic(const FILE *) file;
    _Atomic(struct ql_author *) author;
};

/* Progress bars in further logs of one process are not thinned. */
enum { QL_MAX_SCREENS = 8 };

/* The state that the child of a fork keeps. */
struct ql_traits {
    bool is_active; /* while false, as under QUIETLOG=0, every hook only makes the real call */
    bool is_relay;
    bool relays_one_stream; /* the relay reads its program's stdout and stderr as one stream */
    int relayed_pid;
    bool reads_saved_log; /* this process is `quietlog filter` */
    /* Text must not be held: no timer may run (seccomp), or the process may exit without a hook (Go, sanitizers). */
    atomic_bool holds_nothing;
    atomic_bool wants_fatal_handlers;
    atomic_bool has_fatal_handlers; /* installed for every fatal signal */
    atomic_bool has_threads;        /* the host has threads, which may be cancelled */
    atomic_bool has_folder;
    atomic_uint alternate_screen; /* the destination of a full-screen program's terminal, plus 1, or 0 */
};

/* The state that is zeroed in the child of a fork. The parent will print the held text, so the child must not. */
struct ql_state {
    _Atomic(struct ql_author_slab *) slabs; /* of all authors; never unmapped, so they are walked without a lock */
    _Atomic(struct ql_author *) free_authors;
    struct ql_file_source files[QL_MAX_FILE_SOURCES];
    _Atomic(struct ql_writer *) guessed_tails[QL_STREAM_COUNT];    /* the last writers to hold a host buffer's tail */
    _Atomic(struct ql_author *) torchrun_authors[QL_STREAM_COUNT]; /* for the threads that forward its ranks */
    struct ql_lock buffer_lock; /* guards the list of who wrote what in stdout's buffer */
    _Atomic(struct ql_backlog *) backlogs[QL_MAX_BACKLOGS];
    atomic_uint backlogs_in_use; /* a bit for each */
    _Atomic(struct ql_record *) record;
    _Atomic(struct ql_log_screen *) screens[QL_MAX_SCREENS];
    atomic_bool may_hold_lines;     /* rules that thin or merge have been active */
    atomic_bool has_buffered_tails; /* a writer may hold the tail of a FILE's buffer */
    atomic_bool may_have_prompt;    /* a write ended in mid-line since the host last waited for input */
    atomic_bool has_just_hidden_cursor;
    atomic_int input_waiters;

    atomic_bool has_printed; /* a line that was not forwarded */
    atomic_bool has_counted;
    atomic_uint generation; /* increment after changing anything that writers are bound by; see output/fast_path.h */
    atomic_uint facts_seen;
    atomic_int launcher_fact; /* the ql_fact that a rank left about this process, or 0 */

    atomic_bool timer_runs;
    atomic_bool timer_may_stay; /* the host has other threads, so a fork need not stop the timer */
    atomic_int timer_pauses;
    _Atomic uint64_t timer_sleeps_until_ms; /* set while only a frame is waiting; 0 while the timer ticks */

    atomic_bool got_stop_signal; /* the host has handled SIGTERM, SIGINT, SIGHUP or SIGQUIT */
    atomic_bool is_exiting;      /* exit() has begun */
    atomic_bool has_ended;       /* all is flushed, and nothing may be held any more */
    atomic_bool has_left_run;
    atomic_bool notes_are_stuck; /* notes timed out on a full pipe at exit */
    atomic_int dying_threads;    /* threads that are about to die, and must not wait for a reader */
    atomic_int fatal_signal;     /* the first fatal signal that any thread received */
};

extern struct ql_traits ql_traits;
extern struct ql_state ql_state;

#define QL_PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

/* NULL if the FILE has no writer of its own. Pass NULL to find a free entry. */
static inline struct ql_file_source *ql_find_file_source(const FILE *file)
{
    for (struct ql_file_source *source = ql_state.files; source < ql_state.files + QL_MAX_FILE_SOURCES; source++)
        if (QL_PEEK(source->file) == file)
            return source;
    return NULL;
}

#endif

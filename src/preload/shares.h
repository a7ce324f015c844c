/*
 * Splits stdout's buffer into each thread's shares.
 *
 * Threads' fragments are mixed in that buffer before the write slot sees them, so a drop could eat wanted text. Once
 * there is a second thread, the stdio hooks therefore record each offset at which the author changes. Text that no hook
 * saw belongs to the author before it. The end of a turn is recorded too, as only the moment of printing shows whether
 * two authors race. The buffer stays stdio's, so every way of flushing it still works.
 *
 * The shares have a lock of their own. The FILE's lock is taken only where libc would take it, because a signal handler
 * that prints or exits hangs on a half-taken FILE lock. Before glibc 2.32 a single thread cannot be detected, so from=
 * and --blame also take that lock in its putc.
 */
#ifndef QL_PRELOAD_SHARES_H
#define QL_PRELOAD_SHARES_H

#include <pthread.h>
#include <stdio.h>

#include "output/write.h"

/* glibc's flags, part of its ABI but not in its headers. */
enum { QL_UNBUFFERED_FLAG = 0x2, QL_LINE_BUFFERED_FLAG = 0x200, QL_LOCKED_BY_CALLER_FLAG = 0x8000 };

/* From glibc 2.32. */
extern char __libc_single_threaded __attribute__((weak, visibility("default")));

static inline bool ql_is_only_thread(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

/* stdout, once its shares are tracked; else NULL. */
extern _Atomic(FILE *) ql_tracked_file;
/* Call while no other thread can be using stdout. */
void ql_track_stdout(void);

/* One call's lock on the shares. Cancellation releases the lock, as does a signal handler that jumps or throws. */
struct ql_shares_guard {
    FILE *locked_file; /* or NULL */
    struct _pthread_cleanup_buffer cleanup;
};

/*
 * Never waits, and fails only if the host uses the FILE from two threads at once, as exit() may. `locked_file` is
 * unlocked by ql_unlock_shares, or at once on failure.
 */
bool ql_lock_shares(struct ql_shares_guard *guard, FILE *locked_file);
void ql_unlock_shares(struct ql_shares_guard *guard);

/* Wraps a call that takes the FILE's lock, and shows the call to contenders in this `member` of the caller's author. */
#define QL_IN_STDIO_CALL(member, file, call)                                     \
    ({                                                                           \
        struct ql_author *caller = ql_thread.authors[0];                         \
        ql_fd_class class = caller ? ql_known_log_class(file) : 0;               \
        if (class)                                                               \
            atomic_store_explicit(&caller->member, class, memory_order_relaxed); \
        __typeof__(call) value = (call);                                         \
        if (class)                                                               \
            atomic_store_explicit(&caller->member, 0, memory_order_release);     \
        value;                                                                   \
    })

/* Whether a stdio call needs more than libc's own work: there may be contenders, or shares to track. */
static inline bool ql_stdio_is_watched(void)
{
    return !ql_is_only_thread() || QL_PEEK(ql_tracked_file);
}

static inline ql_fd_class ql_known_log_class(const FILE *file)
{
    ql_fd_class class = file ? ql_fd_cached_class(file->_fileno) : 0;
    return class & QL_FD_LOG ? class : 0;
}

enum ql_locking { QL_LOCKS_FILE, QL_LOCKS_NOTHING };

void ql_before_print_slow(FILE *file, enum ql_locking locking);

/* Waits for contenders before the FILE is locked. Afterwards they could only block on the lock, not print. */
static inline void ql_before_print(FILE *file, enum ql_locking locking)
{
    if (QL_PEEK(ql_tracked_file) && file && !ql_fd_is_known_data(file->_fileno))
        ql_before_print_slow(file, locking);
}

/* Call before printing to the tracked FILE. If this returns true, call ql_share_end afterwards. */
bool ql_share_begin(struct ql_shares_guard *guard, FILE *file, enum ql_locking locking);
void ql_share_end(struct ql_shares_guard *guard, FILE *file);

static inline bool ql_is_tracked(const FILE *file)
{
    return file == QL_PEEK(ql_tracked_file) && file;
}

/* For the write slot, with the shares locked: splits `write` by author. Call ql_buffer_was_written afterwards. */
void ql_split_into_shares(FILE *file, struct ql_write *write);
void ql_buffer_was_written(void);
void ql_shares_after_fork(void);

#endif

/*
 * In stdout's buffer, threads' pieces are mixed before the write slot sees them, and a drop would eat wanted text. So
 * once there is a second thread, the hooks on stdio note the offset at which the author changes. Text that no hook saw
 * belongs to the author before it. Whether two authors race or take turns can be seen only as they print, so that is
 * noted too.
 *
 * The notes have a lock of their own. The FILE's is taken only where libc would take it: a signal handler that prints
 * or exits hangs if it finds that lock half taken.
 */
#ifndef QL_PRELOAD_AUTHORS_H
#define QL_PRELOAD_AUTHORS_H

#include <pthread.h>
#include <stdio.h>

#include "output/write.h"

/* glibc's flags, part of its ABI but no longer in its headers. */
enum { QL_UNBUFFERED_FLAG = 0x2, QL_LINE_BUFFERED_FLAG = 0x200, QL_LOCKED_BY_CALLER_FLAG = 0x8000 };

/* From glibc 2.32. */
extern char __libc_single_threaded __attribute__((weak, visibility("default")));

static inline bool ql_is_only_thread(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

/* stdout, once its authors are noted; else NULL. */
extern _Atomic(FILE *) ql_tracked_file;
/* While no other thread can be using stdout. */
void ql_track_stdout(void);

/* One call's hold on the authors. Cancellation releases it, as does a handler that jumps or throws. */
struct ql_shares_guard {
    FILE *locked_file; /* or NULL */
    struct _pthread_cleanup_buffer cleanup;
};

/*
 * Never waits. It fails only where the host uses the FILE from two threads at once, as exit() may. The `locked_file` is
 * unlocked with the release, or at once on failure.
 */
bool ql_lock_shares(struct ql_shares_guard *guard, FILE *locked_file);
void ql_unlock_shares(struct ql_shares_guard *guard);

/* Around a call that takes the FILE's lock: shows it to rivals, in this `member` of the caller's author. */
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

/* Whether a call that prints or flushes is anything more than libc's own: are there rivals, or authors to note? */
static inline bool ql_stdio_is_watched(void)
{
    return !ql_is_only_thread() || QL_PEEK(ql_tracked_file);
}

static inline ql_fd_class ql_known_log_class(const FILE *file)
{
    ql_fd_class class = file ? ql_fd_last_class(file->_fileno) : 0;
    return class & QL_FD_LOG ? class : 0;
}

enum ql_locking { QL_LOCKS_FILE, QL_LOCKS_NOTHING };

void ql_before_print_slow(FILE *file, enum ql_locking locking);

/* Waits for rivals before the FILE is locked. With the lock held, they could show nothing but that they want it. */
static inline void ql_before_print(FILE *file, enum ql_locking locking)
{
    if (QL_PEEK(ql_tracked_file) && file && !ql_fd_is_known_data(file->_fileno))
        ql_before_print_slow(file, locking);
}

/* Before a call that prints to the followed FILE. If this returns true, call ql_share_end afterwards. */
bool ql_share_begin(struct ql_shares_guard *guard, FILE *file, enum ql_locking locking);
void ql_share_end(struct ql_shares_guard *guard, FILE *file);

static inline bool ql_is_tracked(const FILE *file)
{
    return file == QL_PEEK(ql_tracked_file) && file;
}

/* In the write slot, with the authors held: cuts `write` by author. Afterwards call ql_buffer_was_written. */
void ql_split_into_shares(FILE *file, struct ql_write *write);
void ql_buffer_was_written(void);
void ql_shares_after_fork(void);

#endif

/* Per-thread state, and the lock that the write path uses. */
#ifndef QL_PROCESS_THREAD_H
#define QL_PROCESS_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/span.h"
#include "sys/os.h"

/* A thread, a signal handler on top of it, and another on top of that. */
enum { QL_MAX_NESTING = 3 };

/* Keep this small: static TLS comes out of the stack of every thread of the host. */
struct ql_thread {
    struct ql_author *authors[QL_MAX_NESTING];
    uintptr_t handler_frames[QL_MAX_NESTING];
    _Atomic uint64_t *append;                /* this thread's slot from ql_append_begin */
    struct _pthread_cleanup_buffer *cleanup; /* of the call that holds ql_state.buffer_lock */
    unsigned handler_depth;
    unsigned locks_held;         /* by the innermost handler, or by the thread outside any */
    void (*once_unlocked)(void); /* deferred work of a fatal signal that came while a lock was held */
    int interruptions;           /* this thread's part of ql_interrupted_holders */
    atomic_bool was_interrupted; /* by a signal that would make a write fail, while there was a backlog */
    bool has_just_flushed;       /* the thread flushed stdout, and has not written since */
    bool in_crash_handler;
    bool waits_for_input;
    bool may_be_vfork_child;
    bool writes_own_file;
    bool is_forking;
    bool forks_with_fatal_handlers;
};

extern QL_THREAD_LOCAL struct ql_thread ql_thread;

/* The number of running signal handlers, in all threads, that interrupted the holder of a lock. */
extern atomic_int ql_interrupted_holders;

/* libc's own printf uses these cleanups. Both cancellation and longjmp run them. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *cleanup, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *cleanup, int runs_routine);

/* The lock records its owner, so a signal handler never waits for the code that it interrupted. Starts zeroed. */
struct ql_lock {
    _Atomic(struct ql_thread *) owner;
};

enum { QL_NO_WAIT = 0, QL_WAIT_FOR_EVER = -1 };

bool ql_lock_wait(struct ql_lock *lock, int timeout_ms);

static inline bool ql_lock_try(struct ql_lock *lock)
{
    struct ql_thread *nobody = NULL;
    return atomic_compare_exchange_strong_explicit(&lock->owner, &nobody, &ql_thread, memory_order_acquire,
                                                   memory_order_relaxed);
}

static inline void ql_lock_uncount(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    ql_thread.locks_held--;
    atomic_signal_fence(memory_order_seq_cst);
    if (QL_UNLIKELY(ql_thread.once_unlocked) && !ql_thread.locks_held)
        ql_thread.once_unlocked();
}

/* False on timeout, if a signal handler is delaying the holder, or at once if this thread is the holder. */
static inline bool ql_lock_take(struct ql_lock *lock, int timeout_ms)
{
    ql_thread.locks_held++;
    atomic_signal_fence(memory_order_seq_cst);
    if (ql_lock_try(lock) || ql_lock_wait(lock, timeout_ms))
        return true;
    ql_lock_uncount();
    return false;
}

static inline void ql_lock_release(struct ql_lock *lock)
{
    atomic_store_explicit(&lock->owner, NULL, memory_order_release);
    ql_lock_uncount();
}

static inline bool ql_lock_is_ours(const struct ql_lock *lock)
{
    return atomic_load_explicit(&lock->owner, memory_order_relaxed) == &ql_thread;
}

/* Releases a lock taken by ql_lock_try, or abandoned by longjmp or cancellation. Does not change `locks_held`. */
static inline void ql_lock_break(struct ql_lock *lock)
{
    atomic_store_explicit(&lock->owner, NULL, memory_order_release);
}

/* The child of a vfork shares its parent's memory but not its descriptors, so it must not change any state. */
bool ql_is_other_process(void);

static inline bool ql_is_vfork_child(void)
{
    return ql_thread.may_be_vfork_child && ql_is_other_process();
}

#endif

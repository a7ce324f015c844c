/* What each thread keeps in TLS, and the one kind of lock that the runtime uses. */
#ifndef QL_RUNTIME_THREAD_H
#define QL_RUNTIME_THREAD_H

#include <stdatomic.h>
#include <stdint.h>

#include "sys/os.h"

/* A thread, a signal handler on top of it, and another on top of that. */
enum { QL_MAX_NESTING = 3 };

/* Small on purpose: every thread of the host pays for it out of its stack. */
struct ql_thread {
    struct ql_lane *lanes[QL_MAX_NESTING];
    uintptr_t handler_frames[QL_MAX_NESTING];
    unsigned handler_depth;
    unsigned locks_held; /* by the innermost handler, or by the thread outside any */
    int deferred_signal; /* a fatal one, due when the last lock is released */
    bool in_crash_handler;
    bool waits_for_input;
    bool may_be_vfork_child;
    bool writes_own_file;
    bool starts_timer;
    bool is_forking;
};

extern QL_THREAD_LOCAL struct ql_thread ql_thread;

/* It knows its owner, so a signal handler never waits for the thread that it interrupted. Starts zeroed. */
struct ql_lock {
    _Atomic(struct ql_thread *) owner;
};

enum { QL_NO_WAIT = 0, QL_WAIT_FOR_EVER = -1 };

bool ql_lock_wait(struct ql_lock *lock, int timeout_ms);
/* In fatal.c. */
void ql_die_of_deferred_signal(void);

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
    if (__builtin_expect(ql_thread.deferred_signal, 0) && !ql_thread.locks_held)
        ql_die_of_deferred_signal();
}

/* False when the time is up, and at once if this thread holds it already. */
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

/* For a lock that this thread left behind by longjmp or cancellation. */
static inline void ql_lock_break(struct ql_lock *lock)
{
    atomic_store_explicit(&lock->owner, NULL, memory_order_release);
}

/* The child of a vfork runs on its parent's memory with other descriptors, so it must leave all state alone. */
bool ql_is_other_process(void);

static inline bool ql_is_vfork_child(void)
{
    return ql_thread.may_be_vfork_child && ql_is_other_process();
}

#endif

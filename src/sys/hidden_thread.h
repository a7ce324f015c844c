/*
 * Threads made with raw clone, unknown to libc. Starting one calls no allocator, leak checkers do not see it, and
 * setuid does not wait for it. Such a thread blocks all signals, and may call only stateless libc functions.
 */
#ifndef QL_SYS_HIDDEN_THREAD_H
#define QL_SYS_HIDDEN_THREAD_H

#include <stdatomic.h>
#include <stdbool.h>

#include "sys/os.h"

/* Zero all members but `work`. The stack and TLS in `memory` are reused by the next start. */
struct ql_hidden_thread {
    void (*work)(void);
    char *memory;
    atomic_int tid; /* the kernel clears this once the thread no longer uses `memory` */
    atomic_int last_tid;
};

/* Call at start-up, to measure the TLS that a hidden thread needs. */
void ql_hidden_threads_begin(void);
/* The previous thread must have returned, or be about to. */
bool ql_hidden_thread_start(struct ql_hidden_thread *thread);
/* Waits until the kernel has removed the thread from the process's thread count. */
void ql_hidden_thread_join(struct ql_hidden_thread *thread);

/*
 * Runs `work` in a thread with a private copy of the descriptors up to `highest_fd`, so its files never take a number
 * from the host. The work uses the caller's TLS while the caller waits. If clone fails, the caller runs it.
 */
void ql_with_private_descriptors(int highest_fd, void (*work)(void *), void *argument);
/* True inside that work. Descriptors opened there vanish with the thread, so they must not be stored. */
extern QL_THREAD_LOCAL bool ql_has_private_descriptors;

#endif

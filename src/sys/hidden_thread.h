/*
 * Threads that libc does not know of. Starting one calls no allocator, leak checkers see nothing, and libc's setuid
 * does not wait for it. It blocks every signal, and may call only the parts of libc that keep no state, such as memcpy.
 */
#ifndef QL_SYS_HIDDEN_THREAD_H
#define QL_SYS_HIDDEN_THREAD_H

#include <stdatomic.h>
#include <stdbool.h>

#include "sys/os.h"

/* All but `work` starts zeroed. Its memory is kept for the next start. */
struct ql_hidden_thread {
    void (*work)(void);
    char *memory;
    atomic_int tid; /* the kernel clears it once the thread has let go of that memory */
    atomic_int last_tid;
};

/* Call at start-up: it measures the TLS that such a thread needs. */
void ql_hidden_threads_begin(void);
/* The last one must have returned, or be about to. */
bool ql_hidden_thread_start(struct ql_hidden_thread *thread);
/* Waits until the kernel no longer counts it among the process's threads. */
void ql_hidden_thread_join(struct ql_hidden_thread *thread);

/*
 * Runs `work` with a private copy of the descriptors up to `highest_fd`, so that the host's other threads never meet
 * one that it opens. It has the caller's TLS, and the caller waits. Where no thread can start, it runs as it is.
 */
void ql_with_private_descriptors(int highest_fd, void (*work)(void *), void *argument);
/* True inside such work: no descriptor that is opened there may be kept. */
extern QL_THREAD_LOCAL bool ql_has_private_descriptors;

#endif

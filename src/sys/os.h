/* Memory and exclusive work: the real ql_platform. All of it is safe in a signal handler. */
#ifndef QL_SYS_OS_H
#define QL_SYS_OS_H

#include <signal.h>
#include <stdbool.h>

#include "base/platform.h"

extern const struct ql_platform ql_os;

/* Built with ThreadSanitizer, which must see threads start and memory be mapped, so both then go through libc. */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define QL_IS_INSTRUMENTED 1
#endif
#endif
#ifndef QL_IS_INSTRUMENTED
#define QL_IS_INSTRUMENTED 0
#endif

/* One word or struct in the static TLS block: reaching it never allocates. */
#define QL_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* For a large zeroed static. The linker puts these last, so the small ones share one page and start-up one fault. */
#define QL_BULKY __attribute__((section(".bss.zz_bulky")))

/* NULL on failure. Pages cost nothing until they are touched. */
void *ql_map(size_t bytes);
void ql_unmap(void *memory, size_t bytes);

/*
 * All rare and slow work runs here: one at a time, with signals blocked, on a stack of quietlog's own. So no
 * handler can interrupt it and ask for the lock again, and the host's stack may be tiny. It may nest. The work
 * must not wait for a reader, call malloc, or take another of quietlog's locks.
 */
void ql_exclusively(void (*work)(void *), void *argument);
bool ql_is_exclusive(void);
/* By any thread. */
bool ql_exclusive_is_taken(void);

/*
 * Put these around exclusive work on files whose server may stall. In between, SIGTERM, SIGINT and SIGHUP kill at once
 * where the host has left them at their default. No handler would do: the kernel ends such a wait only to kill.
 * They nest, and do nothing outside exclusive work.
 */
void ql_killable_begin(void);
void ql_killable_end(void);
/* Names the handler that only stands in for a signal's default. */
void ql_killable_despite(void (*fatal_handler)(int, siginfo_t *, void *));

/* For a handler whose alternate stack may be tiny. Signals that use that stack must be blocked. */
void ql_on_fresh_stack(void (*work)(void *), void *argument);

/* The lock and the blocked signals, without the stack. */
void ql_exclusive_enter(void);
void ql_exclusive_leave(void);
/*
 * First thing in the child of a fork. Returns whether another thread was at work, which may then be half done. The
 * lock cannot be held across fork: fork waits for libc's locks, and their holders may be waiting for this one.
 */
bool ql_exclusive_forget(void);

#endif

/* The real ql_platform: mapped memory and exclusive work. Everything here is safe in a signal handler. */
#ifndef QL_SYS_OS_H
#define QL_SYS_OS_H

#include <signal.h>
#include <stdbool.h>

#include "base/platform.h"

extern const struct ql_platform ql_os;

/* ThreadSanitizer must see threads start and memory be mapped, so under it both go through libc. */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define QL_IS_INSTRUMENTED 1
#endif
#endif
#ifndef QL_IS_INSTRUMENTED
#define QL_IS_INSTRUMENTED 0
#endif

/* Static TLS, because access to dynamic TLS may call malloc. */
#define QL_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* For large zeroed statics. The linker puts them last, so the small ones share a page and cost one fault. */
#define QL_LARGE_BSS __attribute__((section(".bss.zz_bulky")))

/* NULL on failure. Pages cost nothing until they are touched. */
void *ql_map(size_t bytes);
void ql_unmap(void *memory, size_t bytes);

/*
 * Runs rare or slow work, such as compiling or opening files, under one global lock. Signals are blocked, so no handler
 * can ask for the lock again, and the work runs on quietlog's own stack, because the host's may be tiny. Calls may
 * nest. The work must not wait for a reader, call malloc, or take another of quietlog's locks.
 */
void ql_exclusively(void (*work)(void *), void *argument);
bool ql_is_exclusive(void);
/* Whether any thread holds the lock. ql_is_exclusive asks about the calling thread. */
bool ql_exclusive_is_taken(void);

/*
 * Put these around exclusive work on files whose server may stall. In between, SIGTERM, SIGINT and SIGHUP kill at once
 * if the host left them at their default. A handler would not run: the kernel ends such a wait only to kill. Calls may
 * nest, and do nothing outside exclusive work.
 */
void ql_killable_begin(void);
void ql_killable_end(void);
/* Registers quietlog's fatal-signal handler, which ql_killable_begin treats as the default action. */
void ql_killable_set_fatal_handler(void (*fatal_handler)(int, siginfo_t *, void *));

/* For a handler whose alternate stack may be tiny. Signals that use the alternate stack must be blocked. */
void ql_on_fresh_stack(void (*work)(void *), void *argument);

/* Like ql_exclusively, but on the caller's stack. */
void ql_exclusive_enter(void);
void ql_exclusive_leave(void);
/*
 * Call first in the child of a fork. Returns whether another thread held the lock, so its work may be half done. The
 * lock cannot be held across fork: fork waits for libc's locks, whose holders may be waiting for this lock.
 */
bool ql_exclusive_after_fork(void);

#endif

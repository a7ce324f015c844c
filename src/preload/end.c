/* Hooks for the ways in which a process ends. */
#include "lifecycle/exit.h"

#include "lifecycle/fatal.h"
#include "output/flush.h"
#include "preload/end.h"
#include "preload/hooks.h"
#include "preload/shares.h"
#include "sys/clock.h"

/* glibc passes exit's status as a second argument. */
int __cxa_atexit(void (*function)(void *, int), void *argument, void *object);

/* A sanitizer's runtime defines the first symbol. A Go program with cgo defines the second. */
extern void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak, visibility("default")));
extern char _cgo_topofstack __attribute__((weak, visibility("default")));

static bool is_own_process(void)
{
    return ql_traits.is_active && !ql_is_other_process();
}

void ql_end_with_status(int status)
{
    if (!is_own_process())
        return;
    ql_process_end((struct ql_exit){.status = status});
    ql_die_if_signalled();
}

/* Before glibc 2.38 the last flush takes no lock, so a thread that is printing would mix up the shares. */
static bool lock_stdout_if_soon_free(void)
{
    enum { STEP_US = 100, MAX_STEPS = 1000 };
    for (int step = 0; step < MAX_STEPS; step++) {
        if (REAL(ftrylockfile)(stdout) == 0)
            return true;
        ql_sleep_us(STEP_US);
    }
    return false;
}

/* stdio's last flush may finish a held line and add to the counts. fcloseall is what exit() would do next. */
static void after_all_destructors(void *unused, int status)
{
    (void)unused;
    ql_recover_writers();
    /* A thread in fflush(NULL) locks the list of FILEs and then stdout, so lock in the same order. */
    void (*lock_list)(void) = ql_is_tracked(stdout) ? QL_NEXT_AS(void (*)(void), "_IO_list_lock") : NULL;
    if (lock_list)
        lock_list();
    bool has_stdout = lock_list && lock_stdout_if_soon_free();
    REAL(fcloseall)();
    if (has_stdout)
        funlockfile(stdout);
    if (lock_list)
        QL_NEXT_AS(void (*)(void), "_IO_list_unlock")();
    ql_end_with_status(status);
}

/* Other libraries' destructors still print after this one. A handler registered now runs when they are done. */
__attribute__((destructor)) static void on_exit_begun(void)
{
    ql_state.is_exiting = true;
    if (is_own_process() && (!REAL(fcloseall) || __cxa_atexit(after_all_destructors, NULL, NULL) != 0))
        ql_end_with_status(0);
}

void ql_hook_exit(int status)
{
    if (is_own_process()) {
        ql_state.is_exiting = true;
        /* This may be a signal handler that interrupted a write, and an exit handler may close the log. */
        ql_recover_writers();
    }
    REAL(exit)(status);
}

void ql_hook__exit(int status)
{
    ql_end_with_status(status);
    REAL(_exit)(status);
}
QL_DEFINE_ALIAS(_Exit, _exit);

void ql_hook_quick_exit(int status)
{
    ql_end_with_status(status);
    REAL(quick_exit)(status);
}

/* The fatal-signal handler for SIGABRT does the rest, but is not installed if the host ignores that signal. */
void ql_hook_abort(void)
{
    if (is_own_process())
        ql_flush_before_abort();
    REAL(abort)();
}

static void flush_before_report(void)
{
    if (is_own_process())
        ql_flush_and_wait(QL_ANY_FD, QL_FLUSH_AT_END);
}

static bool is_asan_hooked;

/* AddressSanitizer calls this before its report, unless its runtime is linked into the program. */
void ql_hook___asan_on_error(void)
{
    flush_before_report();
}

/*
 * AddressSanitizer refuses to start behind a preloaded library. quietlog replaces no allocator, so the check can be
 * turned off. A host that defines this function itself needs the option in ASAN_OPTIONS.
 */
const char *ql_hook___asan_default_options(void)
{
    is_asan_hooked = true;
    return "verify_asan_link_order=0";
}

void ql_detect_unhooked_runtimes(void)
{
    bool is_sanitized = __sanitizer_set_death_callback && !QL_IS_INSTRUMENTED;
    if (is_sanitized)
        __sanitizer_set_death_callback(flush_before_report);
    /* Go and the sanitizers write and exit by system calls of their own. */
    if (&_cgo_topofstack || (is_sanitized && !is_asan_hooked))
        ql_traits.holds_nothing = true;
}

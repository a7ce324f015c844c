/* The ways out of a process. */
#include "preload/hooks.h"
#include "runtime/batch.h"
#include "runtime/changes.h"
#include "runtime/fatal.h"
#include "runtime/lifecycle.h"
#include "runtime/release.h"
#include "runtime/timer.h"

int __cxa_atexit(void (*function)(void *), void *argument, void *object);

static bool is_own_process(void)
{
    return ql_is_active && !ql_is_other_process();
}

static void end(void)
{
    if (!is_own_process())
        return;
    ql_process_end();
    ql_die_if_doomed();
}

/* stdio's last flush may finish a held line and add to the counts. fcloseall is what exit() would do next. */
static void after_all_destructors(void *unused)
{
    (void)unused;
    int (*flush_stdio)(void) = QL_NEXT_AS(__typeof__(flush_stdio), "fcloseall");
    ql_lanes_recover();
    if (flush_stdio)
        flush_stdio();
    /* Twice, because the end adds unfinished lines. Unlike that, this waits for a slow reader, as stdio does. */
    ql_batch_flush();
    end();
    ql_batch_flush();
}

/* Other libraries' destructors still print after this one. A handler registered now runs when they are done. */
__attribute__((destructor)) static void on_exit_begun(void)
{
    ql_expect_exit();
    if (is_own_process() && (!QL_NEXT_AS(void *, "fcloseall") || __cxa_atexit(after_all_destructors, NULL, NULL) != 0))
        end();
}

void ql_hook_exit(int status)
{
    if (is_own_process())
        ql_expect_exit();
    REAL(exit)(status);
}

void ql_hook__exit(int status)
{
    end();
    REAL(_exit)(status);
}
QL_DEFINE_ALIAS(_Exit, _exit);

void ql_hook_quick_exit(int status)
{
    end();
    REAL(quick_exit)(status);
}

/* The stand-in for SIGABRT does the rest, but a host that ignores that signal has none. */
void ql_hook_abort(void)
{
    if (is_own_process())
        ql_release_before_abort();
    REAL(abort)();
}

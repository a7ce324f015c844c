#include "lifecycle/exit.h"

#include "lifecycle/leave.h"
#include "output/flush.h"
#include "output/input.h"
#include "output/timer.h"

void ql_thread_end(void *unused)
{
    (void)unused;
    ql_thread.handler_depth = 0;
    ql_recover_writers();
    ql_input_wait_end();
    for (size_t depth = 0; depth < QL_MAX_NESTING; depth++)
        if (ql_thread.authors[depth])
            ql_thread.authors[depth]->has_ended = true;
    ql_flush(QL_OWN_THREAD, QL_ANY_FD, QL_FLUSH_NOW);
    for (size_t depth = 0; depth < QL_MAX_NESTING; depth++) {
        struct ql_author *author = ql_thread.authors[depth];
        ql_thread.authors[depth] = NULL;
        if (author)
            ql_author_release(author);
    }
    ql_timer_watch_backlogs();
}

void ql_flush_before_abort(void)
{
    ql_state.dying_threads++;
    ql_flush_and_wait(QL_ANY_FD, QL_FLUSH_AT_END);
    ql_record_abort();
    ql_state.dying_threads--;
}

void ql_process_end(struct ql_exit exit)
{
    if (!ql_traits.is_active || ql_is_other_process())
        return;
    /* The caller may be a signal handler that interrupted a write and will never return, so free that write's locks. */
    ql_recover_writers();
    ql_state.has_ended = true;
    ql_flush_and_wait(QL_ANY_FD, QL_FLUSH_AT_END);
    if (!ql_traits.is_relay)
        ql_record_end(exit);
    if (!atomic_exchange(&ql_state.has_left_run, true))
        ql_run_leave(ql_state.has_counted);
}

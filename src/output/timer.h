/*
 * The timer shows partial lines and due frames, retries backlogs and saves the records while the host computes or
 * sleeps. A signal would interrupt the host's calls, so the timer is a thread, though one that libc does not know. It
 * starts at first need, and exits when it has been idle for a while.
 */
#ifndef QL_OUTPUT_TIMER_H
#define QL_OUTPUT_TIMER_H

#include "output/backlog.h"
#include "output/writer.h"

bool ql_timer_watch_slow(struct ql_writer *writer);

static inline bool ql_timer_watches(const struct ql_writer *writer)
{
    return QL_PEEK(writer->is_watched) && QL_PEEK(ql_state.timer_runs) && !QL_PEEK(ql_state.has_ended);
}

/* Call with the writer locked and in its new state. False if no timer can run: flush the text at once. */
static inline bool ql_timer_watch(struct ql_writer *writer)
{
    return ql_timer_watches(writer) || ql_timer_watch_slow(writer);
}

/* Call after a write that may have left a frame waiting or a record to save. */
void ql_timer_watch_frames(void);

/* Whether other processes take turns with the author so often that holding its fragments would slow them down. */
bool ql_has_too_many_flush_requests(const struct ql_author *author);

/* Wakes or starts the timer, if it has work. If it cannot start, flushes instead. */
void ql_timer_wake(void);
/* Call after a write or flush that a stream may have refused. */
static inline void ql_timer_watch_backlogs(void)
{
    if (ql_has_backlog())
        ql_timer_wake();
}

/* Call around calls that change privileges or namespaces. The timer's thread is gone when the pause returns. */
void ql_timer_pause(void);
void ql_timer_resume(void);
/*
 * These two stop the timer, unless the host's other threads need it. Python warns of a fork beside a second thread, and
 * the last thread to exit gives the process its status.
 */
void ql_timer_before_fork(void);
void ql_timer_before_raw_exit(void);
void ql_timer_after_fork_in_parent(void);
void ql_timer_after_fork(void); /* in the child */

#endif

/*
 * Shows unfinished lines and due frames, and saves the records, while the host computes or sleeps. A signal would
 * interrupt the host's calls, so this is a thread, though one that libc does not know. It starts at first need, and
 * leaves when it has been idle for a while.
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

/* With the writer locked and in its new state. False if nobody will look at it: flush its text at once. */
static inline bool ql_timer_watch(struct ql_writer *writer)
{
    return ql_timer_watches(writer) || ql_timer_watch_slow(writer);
}

/* After a write that may have left a frame waiting, or a record to save. */
void ql_timer_watch_frames(void);

/* Whether other processes take turns with it so often that holding its pieces would slow them down. */
bool ql_has_too_many_flush_requests(const struct ql_author *author);

/* Makes it look now, and starts it if there is anything to do. */
void ql_timer_wake(void);
/* After a write or flush that a stream may have refused. */
static inline void ql_timer_watch_backlogs(void)
{
    if (ql_has_backlog())
        ql_timer_wake();
}

/* Around calls that change the thread's privileges or namespaces. The timer is gone when the first returns. */
void ql_timer_pause(void);
void ql_timer_resume(void);
/*
 * It leaves, unless the host's other threads need it. Python warns of a fork beside a second thread, and the last
 * thread to end gives the process its status.
 */
void ql_timer_before_fork(void);
void ql_timer_before_raw_exit(void);
void ql_timer_after_fork_in_parent(void);
void ql_timer_after_fork(void);

#endif

/*
 * The backlog is text that was judged and that the stream then refused (EAGAIN, EINTR, a short write). The host is told
 * that the text was written, so it is never judged twice; waiting for room instead could deadlock an event loop. The
 * backlog goes out ahead of all later text on its log, and until then further writes wait or are refused unjudged.
 *
 * A backlog is locked only with signals blocked, and sends only what the stream has room for. So no signal handler
 * finds it half sent, and nobody holds the lock while waiting for the reader.
 */
#ifndef QL_OUTPUT_BACKLOG_H
#define QL_OUTPUT_BACKLOG_H

#include "output/call.h"

static inline bool ql_has_backlog(void)
{
    return QL_PEEK(ql_state.backlogs_in_use);
}

/*
 * Moves the queue's unsent text to the backlog, or drops it after a permanent error. A host that saw the refusal may
 * give up on the stream, so its backlog is not waited for long.
 */
void ql_backlog_keep(struct ql_queue *queue, bool host_saw_refusal);
/* Sends the log's backlog. Blocks as `write` would, and never for NULL. Returns 0, EAGAIN or EINTR. */
int ql_backlog_send(int fd, ql_fd_class class, const struct ql_write *write);
/*
 * Waits until the descriptor's backlog is sent, however slow the reader; see has_timed_out for the exceptions. A host
 * that saw the refusal is left to retry, and `is_at_end` gives it only a short wait. Returns 0 or an errno.
 */
int ql_backlog_finish(int fd, bool is_at_end);
/* Call before `fd` is closed or replaced. The backlog continues on a duplicate: the reader may wait for the host. */
void ql_backlog_detach(int fd);
/* Tries each backlog once, without waiting. */
void ql_backlog_retry(void);
/* For when a child would overtake the text, or no timer can run. Gives up if the reader stalls for a second. */
void ql_backlog_wait_once(void);

/* Call in the child, before ql_state is zeroed. */
void ql_backlog_after_fork(void);

#endif

/*
 * Text that was judged, and that the stream then refused (EAGAIN, EINTR, a short write). The host is told that it was
 * written, so it is never judged twice. It waits here, ahead of all that follows on its log.
 *
 * A backlog is locked only with signals blocked, and sends only what the stream has room for. So no handler finds it
 * half sent, and whoever waits for the reader does so without the lock.
 */
#ifndef QL_OUTPUT_BACKLOG_H
#define QL_OUTPUT_BACKLOG_H

#include "output/call.h"

static inline bool ql_has_backlog(void)
{
    return QL_PEEK(ql_state.backlogs_in_use);
}

/*
 * Takes over what is left in the queue, or drops it after an error that will not pass. `host_saw_refusal` if the host
 * was told of the refusal, and so may give the stream up.
 */
void ql_backlog_keep(struct ql_queue *queue, bool host_saw_refusal);
/* Sends the log's backlog, and waits as this write would, or for NULL not at all. Returns 0, EAGAIN or EINTR. */
int ql_backlog_send(int fd, ql_fd_class class, const struct ql_write *write);
/*
 * Waits until the backlog for this descriptor is out, however slow the reader; only a dying process does not.
 * A host that knows of the refusal is left to retry. At the stream's end it has given up, and the wait is short.
 * Returns 0 or an errno.
 */
int ql_backlog_finish(int fd, bool is_at_end);
/* Before the descriptor is closed or replaced. Its backlog goes on with a copy, as the reader may wait for the host. */
void ql_backlog_detach(int fd);
/* One try, which does not wait. */
void ql_backlog_retry(void);
/* Before a child, which would overtake the text. The reader may be waiting for that child, so a pause ends the wait. */
void ql_backlog_wait_once(void);

/* Before ql_state is zeroed. */
void ql_backlog_after_fork(void);

#endif

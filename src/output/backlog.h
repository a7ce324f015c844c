/*
 * What happens when a stream refuses text (EAGAIN, EINTR, a short write). Judged text must not be judged again, and the
 * retry may come from any thread. The host is told that the end of its write did not go out, and that end passes
 * unjudged when it comes again. Text that the host was already told is written waits here, ahead of all that follows.
 */
#ifndef QL_OUTPUT_BACKLOG_H
#define QL_OUTPUT_BACKLOG_H

#include "output/call.h"

static inline bool ql_has_ever_stalled(enum ql_stream stream)
{
    return QL_PEEK(ql_state.backlogs[stream]) != NULL;
}

bool ql_is_stalled(enum ql_stream stream);
/* Takes over what is left in the queue. `host_knows` if it was told of the refusal, and so may give the stream up. */
void ql_backlog_keep(struct ql_queue *queue, bool host_knows);
/* Sends the waiting text as the empty `queue` would, and leaves any error there. `tells_host` of that error. */
void ql_backlog_send(struct ql_queue *queue, bool tells_host);
/*
 * If the text is for this descriptor, waits until it is out, however slow the reader; only a dying process does not.
 * A host that knows of the refusal is left to retry. At the stream's end it has given up, and the wait is short.
 * Returns 0 or an errno.
 */
int ql_backlog_finish(enum ql_stream stream, int fd, bool is_at_end);
/* One try, which does not wait. */
void ql_backlog_retry(enum ql_stream stream);
/* Before a child, which would overtake the text. The reader may be waiting for that child, so the wait is short. */
void ql_backlog_wait_once(enum ql_stream stream);

/* For a call whose queue has an error. Returns what the host is told: a count, or -errno. */
ssize_t ql_report_refusal(struct ql_call *call);
/* How much of a write that begins with `start` is such a retry. */
size_t ql_take_retry(enum ql_stream stream, ql_span start, size_t length);

/* After this thread left a write by longjmp or cancellation. */
void ql_backlogs_recover(void);

#endif

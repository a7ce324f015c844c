/* Held text going out before its line is finished. */
#ifndef QL_RUNTIME_RELEASE_H
#define QL_RUNTIME_RELEASE_H

#include "runtime/lane.h"

enum { QL_ANY_FD = -1 };

/* With the lane locked. Waits for the stream only with QL_RELEASE_NOW. A failure is left in the channel. */
void ql_release_channel(struct ql_lane *lane, struct ql_channel *channel, enum ql_release how);
/* With the lane locked: tries again what a stalled stream refused, and leaves the held text alone. */
void ql_release_backlog(struct ql_lane *lane, struct ql_channel *channel);
/* Of all threads, for this descriptor or for any. Returns 0 or an errno. */
int ql_release_all(int fd);
/* Of all threads, but without waiting long: a watchdog may abort because the stream is stuck. */
void ql_release_before_abort(void);
/* Of this thread's lanes from `first_depth` to before `end_depth`. */
void ql_release_own(unsigned first_depth, unsigned end_depth);
/* Before another process prints. A thread that is busy with a line finishes it in peace. */
void ql_release_before_child(void);

#endif

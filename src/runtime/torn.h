/*
 * A buffer that fills is flushed in mid-line, and the other half may come much later, from any thread. Such a tail
 * waits in a lane that belongs to the buffer rather than to a thread.
 */
#ifndef QL_RUNTIME_TORN_H
#define QL_RUNTIME_TORN_H

#include "runtime/lane.h"

/* Python's buffer and a C library's may share a stream, and their tails must not be joined. */
enum ql_buffer { QL_HOSTS_OWN_BUFFER, QL_STDIO_BUFFER, QL_BUFFER_KINDS };

extern atomic_bool ql_torn_tail_waits[QL_BUFFER_KINDS][QL_STREAM_COUNT];

/* Both with `lane` locked. Parking fails when memory runs out or the place is taken. */
bool ql_torn_park(struct ql_lane *lane, struct ql_channel *channel, enum ql_buffer buffer);
/*
 * Returns whether the channel now has the tail. Another thread's goes out by itself instead, unless the write is known
 * to come from the buffer: joined to an unrelated line of noise, it would be lost.
 */
bool ql_torn_resume(struct ql_lane *lane, struct ql_channel *channel, enum ql_buffer buffer, bool is_from_buffer);

/* NULL if nothing was ever parked. */
struct ql_lane *ql_torn_lane(enum ql_buffer buffer);
/* Gives a waiting tail of this stream a deadline. */
void ql_torn_set_deadline(enum ql_buffer buffer, enum ql_stream stream, enum ql_deadline deadline);
void ql_torn_after_fork(void);

#endif

/*
 * A buffer that fills is written in mid-line, and the other half may come much later, from any thread. Such a tail is
 * put aside in a writer of its own, so that it is not joined to text that went past the buffer.
 */
#ifndef QL_OUTPUT_TAIL_H
#define QL_OUTPUT_TAIL_H

#include "output/call.h"

/* From which length on a write that has no round size is taken for a full buffer too. */
enum ql_uneven_size {
    QL_ANY_READ = 1024,     /* a read from a pipe may end anywhere */
    QL_PYTHONS_SIZE = 4000, /* Python writes a little less than its buffer holds */
    QL_ONLY_ROUND = INT32_MAX,
};

/* Whether a write of this length is likely a buffer that filled. */
bool ql_is_full_buffer(size_t length, enum ql_uneven_size uneven);

/* These three with the writer locked. */
/* Takes up the tail that the same buffer left, and finds out whether this write leaves one. */
void ql_follow_buffer(struct ql_call *call, bool keeps_order);
void ql_resume_authors_tail(struct ql_writer *writer, struct ql_queue *queue);
/* If the write has left the writer with a tail, puts that aside. */
void ql_leave_tail(struct ql_writer *writer, const struct ql_call *call);

/* The host has flushed a FILE, so the tails that its buffer left are now unfinished lines like any other. */
void ql_buffer_was_flushed(int fd, ql_fd_class class);

#endif

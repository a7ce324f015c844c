/*
 * Most writes are a line, or a piece of one, that goes where its thread's last write went while nothing else is going
 * on. Finding the source, taking turns and aiming the writer would then change nothing: the writer is steady, and those
 * steps are left out. Whatever flushes or aims a writer ends that, until its next write has been through all steps.
 *
 * Three kinds of write to a steady writer do not need the loop either: a piece of a line, which is held;
 * a line of a flood that a rule drops, which is counted; and a line that no rule can match, which is written as it is.
 */
#ifndef QL_OUTPUT_STEADY_H
#define QL_OUTPUT_STEADY_H

#include <sys/types.h>

#include "output/call.h"
#include "shm/header.h"

/* Changes with anything that those steps go by, be it in this process or in the run. No writer is steady after that. */
static inline uint64_t ql_output_generation(void)
{
    return ql_shared_news() + QL_PEEK(ql_state.changes);
}

/* With the writer locked and just aimed. */
void ql_fast_path_enable(const struct ql_call *call);

struct ql_fast_result {
    ssize_t written;               /* as write returns it, or 0 if ql_write is still to be called */
    struct ql_writer *fast_writer; /* then for that write's `steady` */
};

/*
 * For a write that is a cancellation point, and that is neither a full buffer of stdio's nor cut into shares. `file`
 * and `caller` are as in ql_write. `class` is the last that was known, and the thread is in no signal handler.
 */
struct ql_fast_result ql_fast_write(int fd, ql_fd_class class, ql_span bytes, const FILE *file, const void *caller);
/* Only the first of the three, for text that an unbuffered FILE is about to get. False if it was not taken. */
bool ql_fast_hold(int fd, ql_fd_class class, ql_span bytes, const FILE *file);

#endif

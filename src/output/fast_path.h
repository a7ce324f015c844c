/*
 * The fast path. Most writes go where their thread's last write went while nothing else happens. Finding the source,
 * taking turns and binding the writer would then change nothing, so those steps are skipped. Flushing or binding a
 * writer disables its fast path until its next write has taken the slow path.
 *
 * Three kinds of write skip the loop too: a fragment of a line is held; a line of a flood that a rule drops is counted;
 * and a line that no rule can match goes to the real write.
 */
#ifndef QL_OUTPUT_FAST_PATH_H
#define QL_OUTPUT_FAST_PATH_H

#include <sys/types.h>

#include "output/call.h"
#include "shm/header.h"

/* Changes with any input of the skipped steps, in this process or in the run. A change disables all fast paths. */
static inline uint64_t ql_output_generation(void)
{
    return ql_shared_generation() + QL_PEEK(ql_state.generation);
}

/* Call with the writer locked and just bound. */
void ql_fast_path_enable(const struct ql_call *call);

struct ql_fast_result {
    ssize_t written;               /* as write(2) returns, or 0 if ql_write must still be called */
    struct ql_writer *fast_writer; /* in that case, the `fast_writer` for ql_write, or NULL */
};

/*
 * For a write that is a cancellation point, is outside any signal handler, and is neither a full stdio buffer nor split
 * into shares. `file` and `caller` are as in struct ql_write. `class` is the descriptor's cached class.
 */
struct ql_fast_result ql_fast_write(int fd, ql_fd_class class, ql_span bytes, const FILE *file, const void *caller);
/* Only tries to hold a fragment, for text that an unbuffered FILE is about to get. False if the text was not taken. */
bool ql_fast_hold(int fd, ql_fd_class class, ql_span bytes, const FILE *file);

#endif

/*
 * Finds the writer for a write's source. A thread has a writer for each stream's unbuffered text and one for its share
 * of stdout's buffer. Every other FILE has its own.
 *
 * A buffer of the host's own, such as Python's, is guessed from its writes. A direct write counts as a full buffer if
 * it holds a newline (or follows a full buffer), ends in mid-line, and has a round size: a multiple of 1 KiB, or one
 * byte less. On Python's buffered stdout, unless that is a terminal, any size from QL_PYTHON_FULL_WRITE counts. The
 * tail stays in the writer that got it, and the stream's next direct write, from any thread, goes to that writer too.
 */
#ifndef QL_OUTPUT_SOURCE_H
#define QL_OUTPUT_SOURCE_H

#include "output/call.h"

enum { QL_BUFFER_UNIT_BYTES = 1024 };

/* The length from which a write counts as a full buffer even if its size is not round. */
enum ql_uneven_size {
    QL_ANY_READ = 1024,          /* a read from a pipe may end anywhere */
    QL_PYTHON_FULL_WRITE = 4000, /* Python writes a little less than its buffer holds */
    QL_ONLY_ROUND = INT32_MAX,
};

/* Whether a write of this length is likely a buffer that filled. */
bool ql_is_full_buffer(size_t length, enum ql_uneven_size uneven);

/* Sets `writer` and `tail_owner`, and may replace `author`. `writer` stays NULL if the table of FILEs is full. */
void ql_find_writer(struct ql_call *call);
/* With the writer locked: guesses whether a direct write continues a full buffer, and whether it is one. */
void ql_guess_buffer(struct ql_call *call);
/* Lets any thread's next direct write find the writer's tail. Call with no writer locked. */
void ql_publish_guessed_tail(struct ql_writer *writer, enum ql_stream stream);

/* The host has flushed this FILE, or all for NULL, so its tails become ordinary partial lines. */
void ql_buffer_was_flushed(const FILE *file);
void ql_file_was_closed(const FILE *file);

#endif

/*
 * Finds the writer for a write's source. A thread's unbuffered text has one for each stream, its share of stdout's
 * buffer another, and each other FILE its own. A buffer of the host's own, such as Python's, shows only in the size of
 * its writes. Its tail stays in the writer that got it, and the next direct write, from any thread, goes there too.
 */
#ifndef QL_OUTPUT_SOURCE_H
#define QL_OUTPUT_SOURCE_H

#include "output/call.h"

enum { QL_BUFFER_UNIT_BYTES = 1024 };

/* From which length on a write that has no round size is taken for a full buffer too. */
enum ql_uneven_size {
    QL_ANY_READ = 1024,           /* a read from a pipe may end anywhere */
    QL_PYTHON_BUFFER_SIZE = 4000, /* Python writes a little less than its buffer holds */
    QL_ONLY_ROUND = INT32_MAX,
};

/* Whether a write of this length is likely a buffer that filled. */
bool ql_is_full_buffer(size_t length, enum ql_uneven_size uneven);

/* Sets `writer` and `lender`, and may replace `author`. The writer stays NULL if there is no room for another FILE. */
void ql_find_writer(struct ql_call *call);
/* For a direct write, with its writer locked: finds out whether it continues a full buffer, and whether it is one. */
void ql_guess_buffer(struct ql_call *call);
/* After that write, with no writer locked. */
void ql_publish_guessed_tail(struct ql_writer *writer, enum ql_stream stream);

/* The host has flushed the FILE, or all for NULL, so the tails are now unfinished lines like any other. */
void ql_buffer_was_flushed(const FILE *file);
void ql_file_was_closed(const FILE *file);

#endif

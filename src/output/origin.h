/* Finds the library that printed a line, for from= and --blame. */
#ifndef QL_OUTPUT_ORIGIN_H
#define QL_OUTPUT_ORIGIN_H

#include "output/call.h"

/* Call before a write, with its writer locked. True if the held text is another library's and must be flushed first. */
bool ql_origin_changes(const struct ql_call *call, char origin[QL_ORIGIN_BYTES]);
/* The base name of the printing object, or "" if unknown. `context` must be a writer's. */
ql_span ql_origin(struct ql_context *context);
/* Queues the --blame label, unless the line has one already. Returns the text that remains to be queued. */
ql_span ql_blame(struct ql_writer *writer, struct ql_queue *queue, ql_span bytes);

#endif

/* Which library printed a line, for from= and --blame. */
#ifndef QL_OUTPUT_ORIGIN_H
#define QL_OUTPUT_ORIGIN_H

#include "output/call.h"

/* Before a write, with its writer locked. Returns whether the held text is another library's, and must go first. */
bool ql_origin_changes(const struct ql_call *call, char origin[QL_ORIGIN_BYTES]);
/* The base name of that object, or "" if it cannot be told. `context` is a writer's. */
ql_span ql_origin(struct ql_context *context);
/* Puts the --blame label before the text, unless its line has one. Returns the rest of the text. */
ql_span ql_blame(struct ql_writer *writer, struct ql_queue *queue, ql_span bytes);

#endif

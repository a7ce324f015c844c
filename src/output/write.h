/*
 * The entry to the write path: a write to a log is judged line by line, and the text that shows is sent in its place.
 *
 * Three rules keep text and order:
 *   1. Each source owns its partial line. Held text never moves to another writer. Where two sources cannot be
 *      distinguished, the line gets a seam, and is hidden only if each part would be. See source.h.
 *   2. A byte is either refused before it is judged, or accepted for good. See backlog.h.
 *   3. Held text goes out before another writer's text, unless the two writers race. Whoever holds text has a claim on
 *      the log, which other threads and processes see. See turn.h and race.h.
 */
#ifndef QL_OUTPUT_WRITE_H
#define QL_OUTPUT_WRITE_H

#include <sys/types.h>

#include "output/call.h"

/* The write was not handled: the caller must make the real call. */
#define QL_PASSTHROUGH ((ssize_t)-2)

/* Returns what writev would, and sets errno only on failure. May also return QL_PASSTHROUGH. */
ssize_t ql_write(const struct ql_write *write, ql_fd_class class);

#endif

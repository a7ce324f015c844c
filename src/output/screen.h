/* Detects full-screen programs and live displays, whose text must not be held as lines are. */
#ifndef QL_OUTPUT_SCREEN_H
#define QL_OUTPUT_SCREEN_H

#include <sys/uio.h>

#include "process/streams.h"

/* For a write to a terminal: whether this process has switched to the alternate screen, where nothing is filtered. */
bool ql_uses_alternate_screen(const struct iovec *iov, size_t count, ql_fd_class class);

/* Whether the previous write, from any thread, hid the cursor. This write is then a live display's first frame. */
bool ql_starts_display(ql_span last_fragment);

#endif

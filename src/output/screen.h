/* Programs that draw on the screen, whose text is not to be held as lines are. */
#ifndef QL_OUTPUT_SCREEN_H
#define QL_OUTPUT_SCREEN_H

#include <sys/uio.h>

#include "process/streams.h"

/* For a write to a terminal: whether this process has switched it to its second screen, where no text is a line. */
bool ql_uses_alternate_screen(const struct iovec *iov, size_t count, ql_fd_class class);

/* Whether a write follows the one that hid the cursor. That is a live display's first frame, from any thread. */
bool ql_starts_display(ql_span last_fragment);

#endif

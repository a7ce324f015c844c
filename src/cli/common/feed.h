/* Text that the command has read, on its way through the library's own write path. */
#ifndef QL_CLI_COMMON_FEED_H
#define QL_CLI_COMMON_FEED_H

#include "process/streams.h"

/*
 * Filters `bytes` onto `fd`, and waits for it if it is full. With `holds_tail`, an unfinished line at the end waits for
 * its rest, however long that takes. Returns 0 or an errno.
 */
int ql_feed(int fd, ql_fd_class class, ql_span bytes, bool holds_tail);

#endif

/* Sends text that the command has read through the library's write path. */
#ifndef QL_CLI_COMMON_FEED_H
#define QL_CLI_COMMON_FEED_H

#include "process/streams.h"

/*
 * Filters `bytes` onto `fd`, blocking while `fd` is full. With `holds_tail`, a partial line at the end is held until
 * its rest arrives, with no timeout. Returns 0 or an errno.
 */
int ql_feed(int fd, ql_fd_class class, ql_span bytes, bool holds_tail);

#endif

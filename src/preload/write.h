/* How the hooks hand bytes to the write path. */
#ifndef QL_PRELOAD_WRITE_H
#define QL_PRELOAD_WRITE_H

#include "output/write.h"

/* The descriptor's class if it is a log, else 0. A private descriptor gives way, as the host has named its number. */
ql_fd_class ql_log_class(int fd);
/* As writev, or QL_PASS. */
ssize_t ql_write_if_log(const struct ql_write *write);
/* To a log, going on after short writes. Returns how much went out; if that is less, errno says why. */
size_t ql_write_all_to_log(int fd, ql_span bytes);

#endif

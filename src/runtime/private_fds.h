/*
 * The few descriptors that quietlog keeps open for its files. They sit at high numbers, and each gives way as soon
 * as the host names its number, so the host behaves as if they were not there.
 */
#ifndef QL_RUNTIME_PRIVATE_FDS_H
#define QL_RUNTIME_PRIVATE_FDS_H

#include "base/span.h"

/* Appends to the file with this key. Returns 0 or -errno; -EBADF if it is not open. */
int ql_private_append(uint64_t key, ql_span bytes);
/* Takes over `fd`, and closes it if there is no room to keep it. Inside exclusive work. */
void ql_private_keep(uint64_t key, int fd);
/* Appends with no SIGXFSZ for the host. Returns 0 or -errno. */
int ql_append_unnoticed(int fd, ql_span bytes);

/* Closes those with numbers in this range. */
void ql_private_give_way(unsigned first, unsigned last);
void ql_private_after_fork(void);

#endif

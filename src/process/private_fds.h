/*
 * The few descriptors that quietlog keeps open for its files. They sit at high numbers, and each gives way as soon
 * as the host names its number, so the host behaves as if they were not there.
 */
#ifndef QL_PROCESS_PRIVATE_FDS_H
#define QL_PROCESS_PRIVATE_FDS_H

#include <sys/types.h>

#include "base/span.h"

struct ql_open_log {
    int fd;
    const char *path;
    uint64_t identity;
    uint64_t full_bytes; /* 0 if it has no bound */
    /* If this is set, a full log is appended to all the same, and this then gives the result. */
    int (*judge_append)(struct ql_open_log log, ql_span bytes);
};

enum {
    QL_LOG_IS_FULL = -1000, /* it has not taken the bytes */
    QL_LOG_HAS_FILLED = 1,  /* it has taken them */
};

/* Makes or opens a regular file for appending. The descriptor is -errno on failure. */
struct ql_open_log ql_log_open(const char *path, int access, mode_t mode);
/* Appends with no SIGXFSZ for the host. Returns 0, -errno or one of the above. */
int ql_log_append(struct ql_open_log log, ql_span bytes);
/* The same for the file with this key; -EBADF if it is not open, or has lost its name. */
int ql_private_append(uint64_t key, ql_span bytes);
/* Takes over the descriptor, and closes it if there is no room to keep it. Inside exclusive work. */
void ql_private_keep(uint64_t key, struct ql_open_log log);

/* Closes those with numbers in this range. */
void ql_private_give_way(unsigned first, unsigned last);
/* This thread has left an append for good, by a jump or by cancellation. */
void ql_private_recover(void);
void ql_private_after_fork(void);

#endif

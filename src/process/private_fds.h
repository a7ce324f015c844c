/*
 * A cache of open descriptors for quietlog's own files. They have high numbers, and each is closed as soon as the host
 * uses its number, so the host behaves as if they were not there.
 */
#ifndef QL_PROCESS_PRIVATE_FDS_H
#define QL_PROCESS_PRIVATE_FDS_H

#include <sys/types.h>

#include "base/span.h"

/* The lowest number for a duplicate that must stay out of the host's way. */
enum { QL_FIRST_SPARE_FD = 900 };

struct ql_open_log {
    int fd;
    const char *path;
    uint64_t identity;
    uint64_t full_bytes; /* the size at which the log is full; 0 if unbounded */
    /* If set, an append to a full log goes ahead, and this callback then decides the result. */
    int (*on_full_append)(struct ql_open_log log, ql_span bytes);
};

enum {
    QL_LOG_IS_FULL = -1000, /* the bytes were not written */
    QL_LOG_HAS_FILLED = 1,  /* the bytes were written, and the log is now full */
};

/* Creates or opens a regular file for appending. The descriptor is -errno on failure. */
struct ql_open_log ql_log_open(const char *path, int access, mode_t mode);
/* Appends without a SIGXFSZ for the host. Returns 0, -errno, QL_LOG_IS_FULL or QL_LOG_HAS_FILLED. */
int ql_log_append(struct ql_open_log log, ql_span bytes);
/* Appends to the cached file with this key. -EBADF if the file is not cached, or was deleted or renamed. */
int ql_private_append(uint64_t key, ql_span bytes);
/* Takes ownership of the descriptor, and closes it if the cache has no room. Call inside exclusive work. */
void ql_private_keep(uint64_t key, struct ql_open_log log);

/* Closes the cached descriptors in this range. */
void ql_private_release_fds(unsigned first, unsigned last);
/* Call after a jump or cancellation out of an append. */
void ql_private_recover(void);
void ql_private_after_fork(void);

#endif

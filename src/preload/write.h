/* How the hooks hand bytes to the write path. */
#ifndef QL_PRELOAD_WRITE_H
#define QL_PRELOAD_WRITE_H

#include "lifecycle/fork.h"
#include "output/fast_path.h"
#include "output/write.h"

ql_fd_class ql_log_class_slow(int fd);

/* The descriptor's class if it is a log, else 0. If the host names a private descriptor, that one is moved away. */
static inline ql_fd_class ql_log_class(int fd)
{
    ql_fd_class class = ql_fd_cached_class(fd);
    if (class & QL_FD_DATA)
        return 0;
    bool is_known_log = (class & (QL_FD_LOG | QL_FD_PRIVATE)) == QL_FD_LOG && ql_fd_classes_are_current();
    return is_known_log && ql_is_ready_fast_path() ? class : ql_log_class_slow(fd);
}

/* The class for ql_fast_write, or 0. */
static inline ql_fd_class ql_fast_path_class(int fd)
{
    ql_fd_class class = ql_fd_cached_class(fd);
    return (class & QL_FD_LOG) && ql_is_ready_fast_path() ? class : 0;
}

/* Tries ql_fast_write if the descriptor allows it. */
static inline struct ql_fast_result ql_try_fast_write(int fd, ql_span bytes, const FILE *file, const void *caller)
{
    ql_fd_class class = ql_fast_path_class(fd);
    return class ? ql_fast_write(fd, class, bytes, file, caller) : (struct ql_fast_result){0};
}

/* As writev, or QL_PASSTHROUGH. */
static inline ssize_t ql_write_if_log(const struct ql_write *write)
{
    ql_fd_class class = write->fast_writer ? write->fast_writer->class : ql_log_class(write->fd);
    return class ? ql_write(write, class) : QL_PASSTHROUGH;
}

/* Writes to a log, and retries after short writes. Returns the count written; if that is short, errno says why. */
size_t ql_write_all_to_log(int fd, ql_span bytes);

#endif

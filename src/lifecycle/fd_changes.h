/* Flushes held text and updates quietlog's state as the host closes, duplicates and replaces descriptors. */
#ifndef QL_LIFECYCLE_FD_CHANGES_H
#define QL_LIFECYCLE_FD_CHANGES_H

#include <stdbool.h>

struct ql_fd_change {
    bool is_ours; /* false while quietlog is off, and in a vfork child: skip the call afterwards */
    int error;    /* errno from flushing held text, which the host's own write would have got */
};

/* Call before `fd` is closed or replaced. Afterwards call ql_fd_closed or ql_fd_duplicated. */
struct ql_fd_change ql_before_fd_change(int fd);
/* Call before a range is closed. If the result is true, call ql_after_range_closed afterwards. */
bool ql_before_range_closed(unsigned first, unsigned last);
void ql_after_range_closed(unsigned first, unsigned last);
/* Call before the host uses `fd`. If quietlog has a private descriptor with that number, quietlog gives it up. */
void ql_before_fd_use(int fd);
/* Call before an operation that depends on earlier writes, such as a seek, or that bypasses the write path. */
void ql_flush_before_fd_operation(int fd);

#endif

/* Keeps up with the host as it closes, copies and replaces descriptors. */
#ifndef QL_LIFECYCLE_CHANGES_H
#define QL_LIFECYCLE_CHANGES_H

#include <stdbool.h>

struct ql_fd_change {
    bool is_ours; /* false while quietlog is off, and in the child of a vfork: then skip the call after */
    int error;    /* from writing held text: what the host's own write would have met */
};

/* Before `fd` is closed or replaced. Afterwards call ql_fd_closed or ql_fd_duplicated. */
struct ql_fd_change ql_before_fd_change(int fd);
/* Before they are all closed. Afterwards call ql_after_range_closed, if this returned true. */
bool ql_before_range_closed(unsigned first, unsigned last);
void ql_after_range_closed(unsigned first, unsigned last);
/* The host names a descriptor that, as far as it knows, may not be open. */
void ql_before_fd_use(int fd);
/* Before a call that depends on what was written, such as a seek, or that writes past the library. */
void ql_catch_up(int fd);

#endif

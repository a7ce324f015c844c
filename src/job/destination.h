/* Where a descriptor leads, whatever its number and however it was opened. */
#ifndef QL_JOB_DESTINATION_H
#define QL_JOB_DESTINATION_H

#include <sys/stat.h>

#include "base/span.h"

struct ql_destination {
    uint64_t identity; /* never 0 */
    uint64_t size;
    int fd;
    bool is_terminal;
    bool is_other_device; /* such as /dev/null, which strangers share without meaning to */
    bool is_null;
    bool is_pipe;
    bool is_regular;
    bool has_name;
};

/* False for a closed descriptor. */
bool ql_destination_of(int fd, struct ql_destination *destination);
uint64_t ql_identity_of(const struct stat *status);
/* These two give 0 for a descriptor that is closed, or that cannot be seen. */
uint64_t ql_identity_of_fd(int fd);
uint64_t ql_identity_in(int pid, int fd);
/* 0 where that cannot be seen. */
uint64_t ql_device_in(int pid, int fd);
bool ql_is_null_device(uint64_t device);
/* By its number, since opening a device may have effects. */
bool ql_is_terminal_device(uint64_t device);
/* Whether it is a file that was opened for reading too, as by a parent that captures a child's output. */
bool ql_is_capture_file(const struct ql_destination *destination);
/* Tells a file or a pty from the earlier ones that had its identity. 0 where nothing does. */
uint64_t ql_birth_of(const struct ql_destination *destination);

#endif

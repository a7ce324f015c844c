/* Identifies the file, pipe or terminal behind a descriptor, whatever its number and however it was opened. */
#ifndef QL_JOB_DESTINATION_H
#define QL_JOB_DESTINATION_H

#include <sys/stat.h>

#include "base/span.h"

struct ql_destination {
    uint64_t identity; /* never 0 */
    uint64_t size;
    int fd;
    bool is_terminal;
    bool is_other_device; /* such as /dev/null, which unrelated streams share */
    bool is_null;
    bool is_pipe;
    bool is_regular;
    bool has_name;
};

/* False for a closed descriptor. */
bool ql_destination_of(int fd, struct ql_destination *destination);
uint64_t ql_identity_of(const struct stat *status);
/* These two return 0 for a closed or inaccessible descriptor. */
uint64_t ql_identity_of_fd(int fd);
uint64_t ql_identity_of_pid_fd(int pid, int fd);
/* 0 unless that process's descriptor is an accessible character device. */
uint64_t ql_device_of_pid_fd(int pid, int fd);
bool ql_is_null_device(uint64_t device);
/* Decides by the device number, because opening a device may have side effects. */
bool ql_is_terminal_device(uint64_t device);
/* Whether this is a regular file opened read-write, as by a parent that captures a child's output. */
bool ql_is_capture_file(const struct ql_destination *destination);
/* The creation time, which distinguishes a file or pty from earlier ones with the same identity. 0 if unknown. */
uint64_t ql_birth_time_of(const struct ql_destination *destination);

#endif

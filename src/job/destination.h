/* Where a descriptor leads, whatever its number and however it was opened. */
#ifndef QL_JOB_DESTINATION_H
#define QL_JOB_DESTINATION_H

#include <sys/stat.h>

#include "base/span.h"

struct ql_destination {
    uint64_t identity; /* never 0 */
    uint64_t made_ns;  /* of a terminal, whose identity goes to the next pty; else 0 */
    bool is_terminal;
    bool is_other_device; /* such as /dev/null, which strangers share without meaning to */
    bool is_null;
    bool is_pipe;
    bool is_regular;
    bool is_empty_file;
    bool has_name;
};

/* False for a closed descriptor. */
bool ql_destination_of(int fd, struct ql_destination *destination);
uint64_t ql_identity_of(const struct stat *status);
/* These two give 0 for a descriptor that is closed, or that cannot be seen. */
uint64_t ql_identity_of_fd(int fd);
uint64_t ql_identity_in(int pid, int fd);
/* Whether it is a file that was opened for reading too, as by a parent that captures a child's output. */
bool ql_is_capture_file(int fd, const struct ql_destination *destination);
bool ql_is_terminal_in(int pid, int fd);

#endif

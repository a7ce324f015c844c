/* Where a descriptor leads, whatever its number and however it was opened. */
#ifndef QL_JOB_DESTINATION_H
#define QL_JOB_DESTINATION_H

#include <sys/stat.h>

#include "base/span.h"

struct ql_destination {
    uint64_t identity; /* never 0 */
    bool is_terminal;
    bool is_other_device; /* such as /dev/null, which strangers share without meaning to */
    bool is_pipe;
    bool is_regular;
    bool has_name;
};

/* False for a closed descriptor. */
bool ql_destination_of(int fd, struct ql_destination *destination);
uint64_t ql_identity_of(const struct stat *status);

#endif

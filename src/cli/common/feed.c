#include "cli/common/feed.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "output/write.h"
#include "sys/files.h"

int ql_feed(int fd, ql_fd_class class, ql_span bytes, bool holds_tail)
{
    while (bytes.length) {
        struct iovec vector = {(void *)bytes.bytes, bytes.length};
        struct ql_write request = {fd, &vector, 1, QL_ANOTHER_PROCESS,
                                   .end = holds_tail ? QL_HOLDS_TAIL : QL_HOLDS_PARTIAL};
        ssize_t written = class & QL_FD_LOG ? ql_write(&request, class) : QL_PASSTHROUGH;
        if (written == QL_PASSTHROUGH)
            written = write(fd, bytes.bytes, bytes.length);
        if (written >= 0)
            bytes = ql_span_from(bytes, (size_t)written);
        else if (errno == EAGAIN || errno == EINTR)
            ql_poll_one(fd, POLLOUT, -1);
        else
            return errno;
    }
    return 0;
}

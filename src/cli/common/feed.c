#include "cli/common/feed.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "output/write.h"
#include "sys/files.h"

int ql_feed(int fd, ql_fd_class class, ql_span bytes, bool is_torn)
{
    while (bytes.length) {
        struct iovec piece = {(void *)bytes.bytes, bytes.length};
        struct ql_write request = {fd, &piece, 1, QL_ANOTHER_PROCESS, .end = is_torn ? QL_HOLDS_TAIL : QL_HOLDS_PIECES};
        ssize_t taken = class & QL_FD_LOG ? ql_write(&request, class) : QL_PASS;
        if (taken == QL_PASS)
            taken = write(fd, bytes.bytes, bytes.length);
        if (taken >= 0)
            bytes = ql_span_from(bytes, (size_t)taken);
        else if (errno == EAGAIN || errno == EINTR)
            ql_poll_one(fd, POLLOUT, -1);
        else
            return errno;
    }
    return 0;
}

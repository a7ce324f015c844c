/* The calls that write from memory. */
#include "preload/hooks.h"

#include "runtime/funnel.h"
#include "runtime/lifecycle.h"
#include "sys/kernel.h"

enum { AT_CURRENT_POSITION = -1 };

__attribute__((noinline)) static ssize_t write_perhaps_to_log(int fd, const void *bytes, size_t length)
{
    struct iovec piece = {(void *)bytes, length};
    ssize_t result = ql_funnel(&(struct ql_write){.fd = fd, .pieces = &piece, .piece_count = 1});
    return result == QL_PASS ? REAL(write)(fd, bytes, length) : result;
}

ssize_t ql_hook_write(int fd, const void *bytes, size_t length)
{
    return ql_fd_is_known_data(fd) ? REAL(write)(fd, bytes, length) : write_perhaps_to_log(fd, bytes, length);
}

static ssize_t funnel_pieces(int fd, const struct iovec *pieces, int count)
{
    if (ql_fd_is_known_data(fd))
        return QL_PASS;
    return ql_funnel(&(struct ql_write){.fd = fd, .pieces = pieces, .piece_count = (size_t)count});
}

ssize_t ql_hook_writev(int fd, const struct iovec *pieces, int count)
{
    ssize_t result = funnel_pieces(fd, pieces, count);
    return result == QL_PASS ? REAL(writev)(fd, pieces, count) : result;
}

ssize_t ql_hook_pwritev2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    ssize_t result = offset == AT_CURRENT_POSITION ? funnel_pieces(fd, pieces, count) : QL_PASS;
    if (result != QL_PASS)
        return result;
    if (REAL(pwritev2))
        return REAL(pwritev2)(fd, pieces, count, offset, flags);
    return ql_with_errno(QL_SYSCALL(pwritev2, fd, pieces, count, offset, 0, flags));
}
QL_DEFINE_ALIAS(pwritev64v2, pwritev2);

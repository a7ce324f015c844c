/* Hooks for write(2) and its vectored forms. */
#include "preload/write.h"

#include "lifecycle/fd_changes.h"
#include "lifecycle/fork.h"
#include "preload/hooks.h"
#include "sys/kernel.h"

enum { AT_CURRENT_POSITION = -1 };

ql_fd_class ql_log_class_slow(int fd)
{
    if (!ql_is_ready())
        return 0;
    ql_fd_class class = ql_fd_classify(fd);
    if (class & QL_FD_PRIVATE)
        ql_before_fd_use(fd);
    /* A log turns to data when stderr leaves it, or another process writes a NUL. Flush its held text first. */
    if (class & QL_FD_DATA)
        ql_flush_before_fd_operation(fd);
    return class & QL_FD_LOG ? class : 0;
}

__attribute__((noinline)) static ssize_t write_maybe_log(int fd, ql_span bytes, const void *caller,
                                                         struct ql_writer *fast_writer)
{
    struct iovec fragment = {(void *)bytes.bytes, bytes.length};
    ssize_t result = ql_write_if_log(
        &(struct ql_write){fd, &fragment, .iov_count = 1, .caller = caller, .fast_writer = fast_writer});
    return result == QL_PASSTHROUGH ? REAL(write)(fd, bytes.bytes, bytes.length) : result;
}

ssize_t ql_hook_write(int fd, const void *bytes, size_t length)
{
    if (ql_fd_is_known_data(fd))
        return REAL(write)(fd, bytes, length);
    const void *caller = __builtin_return_address(0);
    struct ql_fast_result fast = ql_try_fast_write(fd, (ql_span){bytes, length}, NULL, caller);
    return fast.written ? fast.written : write_maybe_log(fd, (ql_span){bytes, length}, caller, fast.fast_writer);
}

size_t ql_write_all_to_log(int fd, ql_span bytes)
{
    size_t done = 0;
    for (ssize_t written;
         done < bytes.length && (written = ql_hook_write(fd, bytes.bytes + done, bytes.length - done)) >= 0;)
        done += (size_t)written;
    return done;
}

ssize_t ql_hook_writev(int fd, const struct iovec *iov, int count)
{
    ssize_t result = ql_write_if_log(&(struct ql_write){fd, iov, .iov_count = (size_t)count});
    return result == QL_PASSTHROUGH ? REAL(writev)(fd, iov, count) : result;
}

ssize_t ql_hook_pwritev2(int fd, const struct iovec *iov, int count, off_t offset, int flags)
{
    ssize_t result = offset == AT_CURRENT_POSITION
                         ? ql_write_if_log(&(struct ql_write){fd, iov, .iov_count = (size_t)count})
                         : QL_PASSTHROUGH;
    if (result != QL_PASSTHROUGH)
        return result;
    ql_flush_before_fd_operation(fd);
    if (REAL(pwritev2))
        return REAL(pwritev2)(fd, iov, count, offset, flags);
    return ql_with_errno(QL_SYSCALL(pwritev2, fd, iov, count, offset, 0, flags));
}
QL_DEFINE_ALIAS(pwritev64v2, pwritev2);

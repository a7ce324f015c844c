/* Hooks for copies between descriptors inside the kernel. For a log, they read the bytes and write them. */
#include <fcntl.h>
#include <unistd.h>

#include "preload/hooks.h"
#include "preload/write.h"
#include "sys/files.h"
#include "sys/kernel.h"

enum { CHUNK_BYTES = 64 * 1024 };

/* Unwritten bytes can be read again, so the file's position moves only by the count written. */
static ssize_t copy_from_file(int to, int from, off_t *offset, char *chunk, size_t length)
{
    off_t start = offset ? *offset : QL_SYSCALL(lseek, from, 0, SEEK_CUR);
    ssize_t got = QL_SYSCALL(pread64, from, chunk, length, start);
    if (got <= 0)
        return got == 0 ? 0 : QL_PASSTHROUGH;
    size_t written = ql_write_all_to_log(to, (ql_span){chunk, (size_t)got});
    if (offset)
        *offset += (off_t)written;
    else
        QL_SYSCALL(lseek, from, start + (off_t)written, SEEK_SET);
    return written ? (ssize_t)written : -1;
}

/* Bytes read from a pipe cannot be put back, so all must be written. */
static ssize_t copy_from_pipe(int to, int from, char *chunk, size_t length)
{
    ssize_t got = ql_hook_read(from, chunk, length);
    ql_span rest = {chunk, got > 0 ? (size_t)got : 0};
    while ((rest = ql_span_from(rest, ql_write_all_to_log(to, rest))).length) {
        if (errno != EAGAIN && errno != EINTR)
            return -1;
        ql_poll_one(to, POLLOUT, -1);
    }
    return got;
}

static ssize_t copy(int to, int from, off_t *offset, size_t length, bool may_be_pipe)
{
    struct stat source;
    if (!length || !ql_log_class(to) || ql_fstat(from, &source) < 0)
        return QL_PASSTHROUGH;
    bool is_pipe = may_be_pipe && !offset && (S_ISFIFO(source.st_mode) || S_ISSOCK(source.st_mode));
    char *chunk = is_pipe || S_ISREG(source.st_mode) ? ql_map(CHUNK_BYTES) : NULL;
    if (!chunk)
        return QL_PASSTHROUGH;
    ssize_t total = is_pipe ? copy_from_pipe(to, from, chunk, ql_min(length, CHUNK_BYTES)) : 0;
    for (ssize_t copied = CHUNK_BYTES; !is_pipe && copied == CHUNK_BYTES && (size_t)total < length;) {
        copied = copy_from_file(to, from, offset, chunk, ql_min(length - (size_t)total, CHUNK_BYTES));
        total = copied < 0 && !total ? copied : total + (copied > 0 ? copied : 0);
    }
    ql_unmap(chunk, CHUNK_BYTES);
    return total;
}

ssize_t ql_hook_sendfile(int to, int from, off_t *offset, size_t length)
{
    ssize_t result = copy(to, from, offset, length, false);
    return result == QL_PASSTHROUGH ? REAL(sendfile)(to, from, offset, length) : result;
}
QL_DEFINE_ALIAS(sendfile64, sendfile);

ssize_t ql_hook_splice(int from, off_t *from_offset, int to, off_t *to_offset, size_t length, unsigned flags)
{
    if ((flags & SPLICE_F_NONBLOCK) && ql_log_class(to) && !ql_poll_one(from, POLLIN, 0))
        return ql_with_errno(-EAGAIN);
    ssize_t result = to_offset ? QL_PASSTHROUGH : copy(to, from, from_offset, length, true);
    return result == QL_PASSTHROUGH ? REAL(splice)(from, from_offset, to, to_offset, length, flags) : result;
}

ssize_t ql_hook_copy_file_range(int from, off_t *from_offset, int to, off_t *to_offset, size_t length, unsigned flags)
{
    /* To anything but a regular file, the kernel refuses and the host falls back on write. */
    bool is_ours = !to_offset && !flags && (ql_log_class(to) & QL_FD_REGULAR);
    ssize_t result = is_ours ? copy(to, from, from_offset, length, false) : QL_PASSTHROUGH;
    if (result != QL_PASSTHROUGH)
        return result;
    if (REAL(copy_file_range))
        return REAL(copy_file_range)(from, from_offset, to, to_offset, length, flags);
    return ql_with_errno(QL_SYSCALL(copy_file_range, from, from_offset, to, to_offset, length, flags));
}

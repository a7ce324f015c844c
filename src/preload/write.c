/* The calls that write from memory. */
#include "preload/hooks.h"

#include "runtime/funnel.h"
#include "runtime/lifecycle.h"
#include "sys/kernel.h"
#include <netdb.h>
#include <unistd.h>

enum { SMALL_TEXT_BYTES = 512, AT_CURRENT_POSITION = -1, UNCHECKED = -1 };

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

static int format_into(char *buffer, size_t capacity, int checks, const char *format, va_list args)
{
    int (*checked)(char *, size_t, int, size_t, const char *, va_list) =
        QL_NEXT_AS(__typeof__(checked), "__vsnprintf_chk");
    va_list own;
    va_copy(own, args);
    int length = checks != UNCHECKED && checked ? checked(buffer, capacity, checks, capacity, format, own)
                                                : vsnprintf(buffer, capacity, format, own);
    va_end(own);
    return length;
}

/* From glibc 2.37, dprintf no longer goes through stdio's table. */
static int print_to_descriptor(int fd, int checks, const char *format, va_list args)
{
    if (ql_fd_is_known_data(fd) || !ql_is_ready() || !(ql_fd_classify(fd) & QL_FD_LOG))
        return checks == UNCHECKED ? REAL(vdprintf)(fd, format, args) : REAL(__vdprintf_chk)(fd, checks, format, args);
    char small[SMALL_TEXT_BYTES];
    int length = format_into(small, sizeof small, checks, format, args);
    if (length < 0)
        return length;
    size_t capacity = (size_t)length + 1;
    char *text = capacity <= sizeof small ? small : ql_map(capacity);
    if (!text)
        return (int)ql_with_errno(-ENOMEM);
    if (text != small)
        format_into(text, capacity, checks, format, args);
    size_t written = ql_funnel_all(&(struct ql_write){.fd = fd}, (ql_span){text, (size_t)length});
    if (text != small)
        ql_unmap(text, capacity);
    return written == (size_t)length ? length : -1;
}

int ql_hook_vdprintf(int fd, const char *format, va_list args)
{
    return print_to_descriptor(fd, UNCHECKED, format, args);
}

int ql_hook___vdprintf_chk(int fd, int checks, const char *format, va_list args)
{
    return print_to_descriptor(fd, checks, format, args);
}

int ql_hook_dprintf(int fd, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = print_to_descriptor(fd, UNCHECKED, format, args);
    va_end(args);
    return result;
}

int ql_hook___dprintf_chk(int fd, int checks, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = print_to_descriptor(fd, checks, format, args);
    va_end(args);
    return result;
}

/* It writes with a writev inside libc. */
void ql_hook_herror(const char *prefix)
{
    bool has_prefix = prefix && *prefix;
    ql_hook_dprintf(STDERR_FILENO, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "", hstrerror(h_errno));
}

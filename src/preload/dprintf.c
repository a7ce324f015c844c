/* Hooks for dprintf. From glibc 2.37 it bypasses stdio's table, so its text is formatted here. */
#include <netdb.h>
#include <unistd.h>

#include "preload/hooks.h"
#include "preload/write.h"

/* UNCHECKED is the `fortify_flag` of a call without _FORTIFY_SOURCE. */
enum { SMALL_TEXT_BYTES = 1024, UNCHECKED = -1 };

static int format_into(char *buffer, size_t capacity, int fortify_flag, const char *format, va_list args)
{
    int (*checked)(char *, size_t, int, size_t, const char *, va_list) =
        fortify_flag == UNCHECKED ? NULL : QL_NEXT_AS(__typeof__(checked), "__vsnprintf_chk");
    va_list own;
    va_copy(own, args);
    int length = checked ? checked(buffer, capacity, fortify_flag, capacity, format, own)
                         : vsnprintf(buffer, capacity, format, own);
    va_end(own);
    return length;
}

/* Returns false to leave the call to libc, which then reports any error. */
__attribute__((noinline)) static bool print_to_log(int fd, int fortify_flag, const char *format, va_list args,
                                                   int *result)
{
    char small[SMALL_TEXT_BYTES];
    int length = format_into(small, sizeof small, fortify_flag, format, args);
    char *text = length < SMALL_TEXT_BYTES ? small : ql_map((size_t)length + 1);
    if (length < 0 || !text)
        return false;
    if (text != small)
        format_into(text, (size_t)length + 1, fortify_flag, format, args);
    *result = ql_write_all_to_log(fd, (ql_span){text, (size_t)length}) == (size_t)length ? length : -1;
    if (text != small)
        ql_unmap(text, (size_t)length + 1);
    return true;
}

int ql_hook___vdprintf_chk(int fd, int fortify_flag, const char *format, va_list args)
{
    int result;
    if (ql_log_class(fd) && print_to_log(fd, fortify_flag, format, args, &result))
        return result;
    return fortify_flag == UNCHECKED ? REAL(vdprintf)(fd, format, args)
                                     : REAL(__vdprintf_chk)(fd, fortify_flag, format, args);
}

int ql_hook_vdprintf(int fd, const char *format, va_list args)
{
    return ql_hook___vdprintf_chk(fd, UNCHECKED, format, args);
}

int ql_hook___dprintf_chk(int fd, int fortify_flag, const char *format, ...)
{
    return QL_WITH_ARGS(format, ql_hook___vdprintf_chk(fd, fortify_flag, format, args));
}

int ql_hook_dprintf(int fd, const char *format, ...)
{
    return QL_WITH_ARGS(format, ql_hook_vdprintf(fd, format, args));
}

/* herror writes with a writev inside libc. */
void ql_hook_herror(const char *prefix)
{
    bool has_prefix = prefix && *prefix;
    ql_hook_dprintf(STDERR_FILENO, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "", hstrerror(h_errno));
}

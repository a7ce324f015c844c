/* The printf family, where libc's own would pass the library by or take much more of the host's stack. */
#include "preload/hooks.h"

#include <netdb.h>
#include <unistd.h>

#include "preload/stdio.h"
#include "runtime/funnel.h"
#include "runtime/lifecycle.h"

enum { SMALL_TEXT_BYTES = 1024, LARGEST_COPY_BYTES = 256 * 1024, UNCHECKED = -1 };

/* One call's arguments. `checks` is what _FORTIFY_SOURCE adds. */
struct printing {
    int checks;
    const char *format;
    va_list args;
};

static int format_into(char *buffer, size_t capacity, struct printing *call)
{
    int (*checked)(char *, size_t, int, size_t, const char *, va_list) =
        call->checks == UNCHECKED ? NULL : QL_NEXT_AS(__typeof__(checked), "__vsnprintf_chk");
    va_list own;
    va_copy(own, call->args);
    int length = checked ? checked(buffer, capacity, call->checks, capacity, call->format, own)
                         : vsnprintf(buffer, capacity, call->format, own);
    va_end(own);
    return length;
}

/* In `small` if it fits, else mapped. No bytes if it cannot be formatted, or is longer than `most_bytes`. */
static ql_span format_text(char small[SMALL_TEXT_BYTES], size_t most_bytes, struct printing *call)
{
    int length = format_into(small, SMALL_TEXT_BYTES, call);
    if (length < 0 || (size_t)length > most_bytes)
        return (ql_span){0};
    char *text = length < SMALL_TEXT_BYTES ? small : ql_map((size_t)length + 1);
    if (text && text != small)
        format_into(text, (size_t)length + 1, call);
    return (ql_span){text, (size_t)length};
}

static void release_text(ql_span text)
{
    if (text.length >= SMALL_TEXT_BYTES)
        ql_unmap((void *)text.bytes, text.length + 1);
}

/* These two return false to leave the call to libc, which also knows how to fail. */

__attribute__((noinline)) static bool print_to_log(int fd, struct printing *call, int *result)
{
    char small[SMALL_TEXT_BYTES];
    ql_span text = format_text(small, SIZE_MAX, call);
    if (!text.bytes)
        return false;
    *result = ql_funnel_all(&(struct ql_write){.fd = fd}, text) == text.length ? (int)text.length : -1;
    release_text(text);
    return true;
}

__attribute__((noinline)) static bool print_to_batch(FILE *file, struct printing *call, int *result)
{
    char small[SMALL_TEXT_BYTES];
    ql_span text = format_text(small, LARGEST_COPY_BYTES, call);
    if (!text.bytes)
        return false;
    *result = fwrite(text.bytes, 1, text.length, file) == text.length ? (int)text.length : -1;
    release_text(text);
    return true;
}

/* From glibc 2.37, dprintf no longer goes through stdio's table. */
static int print_to_descriptor(int fd, struct printing *call)
{
    int result;
    if (!ql_fd_is_known_data(fd) && ql_is_ready() && (ql_fd_classify(fd) & QL_FD_LOG) &&
        print_to_log(fd, call, &result))
        return result;
    return call->checks == UNCHECKED ? REAL(vdprintf)(fd, call->format, call->args)
                                     : REAL(__vdprintf_chk)(fd, call->checks, call->format, call->args);
}

/* For a FILE with no buffer, glibc before 2.37 takes 8 KiB more stack: too much for a small thread or a handler. */
static int print_to_file(FILE *file, struct printing *call)
{
    int result;
    if (ql_stdio_is_batched(file) && print_to_batch(file, call, &result))
        return result;
    return call->checks == UNCHECKED ? REAL(vfprintf)(file, call->format, call->args)
                                     : REAL(__vfprintf_chk)(file, call->checks, call->format, call->args);
}

/* A hook's whole body, for its parameters `format` and `...` or `args`. */
#define PRINT(print, target, fortified, take_args)                    \
    struct printing call = {.checks = (fortified), .format = format}; \
    take_args;                                                        \
    int result = print(target, &call);                                \
    va_end(call.args);                                                \
    return result
#define PRINT_VARIADIC(print, target, checks) PRINT(print, target, checks, va_start(call.args, format))
#define PRINT_LIST(print, target, checks) PRINT(print, target, checks, va_copy(call.args, args))

int ql_hook_dprintf(int fd, const char *format, ...)
{
    PRINT_VARIADIC(print_to_descriptor, fd, UNCHECKED);
}

int ql_hook_vdprintf(int fd, const char *format, va_list args)
{
    PRINT_LIST(print_to_descriptor, fd, UNCHECKED);
}

int ql_hook___dprintf_chk(int fd, int checks, const char *format, ...)
{
    PRINT_VARIADIC(print_to_descriptor, fd, checks);
}

int ql_hook___vdprintf_chk(int fd, int checks, const char *format, va_list args)
{
    PRINT_LIST(print_to_descriptor, fd, checks);
}

int ql_hook_printf(const char *format, ...)
{
    PRINT_VARIADIC(print_to_file, stdout, UNCHECKED);
}

int ql_hook_vprintf(const char *format, va_list args)
{
    PRINT_LIST(print_to_file, stdout, UNCHECKED);
}

int ql_hook___printf_chk(int checks, const char *format, ...)
{
    PRINT_VARIADIC(print_to_file, stdout, checks);
}

int ql_hook___vprintf_chk(int checks, const char *format, va_list args)
{
    PRINT_LIST(print_to_file, stdout, checks);
}

int ql_hook_fprintf(FILE *file, const char *format, ...)
{
    PRINT_VARIADIC(print_to_file, file, UNCHECKED);
}

int ql_hook_vfprintf(FILE *file, const char *format, va_list args)
{
    PRINT_LIST(print_to_file, file, UNCHECKED);
}

int ql_hook___fprintf_chk(FILE *file, int checks, const char *format, ...)
{
    PRINT_VARIADIC(print_to_file, file, checks);
}

int ql_hook___vfprintf_chk(FILE *file, int checks, const char *format, va_list args)
{
    PRINT_LIST(print_to_file, file, checks);
}

/* It writes with a writev inside libc. */
void ql_hook_herror(const char *prefix)
{
    bool has_prefix = prefix && *prefix;
    ql_hook_dprintf(STDERR_FILENO, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "", hstrerror(h_errno));
}

/*
 * Hooks for the calls that print to a FILE. They show contenders that a thread prints, and track the shares of stdout's
 * buffer. Only fwrite may take text itself.
 */
#include "preload/hooks.h"
#include "preload/shares.h"
#include "preload/write.h"

#define AS_AUTHOR_WITH(locking, file, real_call)                                        \
    ({                                                                                  \
        struct ql_shares_guard guard;                                                   \
        ql_before_print(file, locking);                                                 \
        bool is_tracked = ql_is_tracked(file) && ql_share_begin(&guard, file, locking); \
        __typeof__(real_call) result = (real_call);                                     \
        if (is_tracked)                                                                 \
            ql_share_end(&guard, file);                                                 \
        result;                                                                         \
    })
#define AS_AUTHOR(file, real_call)                                                                              \
    (ql_stdio_is_watched() ? QL_IN_STDIO_CALL(stdio_call, file, AS_AUTHOR_WITH(QL_LOCKS_FILE, file, real_call)) \
                           : (real_call))

__attribute__((noinline)) static size_t fwrite_through_libc(const void *bytes, size_t size, size_t count, FILE *file)
{
    return AS_AUTHOR(file, REAL(fwrite)(bytes, size, count, file));
}

/* For an unbuffered byte stream, libc would only take the lock and hand the text to the write slot. */
static bool try_fast_hold(ql_span bytes, FILE *file)
{
    ql_fd_class class = (file->_flags & QL_UNBUFFERED_FLAG) && file->_mode < 0 ? ql_fast_path_class(file->_fileno) : 0;
    bool locks = !ql_is_only_thread();
    if (!class || (locks && REAL(ftrylockfile)(file) != 0))
        return false;
    bool is_held = ql_fast_hold(file->_fileno, class, bytes, file);
    if (locks)
        funlockfile(file);
    return is_held;
}

/* std::cerr prints its fragments with fwrite. */
size_t ql_hook_fwrite(const void *bytes, size_t size, size_t count, FILE *file)
{
    if (size == 1 && file && try_fast_hold((ql_span){bytes, count}, file))
        return count;
    return fwrite_through_libc(bytes, size, count, file);
}

size_t ql_hook_fwrite_unlocked(const void *bytes, size_t size, size_t count, FILE *file)
{
    return AS_AUTHOR_WITH(QL_LOCKS_NOTHING, file, REAL(fwrite_unlocked)(bytes, size, count, file));
}

int ql_hook_fputs(const char *text, FILE *file)
{
    return AS_AUTHOR(file, REAL(fputs)(text, file));
}

int ql_hook_fputs_unlocked(const char *text, FILE *file)
{
    return AS_AUTHOR_WITH(QL_LOCKS_NOTHING, file, REAL(fputs_unlocked)(text, file));
}

int ql_hook_puts(const char *text)
{
    return AS_AUTHOR(stdout, REAL(puts)(text));
}

int ql_hook_putc(int c, FILE *file)
{
    return AS_AUTHOR(file, REAL(putc)(c, file));
}
QL_DEFINE_ALIAS(fputc, putc);
QL_DEFINE_ALIAS(_IO_putc, putc);

int ql_hook_putchar(int c)
{
    return ql_hook_putc(c, stdout);
}

int ql_hook_vfprintf(FILE *file, const char *format, va_list args)
{
    return AS_AUTHOR(file, REAL(vfprintf)(file, format, args));
}

int ql_hook___vfprintf_chk(FILE *file, int fortify_flag, const char *format, va_list args)
{
    return AS_AUTHOR(file, REAL(__vfprintf_chk)(file, fortify_flag, format, args));
}

int ql_hook_vprintf(const char *format, va_list args)
{
    return AS_AUTHOR(stdout, REAL(vfprintf)(stdout, format, args));
}

int ql_hook___vprintf_chk(int fortify_flag, const char *format, va_list args)
{
    return AS_AUTHOR(stdout, REAL(__vfprintf_chk)(stdout, fortify_flag, format, args));
}

int ql_hook_fprintf(FILE *file, const char *format, ...)
{
    return QL_WITH_ARGS(format, AS_AUTHOR(file, REAL(vfprintf)(file, format, args)));
}

int ql_hook___fprintf_chk(FILE *file, int fortify_flag, const char *format, ...)
{
    return QL_WITH_ARGS(format, AS_AUTHOR(file, REAL(__vfprintf_chk)(file, fortify_flag, format, args)));
}

int ql_hook_printf(const char *format, ...)
{
    return QL_WITH_ARGS(format, AS_AUTHOR(stdout, REAL(vfprintf)(stdout, format, args)));
}

int ql_hook___printf_chk(int fortify_flag, const char *format, ...)
{
    return QL_WITH_ARGS(format, AS_AUTHOR(stdout, REAL(__vfprintf_chk)(stdout, fortify_flag, format, args)));
}

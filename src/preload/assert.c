/* Hooks for a failed assert. From glibc 2.41 it uses a writev inside libc, so the message is formatted here. */
#include <libintl.h>
#include <unistd.h>

#include "preload/hooks.h"
#include "preload/write.h"

enum { FIRST_MINOR_VERSION = 41, MESSAGE_BYTES = 64 * 1024 };

/* Where a debugger or a crash reporter finds the message in a core file. */
struct abort_message {
    unsigned size;
    char text[];
};

static bool assert_bypasses_stdio(void)
{
    const char *(*version_of)(void) = QL_NEXT_AS(__typeof__(version_of), "gnu_get_libc_version");
    ql_span minor = ql_span_from(ql_span_of(version_of ? version_of() : ""), strlen("2."));
    uint64_t number = 0;
    return ql_span_take_number(&minor, &number) && number >= FIRST_MINOR_VERSION;
}

/* `format` is glibc's own, so that its translation is found. Returns only if glibc is to print the message. */
static void fail(const char *format, const char *what, const char *file, unsigned line, const char *function)
{
    struct abort_message *message =
        assert_bypasses_stdio() && ql_log_class(STDERR_FILENO) ? ql_map(MESSAGE_BYTES) : NULL;
    if (!message)
        return;
    char digits[sizeof "4294967295"];
    const char *program = program_invocation_short_name;
    size_t capacity = MESSAGE_BYTES - sizeof *message;
    snprintf(digits, sizeof digits, "%u", line);
    int length = snprintf(message->text, capacity, QL_NEXT(dgettext)("libc", format), program, *program ? ": " : "",
                          file, digits, function ? function : "", function ? ": " : "", what);
    if (length < 0 || (size_t)length >= capacity)
        return;
    message->size = MESSAGE_BYTES;
    struct abort_message **last_message = ql_find_next("__abort_msg");
    if (last_message)
        *last_message = message;
    ql_write_all_to_log(STDERR_FILENO, (ql_span){message->text, (size_t)length});
    ql_hook_abort();
}

void ql_hook___assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
    fail("%s%s%s:%s: %s%sAssertion `%s' failed.\n", assertion, file, line, function);
    REAL(__assert_fail)(assertion, file, line, function);
}

void ql_hook___assert_perror_fail(int error, const char *file, unsigned line, const char *function)
{
    fail("%s%s%s:%s: %s%sUnexpected error: %s.\n", strerror(error), file, line, function);
    REAL(__assert_perror_fail)(error, file, line, function);
}

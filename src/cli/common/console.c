#include "cli/common/console.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "process/notes.h"

enum { MESSAGE_BYTES = 8192, DEFAULT_COLUMNS = 80 };

static int usage_status = QL_EXIT_USAGE;
static int failure_status = QL_EXIT_FAILURE;
static bool errors_are_muted;

bool ql_is_ansi_terminal(int fd)
{
    return isatty(fd) && !ql_span_is(ql_span_of(getenv("TERM")), "dumb");
}

const char *ql_style(FILE *stream, enum ql_style style)
{
    static const char *const sequences[] = {"\033[0m",  "\033[1m",  "\033[2m",  "\033[31m", "\033[32m",
                                            "\033[33m", "\033[34m", "\033[35m", "\033[36m"};
    static enum { UNKNOWN, PLAIN, COLOURED } modes[2];
    size_t index = stream == stderr;
    if (modes[index] == UNKNOWN)
        modes[index] = ql_is_ansi_terminal(fileno(stream)) && !ql_span_of(getenv("NO_COLOR")).length ? COLOURED : PLAIN;
    return modes[index] == COLOURED ? sequences[style] : "";
}

/* A path or pattern in a message must not inject a newline or an escape sequence. */
__attribute__((format(printf, 2, 0))) static void format_sanitized(char message[MESSAGE_BYTES], const char *format,
                                                                   va_list args)
{
    vsnprintf(message, MESSAGE_BYTES, format, args);
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\177')
            *c = '?';
}

__attribute__((format(printf, 1, 0))) static void print_error(const char *format, va_list args)
{
    char message[MESSAGE_BYTES];
    format_sanitized(message, format, args);
    ql_progress_clear();
    fflush(stdout);
    fprintf(stderr, "quietlog: %s\n", message);
}

void ql_mute_errors(bool are_muted)
{
    errors_are_muted = are_muted;
}

void ql_error(const char *format, ...)
{
    if (errors_are_muted)
        return;
    va_list args;
    va_start(args, format);
    print_error(format, args);
    va_end(args);
}

void ql_progress_show(const char *format, ...)
{
    if (!ql_is_ansi_terminal(STDERR_FILENO) || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    format_sanitized(message, format, args);
    va_end(args);
    /* A line that wraps could not be erased. */
    struct winsize size;
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : DEFAULT_COLUMNS;
    fprintf(stderr, "\r%.*s\033[K\r", columns - 1, message);
    ql_progress_is_shown = true;
}

void ql_progress_clear(void)
{
    if (atomic_exchange(&ql_progress_is_shown, false))
        fputs("\r\033[K", stderr);
}

void ql_set_failure_statuses(int usage, int failure)
{
    usage_status = usage;
    failure_status = failure;
}

void ql_usage_error(const char *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_error(format, args);
    va_end(args);
    ql_error("see `quietlog %s%s--help`", command, *command ? " " : "");
    exit(usage_status);
}

void *ql_check_alloc(void *memory)
{
    if (!memory) {
        ql_error("%s", strerror(ENOMEM));
        exit(failure_status);
    }
    return memory;
}

char *ql_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return ql_check_alloc(length < 0 ? NULL : text);
}

void ql_append_item(char **list, const char *separator, ql_span item)
{
    char *longer = ql_format("%s%s%.*s", *list ? *list : "", *list ? separator : "", QL_SPAN_ARGS(item));
    free(*list);
    *list = longer;
}

void ql_print_span(FILE *stream, ql_span span)
{
    if (span.length)
        fwrite(span.bytes, 1, span.length, stream);
}

int ql_finish_output(int status)
{
    ql_progress_clear();
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    ql_error("cannot write to stdout%s%s", errno ? ": " : "", errno ? strerror(errno) : "");
    return status ? status : failure_status;
}

/* The command's error messages, progress line, colours and exit statuses. */
#ifndef QL_CLI_COMMON_CONSOLE_H
#define QL_CLI_COMMON_CONSOLE_H

#include <stdio.h>

#include "base/span.h"

enum {
    QL_EXIT_FAILURE = 1,
    QL_EXIT_USAGE = 2,
    QL_EXIT_TROUBLE = 2, /* for commands whose status 1 is an answer, as in diff(1) */
    /* The same as in env(1). */
    QL_EXIT_CANNOT_START = 125,
    QL_EXIT_CANNOT_EXECUTE = 126,
    QL_EXIT_NOT_FOUND = 127,
};

enum ql_style { QL_STYLE_RESET, QL_BOLD, QL_DIM, QL_RED, QL_GREEN, QL_YELLOW, QL_BLUE, QL_MAGENTA, QL_CYAN };

bool ql_is_ansi_terminal(int fd);
/* The escape sequence, or "" if `stream` (stdout or stderr) is not a terminal or NO_COLOR is set. */
const char *ql_style(FILE *stream, enum ql_style style);

/* Prints one line on stderr, after "quietlog: ". Control characters become question marks. */
void ql_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Silences ql_error, for an attempt that will be retried. */
void ql_mute_errors(bool are_muted);

/* Draws or redraws the progress line, if stderr is a terminal and this process is in the foreground. */
void ql_progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void ql_progress_clear(void);

/* Replaces the exit status for a usage error, and the status for running out of memory or failing to write stdout. */
void ql_set_failure_statuses(int usage, int failure);
/* Prints the error and a pointer to --help, and exits. */
_Noreturn void ql_usage_error(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns `memory`, or exits if it is NULL. */
void *ql_check_alloc(void *memory) __attribute__((returns_nonnull));
/* Like asprintf, but exits if memory runs out. */
char *ql_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* `*list` is from malloc, or NULL while the list is empty. */
void ql_append_item(char **list, const char *separator, ql_span item);

void ql_print_span(FILE *stream, ql_span span);
/* Flushes stdout. Returns `status`, or a failure status if stdout could not be written. */
int ql_finish_output(int status);

#endif

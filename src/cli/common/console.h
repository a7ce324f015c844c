/* What the command says to its user: errors, colour, and the status that it ends with. */
#ifndef QL_CLI_COMMON_CONSOLE_H
#define QL_CLI_COMMON_CONSOLE_H

#include <stdio.h>

#include "base/span.h"

enum {
    QL_EXIT_FAILURE = 1,
    QL_EXIT_USAGE = 2,
    QL_EXIT_TROUBLE = 2, /* where 1 is an answer, as for diff(1) */
    /* As env(1) has them. */
    QL_EXIT_CANNOT_START = 125,
    QL_EXIT_CANNOT_EXECUTE = 126,
    QL_EXIT_NOT_FOUND = 127,
};

enum ql_style { QL_STYLE_RESET, QL_BOLD, QL_DIM, QL_RED, QL_GREEN, QL_YELLOW, QL_BLUE, QL_MAGENTA, QL_CYAN };

bool ql_is_capable_terminal(int fd);
/* The escape sequence, or "" where `stream` (stdout or stderr) is no terminal or NO_COLOR is set. */
const char *ql_style(FILE *stream, enum ql_style style);

/* One line on stderr, after "quietlog: ". Control characters become question marks. */
void ql_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For an attempt that will be made again. */
void ql_mute_errors(bool are_muted);

/*
 * A line on stderr that the next one replaces. Nothing happens where stderr is no terminal. The cursor stays at its
 * start, so that text from elsewhere is written over it.
 */
void ql_progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void ql_progress_clear(void);

/* From now on, the status for a wrong command line, and for running out of memory. */
void ql_set_failure_statuses(int usage, int failure);
/* Says what is wrong and where help is, and exits. */
_Noreturn void ql_usage_error(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns `memory`, or exits if it is NULL. */
void *ql_must_have(void *memory) __attribute__((returns_nonnull));
/* As sprintf, into memory from malloc. */
char *ql_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

void ql_print_span(FILE *stream, ql_span span);
/* Returns `status`, or a failure if stdout could not be written. */
int ql_finish_output(int status);

#endif

/* Prints a job's untrusted text safely, for a terminal or as JSON. */
#ifndef QL_CLI_COMMON_TEXT_H
#define QL_CLI_COMMON_TEXT_H

#include <stdio.h>

#include "base/span.h"

enum { QL_ANY_WIDTH = 1 << 30 };

/*
 * Prints what fits in `columns`, and returns the columns used. Anything that is not printable in the user's locale
 * becomes a question mark. With a NULL stream, only measures.
 */
int ql_print_sanitized(FILE *stream, ql_span text, int columns);
/* The same on stdout, padded with spaces. */
void ql_print_column(ql_span text, int columns);
/* The same on stdout, with "..." in place of an end that does not fit. */
void ql_print_truncated(ql_span text, int columns);

/* The JSON functions print to stdout. */
void ql_print_json(ql_span text);
void ql_print_json_or_null(ql_span text);
/* These print a comma, then a member of an object. Empty text and a time of 0 are null. */
void ql_print_text_member(const char *name, ql_span text);
void ql_print_number_member(const char *name, uint64_t value, bool is_known);
void ql_print_time_member(const char *name, uint64_t unix_ns);

/* The size of stdout's terminal; zeros if stdout is not a terminal. */
struct ql_terminal_size {
    int columns;
    int rows;
} ql_terminal_size(void);

#endif

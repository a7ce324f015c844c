/*
 * A message is a line with those that belong to it: a Python warning's text and source line, lines that are indented
 * or boxed under it, and lines that repeat its prefix.
 */
#ifndef QL_READING_MESSAGE_H
#define QL_READING_MESSAGE_H

#include "reading/reading.h"

enum { QL_REST_FIGURES = 4 };

/* The raw bytes that came behind a line. They may end anywhere. */
struct ql_following {
    ql_span bytes;
    /* The line began a write by its own author, and these are the rest of it. A logger writes a message at once. */
    bool ends_write;
};

/* What tells whether a line repeats the prefix of a message's first. Zero where that could be another message's too. */
struct ql_opening {
    uint64_t prefix;
    uint64_t wording;
};

struct ql_message {
    /* Of the following lines, how many belong to it. */
    unsigned line_count;
    /* The bytes ran out first, or another rank spoke. So later lines belong too while ql_message_takes says so. */
    bool may_go_on;
    bool introduces_traceback;
    bool takes_tracebacks; /* it is one */
    bool is_python_warning;
    bool awaits_source; /* the line of code under a Python warning, which is never a result */
    uint32_t indentation;
    uint64_t labels;
    struct ql_opening opening;
    /* Of the following lines that belong. A result counts as it stands. */
    unsigned rest_kinds;
    uint64_t rest_shape;
    unsigned rest_figure_count;
    uint32_t rest_figures[QL_REST_FIGURES]; /* hashes of their numbers, which take turns */
};

/* Working memory for reading the following lines. A signal handler's stack has no room for it. */
struct ql_lookahead {
    struct ql_reading next;
    struct ql_message longer;
    char visible[320];
};

struct ql_message ql_message_of(struct ql_reading *first, struct ql_following following, struct ql_lookahead *ahead);
bool ql_message_takes(const struct ql_message *message, struct ql_reading *next);
void ql_message_add(struct ql_message *message, struct ql_reading *next);

/* Nested text, a row of a table or of a matrix, or a closing bracket. What it means depends on the lines above it. */
bool ql_is_nested(ql_span text);
/* Whether the line is a later one of any message. If not, it becomes the opening for the next. */
bool ql_continues_message(struct ql_opening *opening, struct ql_reading *reading);
/* Where a message starts that may go on beyond these raw bytes; their length if none starts near their end. */
size_t ql_last_message_start(ql_span bytes);

#endif

/*
 * Groups lines into messages. A message is a line and its continuation lines: a Python warning's text and source line,
 * lines that are indented or boxed under the first line, and lines that repeat the first line's prefix.
 */
#ifndef QL_READING_MESSAGE_H
#define QL_READING_MESSAGE_H

#include "reading/reading.h"

enum { QL_REST_NUMBERS = 4 };

/* The raw bytes that follow a line. The bytes may end in mid-line. */
struct ql_following {
    ql_span bytes;
    /* The line began a write by its own author, and `bytes` is the rest. A logger writes a message in one call. */
    bool ends_write;
};

/* Hashes that show whether a line repeats a first line's prefix. Zero if the prefix does not identify one message. */
struct ql_prefix_signature {
    uint64_t prefix;
    uint64_t template_hash;
};

struct ql_message {
    /* The number of continuation lines. */
    unsigned line_count;
    /* The bytes ran out, or another rank's line came. Ask ql_message_includes about later lines. */
    bool may_continue;
    bool introduces_traceback;
    bool is_traceback; /* the message is itself a traceback */
    bool is_python_warning;
    bool awaits_source; /* expects the source line under a Python warning, which is never a result */
    uint32_t indentation;
    uint64_t labels;
    struct ql_prefix_signature signature;
    /* A summary of the continuation lines. Results and source lines are hashed with their numbers. */
    unsigned rest_kinds;
    uint64_t rest_shape;
    unsigned rest_number_count;
    uint32_t rest_numbers[QL_REST_NUMBERS]; /* hashes of the masked numbers, assigned round-robin */
};

/* Working memory for reading the following lines, too large for a signal handler's stack. */
struct ql_lookahead {
    struct ql_reading next;
    struct ql_message longer;
    char visible[320];
};

struct ql_message ql_message_of(struct ql_reading *first, struct ql_following following, struct ql_lookahead *ahead);
bool ql_message_includes(const struct ql_message *message, struct ql_reading *next);
void ql_message_add(struct ql_message *message, struct ql_reading *next);

/* Whether the text is indented, a row of a table or matrix, or a closing bracket, and so depends on the lines above. */
bool ql_is_nested(ql_span text);
/* Whether the line continues some message. If not, the line's signature is stored for the next call. */
bool ql_continues_message(struct ql_prefix_signature *signature, struct ql_reading *reading);
/* Returns the start of the last message, which may be incomplete; `bytes.length` if none starts near the end. */
size_t ql_last_message_start(ql_span bytes);

#endif

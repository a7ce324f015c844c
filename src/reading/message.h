/* A message is a line with those that belong to it: a Python warning's text and source line, or indented lines. */
#ifndef QL_READING_MESSAGE_H
#define QL_READING_MESSAGE_H

#include "base/span.h"

/* The raw bytes that came behind a line. They may end anywhere. */
struct ql_following {
    ql_span bytes;
    /* The line began a write by its own author, and these are the rest of it. Python writes a warning at once. */
    bool ends_write;
};

struct ql_message {
    /* Of the following lines, how many belong to it. */
    unsigned line_count;
    /* The bytes ran out first, so later lines belong too while ql_message_takes says so. */
    bool may_go_on;
    bool introduces_traceback;
    bool takes_tracebacks; /* it is one */
    uint32_t indentation;
    uint64_t labels;
    /* Of the following lines that belong. One that may be a result counts as it stands. */
    uint64_t rest_shape;
};

/* `first` is visible text. */
struct ql_message ql_message_of(ql_span first, struct ql_following following);
/* Whether this visible text has the message's labels, and is indented under its first line. */
bool ql_message_takes(const struct ql_message *message, ql_span text);
/* Where a message starts that may go on beyond these raw bytes; their length if none starts near their end. */
size_t ql_last_message_start(ql_span bytes);

#endif

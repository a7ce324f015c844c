/* A line as it stands in a file: plain, stamped or JSON. */
#ifndef QL_RUNTIME_FORMAT_H
#define QL_RUNTIME_FORMAT_H

#include "run/settings.h"

struct ql_entry {
    uint64_t time_ns;
    ql_span host;
    uint64_t rank;
    int pid;
    int tid;
    ql_span thread;
    enum ql_stream stream;
    ql_span rule;
    ql_span line; /* without its ending */
};

/* For the formats other than plain. Adds one whole record, with its newline. */
void ql_format_entry(struct ql_text *out, enum ql_format format, const struct ql_entry *entry);
/* Enough for any entry with a line of this length. */
size_t ql_format_capacity(size_t line_length);

#endif

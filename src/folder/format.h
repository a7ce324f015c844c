/* A line as it stands in a file: plain, stamped or JSON. */
#ifndef QL_FOLDER_FORMAT_H
#define QL_FOLDER_FORMAT_H

#include "job/settings.h"

#define QL_HIDDEN_LOG "hidden.log"
/* In the stamped format, a hidden line starts with this, its rule's name and a tab. */
#define QL_HIDDEN_MARK "hidden:"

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
    bool is_hidden;
};

/* How the last stamped record began. In a flood, the next differs only in its microseconds. Starts zeroed. */
struct ql_stamped_head {
    uint64_t second;
    uint64_t rank;
    int pid;
    int tid;
    size_t length;
    char text[80];
};

/* For the formats other than plain. Adds one whole record, with its newline. */
void ql_format_entry(struct ql_text *out, enum ql_format format, const struct ql_entry *entry,
                     struct ql_stamped_head *head);
/* Enough for any entry with a line of this length. */
size_t ql_format_capacity(size_t line_length);

/* The name of the rule in a record of hidden.log, as it is written there; empty if it has none. */
ql_span ql_format_find_rule(ql_span record);
/* Whether it names hidden.log, or another machine's. A rule may send other lines there too. */
bool ql_may_hold_hidden_lines(ql_span name);

#endif

/* Formats a line as a record of a log file, in the `stamped` or `jsonl` format. */
#ifndef QL_FOLDER_FORMAT_H
#define QL_FOLDER_FORMAT_H

#include "job/settings.h"

#define QL_HIDDEN_LOG "hidden.log"
/* In the stamped format, a hidden line is preceded by this mark, its rule's name and a tab. */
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

/* Caches the prefix of the last stamped record: in a flood only the microseconds change. Starts zeroed. */
struct ql_stamped_head {
    uint64_t second;
    uint64_t rank;
    int pid;
    int tid;
    size_t length;
    char text[80];
};

/* Adds one whole record, with its newline. `format` must not be QL_PLAIN. */
void ql_format_entry(struct ql_text *out, enum ql_format format, const struct ql_entry *entry,
                     struct ql_stamped_head *head);
/* A buffer size that holds any record for a line of this length. */
size_t ql_format_capacity(size_t line_length);

/* The rule's name in a record of hidden.log, still escaped if the record is JSON; empty if there is no name. */
ql_span ql_format_find_rule(ql_span record);
/* Whether `name` is hidden.log or another machine's hidden.HOST.log. Rules may send other lines there too. */
bool ql_may_hold_hidden_lines(ql_span name);

#endif

/* All of a run's log files as one stream of records: by time where they have times, else file by file. */
#ifndef QL_CLI_SHOW_MERGE_H
#define QL_CLI_SHOW_MERGE_H

#include "cli/show/copies.h"
#include "cli/show/logs.h"

struct ql_merge {
    struct ql_logs logs;
    struct ql_copies *copies;
};

struct ql_merge ql_merge_of(const char *folder, bool only_hidden);

/* Hands `take` each source at each record that is new since the last call, until `take` returns false. */
typedef bool ql_entry_visitor(const struct ql_log_cursor *cursor, void *context);
void ql_merge_read(struct ql_merge *merge, bool is_final, ql_entry_visitor *visit, void *context);

#endif

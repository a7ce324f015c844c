/* Merges a run's logs into one stream of entries: by time where they have timestamps, else file by file. */
#ifndef QL_CLI_SHOW_MERGE_H
#define QL_CLI_SHOW_MERGE_H

#include "cli/show/copies.h"
#include "cli/show/logs.h"

struct ql_merge {
    struct ql_logs logs;
    struct ql_copies *copies;
};

struct ql_merge ql_merge_of(const char *folder, bool only_hidden);

/* Calls `visit` for each entry that is new since the last call, until `visit` returns false. */
typedef bool ql_entry_visitor(const struct ql_log_cursor *cursor, void *context);
void ql_merge_read(struct ql_merge *merge, bool is_final, ql_entry_visitor *visit, void *context);

#endif

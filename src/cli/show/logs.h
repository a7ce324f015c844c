/* The logs in a run's folder, as their files come, are renamed and go. */
#ifndef QL_CLI_SHOW_LOGS_H
#define QL_CLI_SHOW_LOGS_H

#include "cli/show/source.h"

/* Starts zeroed, but for the first two. */
struct ql_logs {
    const char *folder;
    bool only_hidden;               /* those that may hold hidden lines */
    struct ql_log_cursor **cursors; /* new ones are added at the end */
    size_t count;
    void *by_name; /* this and the next are trees of tsearch's */
    void *by_identity;
    bool has_scanned;
    bool has_failed;
    bool has_warned_of_compression;
};

void ql_logs_scan(struct ql_logs *logs);

#endif

/* Tracks the logs in a run's folder while their files are created, rotated and removed. */
#ifndef QL_CLI_SHOW_LOGS_H
#define QL_CLI_SHOW_LOGS_H

#include "cli/show/cursor.h"

/* Starts zeroed, except for the first two members. Lives until the command exits. */
struct ql_logs {
    const char *folder;
    bool only_hidden;               /* skip logs that cannot hold hidden lines */
    struct ql_log_cursor **cursors; /* new logs are appended */
    size_t count;
    void *by_name; /* this and by_identity are tsearch trees */
    void *by_identity;
    bool has_scanned;
    bool has_failed;
    bool has_warned_of_compression;
};

void ql_logs_scan(struct ql_logs *logs);

#endif

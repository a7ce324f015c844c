/* A line of a run's file, in any of the formats. */
#ifndef QL_CLI_SHOW_RECORD_H
#define QL_CLI_SHOW_RECORD_H

#include "folder/format.h"

enum { QL_ENTRY_TIME_BYTES = sizeof "2026-01-05T10:11:12.345678Z" - 1 };

/* A field is empty where it is not known. */
struct ql_log_entry {
    ql_span time;
    ql_span rank;
    ql_span pid;
    ql_span tid;
    ql_span thread;
    ql_span rule; /* only of a hidden line */
    ql_span line; /* without its newline */
    bool is_stamped;
    bool is_hidden;
    bool is_torn; /* by a kill or a full disk */
    bool is_gap;  /* quietlog's note of removed lines */
};

/* False unless it is stamped or JSON, which is decoded in place. */
bool ql_entry_parse(ql_span line, bool may_be_hidden, struct ql_log_entry *entry);
/* What the file's name tells: [rankR.]HOST.PID.TID.log, rankR.log or THREAD.log. */
struct ql_log_entry ql_entry_origin_from_name(ql_span name);
/* Of a line that is stamped or JSON, and has not been decoded. */
ql_span ql_entry_time(ql_span line);
/* Of the first record in a line of hidden.log. A record that was torn has no newline, so the next shares its line. */
size_t ql_entry_length(ql_span line);

#endif

/* Parses a line of a run's log file, in any of the formats. */
#ifndef QL_CLI_SHOW_ENTRY_H
#define QL_CLI_SHOW_ENTRY_H

#include "folder/format.h"

enum { QL_ENTRY_TIME_BYTES = sizeof "2026-01-05T10:11:12.345678Z" - 1 };

/* A field is empty where it is not known. */
struct ql_log_entry {
    ql_span time;
    ql_span rank;
    ql_span pid;
    ql_span tid;
    ql_span thread;
    ql_span rule; /* set only for a hidden line */
    ql_span line; /* without its newline */
    bool is_stamped;
    bool is_hidden;
    bool is_torn; /* cut short by a kill or a full disk */
    bool is_gap;  /* quietlog's note of removed lines */
};

/* Returns false unless the line is in the format stamped or jsonl. JSON is decoded in place. */
bool ql_entry_parse(ql_span line, bool may_be_hidden, struct ql_log_entry *entry);
/* Derives rank, pid and thread from a file's name: [rankR.]HOST.PID.TID.log, rankR.log or THREAD.log. */
struct ql_log_entry ql_entry_origin_from_name(ql_span name);
/* Returns the timestamp of a stamped or jsonl line that has not been decoded. */
ql_span ql_entry_time(ql_span line);
/* The length of the first entry in a line of hidden.log. A torn entry has no newline, so the next shares its line. */
size_t ql_entry_length(ql_span line);

#endif

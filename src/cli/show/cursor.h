/* Reads one log, entry by entry. No descriptor stays open between reads, as a run may have thousands of logs. */
#ifndef QL_CLI_SHOW_CURSOR_H
#define QL_CLI_SHOW_CURSOR_H

#include "cli/show/entry.h"
#include "cli/show/unpack.h"

#define QL_NEWEST_PART UINT64_MAX

/* One file of a log, identified by inode and first bytes, because rotation changes its name. */
struct ql_log_file {
    char *path;
    uint64_t identity;
    uint64_t part;
    uint64_t size;   /* how far to read */
    uint64_t offset; /* how far the file has been read */
    uint64_t lines;  /* how many lines have been read */
    uint64_t head_hash;
    size_t head_length;
    bool is_present; /* as of the last scan */
};

struct ql_log_cursor {
    ql_span name;               /* relative to the run's folder; ends in NUL */
    unsigned copy_set;          /* 0 unless `copy` rules write to this log */
    struct ql_log_file **files; /* the oldest first */
    size_t file_count;
    size_t current;
    struct ql_unpacker *unpacker; /* reads the compressed lines, after `files`; or NULL */
    uint64_t removed_lines;       /* removed by --max-size, after the first part */
    uint64_t removed_lines_reported;
    bool is_plain;
    bool is_outdated; /* a file was renamed or removed after the last scan */
    bool has_failed;

    struct ql_log_entry entry;      /* valid until the next call */
    char time[QL_ENTRY_TIME_BYTES]; /* the latest timestamp read; zeros before the first */
    char *buffer;
    size_t capacity;
    ql_span unread;
    ql_span rest_of_line; /* what follows a torn entry */
    char gap_note[100];
};

/* Returns false at the end, and frees the buffer. Unless `is_final`, a partial line is left for a later call. */
bool ql_log_cursor_next(struct ql_log_cursor *cursor, size_t buffer_bytes, bool is_final);
/* Whether `path` has this file's inode and first bytes. The inode alone may have been reused. */
bool ql_log_file_is_at(const struct ql_log_file *file, const char *path);

#endif

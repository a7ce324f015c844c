/* One log of a run, read as records. It holds no descriptor between reads, since a run may have thousands. */
#ifndef QL_CLI_SHOW_SOURCE_H
#define QL_CLI_SHOW_SOURCE_H

#include "cli/show/record.h"
#include "cli/show/unpack.h"

#define QL_NEWEST_PART UINT64_MAX

/* One of a log's files. It is known by its inode and first bytes, because its name changes as the log rotates. */
struct ql_log_file {
    char *path;
    uint64_t identity;
    uint64_t part;
    uint64_t size;   /* how far to read */
    uint64_t offset; /* how far it was read */
    uint64_t lines;  /* how many were read */
    uint64_t head_hash;
    size_t head_length;
    bool is_present; /* at the last look */
};

struct ql_log_cursor {
    ql_span name;               /* from the run's folder on; ends in NUL */
    unsigned copy_set;          /* 0 unless `copy` rules write to it */
    struct ql_log_file **files; /* the oldest first */
    size_t file_count;
    size_t current;
    struct ql_unpacker *unpacker; /* for what is compressed, which comes after `files`; else NULL */
    uint64_t removed_lines;       /* from behind its first part */
    uint64_t removed_lines_reported;
    bool is_plain;
    bool is_outdated; /* a file was renamed or removed after the last look */
    bool has_failed;

    struct ql_log_entry entry;      /* valid until the next one */
    char time[QL_ENTRY_TIME_BYTES]; /* of the latest record that had one; zeros before that */
    char *buffer;
    size_t capacity;
    ql_span unread;
    ql_span rest_of_line; /* behind a torn record */
    char gap_note[100];
};

/* False at its end; the source then holds no memory. Unless `is_final`, an unfinished line is left for later. */
bool ql_log_cursor_next(struct ql_log_cursor *cursor, size_t buffer_bytes, bool is_final);
/* Whether the file at `path` starts as this one did. A new file may get the inode of one that was removed. */
bool ql_log_file_is_at(const struct ql_log_file *file, const char *path);

#endif

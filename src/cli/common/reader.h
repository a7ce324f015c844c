/* Reads the files named on a command line, or stdin, in bounded memory. Gzip input is decompressed. */
#ifndef QL_CLI_COMMON_READER_H
#define QL_CLI_COMMON_READER_H

#include "base/arena.h"

/* A longer line is returned in several chunks. */
enum { QL_READER_BYTES = 256 * 1024 };

struct ql_reader {
    const char *name; /* of the open file, for messages */
    int fd;
    bool is_regular;
    bool has_failed;     /* some file could not be read, and the user was told */
    bool hides_progress; /* the caller may set this */

    char *const *paths;
    char *buffer;
    ql_span unread;
    struct ql_arena arena;
    struct ql_inflater *inflater; /* NULL unless the open file is gzip */
    char *input_buffer;
    ql_span input;
    bool is_at_end;
    uint64_t size;
    uint64_t bytes_read;
    size_t last_read_length;
    uint64_t next_progress_ms;
};

/* Whether an operand is "-", or an existing path that is not a directory. False for NULL. */
bool ql_is_file_operand(const char *name);

/* `paths` is NULL-terminated. An empty list, or "-", means stdin. */
struct ql_reader ql_reader_of(char *const *paths);
/* Opens the next file that can be read. After the last file, frees the reader's memory and returns false. */
bool ql_reader_next_file(struct ql_reader *reader);

/* The bytes that have arrived, valid until the next call. Empty at the end of the open file. */
ql_span ql_reader_chunk(struct ql_reader *reader);
/* Like ql_reader_chunk, but does not split a message of several lines if the rest is available. */
ql_span ql_reader_messages(struct ql_reader *reader);
/* Whether reading the next line may block. */
bool ql_reader_would_wait(const struct ql_reader *reader);

#endif

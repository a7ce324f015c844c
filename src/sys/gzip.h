/* gzip through zlib, which is linked statically and hidden. All memory comes from arenas, not from malloc. */
#ifndef QL_SYS_GZIP_H
#define QL_SYS_GZIP_H

#include "base/arena.h"

#define QL_GZIP_MAGIC "\x1f\x8b"
#define QL_GZIP_SUFFIX ".gz"

/* Returns one gzip member, or nothing if memory runs out. Call inside exclusive work. */
ql_span ql_gzip(ql_span text, struct ql_arena *arena);

/* NULL if memory runs out. */
struct ql_inflater *ql_inflater_new(struct ql_arena *arena);
/* Advances `input`. Returns the length of the text, 0 if more input is needed, or -EBADMSG. */
long ql_inflate(struct ql_inflater *inflater, ql_span *input, char *text, size_t capacity);
/* Input that ends in the middle of a member was truncated. */
bool ql_inflater_is_in_member(const struct ql_inflater *inflater);

/* Reads a gzip file by lines, and holds no descriptor between reads. */
struct ql_gzip_lines {
    uint64_t limit; /* how far to read the file, which the caller may set */
    ql_span unread; /* at the end, a last line that has no newline */
    int error;      /* -errno; -ENODATA for a truncated file, and -EBADMSG for a corrupt one */

    struct ql_arena arena;
    const char *path;
    uint64_t offset;
    struct ql_inflater *inflater;
    char *input_buffer;
    ql_span input;
    char *buffer;
    size_t capacity;
};

/* `lines` must be zeroed or open, and must not move until it is closed. */
void ql_gzip_lines_open(struct ql_gzip_lines *lines, const char *path);
/* The line includes its newline, and is valid until the next call. False at the end, the limit or an error. */
bool ql_gzip_next_line(struct ql_gzip_lines *lines, ql_span *line);
void ql_gzip_lines_close(struct ql_gzip_lines *lines);

#endif

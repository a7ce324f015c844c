/* Copies of lines that `thin` made or `merge` held back, until they are judged. */
#ifndef QL_AUTO_PENDING_H
#define QL_AUTO_PENDING_H

#include "base/platform.h"
#include "judge/context.h"

struct ql_pending_line {
    struct ql_line line;
    struct ql_preparation preparation;
    struct ql_standing standing;
    const void *held_by; /* NULL once it may go */
    uint64_t step;       /* of its error block */
    bool states_error;   /* it is an exception's own line, not the stack's */
    bool is_gone;
    char bytes[];
};

/* Starts zeroed, and takes memory only when it is needed. */
struct ql_pending {
    char *memory;
    size_t capacity;
    size_t length;
    size_t cursor; /* no line before it may go */
    size_t count;  /* of lines that are not gone */
};

static inline size_t ql_pending_size(size_t line_length)
{
    return sizeof(struct ql_pending_line) + (line_length + 1 + 7) / 8 * 8;
}

/* Makes room for lines of that many ql_pending_size bytes. False if memory is out, or 4 MiB are in use. */
bool ql_pending_reserve(struct ql_pending *pending, const struct ql_platform *platform, size_t bytes);
struct ql_pending_line *ql_pending_add(struct ql_pending *pending, const struct ql_line *line);
/* Adds the text with a newline, as a plain line. `taken_by` is as in ql_preparation. */
void ql_pending_add_frame(struct ql_pending *pending, ql_span text, uint64_t taken_by);
/* The first line that is not held, or NULL. It stays valid until the next is added. */
struct ql_pending_line *ql_pending_take(struct ql_pending *pending);
/* Lets the next line of this holder go, and returns it. `offset` starts at 0. */
struct ql_pending_line *ql_pending_release(struct ql_pending *pending, const void *holder, size_t *offset);
/* After a change was left half done. All lines may then go. */
void ql_pending_recover(struct ql_pending *pending);
void ql_pending_free(struct ql_pending *pending, const struct ql_platform *platform);

#endif

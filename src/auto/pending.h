/* A queue for the lines that `thin` made or `merge` holds, until they are judged. */
#ifndef QL_AUTO_PENDING_H
#define QL_AUTO_PENDING_H

#include "base/platform.h"
#include "judge/context.h"

struct ql_pending_line {
    struct ql_line line;
    struct ql_preparation preparation;
    struct ql_severity severity;
    const void *held_by; /* NULL once the line is released */
    uint64_t step;       /* the line's step in its error block */
    bool states_error;   /* the exception's own line, as opposed to the stack */
    bool is_gone;
    char bytes[];
};

/* Starts zeroed, and takes memory only when it is needed. */
struct ql_pending {
    char *memory;
    size_t capacity;
    size_t length;
    size_t cursor; /* no released line lies before this offset */
    size_t count;  /* of lines that are not gone */
};

static inline size_t ql_pending_size(size_t line_length)
{
    return sizeof(struct ql_pending_line) + (line_length + 1 + 7) / 8 * 8;
}

/* Makes room for `bytes`, a sum of ql_pending_size values. False if memory is out, or 4 MiB would be exceeded. */
bool ql_pending_reserve(struct ql_pending *pending, const struct ql_platform *platform, size_t bytes);
struct ql_pending_line *ql_pending_add(struct ql_pending *pending, const struct ql_line *line);
/* Adds the text with a newline, as a plain line. `taken_by` is as in ql_preparation. */
void ql_pending_add_frame(struct ql_pending *pending, ql_span text, uint64_t taken_by);
/* Takes the first line that is not held, or returns NULL. The line is valid until the next reserve or add. */
struct ql_pending_line *ql_pending_take(struct ql_pending *pending);
/* Releases and returns the holder's next line, or NULL. `offset` starts at 0. */
struct ql_pending_line *ql_pending_release(struct ql_pending *pending, const void *holder, size_t *offset);
/* Repairs the queue after a jump out of a change, and releases all lines. */
void ql_pending_recover(struct ql_pending *pending);
void ql_pending_free(struct ql_pending *pending, const struct ql_platform *platform);

#endif

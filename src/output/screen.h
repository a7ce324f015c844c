/* What must go out before a write, so that holding text changes no order that a reader could rely on. */
#ifndef QL_OUTPUT_SCREEN_H
#define QL_OUTPUT_SCREEN_H

#include <sys/uio.h>

#include "output/writer.h"

/*
 * A stdout that stands apart may carry data, written by whichever thread of a pool is free. There, order outranks
 * joining a line's pieces by thread, unless the host is Python or the rules tell threads apart.
 */
bool ql_order_matters(const struct ql_writer *writer, ql_fd_class class);
/* These two with no writer locked. The next write on such a stream, from any thread, continues this writer's line. */
void ql_leave_line_open(struct ql_writer *writer);
/* Returns whether the write continues another thread's line, which may hold wanted text and so shows. */
bool ql_flush_earlier_text(struct ql_writer *writer, ql_fd_class class, bool is_from_stdio, bool brings_data);

/* False where that is sure to have nothing to do, for a write without data and outside a signal handler. */
static inline bool ql_may_follow_earlier_text(const struct ql_writer *writer, ql_fd_class class, enum ql_buffer buffer)
{
    if (buffer == QL_STDIO_BUFFER && QL_PEEK(ql_state.tails[QL_HOSTS_OWN_BUFFER][QL_STDOUT]))
        return true;
    if (!(class & QL_FD_STANDS_APART))
        return QL_PEEK(writer->author->writers[class & QL_FD_STDERR ? QL_STDOUT : QL_STDERR].is_watched);
    const struct ql_writer *open = QL_PEEK(ql_state.open_line);
    return open && open != writer;
}

/* For a write to a terminal: whether this process has switched it to its second screen, where no text is a line. */
bool ql_draws_screen(const struct iovec *pieces, size_t count, ql_fd_class class);

/* Whether a write follows the one that hid the cursor. That is a live display's first frame, from any thread. */
bool ql_starts_display(ql_span last_piece);

/* False where that is sure to have nothing to do. The piece is not empty, and its last byte rules most out. */
static inline bool ql_may_start_display(ql_span last_piece)
{
    return QL_PEEK(ql_state.has_just_hidden_cursor) ||
           (last_piece.bytes[last_piece.length - 1] == 'l' && ql_span_ends(last_piece, QL_HIDE_CURSOR));
}

#endif

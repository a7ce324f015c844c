/* Reads one frame of a progress bar from its visible text. */
#ifndef QL_READING_FRAME_H
#define QL_READING_FRAME_H

#include "base/span.h"

enum ql_bar_kind {
    QL_NO_BAR, /* or one that only its \r gives away */
    QL_TQDM,
    QL_KERAS,
    QL_WGET, /* the rows of dots that it writes to a file */
};

struct ql_frame {
    enum ql_bar_kind kind;
    size_t length; /* what follows is a message that landed behind the frame */
    ql_span title;
    ql_span postfix;
    uint64_t done; /* this and the total in thousandths, and 0 if unknown */
    uint64_t total;
    bool has_clock;
    uint64_t elapsed_ms;
};

/* The kind is QL_NO_BAR unless the text starts with a whole frame. */
void ql_read_frame(struct ql_frame *frame, ql_span text);
/* Reads any text as a frame: all of it is the title, and "3/10" its progress. */
struct ql_frame ql_plain_frame_of(ql_span text);
/* The same for a frame and its newer states. */
uint64_t ql_frame_identity(const struct ql_frame *frame);

static inline bool ql_frame_is_last(const struct ql_frame *frame)
{
    return frame->total && frame->done >= frame->total;
}

#endif

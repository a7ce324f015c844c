/* Parses one frame of a progress bar from the frame's visible text. */
#ifndef QL_READING_FRAME_H
#define QL_READING_FRAME_H

#include "base/span.h"

enum ql_bar_kind {
    QL_NO_BAR, /* also for a bar that only its \r reveals */
    QL_TQDM,
    QL_KERAS,
    QL_WGET, /* the rows of dots that wget writes to a file */
};

struct ql_frame {
    enum ql_bar_kind kind;
    size_t length; /* any text beyond this length is a message that was printed behind the frame */
    ql_span title;
    ql_span postfix;
    uint64_t done; /* `done` and `total` are in thousandths, and 0 if unknown */
    uint64_t total;
    bool has_clock;
    uint64_t elapsed_ms;
};

/* Sets the kind to QL_NO_BAR unless the text starts with a whole frame. */
void ql_read_frame(struct ql_frame *frame, ql_span text);
/* Treats any text as a frame: the whole text is the title, and a count such as "3/10" is the progress. */
struct ql_frame ql_plain_frame_of(ql_span text);
/* Returns a hash that all frames of one bar share. */
uint64_t ql_frame_identity(const struct ql_frame *frame);

static inline bool ql_frame_is_last(const struct ql_frame *frame)
{
    return frame->total && frame->done >= frame->total;
}

#endif

/* Finds where a frame ends, and where a message behind the frame begins. */
#ifndef QL_AUTO_DRAWING_H
#define QL_AUTO_DRAWING_H

#include "reading/reading.h"

/* A frame, and how it got onto the screen. */
struct ql_drawing {
    struct ql_reading reading; /* of the frame alone */
    struct ql_frame frame;
    int64_t row;
    bool follows_return;
    bool is_in_display; /* a row of several that are redrawn together; each row is a bar */
    bool must_show;
};

/*
 * Reads the frame that starts the text. The caller sets `row`, `follows_return` and `is_in_display`. A plain frame has
 * no end marker, so its end is taken from the previous frame. Extra text is split off if it is certainly a message, and
 * forces the frame to show if it may be a message.
 */
void ql_read_drawing(struct ql_drawing *drawing, struct ql_reading *reading, ql_span frame_before, bool ends_line);

#endif

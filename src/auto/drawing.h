/* Where a frame ends, and the message behind it begins. */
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
 * The frame that starts the text; the caller says how it got there. A plain frame does not say where it ends, but the
 * frame before it does. What it has beyond that one is left out where it is surely a message, and makes the frame show
 * where it may be one.
 */
void ql_read_drawing(struct ql_drawing *drawing, struct ql_reading *reading, ql_span frame_before, bool ends_line);

#endif

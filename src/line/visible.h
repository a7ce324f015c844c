/* Handles terminal codes. A line's visible text is the line without escape sequences and without its ending. */
#ifndef QL_LINE_VISIBLE_H
#define QL_LINE_VISIBLE_H

#include "base/span.h"

#define QL_ESCAPE '\x1b'
/* A live display starts with this code. The first frame follows with no code of its own. */
#define QL_HIDE_CURSOR "\x1b[?25l"

/* The length of the complete escape sequence that starts `text`, or 0. */
size_t ql_escape_length(ql_span text);

/* Strips the final \r\n or \n, and the carriage returns and backspaces around a redraw. */
ql_span ql_without_line_ends(ql_span raw);
/* Like ql_without_line_ends, but also strips escape sequences. `buffer` needs room for `raw`, and may stay unused. */
ql_span ql_visible_text(ql_span raw, char *buffer);
/* Returns where byte `visible_offset` of the visible text starts in `raw`, with the colour codes before that byte. */
size_t ql_raw_offset(ql_span raw, size_t visible_offset);

enum ql_colour_change { QL_COLOUR_UNCHANGED, QL_COLOUR_SET, QL_COLOUR_RESET };
/* Returns the effect of the last colour code in `raw`. */
enum ql_colour_change ql_last_colour_change(ql_span raw);
/* The length of the colour reset that starts `raw`, or 0. */
size_t ql_leading_reset_length(ql_span raw);
/* The length of the leading erase and cursor codes, which a live display writes to print a line above itself. */
size_t ql_leading_erasure_length(ql_span raw);
/* Whether the text moves the cursor or commands the terminal, and so must not wait for a newline. */
bool ql_is_redraw(ql_span raw);

#endif

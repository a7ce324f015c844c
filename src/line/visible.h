/* What a reader sees of a line: its text without terminal codes and without its ending. */
#ifndef QL_LINE_VISIBLE_H
#define QL_LINE_VISIBLE_H

#include "base/span.h"

#define QL_ESCAPE '\x1b'
/* A live display starts with this. Its first frame follows with no code of its own. */
#define QL_HIDE_CURSOR "\x1b[?25l"

/* The length of the complete escape sequence that starts `text`, or 0. */
size_t ql_escape_length(ql_span text);

/* Without the final \r\n or \n, and without the returns and backspaces around a redraw. */
ql_span ql_without_line_ends(ql_span raw);
/* Also without escape sequences. `buffer` has room for `raw`, and is used only if there are some. */
ql_span ql_visible_text(ql_span raw, char *buffer);
/* Where byte `visible_offset` of the visible text starts in `raw`, its own colour codes included. */
size_t ql_raw_offset(ql_span raw, size_t visible_offset);

enum ql_colour_change { QL_COLOUR_UNCHANGED, QL_COLOUR_SET, QL_COLOUR_RESET };
/* What the last colour code in `raw` does. */
enum ql_colour_change ql_last_colour_change(ql_span raw);
/* The length of the colour reset that starts `raw`, or 0. */
size_t ql_leading_reset_length(ql_span raw);
/* How much of its start erases or moves the cursor, as a live display does before it prints a line above itself. */
size_t ql_leading_erasure_length(ql_span raw);
/* Whether it moves the cursor or asks something of the terminal, and so must not wait for a newline. */
bool ql_is_redraw(ql_span raw);

#endif

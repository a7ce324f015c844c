/* A line is the unit that is judged: text up to a newline, a progress bar's frame, or unfinished text that was flushed.
 */
#ifndef QL_LINE_LINE_H
#define QL_LINE_LINE_H

#include "line/visible.h"
#include "match/pattern.h"

enum {
    QL_MATCHED_BYTES = 8 * 1024,
    QL_HELD_BYTES = QL_MATCHED_BYTES + 2, /* with \r\n */
};

enum ql_line_part {
    QL_WHOLE_LINE,
    QL_LONG_START,     /* of a line too long to hold, which is judged by its first bytes */
    QL_LONG_REST,      /* more of that line, which is never held */
    QL_TRAILING_RESET, /* glog resets its colour behind the newline; the reset goes where that line went */
    QL_UNJUDGED,       /* text that shows whatever the rules say */
};

struct ql_input {
    ql_span rest;
    bool goes_on;        /* its end is only where a buffer filled, so a frame there is not yet complete */
    bool holds_return;   /* one at its end waits for the next byte, as it may be half of a CRLF */
    bool draws_display;  /* a live one, whose last row has no newline and yet is complete */
    bool follows_return; /* starts false */
    unsigned line_count; /* of those taken from it; starts at 0 */
};

/* How likely a verdict leaves text to be read. A wildcard's file stands in for the stream. */
enum ql_exposure { QL_IS_HIDDEN, QL_IS_SET_ASIDE, QL_IS_SEEN };

struct ql_line {
    ql_span bytes; /* as printed; valid until the next line is asked for */
    enum ql_line_part part;
    bool has_controls;            /* other than a final newline */
    size_t seam;                  /* if not 0, the last offset at which another message may start */
    enum ql_exposure before_seam; /* the highest that a part before it would get by itself */
    bool is_prompt;               /* the host waits on it: only a rule's own pattern may hide it */
    bool needs_new_line;          /* if it shows: thin made it a line, and the stream is in mid-line */
    const struct ql_input *input; /* whose rest comes directly behind it, or NULL */
    /* Both NULL unless the rules look beyond the line. */
    struct ql_reading *reading;
    struct ql_preparation *preparation;

    /* Set as it is judged. */
    struct ql_subject subject; /* the visible text */
    bool ends_line;            /* false for a frame, and for unfinished text */
    bool is_trial;             /* take nothing from any limit */
    bool has_own_verdict;      /* false where it only goes with the text before it; it is not counted then */
    bool is_in_doubt;          /* it shows only for the sake of one of its parts */
    ql_span restored;          /* the hidden start of its message, which must show before it */
    size_t spared_bytes;       /* its start, which the verdict leaves alone: what precedes a cut, or erasing codes */
    struct ql_live_rule *spared_to; /* QUIETLOG_SPLIT, if that takes the start; NULL if the start shows */
};

/* Sets `subject` and `ends_line`. The buffer has QL_HELD_BYTES. */
static inline void ql_read_visible_text(struct ql_line *line, char *buffer)
{
    bool is_long = line->part == QL_LONG_START;
    line->ends_line = line->bytes.length && line->bytes.bytes[line->bytes.length - 1] == '\n';
    ql_span text = {line->bytes.bytes, line->bytes.length - line->ends_line};
    if (line->has_controls)
        text = ql_visible_text(ql_span_first(line->bytes, QL_HELD_BYTES), buffer);
    line->subject =
        (struct ql_subject){ql_span_first(text, QL_MATCHED_BYTES), is_long || text.length > QL_MATCHED_BYTES};
    line->ends_line |= is_long;
}

#endif

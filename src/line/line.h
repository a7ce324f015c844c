/* A line is the unit that is judged: text up to a newline, a progress bar's frame, or a flushed partial line. */
#ifndef QL_LINE_LINE_H
#define QL_LINE_LINE_H

#include "line/visible.h"
#include "match/pattern.h"

/* The start of each of quietlog's own lines. */
#define QL_NOTE_PREFIX "quietlog: "

enum {
    QL_MATCHED_BYTES = 8 * 1024,
    QL_HELD_BYTES = QL_MATCHED_BYTES + 2, /* with room for \r\n */
};

enum ql_line_part {
    QL_WHOLE_LINE,
    QL_LONG_START,     /* the start of a line too long to hold; these bytes decide the whole line's verdict */
    QL_LONG_REST,      /* a later part of a long line; never held */
    QL_TRAILING_RESET, /* glog resets its colour behind the newline; the reset shares that line's verdict */
    QL_UNJUDGED,       /* text that shows whatever the rules say */
};

struct ql_input {
    ql_span rest;
    bool continues;      /* the input ends only because a buffer filled, so a final frame is not yet complete */
    bool holds_return;   /* hold a final \r until the next byte, as the \r may be half of a CRLF */
    bool draws_display;  /* the input redraws a live display, whose last row is complete without a newline */
    bool follows_return; /* the last line taken ended in \r; starts false */
    unsigned line_count; /* lines taken from this input; starts at 0 */
};

/* How visible a verdict leaves text, least first. The file of a wildcard rule counts as the stream. */
enum ql_exposure { QL_IS_HIDDEN, QL_IS_REDIRECTED, QL_IS_SEEN };

struct ql_line {
    ql_span bytes; /* as printed; valid until the next line is taken */
    enum ql_line_part part;
    bool has_controls;            /* other than a final newline */
    size_t seam;                  /* if not 0, the last offset at which another message may start */
    enum ql_exposure before_seam; /* the highest exposure that any part before the seam would get alone */
    bool is_prompt;               /* the host waits for an answer, so only a rule with a pattern may hide the line */
    bool needs_new_line;          /* thin made this a line of its own, but the stream is in mid-line */
    const struct ql_input *input; /* the input whose `rest` directly follows the line, or NULL */
    /* Both are NULL unless a rule needs more than the line itself. */
    struct ql_reading *reading;
    struct ql_preparation *preparation;

    /* Set while the line is judged. */
    struct ql_subject subject; /* the visible text */
    bool ends_line;            /* false for a frame or a partial line */
    bool is_trial;             /* a dry run, which uses up no limit */
    bool has_own_verdict;      /* false if the line only shares the previous verdict; it is then not counted */
    bool is_in_doubt;          /* the line shows only because one of its parts would show */
    ql_span restored;          /* the hidden start of the line's message, which must show first */
    size_t kept_bytes;         /* leading bytes exempt from the verdict: the text before a cut, or erase codes */
    struct ql_live_rule *kept_bytes_file; /* the QUIETLOG_SPLIT rule if those bytes go to its file; NULL if they show */
};

/* Sets `subject` and `ends_line`. `buffer` must have QL_HELD_BYTES. */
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

/* Joins the fragments of writes, holds the partial line, and splits the bytes into lines. */
#ifndef QL_LINE_JOIN_H
#define QL_LINE_JOIN_H

#include "base/utf8.h"
#include "line/line.h"

/* How urgently a partial line must be flushed. The values are compared, so their order matters. */
enum ql_urgency {
    QL_NO_FLUSH,
    QL_FLUSH_DUE_FRAMES, /* only frames whose period is over; a partial line stays held */
    QL_FLUSH_IF_SEEN,    /* unless a rule would hide the partial line: the whole line may get a better verdict */
    QL_FLUSH_AS_PROMPT,  /* like QL_FLUSH_IF_SEEN, but wildcard rules do not apply */
    QL_FLUSH_NOW,        /* whatever the verdict, as there will be no later chance */
    QL_FLUSH_FOR_DUP,    /* like QL_FLUSH_NOW, but the log stays reachable, so a held error block can keep waiting */
    QL_FLUSH_AT_END,     /* the log is about to become unreachable, so bars also show their latest frame */
    QL_FLUSH_UNJUDGED,   /* the text may be data, so no rule applies */
};

/* Starts zeroed. The buffer comes last, so that its pages stay untouched until needed. */
struct ql_joiner {
    size_t held_length;
    size_t seam; /* `seam` and `before_seam` describe the held line; see ql_line */
    enum ql_exposure before_seam;
    bool held_has_controls;
    bool in_long_line;
    bool expects_reset; /* the last line ended with a colour still set */
    char held[QL_HELD_BYTES + QL_UTF8_MAX_BYTES];
};

/* Takes the next line from the input. Returns false when the input is used up; a partial line is then held. */
bool ql_join(struct ql_joiner *joiner, const struct ql_scanner *scanner, struct ql_input *input, struct ql_line *line);

/* Trims a new QL_LONG_START to QL_HELD_BYTES, rounded up to a whole character, and returns the excess to the input. */
void ql_shorten_long_start(struct ql_joiner *joiner, struct ql_input *input, struct ql_line *line);

static inline struct ql_line ql_held_line(const struct ql_joiner *joiner)
{
    return (struct ql_line){{joiner->held, joiner->held_length},
                            .has_controls = joiner->held_has_controls,
                            .seam = joiner->seam,
                            .before_seam = joiner->before_seam};
}

static inline bool ql_is_in_mid_line(const struct ql_joiner *joiner)
{
    return joiner->held_length || joiner->in_long_line;
}

/* Appends to the partial line. The bytes must fit in the buffer. */
void ql_joiner_hold(struct ql_joiner *joiner, ql_span bytes, bool has_controls);

#endif

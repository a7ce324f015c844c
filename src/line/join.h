/* Joins bytes, however they were cut into writes, and cuts them into lines. */
#ifndef QL_LINE_JOIN_H
#define QL_LINE_JOIN_H

#include "base/utf8.h"
#include "line/line.h"

/* How badly unfinished text must go out. */
enum ql_urgency {
    QL_NO_FLUSH,
    QL_FLUSH_DUE_FRAMES, /* only frames whose period is over; unfinished text stays */
    QL_FLUSH_IF_SEEN,    /* unless that would hide it: the whole line may yet earn a better verdict */
    QL_FLUSH_AS_PROMPT,  /* the same, and wildcards do not apply */
    QL_FLUSH_NOW,        /* there will be no later chance */
    QL_FLUSH_FOR_DUP,    /* the same, but the log stays within reach, so an error block can wait on */
    QL_FLUSH_AT_END,     /* the log is about to be lost: bars show how far they got */
    QL_FLUSH_UNJUDGED,   /* it may be data */
};

/* Starts zeroed. The buffer comes last, so that its pages stay untouched until they are needed. */
struct ql_joiner {
    size_t held_length;
    size_t seam; /* this and the next are the held line's; see ql_line */
    enum ql_exposure before_seam;
    bool held_has_controls;
    bool in_long_line;
    bool expects_reset; /* the last line ended with a colour on */
    char held[QL_HELD_BYTES + QL_UTF8_MAX_BYTES];
};

/* Takes the next line from the input. False once that is used up; an unfinished line at its end is then held. */
bool ql_join(struct ql_joiner *joiner, const struct ql_scanner *scanner, struct ql_input *input, struct ql_line *line);

/* Puts back what a QL_LONG_START that was just taken has beyond QL_HELD_BYTES and the end of a character. */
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

/* They must fit. */
void ql_joiner_hold(struct ql_joiner *joiner, ql_span bytes, bool has_controls);

#endif

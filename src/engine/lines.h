/*
 * Bytes, however they are cut -> lines -> verdicts -> an outlet. One ql_lines serves one thread on one stream.
 * The unit that is judged is a line, a redraw (a progress bar's frame), or an unfinished line that was released.
 */
#ifndef QL_ENGINE_LINES_H
#define QL_ENGINE_LINES_H

#include "engine/judge.h"

enum {
    QL_MATCHED_BYTES = 8 * 1024,
    QL_HELD_BYTES = QL_MATCHED_BYTES + 2, /* with \r\n */
    QL_PROMPT_BYTES = 256,
    QL_ESCAPE_BYTES = 16,
};

struct ql_unit {
    ql_span bytes;
    ql_span visible;
    bool starts_line;
};

/* Where judged text goes. Embed it as the first member of a larger struct to reach more from the callbacks. */
struct ql_outlet {
    struct ql_speaker speaker;
    char *visible_buffer; /* QL_HELD_BYTES */
    bool is_blocked;      /* set by `show` to make the feed stop early */

    /* Must take all of up to QL_HELD_BYTES. Of more it may take a part, if it sets `is_blocked`. */
    size_t (*show)(struct ql_outlet *outlet, ql_span bytes);
    /* False if the rule's file cannot be written; a moved line then shows. */
    bool (*write_file)(struct ql_outlet *outlet, struct ql_live_rule *rule, ql_span bytes);
    /* Told each verdict that names a rule or has copies, before its text goes out. May change the fate. */
    void (*decided)(struct ql_outlet *outlet, struct ql_verdict *verdict);
    /* Optional. Told of every unit before it is judged. */
    void (*preview)(struct ql_outlet *outlet, const struct ql_unit *unit);
};

/* Starts zeroed. The two buffers come last, so that their pages stay untouched until they are needed. */
struct ql_lines {
    size_t held_length;
    size_t unseen_prompt_length;
    bool held_has_controls;
    bool in_long_line;      /* the rest of the line follows `last` unread */
    bool in_mid_line;       /* the last unit had no newline */
    bool line_is_on_stream; /* text was shown since the last newline that was shown */
    bool stream_is_coloured;
    bool last_left_colour_on;
    uint8_t torn_escape_length;
    char torn_escape[QL_ESCAPE_BYTES]; /* what a long line's last piece ended in */
    struct ql_verdict last;
    struct ql_history history;
    char unseen_prompt[QL_PROMPT_BYTES]; /* unfinished text that a wildcard took, in case the host waits on it */
    char held[QL_HELD_BYTES];
};

/*
 * Returns how much it took: all, unless the outlet got blocked. An unfinished line is held. A redraw is judged at
 * once, unless `is_torn` says that the end of `input` is merely where a buffer filled.
 */
size_t ql_lines_feed(struct ql_lines *lines, struct ql_outlet *outlet, ql_span input, bool is_torn);

/* The short form. Does nothing and returns false, unless the input is one whole line with nothing to join or strip. */
bool ql_lines_feed_plain(struct ql_lines *lines, struct ql_outlet *outlet, ql_span input);

enum ql_release {
    QL_RELEASE_NOW,       /* there will be no later chance */
    QL_RELEASE_IF_SEEN,   /* unless that would hide it: then the whole line may yet earn a better verdict */
    QL_RELEASE_AS_PROMPT, /* the same, and wildcards do not apply */
    QL_RELEASE_UNJUDGED,  /* it turned out to be data */
};

/* Judges the held text as it stands. */
void ql_lines_release(struct ql_lines *lines, struct ql_outlet *outlet, enum ql_release how);
/* Moves the unfinished line of `from` to `to`, which must have none. Both must use one engine. */
void ql_lines_hand_over(struct ql_lines *from, struct ql_lines *to);
/* After the rules were edited, while the old engine is still readable. */
void ql_lines_carry_over(struct ql_lines *lines, const struct ql_engine *engine);
/* As new, without touching the buffers. */
void ql_lines_reset(struct ql_lines *lines);

#endif

/*
 * Tracks the progress bars of one log, and decides which frames show. A bar's first frame shows, and then one frame in
 * each period. The newest frame is held until the next replaces it. A held frame shows when its bar or its period ends,
 * before an error in the same log, as the process ends or stops, and as a prompt.
 */
#ifndef QL_AUTO_BARS_H
#define QL_AUTO_BARS_H

#include "auto/drawing.h"
#include "auto/pending.h"
#include "judge/context.h"

/* A longer frame always shows. One bar too many ends the bar that was drawn least recently. */
enum { QL_MAX_BARS = 32, QL_FRAME_BYTES = 2048 };

struct ql_bar {
    uint64_t drawn; /* the frame_count at the last draw; 0 if the slot is free */
    enum ql_bar_kind kind;
    uint64_t labels;
    uint64_t title;
    uint64_t done;
    uint64_t total;
    int64_t row;
    uint64_t shown_ms;
    uint64_t due_ms;      /* when a held frame must show */
    uint64_t final_state; /* the `state` of a final frame that was shown */
    uint64_t state;       /* a hash of the newest frame's title, clock and postfix */
    uint64_t held_by;     /* the thin's identity while the newest frame is held; else 0 */
    unsigned lines_since; /* other lines printed since the last draw */
    bool is_finished;
    bool is_erased;
    bool is_in_display;
    bool has_seen_newline;
    size_t length;
};

/* Starts zeroed. The texts come last, so that their pages stay untouched until they are needed. */
struct ql_bars {
    size_t count;     /* of slots that were ever used */
    uint32_t holding; /* a bit for each bar that holds a frame */
    uint64_t frame_count;
    struct ql_bar *latest;
    struct ql_bar bars[QL_MAX_BARS];
    char texts[QL_MAX_BARS][QL_FRAME_BYTES];
};

/* These functions add the frames that they show or hide to `out`: at most one for each bar, plus one. */

/* Returns false for a new row of a display. The row may be a message, so the caller must treat it as one. */
bool ql_bars_draw(struct ql_bars *bars, struct ql_context *context, struct ql_drawing *drawing, struct ql_pending *out);
/* Whether the frame would be held if it were drawn now. */
bool ql_bars_would_hold(struct ql_bars *bars, struct ql_context *context, struct ql_drawing *drawing);
/* Call when a line has overwritten its row. The line may be the last frame of a plain bar in that row. */
void ql_bars_overwrite(struct ql_bars *bars, const struct ql_drawing *drawing, struct ql_pending *out);
void ql_bars_erase(struct ql_bars *bars, int64_t row);
void ql_bars_on_newline(struct ql_bars *bars, int64_t row, bool is_in_display, struct ql_pending *out);
/* Call before a line that is no frame goes out. A line below a display ends the display. */
void ql_bars_on_line(struct ql_bars *bars, bool is_in_display, struct ql_pending *out);
/* Shows the newest frame if it looks like a prompt. Showing any frame would defeat thin in a job that reads a pipe. */
void ql_bars_show_prompt(struct ql_bars *bars, struct ql_pending *out);
/* Shows the held frames whose period is over. */
void ql_bars_show_due(struct ql_bars *bars, uint64_t now_ms, struct ql_pending *out);
void ql_bars_show_all(struct ql_bars *bars, struct ql_pending *out);

/* When the first held frame is due, or 0. `has_text` says that the screen has a frame that is not yet drawn. */
uint64_t ql_bars_due_ms(const struct ql_bars *bars, bool has_text);
/* The newest frame, if it belongs to a plain bar in this row; else empty. */
ql_span ql_bars_plain_text(const struct ql_bars *bars, int64_t row);

#endif

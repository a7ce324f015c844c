/* The progress bars that are open in one log, and which of their frames show. */
#ifndef QL_AUTO_BARS_H
#define QL_AUTO_BARS_H

#include "auto/drawing.h"
#include "auto/pending.h"
#include "judge/context.h"

/* A longer frame always shows, and one more bar ends the one that has rested longest. */
enum { QL_MAX_BARS = 32, QL_FRAME_BYTES = 2048 };

struct ql_bar {
    uint64_t drawn; /* when, counted in frames; 0 if this place is free */
    enum ql_bar_kind kind;
    uint64_t labels;
    uint64_t title;
    uint64_t done;
    uint64_t total;
    int64_t row;
    uint64_t shown_ms;
    uint64_t due_ms;      /* when a frame that waits is to show */
    uint64_t final_state; /* the clock and postfix of a last frame that has shown */
    uint64_t state;       /* the same, of the newest frame */
    uint64_t held_by;     /* the rule's identity, while the newest frame has neither shown nor been hidden */
    unsigned lines_since; /* other lines, since it was drawn */
    bool is_finished;
    bool is_erased;
    bool is_in_display;
    bool has_seen_newline;
    size_t length;
};

/* Starts zeroed. The texts come last, so that their pages stay untouched until they are needed. */
struct ql_bars {
    size_t count;     /* of places that were ever used */
    uint32_t holding; /* a bit for each bar that holds a frame */
    uint64_t frame_count;
    struct ql_bar *latest;
    struct ql_bar bars[QL_MAX_BARS];
    char texts[QL_MAX_BARS][QL_FRAME_BYTES];
};

/* Each of these adds to `out` the frames that it decides on: at most one for each bar, and one more. */

/* False for a display's row that is new. It may be a message, so the caller passes it on as one. */
bool ql_bars_draw(struct ql_bars *bars, struct ql_context *context, struct ql_drawing *drawing, struct ql_pending *out);
/* Whether drawing it now would only make it wait. */
bool ql_bars_would_hold(struct ql_bars *bars, struct ql_context *context, struct ql_drawing *drawing);
/* A line has replaced what stood in its row. It may be the last frame of a plain bar there. */
void ql_bars_overwrite(struct ql_bars *bars, const struct ql_drawing *drawing, struct ql_pending *out);
void ql_bars_erase(struct ql_bars *bars, int64_t row);
void ql_bars_on_newline(struct ql_bars *bars, int64_t row, bool is_in_display, struct ql_pending *out);
/* A line that is no frame is about to go out. One that stands under a display ends it. */
void ql_bars_on_line(struct ql_bars *bars, bool is_in_display, struct ql_pending *out);
/* Shows the newest frame if it asks something. Showing any would end thinning for a job that reads a pipe. */
void ql_bars_show_prompt(struct ql_bars *bars, struct ql_pending *out);
/* Shows the frames that have waited until their period was over. */
void ql_bars_show_due(struct ql_bars *bars, uint64_t now_ms, struct ql_pending *out);
/* Shows how far each bar got. */
void ql_bars_show_all(struct ql_bars *bars, struct ql_pending *out);

/* When the first is due; 0 if none waits. `has_text` says that a bar's next frame is not yet drawn. */
uint64_t ql_bars_due_ms(const struct ql_bars *bars, bool has_text);
/* The newest frame, if it is of a plain bar that stands in this row. */
ql_span ql_bars_plain_text(const struct ql_bars *bars, int64_t row);

#endif

/*
 * Turns a progress bar's output into plain lines, by tracking the cursor just enough to know each text's row. A frame
 * is a known bar (tqdm, Keras, wget), or plain text that \r, \b or a cursor movement overwrites. Plain frames are of
 * one bar if they have the same words, or the same first word beside a count or a percentage. bars.h picks what shows.
 */
#ifndef QL_AUTO_THIN_H
#define QL_AUTO_THIN_H

#include "auto/bars.h"

/* The most that one call adds to its `out`. */
#define QL_THIN_OUTPUT_BYTES \
    ((QL_MAX_BARS + 2) * ql_pending_size(QL_FRAME_BYTES) + ql_pending_size(QL_HELD_BYTES) + 16 * ql_pending_size(0))

/* One log's cursor state. All threads that write to the log share it, since any may draw a bar. Starts zeroed. */
struct ql_screen {
    _Atomic(const struct ql_context *) holder; /* of the lock */
    atomic_bool is_used;
    atomic_bool has_text;
    _Atomic uint64_t due_ms; /* ql_bars_due_ms at the last unlock */
    bool has_seen_data;      /* binary data came, so nothing later is a frame */
    bool has_return_lines;   /* the log's lines end in a bare \r, so \r overwrites nothing */
    int64_t row;
    int64_t display_end; /* earlier rows were written once, and are being redrawn */
    enum {
        QL_ON_NEW_LINE,
        QL_AFTER_RETURN, /* the next text overwrites something */
        QL_BEHIND_FRAME,
        QL_UNDER_FRAME, /* only newlines came after the frame */
    } cursor;
    unsigned blank_lines; /* held below a frame, and dropped if another frame follows */
    size_t label_length;  /* a launcher labels a line once, however many frames it has */
    size_t length;
    const struct ql_context *source; /* who wrote the end of `text`; only compared */
    size_t backspaced_length;        /* what backspaces left of the last frame */
    struct ql_reading reading;       /* of `text`, like `drawing`; too large for a handler's stack */
    struct ql_drawing drawing;
    char text[QL_HELD_BYTES]; /* written since the cursor last moved back */
    struct ql_bars bars;
};

static inline bool ql_has_bars(const struct ql_context *context)
{
    return context->screen && atomic_load_explicit(&context->screen->is_used, memory_order_relaxed);
}

/* When a held frame must show even without more output; 0 if none is held, and in a saved log. */
static inline uint64_t ql_frames_due_ms(const struct ql_context *context)
{
    return context->screen && !context->is_saved_log ? context->screen->due_ms : 0;
}

/* Gives up soon, because the holder may be code that a signal interrupted. The functions below need the lock. */
bool ql_screen_lock(struct ql_screen *screen, const struct ql_context *holder);
void ql_screen_unlock(struct ql_screen *screen);

/* A quick test that needs no lock: false for most lines of a log without bars. The line needs its reading. */
bool ql_may_be_drawn(const struct ql_line *line);
/* Whether the line must go through ql_thin. Any other line goes to ql_thin_on_line, and stays unchanged. */
bool ql_thin_takes(struct ql_screen *screen, struct ql_context *context, const struct ql_line *line);
/* Reads one frame or message. Returns the message as a whole line in `buffer` (QL_HELD_BYTES), or an empty span. */
ql_span ql_thin(struct ql_screen *screen, struct ql_context *context, ql_span *unread, struct ql_pending *out,
                char *buffer);
void ql_thin_on_line(struct ql_screen *screen, const struct ql_line *line, struct ql_pending *out);
/* Shows every held frame. Called before an error, and at the end. */
void ql_thin_show_newest(struct ql_screen *screen, struct ql_pending *out);
/* Completes the unfinished frame if it would show, or in any case with `is_due`. Returns as ql_thin does. */
ql_span ql_thin_flush(struct ql_screen *screen, struct ql_context *context, bool is_due, struct ql_pending *out,
                      char *buffer);

#endif

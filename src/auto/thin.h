/*
 * Turns what a bar writes into plain lines. It follows the cursor as a terminal would, just far enough to know which
 * text is a frame, which is a message, and in which row it stands. bars.h decides which frames show.
 */
#ifndef QL_AUTO_THIN_H
#define QL_AUTO_THIN_H

#include "auto/bars.h"

/* The most that one call adds to its `out`. */
#define QL_THIN_OUTPUT_BYTES \
    ((QL_MAX_BARS + 2) * ql_pending_size(QL_FRAME_BYTES) + ql_pending_size(QL_HELD_BYTES) + 16 * ql_pending_size(0))

/* One log's cursor. The threads that write there share it, since any of them may draw a bar. Starts zeroed. */
struct ql_screen {
    _Atomic(const struct ql_context *) holder; /* of the lock */
    atomic_bool is_used;
    atomic_bool has_text;
    _Atomic uint64_t due_ms; /* as ql_bars_due_ms said when the lock was last released */
    bool has_seen_data;      /* so no later bytes are a frame, whatever they look like */
    bool has_return_lines;   /* its lines end in a return alone, so a return replaces nothing */
    int64_t row;
    int64_t display_end; /* the rows before it have been written once, and are being written again */
    enum {
        QL_ON_NEW_LINE,
        QL_AFTER_RETURN, /* what is written now replaces something */
        QL_BEHIND_FRAME,
        QL_UNDER_FRAME, /* only newlines came since */
    } cursor;
    unsigned blank_lines; /* under a frame: they are real unless another frame follows */
    size_t label_length;  /* a launcher labels a line once, however many frames it has */
    size_t length;
    const struct ql_context *source; /* of the text's end; only compared */
    size_t backspaced_length;        /* of the last frame, where backspaces removed only its end */
    struct ql_reading reading;       /* this and the next are of that text, and too large for a handler's stack */
    struct ql_drawing drawing;
    char text[QL_HELD_BYTES]; /* since the cursor last moved back */
    struct ql_bars bars;
};

static inline bool ql_has_bars(const struct ql_context *context)
{
    return context->screen && atomic_load_explicit(&context->screen->is_used, memory_order_relaxed);
}

/* When a frame is to show though no more comes; 0 if none waits. A saved log has no such time. */
static inline uint64_t ql_frames_due_ms(const struct ql_context *context)
{
    return context->screen && !context->is_saved_log ? context->screen->due_ms : 0;
}

/* Never waits long, as its holder may be the code that a signal interrupted. The calls below need it. */
bool ql_screen_lock(struct ql_screen *screen, const struct ql_context *holder);
void ql_screen_unlock(struct ql_screen *screen);

/* A quick test that needs no lock: false for most lines of a log without bars. The line needs its reading. */
bool ql_may_be_drawn(const struct ql_line *line);
/* Whether the line must go through ql_thin. Any other goes to ql_thin_on_line, and stays as it is. */
bool ql_thin_takes(struct ql_screen *screen, struct ql_context *context, const struct ql_line *line);
/*
 * Reads up to the end of one frame or message. Returns the message as a whole line, or nothing; it lies in `buffer`,
 * which has QL_HELD_BYTES.
 */
ql_span ql_thin(struct ql_screen *screen, struct ql_context *context, ql_span *unread, struct ql_pending *out,
                char *buffer);
void ql_thin_on_line(struct ql_screen *screen, const struct ql_line *line, struct ql_pending *out);
/* Before an error, and at the end. */
void ql_thin_show_newest(struct ql_screen *screen, struct ql_pending *out);
/*
 * No more came for a while: a plain frame is taken to be complete, if it is to show. Where frames are due, any
 * is. Returns as ql_thin does.
 */
ql_span ql_thin_flush(struct ql_screen *screen, struct ql_context *context, bool is_due, struct ql_pending *out,
                      char *buffer);

#endif

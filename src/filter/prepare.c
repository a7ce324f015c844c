#include "filter/prepare.h"

#include "base/utf8.h"

/* Without room for all that one step can add, nothing is thinned or held. */
static bool has_room(struct ql_preparer *preparer, const struct ql_context *context)
{
    return ql_pending_reserve(&preparer->pending, preparer->platform = context->engine->platform,
                              QL_THIN_OUTPUT_BYTES + ql_pending_size(QL_HELD_BYTES + QL_UTF8_MAX_BYTES));
}

static struct ql_screen *lock_screen(struct ql_preparer *preparer, const struct ql_context *context)
{
    return context->screen && has_room(preparer, context) && ql_screen_lock(context->screen, context) ? context->screen
                                                                                                      : NULL;
}

static bool is_judged(const struct ql_line *line)
{
    return line->part == QL_WHOLE_LINE || line->part == QL_LONG_START;
}

/* Another thread may have begun a bar since ql_preparer_may_copy was asked. */
static bool can_be_copied(const struct ql_line *line)
{
    return is_judged(line) && line->bytes.length <= QL_HELD_BYTES + QL_UTF8_MAX_BYTES;
}

/* Only whole lines and the starts of long ones have any text. */
static inline void read_line(struct ql_preparer *preparer, const struct ql_context *context, struct ql_line *line)
{
    if (is_judged(line))
        ql_read_visible_text(line, context->scratch->visible_text);
    ql_read(line->reading = &preparer->reading, is_judged(line) ? line->subject.text : QL_SPAN(""));
    line->preparation = &preparer->preparation;
}

__attribute__((noinline)) static bool route_among_held(struct ql_preparer *preparer, struct ql_context *context,
                                                       struct ql_history *history, const struct ql_line *line,
                                                       bool is_error)
{
    struct ql_screen *screen =
        is_error && ql_has_bars(context) && can_be_copied(line) ? lock_screen(preparer, context) : NULL;
    if (screen) {
        ql_thin_show_newest(screen, &preparer->pending);
        ql_screen_unlock(screen);
    }
    if (preparer->merger.held_count && !ql_merges(context) && is_judged(line))
        ql_merge_flush(&preparer->merger, context, true, &preparer->pending);
    bool follows_blocks = ql_merges(context) && is_judged(line) && (is_error || preparer->merger.block_count);
    if (follows_blocks && (preparer->pending.count || has_room(preparer, context)) &&
        ql_merge_holds(&preparer->merger, context, history, line, &preparer->pending))
        return true;
    if (preparer->pending.count == preparer->merger.held_count)
        return false;
    ql_pending_add(&preparer->pending, line);
    return true;
}

/* Routes a line that is no frame. Returns as ql_prepare does. */
static inline bool route_line(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                              const struct ql_line *line)
{
    preparer->preparation = (struct ql_preparation){.is_forwarded = context->is_forwarded};
    bool is_error = is_judged(line) && ql_read_level(line->reading, &history->levels) >= QL_ERROR;
    bool involves_others =
        is_error || preparer->pending.count || preparer->merger.held_count || preparer->merger.block_count;
    return involves_others && route_among_held(preparer, context, history, line, is_error);
}

static void route_message(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                          ql_span message)
{
    struct ql_line line = {message, .has_controls = true, .needs_new_line = true};
    if (!message.length)
        return;
    read_line(preparer, context, &line);
    if (!route_line(preparer, context, history, &line))
        ql_pending_add(&preparer->pending, &line);
}

/* Whether thin takes the line, which ql_take_prepared then reads frame by frame. */
__attribute__((noinline)) static bool goes_to_screen(struct ql_preparer *preparer, struct ql_context *context,
                                                     const struct ql_line *line)
{
    struct ql_screen *screen = can_be_copied(line) && !context->is_forwarded ? lock_screen(preparer, context) : NULL;
    if (!screen)
        return false;
    bool is_taken = ql_thin_takes(screen, context, line);
    if (is_taken)
        preparer->unread =
            (ql_span){memcpy(preparer->unread_bytes, line->bytes.bytes, line->bytes.length), line->bytes.length};
    else
        ql_thin_on_line(screen, line, &preparer->pending);
    ql_screen_unlock(screen);
    return is_taken;
}

inline bool ql_prepare(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                       struct ql_line *line)
{
    QL_ASSERT(!preparer->unread.length && preparer->pending.count == preparer->merger.held_count);
    preparer->is_used = true;
    preparer->ends_in_return = line->has_controls && ql_span_ends(line->bytes, "\r");
    preparer->platform = context->engine->platform;
    read_line(preparer, context, line);
    if (is_judged(line))
        ql_reading_from_cache(line->reading, &history->levels, &preparer->cache);
    bool may_be_frame = ql_has_bars(context) ||
                        (context->screen && context->engine->first_thin && is_judged(line) && ql_may_be_drawn(line));
    return (may_be_frame && goes_to_screen(preparer, context, line)) || route_line(preparer, context, history, line);
}

/* Returns false if another thread holds the screen's lock, or memory is out. */
static bool read_next_frame(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history)
{
    struct ql_screen *screen = lock_screen(preparer, context);
    if (!screen)
        return false;
    ql_span message = ql_thin(screen, context, &preparer->unread, &preparer->pending, preparer->message);
    ql_screen_unlock(screen);
    route_message(preparer, context, history, message);
    return true;
}

bool ql_take_prepared(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                      struct ql_line *line)
{
    while (ql_preparer_has_lines(preparer)) {
        const struct ql_pending_line *next = ql_pending_take(&preparer->pending);
        if (next) {
            *line = next->line;
            preparer->preparation = next->preparation;
            if (context->was_judged)
                context->is_forwarded = next->preparation.is_forwarded;
            read_line(preparer, context, line);
            if (next->preparation.is_frame)
                ql_read_level(line->reading, NULL);
            else
                line->reading->severity = next->severity;
            return true;
        }
        if (preparer->pending.count && !has_room(preparer, context)) {
            ql_merge_flush(&preparer->merger, context, true, &preparer->pending);
        } else if (!preparer->unread.length) {
            return false;
        } else if (!read_next_frame(preparer, context, history)) {
            *line = (struct ql_line){preparer->unread, QL_UNJUDGED, .has_controls = true};
            preparer->preparation = (struct ql_preparation){0};
            read_line(preparer, context, line);
            preparer->unread.length = 0;
            return true;
        }
    }
    return false;
}

inline void ql_finish_preparing(struct ql_preparer *preparer, struct ql_context *context, struct ql_line *line)
{
    struct ql_reading *reading = line->reading;
    struct ql_preparation *preparation = line->preparation;
    if (!is_judged(line))
        return;
    if (context->is_saved_log && ql_prefix(reading)->timestamp_count &&
        ql_log_clock_advance(&preparer->clock,
                             ql_time_of(ql_span_from(reading->text, ql_prefix(reading)->timestamps[0].start))))
        context->log_time_offset_ms = preparer->clock.ms - context->now_ms;
    if (!preparation->is_frame && reading->line.length) {
        size_t slot = ql_rank_slot(reading->labels);
        preparation->continues_message = ql_continues_message(&preparer->openings[slot], reading);
        preparation->start_has_shown = preparation->continues_message && preparer->has_shown[slot];
        if (context->engine->streams_with_repeats >> context->stream & 1) {
            preparation->is_repeat = ql_text_hash(reading) == preparer->last_text;
            preparer->last_text = ql_text_hash(reading);
        }
    }
    if ((reading->labels.length || context->merging.authors != QL_CERTAIN_LABELS) && ql_merges(context))
        ql_merge_identify(&preparer->merger, context, line);
    /* The line's start has gone out, so its end must not be merged. A bar is different: it overwrites its row. */
    if (preparer->in_mid_line && !preparation->is_frame)
        preparation->author = 0;
    preparer->in_mid_line = !line->ends_line && !ql_frame(reading)->kind;
}

inline void ql_track_verdict(struct ql_preparer *preparer, struct ql_line *line, const struct ql_verdict *verdict)
{
    const struct ql_preparation *preparation = line->preparation;
    if (!preparation)
        return;
    size_t slot = ql_rank_slot(line->reading->labels);
    if (verdict->fate == QL_HIDE || preparer->hidden_starts[slot])
        line->restored = ql_restore(preparer->hidden_starts, preparer->platform, line, verdict);
    if (!preparation->is_frame && line->reading->text.length)
        preparer->has_shown[slot] = preparation->start_has_shown || verdict->fate == QL_SHOW;
}

/* The newest frame may be the prompt. */
static bool needs_newest_frames(enum ql_urgency urgency)
{
    return urgency == QL_FLUSH_AS_PROMPT || urgency >= QL_FLUSH_AT_END;
}

void ql_prepare_flush(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                      enum ql_urgency urgency)
{
    struct ql_screen *screen = ql_has_bars(context) ? lock_screen(preparer, context) : NULL;
    if (screen) {
        bool ends_text = needs_newest_frames(urgency) || urgency == QL_FLUSH_DUE_FRAMES;
        ql_span message = ql_thin_flush(screen, context, ends_text, &preparer->pending, preparer->message);
        if (urgency == QL_FLUSH_DUE_FRAMES)
            ql_bars_show_due(&screen->bars, context->now_ms, &preparer->pending);
        else if (urgency == QL_FLUSH_AS_PROMPT)
            ql_bars_show_prompt(&screen->bars, &preparer->pending);
        else if (needs_newest_frames(urgency))
            ql_thin_show_newest(screen, &preparer->pending);
        ql_screen_unlock(screen);
        route_message(preparer, context, history, message);
    }
    if (preparer->merger.held_count && urgency != QL_FLUSH_FOR_DUP && urgency != QL_FLUSH_DUE_FRAMES)
        ql_merge_flush(&preparer->merger, context, urgency >= QL_FLUSH_NOW, &preparer->pending);
}

bool ql_preparer_may_copy(const struct ql_preparer *preparer, const struct ql_context *context)
{
    return preparer->merger.held_count || ql_has_bars(context);
}

bool ql_preparer_has_text(const struct ql_preparer *preparer, const struct ql_context *context, enum ql_urgency urgency)
{
    return ql_preparer_has_lines(preparer) ||
           (ql_has_bars(context) && (needs_newest_frames(urgency) || urgency == QL_FLUSH_DUE_FRAMES ||
                                     atomic_load(&context->screen->has_text)));
}

void ql_preparer_recover(struct ql_preparer *preparer, const struct ql_context *context)
{
    if (!preparer->is_used)
        return;
    if (context->screen && context->screen->holder == context)
        ql_screen_unlock(context->screen);
    preparer->unread.length = 0;
    ql_pending_recover(&preparer->pending);
    preparer->merger.held_count = preparer->merger.block_count = 0;
}

void ql_preparer_reset(struct ql_preparer *preparer)
{
    if (!preparer->is_used && !preparer->pending.memory)
        return;
    ql_hidden_starts_free(preparer->hidden_starts, preparer->platform);
    ql_pending_free(&preparer->pending, preparer->platform);
    memset(preparer, 0, offsetof(struct ql_preparer, unread_bytes));
}

#include "filter/prepare.h"

#include "base/utf8.h"
#include "line/visible.h"
#include "reading/shape.h"

/* Without room for all that one step can add, nothing is thinned or held. */
static bool has_room(struct ql_preparer *preparer, const struct ql_context *context)
{
    preparer->platform = context->engine->platform;
    return ql_pending_reserve(&preparer->pending, preparer->platform,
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

static bool is_usual(struct ql_preparer *preparer, const struct ql_history *history, const struct ql_line *line)
{
    bool is_outside_reports = !history->levels.report_count && !history->levels.forgotten_tracebacks;
    preparer->usual_key = is_outside_reports && is_judged(line) ? ql_usual_key(line->subject.text) : 0;
    return preparer->usual_key && ql_is_usual(&preparer->usual, preparer->usual_key);
}

static void read_level(struct ql_preparer *preparer, struct ql_history *history, ql_span text)
{
    struct ql_reading *reading = &preparer->reading;
    reading->level = ql_level_of(text, &history->levels);
    reading->place = (uint8_t)history->levels.last_line;
    if (preparer->usual_key && reading->level == QL_INFO && !history->levels.report_count)
        ql_usual_offer(&preparer->usual, preparer->usual_key, text);
}

/* For a line that is no frame. Returns as ql_prepare does. */
static bool pass_on(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                    const struct ql_line *line, bool is_usual_line)
{
    struct ql_reading *reading = &preparer->reading;
    *reading = (struct ql_reading){.level = QL_INFO, .is_usual = is_usual_line, .is_passed_on = context->passes_on};
    if (context->engine->needs_level && is_judged(line) && !is_usual_line)
        read_level(preparer, history, line->subject.text);
    bool is_error = reading->level >= QL_ERROR;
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
        ql_merge_holds(&preparer->merger, context, history, line, reading, &preparer->pending))
        return true;
    if (preparer->pending.count == preparer->merger.held_count)
        return false;
    ql_pending_add(&preparer->pending, line, reading);
    return true;
}

static void pass_message_on(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                            ql_span message)
{
    struct ql_line line = {message, .has_controls = true, .needs_new_line = true};
    if (!message.length)
        return;
    ql_read_visible_text(&line, context->scratch->visible_text);
    if (!pass_on(preparer, context, history, &line, is_usual(preparer, history, &line)))
        ql_pending_add(&preparer->pending, &line, &preparer->reading);
}

bool ql_prepare(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                struct ql_line *line)
{
    QL_ASSERT(!preparer->unread.length && preparer->pending.count == preparer->merger.held_count);
    preparer->is_used = true;
    preparer->ends_in_return = line->has_controls && ql_span_ends(line->bytes, "\r");
    if (is_judged(line))
        ql_read_visible_text(line, context->scratch->visible_text);
    bool is_usual_line = is_usual(preparer, history, line);
    bool may_be_frame = ql_has_bars(context) || (context->screen && context->engine->first_thin && is_judged(line) &&
                                                 (!is_usual_line || line->has_controls) && ql_may_be_drawn(line));
    struct ql_screen *screen =
        may_be_frame && can_be_copied(line) && !context->passes_on ? lock_screen(preparer, context) : NULL;
    if (screen) {
        bool is_taken = ql_thin_takes(screen, context, line);
        if (is_taken)
            preparer->unread =
                (ql_span){memcpy(preparer->unread_bytes, line->bytes.bytes, line->bytes.length), line->bytes.length};
        else
            ql_thin_meet_line(screen, line, &preparer->pending);
        ql_screen_unlock(screen);
        if (is_taken)
            return true;
    }
    return pass_on(preparer, context, history, line, is_usual_line);
}

/* False where another thread keeps the screen, or memory is out. */
static bool read_on(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history)
{
    struct ql_screen *screen = lock_screen(preparer, context);
    if (!screen)
        return false;
    ql_span message = ql_thin(screen, context, &preparer->unread, &preparer->pending, preparer->message);
    ql_screen_unlock(screen);
    pass_message_on(preparer, context, history, message);
    return true;
}

bool ql_prepared(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                 struct ql_line *line)
{
    while (ql_preparer_has_lines(preparer)) {
        const struct ql_pending_line *next = ql_pending_take(&preparer->pending);
        if (next) {
            *line = next->line;
            preparer->reading = next->reading;
            if (context->was_judged)
                context->passes_on = next->reading.is_passed_on;
            if (is_judged(line))
                ql_read_visible_text(line, context->scratch->visible_text);
            return true;
        }
        if (preparer->pending.count && !has_room(preparer, context)) {
            ql_merge_flush(&preparer->merger, context, true, &preparer->pending);
        } else if (!preparer->unread.length) {
            return false;
        } else if (!read_on(preparer, context, history)) {
            *line = (struct ql_line){preparer->unread, QL_UNJUDGED, .has_controls = true};
            preparer->reading = (struct ql_reading){0};
            preparer->unread.length = 0;
            return true;
        }
    }
    return false;
}

void ql_finish_reading(struct ql_preparer *preparer, const struct ql_context *context, struct ql_line *line)
{
    struct ql_reading *reading = &preparer->reading;
    line->reading = reading;
    if (!is_judged(line))
        return;
    if (reading->is_frame)
        reading->level = ql_level_by_itself(line->subject.text);
    bool finds_repeats = context->engine->streams_with_repeats >> context->stream & 1;
    if (finds_repeats && !reading->is_frame && line->subject.text.length) {
        reading->text = (reading->is_usual ? ql_timeless_hash : ql_text_hash)(line->subject.text);
        reading->is_repeat = reading->text == preparer->last_text;
        preparer->last_text = reading->text;
    }
    if (ql_merges(context))
        ql_merge_identify(&preparer->merger, context, line, reading);
    /* The start of this line has gone out, and needs its end. */
    if (preparer->in_mid_line && !reading->is_frame)
        reading->author = 0;
    preparer->in_mid_line = !line->ends_line;
}

/* The newest frame may be the prompt. */
static bool frames_are_due(enum ql_urgency urgency)
{
    return urgency == QL_FLUSH_AS_PROMPT || urgency >= QL_FLUSH_AT_END;
}

void ql_prepare_flush(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                      enum ql_urgency urgency)
{
    struct ql_screen *screen = ql_has_bars(context) ? lock_screen(preparer, context) : NULL;
    if (screen) {
        bool ends_text = frames_are_due(urgency) || urgency == QL_FLUSH_DUE_FRAMES;
        ql_span message = ql_thin_flush(screen, context, ends_text, &preparer->pending, preparer->message);
        if (urgency == QL_FLUSH_DUE_FRAMES)
            ql_bars_show_due(&screen->bars, context->now_ms, &preparer->pending);
        else if (urgency == QL_FLUSH_AS_PROMPT)
            ql_bars_show_prompt(&screen->bars, &preparer->pending);
        else if (frames_are_due(urgency))
            ql_thin_show_newest(screen, &preparer->pending);
        ql_screen_unlock(screen);
        pass_message_on(preparer, context, history, message);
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
           (ql_has_bars(context) &&
            (frames_are_due(urgency) || urgency == QL_FLUSH_DUE_FRAMES || atomic_load(&context->screen->has_text)));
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
    ql_pending_free(&preparer->pending, preparer->platform);
    memset(preparer, 0, offsetof(struct ql_preparer, unread_bytes));
}

#include "auto/bars.h"

#include "base/hash.h"
#include "judge/offer.h"

/* tqdm.write erases a bar and redraws it. A bar that is not redrawn within this many lines has ended. */
enum { LINES_UNTIL_OVER = 8 };

_Static_assert(QL_MAX_BARS <= 32, "a set of bars is one word");

#define EACH_BAR(bar, all) for (struct ql_bar * (bar) = (all)->bars; (bar) < (all)->bars + (all)->count; (bar)++)

static ql_span text_of(const struct ql_bars *bars, const struct ql_bar *bar)
{
    return (ql_span){bars->texts[bar - bars->bars], bar->length};
}

static uint32_t bit_of(const struct ql_bars *bars, const struct ql_bar *bar)
{
    return 1U << (bar - bars->bars);
}

static void show_held(struct ql_bars *bars, struct ql_bar *bar, struct ql_pending *out)
{
    if (!bar->held_by)
        return;
    ql_pending_add_frame(out, text_of(bars, bar), 0);
    bar->held_by = 0;
    bars->holding &= ~bit_of(bars, bar);
    bar->final_state = bar->is_finished ? bar->state : 0;
}

/* Frames show in the order in which they were drawn, so that the last line is the newest. */
static void show_chosen(struct ql_bars *bars, uint32_t chosen, struct ql_pending *out)
{
    while (chosen & bars->holding) {
        struct ql_bar *oldest = NULL;
        EACH_BAR (bar, bars)
            if (chosen & bit_of(bars, bar) && bar->held_by && (!oldest || bar->drawn < oldest->drawn))
                oldest = bar;
        if (!oldest)
            return;
        show_held(bars, oldest, out);
    }
}

static void hide_held(struct ql_bars *bars, struct ql_bar *bar, struct ql_pending *out)
{
    if (bar->held_by)
        ql_pending_add_frame(out, text_of(bars, bar), bar->held_by);
    bar->held_by = 0;
    bars->holding &= ~bit_of(bars, bar);
}

static void end_bar(struct ql_bars *bars, struct ql_bar *bar, struct ql_pending *out)
{
    show_held(bars, bar, out);
    bar->drawn = 0;
}

static struct ql_bar bar_of(const struct ql_drawing *drawing)
{
    const struct ql_frame *frame = &drawing->frame;
    struct ql_labels labels = drawing->reading.labels;
    uint64_t title = ql_frame_identity(frame);
    return (struct ql_bar){
        .kind = frame->kind,
        .labels = frame->kind || labels.is_certain ? labels.hash : 0,
        .title = title,
        .done = frame->done,
        .total = frame->total,
        .row = drawing->row,
        .state = ql_hash_span(ql_hash_number(title, frame->elapsed_ms), frame->postfix) | 1,
        .is_in_display = drawing->is_in_display,
        .is_finished = ql_frame_is_last(frame),
        .length = ql_min(drawing->reading.line.length, QL_FRAME_BYTES),
    };
}

/*
 * Scores how likely the frame continues the bar; 0 if it cannot. Neither title nor row is enough: programs put the loss
 * or a file's name in the title, and messages and launchers move a bar down.
 */
static unsigned similarity(const struct ql_bars *bars, const struct ql_bar *bar, const struct ql_bar *next,
                           const struct ql_drawing *drawing)
{
    if (!bar->drawn || bar->kind != next->kind || bar->labels != next->labels)
        return 0;
    bool same_row = bar->row == next->row;
    bool same_total = bar->total == next->total || (next->kind != QL_TQDM && next->kind != QL_KERAS);
    if (bar->title != next->title) {
        bool advances = same_row ? next->done >= bar->done : bar == bars->latest && next->done > bar->done;
        return next->kind == QL_TQDM && drawing->follows_return && same_total && advances;
    }
    bool may_have_moved = !drawing->is_in_display && (next->done || bar->is_erased || !next->kind);
    return same_row || (same_total && may_have_moved) ? 2U + same_row + 2U * same_total : 0;
}

static struct ql_bar *find_bar(struct ql_bars *bars, const struct ql_bar *next, const struct ql_drawing *drawing)
{
    struct ql_bar *best = NULL;
    unsigned best_score = 0;
    EACH_BAR (bar, bars) {
        unsigned score = similarity(bars, bar, next, drawing);
        if (score > best_score || (score && score == best_score && bar->drawn > best->drawn)) {
            best = bar;
            best_score = score;
        }
    }
    return best;
}

/* The count must fall below half, because ranks that share a saved log are a few steps apart. */
static bool restarts(const struct ql_bar *bar, const struct ql_bar *next)
{
    return next->done < bar->done / 2;
}

static uint64_t time_of(const struct ql_context *context, const struct ql_frame *frame)
{
    return context->is_saved_log && frame->has_clock ? frame->elapsed_ms : context->now_ms;
}

/* The identity of the thin that holds the frame; 0 if the frame shows at once. */
static uint64_t rule_that_holds(struct ql_bar *bar, struct ql_context *context, struct ql_drawing *drawing)
{
    if (drawing->must_show || drawing->reading.line.length > QL_FRAME_BYTES)
        return 0;
    const struct ql_live_rule *rule = ql_thin_rule_for(context, &drawing->reading);
    if (!rule)
        return 0;
    /* A final frame is often drawn twice, so it is held until its bar ends. */
    bar->due_ms = bar->shown_ms + rule->rule->period_ms;
    return time_of(context, &drawing->frame) >= bar->due_ms && !ql_frame_is_last(&drawing->frame) ? 0 : rule->identity;
}

bool ql_bars_would_hold(struct ql_bars *bars, struct ql_context *context, struct ql_drawing *drawing)
{
    struct ql_bar next = bar_of(drawing);
    struct ql_bar *bar = find_bar(bars, &next, drawing);
    return bar && !restarts(bar, &next) && rule_that_holds(bar, context, drawing);
}

static struct ql_bar *take_slot(struct ql_bars *bars, struct ql_pending *out)
{
    struct ql_bar *oldest = bars->bars;
    EACH_BAR (bar, bars)
        oldest = bar->drawn < oldest->drawn ? bar : oldest;
    if ((!bars->count || oldest->drawn) && bars->count < QL_MAX_BARS)
        return &bars->bars[bars->count++];
    end_bar(bars, oldest, out);
    return oldest;
}

void ql_bars_erase(struct ql_bars *bars, int64_t row)
{
    EACH_BAR (bar, bars)
        bar->is_erased |= bar->row == row;
}

/* Plain text that a known bar overwrote may be a result whose newline came too late. */
static bool may_be_message(const struct ql_bar *replaced, const struct ql_bar *next)
{
    return next->kind && !replaced->kind;
}

bool ql_bars_draw(struct ql_bars *bars, struct ql_context *context, struct ql_drawing *drawing, struct ql_pending *out)
{
    struct ql_bar next = bar_of(drawing);
    struct ql_bar *bar = find_bar(bars, &next, drawing);
    bool is_new = !bar || restarts(bar, &next);
    /* tqdm.write erases all bars. If this bar was not erased, the erased bars will not be redrawn. */
    bool erased_are_over = is_new || !bar->is_erased;
    ql_bars_erase(bars, next.row);
    uint32_t over = 0;
    EACH_BAR (other, bars)
        if (other != bar && other->is_erased && (erased_are_over || may_be_message(other, &next)))
            over |= bit_of(bars, other);
    if (bar && (is_new || (bar->is_finished && (!next.is_finished || bar->title != next.title))))
        over |= bit_of(bars, bar);
    show_chosen(bars, over, out);
    if (is_new && (!bar || bar->row != next.row))
        bar = take_slot(bars, out);
    hide_held(bars, bar, out);

    next.drawn = ++bars->frame_count;
    next.held_by = is_new ? 0 : rule_that_holds(bar, context, drawing);
    next.shown_ms = next.held_by ? bar->shown_ms : time_of(context, &drawing->frame);
    next.due_ms = next.held_by ? bar->due_ms : 0;
    next.final_state = next.held_by ? bar->final_state : next.is_finished ? next.state : 0;
    next.has_seen_newline = !is_new && bar->has_seen_newline;
    bars->holding |= next.held_by ? bit_of(bars, bar) : 0;
    *bar = next;
    memcpy(bars->texts[bar - bars->bars], drawing->reading.line.bytes, bar->length);
    bars->latest = bar;

    if (is_new && drawing->is_in_display)
        return false;
    if (!bar->held_by)
        ql_pending_add_frame(out, drawing->reading.line, 0);
    else if (bar->kind == QL_TQDM && drawing->follows_return && bar->is_finished && bar->state == bar->final_state)
        hide_held(bars, bar, out);
    return true;
}

static struct ql_bar *latest_in(const struct ql_bars *bars, int64_t row)
{
    return bars->latest && bars->latest->drawn && bars->latest->row == row ? bars->latest : NULL;
}

ql_span ql_bars_plain_text(const struct ql_bars *bars, int64_t row)
{
    const struct ql_bar *bar = latest_in(bars, row);
    return bar && !bar->kind ? text_of(bars, bar) : QL_SPAN("");
}

void ql_bars_overwrite(struct ql_bars *bars, const struct ql_drawing *drawing, struct ql_pending *out)
{
    struct ql_bar *bar = latest_in(bars, drawing->row);
    if (!bar || bar->kind)
        return;
    struct ql_bar next = bar_of(drawing);
    ql_span text = drawing->reading.line;
    bool is_newer = bar->title == next.title || ql_shape_prefix_length(text, text_of(bars, bar));
    bool is_last_frame = is_newer && ql_shape_of(text, &ql_no_prefix).number_count && !restarts(bar, &next);
    if (is_last_frame && !drawing->must_show)
        hide_held(bars, bar, out);
    if (is_last_frame || !bar->is_erased)
        end_bar(bars, bar, out);
}

/*
 * A newline ends a bar, but it also leads from an outer bar to an inner one, and some launchers put one behind each
 * frame. So only a bar's first newline shows a frame, until the bar is finished.
 */
void ql_bars_on_newline(struct ql_bars *bars, int64_t row, bool is_in_display, struct ql_pending *out)
{
    struct ql_bar *bar = latest_in(bars, row);
    if (!bar || bar->is_erased)
        return;
    if (!bar->kind && !is_in_display)
        end_bar(bars, bar, out);
    else if (bar->kind && (bar->is_finished || !bar->has_seen_newline))
        show_held(bars, bar, out);
    bar->has_seen_newline = true;
}

void ql_bars_on_line(struct ql_bars *bars, bool is_in_display, struct ql_pending *out)
{
    for (uint32_t left = bars->holding; left; left &= left - 1) {
        struct ql_bar *bar = &bars->bars[__builtin_ctz(left)];
        bool is_away = bar->is_erased || bar->has_seen_newline;
        if (bar->is_finished || (bar->is_in_display && !is_in_display) ||
            (is_away && ++bar->lines_since > LINES_UNTIL_OVER))
            show_held(bars, bar, out);
    }
}

void ql_bars_show_prompt(struct ql_bars *bars, struct ql_pending *out)
{
    if (!bars->latest || bars->latest->kind)
        return;
    ql_span text = text_of(bars, bars->latest);
    if (ql_span_ends(text, ":") || ql_span_ends(text, ">") || ql_span_find_byte(text, '?') != QL_NOT_FOUND)
        show_held(bars, bars->latest, out);
}

void ql_bars_show_due(struct ql_bars *bars, uint64_t now_ms, struct ql_pending *out)
{
    uint32_t due = 0;
    EACH_BAR (bar, bars) {
        if (bar->due_ms > now_ms)
            continue;
        due |= bit_of(bars, bar);
        bar->shown_ms = bar->held_by ? now_ms : bar->shown_ms;
        bar->due_ms = 0;
    }
    show_chosen(bars, due, out);
}

uint64_t ql_bars_due_ms(const struct ql_bars *bars, bool has_text)
{
    uint64_t due_ms = 0;
    uint32_t all = (uint32_t)((UINT64_C(1) << bars->count) - 1);
    for (uint32_t left = has_text ? all : bars->holding; left; left &= left - 1) {
        const struct ql_bar *bar = &bars->bars[__builtin_ctz(left)];
        if (bar->due_ms && (!due_ms || bar->due_ms < due_ms))
            due_ms = bar->due_ms;
    }
    return due_ms;
}

void ql_bars_show_all(struct ql_bars *bars, struct ql_pending *out)
{
    show_chosen(bars, UINT32_MAX, out);
}

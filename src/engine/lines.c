#include "engine/lines.h"

#include <stddef.h>

#include "engine/settle.h"
#include "engine/visible.h"

/* How far the unit that starts some input reaches. */
struct extent {
    size_t length;
    bool is_complete;
    bool has_controls;
};

static ql_span held_text(const struct ql_lines *lines)
{
    return (ql_span){lines->held, lines->held_length};
}

static struct ql_raw_unit held_unit(const struct ql_lines *lines, bool is_prompt)
{
    return (struct ql_raw_unit){held_text(lines), lines->held_has_controls, is_prompt};
}

/*
 * A return that text follows ends a frame. Bars write "\rframe" or "frame\r": the return goes with the frame that
 * wrote it, so that hiding one frame does not glue its neighbours together.
 */
static struct extent extent_with_controls(const struct ql_lines *lines, const struct ql_scanner *scanner, ql_span input,
                                          size_t offset)
{
    ql_span held = held_text(lines);
    bool returns_lead = ql_span_at(held.length ? held : input, 0) == '\r';
    while (offset < input.length && offset <= QL_HELD_BYTES) {
        if (input.bytes[offset] == '\n')
            return (struct extent){offset + 1, true, true};
        size_t next = offset + 1;
        if (input.bytes[offset] == '\r') {
            while (ql_span_at(input, next) == '\r')
                next++;
            bool follows_text = offset > 0 || (held.length && held.bytes[held.length - 1] != '\r');
            if (follows_text && next < input.length && input.bytes[next] != '\n')
                return (struct extent){returns_lead ? offset : next, true, true};
        }
        offset = next + scanner->find_control(ql_span_from(input, next));
    }
    return (struct extent){offset, false, true};
}

static struct extent next_extent(const struct ql_lines *lines, const struct ql_scanner *scanner, ql_span input)
{
    input = ql_span_first(input, QL_HELD_BYTES + 1);
    size_t offset = scanner->find_control(input);
    if (offset == input.length)
        return (struct extent){offset, false, false};
    if (input.bytes[offset] == '\n')
        return (struct extent){offset + 1, true, false};
    return extent_with_controls(lines, scanner, input, offset);
}

static void hold(struct ql_lines *lines, ql_span bytes, bool has_controls)
{
    memcpy(lines->held + lines->held_length, bytes.bytes, bytes.length);
    lines->held_has_controls = has_controls || (lines->held_length && lines->held_has_controls);
    lines->held_length += bytes.length;
}

static void settle_held(struct ql_lines *lines, struct ql_outlet *outlet, bool is_prompt)
{
    struct ql_raw_unit unit = held_unit(lines, is_prompt);
    /* Emptied first: if the outlet never returns (a cancelled thread), the text must not go out twice. */
    lines->held_length = 0;
    ql_settle(lines, outlet, unit);
}

/* Judges the line by its first bytes. Returns how much of the input that used up. */
static size_t begin_long_line(struct ql_lines *lines, struct ql_outlet *outlet, ql_span input)
{
    size_t held_length = lines->held_length;
    hold(lines, ql_span_first(input, QL_HELD_BYTES - held_length), true);
    ql_span start = held_text(lines);
    lines->held_length = 0;
    size_t delivered = ql_settle_long_start(lines, outlet, start);
    if (delivered >= held_length)
        return delivered - held_length;
    ql_settle_long_rest(lines, outlet, ql_span_from(ql_span_first(start, held_length), delivered));
    return 0;
}

static size_t continue_long_line(struct ql_lines *lines, struct ql_outlet *outlet, ql_span input)
{
    size_t newline = ql_span_find_byte(input, '\n');
    return ql_settle_long_rest(lines, outlet, newline == QL_NOT_FOUND ? input : ql_span_first(input, newline + 1));
}

static bool is_plain_line(const struct ql_lines *lines, const struct ql_outlet *outlet, struct extent extent)
{
    bool follows_whole_line =
        !lines->held_length && !lines->in_long_line && !lines->in_mid_line && !lines->line_is_on_stream;
    return follows_whole_line && extent.is_complete && !extent.has_controls && extent.length <= QL_MATCHED_BYTES &&
           !outlet->preview;
}

bool ql_lines_feed_plain(struct ql_lines *lines, struct ql_outlet *outlet, ql_span input)
{
    size_t end = outlet->speaker.engine->prefilter.scanner->find_control(ql_span_first(input, QL_MATCHED_BYTES));
    struct extent extent = {input.length, .is_complete = end + 1 == input.length && input.bytes[end] == '\n'};
    if (!is_plain_line(lines, outlet, extent))
        return false;
    ql_settle_plain(lines, outlet, input);
    return true;
}

size_t ql_lines_feed(struct ql_lines *lines, struct ql_outlet *outlet, ql_span input, bool is_torn)
{
    const struct ql_scanner *scanner = outlet->speaker.engine->prefilter.scanner;
    size_t taken = 0;
    while (taken < input.length && !outlet->is_blocked) {
        ql_span rest = {input.bytes + taken, input.length - taken};
        if (lines->in_long_line) {
            taken += continue_long_line(lines, outlet, rest);
            continue;
        }
        struct extent extent = next_extent(lines, scanner, rest);
        if (lines->held_length + extent.length > QL_HELD_BYTES) {
            taken += begin_long_line(lines, outlet, rest);
            continue;
        }
        ql_span bytes = {rest.bytes, extent.length};
        taken += extent.length;
        if (is_plain_line(lines, outlet, extent)) {
            ql_settle_plain(lines, outlet, bytes);
            continue;
        }
        if (extent.is_complete && !lines->held_length) {
            ql_settle(lines, outlet, (struct ql_raw_unit){bytes, extent.has_controls, false});
            continue;
        }
        hold(lines, bytes, extent.has_controls);
        bool follows_return = bytes.bytes > input.bytes && bytes.bytes[-1] == '\r';
        if (extent.is_complete || (!is_torn && (follows_return || (extent.has_controls && ql_is_redraw(bytes)))))
            settle_held(lines, outlet, false);
    }
    return taken;
}

void ql_lines_release(struct ql_lines *lines, struct ql_outlet *outlet, enum ql_release how)
{
    bool is_prompt = how == QL_RELEASE_AS_PROMPT;
    if (how == QL_RELEASE_UNJUDGED) {
        ql_span text = held_text(lines);
        ql_lines_reset(lines);
        outlet->show(outlet, text);
    }
    if (is_prompt && lines->unseen_prompt_length) {
        ql_span prompt = {lines->unseen_prompt, lines->unseen_prompt_length};
        lines->unseen_prompt_length = 0;
        lines->line_is_on_stream = true;
        outlet->show(outlet, prompt);
    }
    if (lines->held_length && (how == QL_RELEASE_NOW || ql_would_be_seen(lines, outlet, held_unit(lines, is_prompt))))
        settle_held(lines, outlet, is_prompt);
}

void ql_lines_hand_over(struct ql_lines *from, struct ql_lines *to)
{
    hold(to, held_text(from), from->held_has_controls);
    to->in_long_line = from->in_long_line;
    if (from->in_long_line)
        to->last = from->last;
    from->held_length = 0;
    from->in_long_line = false;
}

void ql_lines_carry_over(struct ql_lines *lines, const struct ql_engine *engine)
{
    struct ql_verdict *last = &lines->last;
    unsigned copies_left = 0;
    for (unsigned i = 0; i < last->copy_count; i++)
        copies_left += (last->copies[copies_left] = ql_engine_find(engine, last->copies[i]->identity)) != NULL;
    last->copy_count = copies_left;
    if (last->rule && !(last->rule = ql_engine_find(engine, last->rule->identity)))
        last->fate = QL_SHOW;
    ql_history_carry_over(&lines->history, engine);
}

void ql_lines_reset(struct ql_lines *lines)
{
    memset(lines, 0, offsetof(struct ql_lines, unseen_prompt));
}

#include "auto/thin.h"

#include "base/utf8.h"
#include "judge/offer.h"
#include "line/visible.h"

enum { LOCK_TRIES = 100 * 1000, MAX_BLANK_LINES = 16, MAX_ROWS_MOVED = 1000 };

bool ql_screen_lock(struct ql_screen *screen, const struct ql_context *holder)
{
    for (unsigned tries = 0; tries < LOCK_TRIES; tries++) {
        const struct ql_context *nobody = NULL;
        if (!atomic_load_explicit(&screen->holder, memory_order_relaxed) &&
            atomic_compare_exchange_strong(&screen->holder, &nobody, holder))
            return true;
    }
    return false;
}

void ql_screen_unlock(struct ql_screen *screen)
{
    bool has_text = screen->length > screen->label_length;
    uint64_t due_ms = ql_bars_due_ms(&screen->bars, has_text);
    atomic_store_explicit(&screen->has_text, has_text, memory_order_relaxed);
    if (screen->due_ms != due_ms)
        screen->due_ms = due_ms;
    atomic_store_explicit(&screen->holder, NULL, memory_order_release);
}

/* The last character of a code such as ESC [ 2 A, or 0. */
static char command_of(ql_span code)
{
    return code.length > 2 && code.bytes[1] == '[' ? code.bytes[code.length - 1] : (char)0;
}

static size_t returns_before_newline(ql_span bytes)
{
    size_t count = 0;
    while (ql_span_at(bytes, count) == '\r')
        count++;
    return ql_span_at(bytes, count) == '\n' ? count : 0;
}

static bool moves_cursor_back(ql_span bytes)
{
    for (; bytes.length; bytes = ql_span_from(bytes, 1)) {
        char c = bytes.bytes[0];
        if (c == '\r' || c == '\b')
            return !returns_before_newline(bytes);
        char command = c == QL_ESCAPE ? command_of(ql_span_first(bytes, ql_escape_length(bytes))) : (char)0;
        if (command && (strchr("ADFG", command) || ql_span_starts(bytes, QL_HIDE_CURSOR)))
            return true;
    }
    return false;
}

bool ql_may_be_drawn(const struct ql_line *line)
{
    bool is_last_row = !line->ends_line && line->input && line->input->draws_display;
    return is_last_row || (line->has_controls && moves_cursor_back(line->bytes)) || ql_frame(line->reading)->kind;
}

static bool is_blank(ql_span text)
{
    return !ql_span_trim(text).length;
}

static bool is_in_display(const struct ql_screen *screen)
{
    return screen->row < screen->display_end;
}

/* Binary data has returns and backspaces too, and must not be rewritten. */
static bool is_text(ql_span bytes)
{
    for (size_t at = 0, length; at < bytes.length; at += length) {
        unsigned char c = (unsigned char)bytes.bytes[at];
        if (c >= 0x80)
            length = ql_utf8_sequence_length(ql_span_from(bytes, at));
        else
            length = c >= ' ' || c == QL_ESCAPE || (c >= '\a' && c <= '\r');
        if (!length)
            return false;
    }
    return true;
}

static uint64_t identity_of(ql_span text)
{
    struct ql_frame frame = ql_plain_frame_of(text);
    return ql_frame_identity(&frame);
}

/* A log's lines end in a bare \r if a write has no inner newline, and has texts that are not frames of one bar. */
static bool is_return_line(struct ql_screen *screen, const struct ql_line *line)
{
    ql_span rest = line->input ? line->input->rest : QL_SPAN("");
    if (ql_frame(line->reading)->kind || is_blank(line->reading->text) ||
        (screen->is_used && !screen->has_return_lines))
        return false;
    if (!ql_span_ends(line->bytes, "\r") || ql_span_starts(line->bytes, "\r") ||
        ql_span_find_byte(rest, '\n') < rest.length - (rest.length > 0))
        return screen->has_return_lines &= !rest.length && !line->ends_line;
    uint64_t first = screen->has_return_lines ? 0 : identity_of(line->subject.text);
    while (!screen->has_return_lines && ql_span_find_byte(rest, '\r') != QL_NOT_FOUND) {
        ql_span text = ql_span_split(&rest, '\r');
        screen->has_return_lines = !is_blank(text) && identity_of(text) != first;
    }
    return screen->has_return_lines;
}

static bool belongs_on_screen(const struct ql_screen *screen, struct ql_context *context, const struct ql_line *line)
{
    if (screen->length > screen->label_length)
        return true;
    if (screen->cursor != QL_ON_NEW_LINE && is_blank(line->reading->text))
        return true;
    return (screen->cursor == QL_AFTER_RETURN || is_in_display(screen) || ql_may_be_drawn(line)) &&
           ql_thin_rule_matches(context, line->reading);
}

bool ql_thin_takes(struct ql_screen *screen, struct ql_context *context, const struct ql_line *line)
{
    if (screen->has_seen_data || line->part != QL_WHOLE_LINE ||
        screen->length + line->bytes.length > QL_MATCHED_BYTES || !belongs_on_screen(screen, context, line) ||
        is_return_line(screen, line))
        return false;
    if (is_text(line->bytes))
        return true;
    screen->has_seen_data = context->may_be_data;
    return false;
}

static void add_blank_lines(struct ql_screen *screen, struct ql_pending *out)
{
    for (; screen->blank_lines; screen->blank_lines--)
        ql_pending_add_frame(out, QL_SPAN(""), 0);
}

static ql_span raw_text(const struct ql_screen *screen)
{
    return (ql_span){screen->text, screen->length};
}

/* Returns the visible text from `offset` on, as a line with the row's labels. */
static ql_span message_from(struct ql_screen *screen, ql_span visible, size_t offset, struct ql_pending *out,
                            char *buffer)
{
    add_blank_lines(screen, out);
    ql_bars_on_line(&screen->bars, is_in_display(screen), out);
    ql_span raw = raw_text(screen);
    bool needs_label = offset && !ql_labels_of(ql_span_from(visible, offset)).is_certain;
    size_t label_length = needs_label ? ql_raw_offset(raw, ql_labels_of(visible).length) : 0;
    ql_span rest = ql_span_from(raw, offset ? ql_raw_offset(raw, offset) : 0);
    label_length = ql_min(label_length, raw.length - rest.length);
    memcpy(buffer, raw.bytes, label_length);
    memcpy(buffer + label_length, rest.bytes, rest.length);
    buffer[label_length + rest.length] = '\n';
    return (ql_span){buffer, label_length + rest.length + 1};
}

static struct ql_reading *read_screen(struct ql_screen *screen, const struct ql_context *context)
{
    ql_read(&screen->reading, ql_visible_text(raw_text(screen), context->scratch->visible_text));
    return &screen->reading;
}

/* Describes the text that read_screen has just read. */
static struct ql_drawing *drawing_of(struct ql_screen *screen, bool ends_line)
{
    struct ql_drawing *drawing = &screen->drawing;
    ql_read_drawing(drawing, &screen->reading, ql_bars_plain_text(&screen->bars, screen->row), ends_line);
    drawing->row = screen->row;
    drawing->follows_return = screen->cursor == QL_AFTER_RETURN;
    drawing->is_in_display = !drawing->frame.kind && is_in_display(screen);
    return drawing;
}

/* Handles the cursor leaving text that is blank or empty. */
static void end_blank_text(struct ql_screen *screen, ql_span blanks, bool is_newline, struct ql_pending *out)
{
    if (blanks.length && screen->cursor == QL_AFTER_RETURN)
        ql_bars_erase(&screen->bars, screen->row);
    if (!is_newline)
        return;
    if (screen->cursor == QL_UNDER_FRAME)
        screen->blank_lines += screen->blank_lines < MAX_BLANK_LINES;
    else
        ql_bars_on_newline(&screen->bars, screen->row, is_in_display(screen), out);
    screen->cursor = QL_UNDER_FRAME;
}

/* Where ranks draw into one stream, the next rank's label lands behind a frame. False if the text is no label. */
static bool take_label(struct ql_screen *screen, ql_span text)
{
    if (!screen->label_length || !text.length || ql_without_labels(text).length)
        return false;
    memmove(screen->text, text.bytes, text.length);
    screen->length = screen->label_length = text.length;
    return true;
}

/* Handles the cursor leaving the text, by a newline or by moving back. Returns the text's message, if any. */
static ql_span end_text(struct ql_screen *screen, struct ql_context *context, bool is_newline, struct ql_pending *out,
                        char *buffer)
{
    if (!is_newline && screen->cursor == QL_BEHIND_FRAME &&
        take_label(screen, ql_span_from(raw_text(screen), screen->label_length)))
        return QL_SPAN("");
    struct ql_reading *reading = read_screen(screen, context);
    ql_span visible = reading->line;
    ql_span own_text = reading->text;
    if (is_blank(own_text)) {
        if (!screen->label_length && !own_text.length)
            screen->label_length = visible.length ? screen->length : 0;
        end_blank_text(screen, own_text, is_newline, out);
        return QL_SPAN("");
    }
    struct ql_drawing *drawing = drawing_of(screen, is_newline);
    size_t frame_length = drawing->reading.line.length;
    bool has_message = !is_blank(ql_span_from(visible, frame_length));
    bool is_frame = drawing->frame.kind || has_message ||
                    (screen->cursor != QL_BEHIND_FRAME && (!is_newline || drawing->is_in_display));
    if (!is_frame && (screen->cursor != QL_BEHIND_FRAME || ql_read_level(reading, NULL) < QL_WARNING))
        ql_bars_overwrite(&screen->bars, drawing, out);
    if (!is_frame || !ql_bars_draw(&screen->bars, context, drawing, out))
        return message_from(screen, visible, 0, out, buffer);
    screen->blank_lines = 0;
    screen->cursor = QL_BEHIND_FRAME;
    if (has_message) {
        /* Skip the blanks with which tqdm pads a frame that is shorter than the previous frame. */
        size_t start = (size_t)(ql_span_trim(ql_span_from(visible, frame_length)).bytes - visible.bytes);
        if (is_newline || !take_label(screen, ql_span_from(visible, start)))
            return message_from(screen, visible, start, out, buffer);
    }
    end_blank_text(screen, QL_SPAN(""), is_newline, out);
    return QL_SPAN("");
}

/* Treats the text as complete, though the cursor stays behind it. */
static ql_span end_frame(struct ql_screen *screen, struct ql_context *context, struct ql_pending *out, char *buffer)
{
    ql_span message = end_text(screen, context, false, out, buffer);
    screen->length = screen->label_length;
    return message;
}

/* If backspaces remove only the end of a line, the line's start is part of the next frame too. */
static size_t length_after_backspaces(const struct ql_screen *screen, size_t count)
{
    size_t length = screen->backspaced_length ? screen->backspaced_length : screen->length;
    if (ql_span_find_byte((ql_span){screen->text, length}, QL_ESCAPE) != QL_NOT_FOUND)
        return 0;
    for (; count && length > screen->label_length; length--)
        count -= (screen->text[length - 1] & 0xC0) != 0x80;
    return length;
}

static void move_rows(struct ql_screen *screen, ql_span code)
{
    uint64_t rows = 1;
    ql_span digits = ql_span_from(code, 2);
    if (ql_is_digit(digits.bytes[0]))
        ql_span_take_number(&digits, &rows);
    bool is_up = strchr("AF", command_of(code));
    /* tqdm goes up only to return from an inner bar. */
    if (is_up && !(screen->bars.latest && screen->bars.latest->kind) && screen->display_end < screen->row)
        screen->display_end = screen->row;
    screen->row += (is_up ? -1 : 1) * (int64_t)ql_min(rows, MAX_ROWS_MOVED);
    screen->blank_lines = 0;
}

/* The first character of `bytes`, or all of a code or a run of backspaces. */
static ql_span first_token(ql_span bytes)
{
    size_t returns = returns_before_newline(bytes);
    size_t length = returns ? returns + 1 : ql_escape_length(bytes);
    while (bytes.bytes[0] == '\b' && ql_span_at(bytes, length) == '\b')
        length++;
    return ql_span_first(bytes, length ? length : 1);
}

static bool ends_text(ql_span token)
{
    if (command_of(token))
        return strchr("ABDEFGH", command_of(token)) || ql_span_is(token, QL_HIDE_CURSOR);
    return token.bytes[0] && strchr("\r\n\b", token.bytes[0]);
}

static void add_text(struct ql_screen *screen, ql_span token)
{
    /* The text that backspaces left becomes a new frame only when more text follows it. */
    if (screen->backspaced_length)
        screen->length = screen->backspaced_length;
    screen->backspaced_length = 0;
    token = ql_span_first(token, QL_MATCHED_BYTES - screen->length);
    memcpy(screen->text + screen->length, token.bytes, token.length);
    screen->length += token.length;
}

static ql_span move_cursor(struct ql_screen *screen, struct ql_context *context, ql_span token, struct ql_pending *out,
                           char *buffer)
{
    bool is_newline = ql_span_ends(token, "\n");
    size_t backspaced_length = token.bytes[0] == '\b' ? length_after_backspaces(screen, token.length) : 0;
    ql_span message = end_text(screen, context, is_newline, out, buffer);
    if (is_newline) {
        screen->label_length = 0;
        screen->cursor = message.length ? QL_ON_NEW_LINE : screen->cursor;
        screen->row++;
    } else {
        screen->cursor = QL_AFTER_RETURN;
    }
    if (command_of(token) && strchr("ABEF", command_of(token)))
        move_rows(screen, token);
    screen->length = screen->label_length;
    screen->backspaced_length = backspaced_length;
    return message;
}

/* Text from another source is no part of the open frame, nor is a write that starts a warning or an error. */
static bool starts_message(const struct ql_screen *screen, const struct ql_context *context, ql_span bytes)
{
    return screen->cursor == QL_AFTER_RETURN && screen->length > screen->label_length &&
           !moves_cursor_back(ql_span_first(bytes, 1)) &&
           ((screen->source != context && ql_without_line_ends(bytes).length) ||
            ql_level_by_itself(ql_visible_text(bytes, context->scratch->visible_text)) >= QL_WARNING);
}

ql_span ql_thin(struct ql_screen *screen, struct ql_context *context, ql_span *unread, struct ql_pending *out,
                char *buffer)
{
    atomic_store_explicit(&screen->is_used, true, memory_order_relaxed);
    if (starts_message(screen, context, *unread)) {
        /* Blanks from the bar's own source are padding. */
        while (screen->source == context && ql_span_at(*unread, 0) == ' ')
            *unread = ql_span_from(*unread, 1);
        return end_frame(screen, context, out, buffer);
    }
    screen->source = context;
    while (unread->length) {
        if ((unsigned char)unread->bytes[0] >= ' ') {
            size_t length = 1;
            while ((unsigned char)ql_span_at(*unread, length) >= ' ')
                length++;
            add_text(screen, ql_span_first(*unread, length));
            *unread = ql_span_from(*unread, length);
            continue;
        }
        ql_span token = first_token(*unread);
        *unread = ql_span_from(*unread, token.length);
        char command = command_of(token);
        if (ends_text(token)) {
            size_t count = out->count;
            ql_span message = move_cursor(screen, context, token, out, buffer);
            if (message.length || out->count > count)
                return message;
        } else if (!command || command == 'm') {
            add_text(screen, token);
        } else if ((command == 'K' || command == 'J') && screen->length == screen->label_length) {
            ql_bars_erase(&screen->bars, screen->row);
        }
    }
    /* A known bar's frame has a recognisable end, so complete it at once. wget adds to its row dot by dot. */
    struct ql_reading *reading = read_screen(screen, context);
    const struct ql_frame *frame = ql_frame(reading);
    if (frame->kind && frame->kind != QL_WGET && is_blank(ql_span_from(reading->text, frame->length)))
        end_frame(screen, context, out, buffer);
    return QL_SPAN("");
}

ql_span ql_thin_flush(struct ql_screen *screen, struct ql_context *context, bool is_due, struct ql_pending *out,
                      char *buffer)
{
    if (screen->length == screen->label_length)
        return QL_SPAN("");
    ql_span visible = read_screen(screen, context)->line;
    struct ql_drawing *drawing = drawing_of(screen, false);
    bool is_only_frame =
        screen->cursor != QL_BEHIND_FRAME && is_blank(ql_span_from(visible, drawing->reading.line.length));
    if (!is_due && is_only_frame && ql_bars_would_hold(&screen->bars, context, drawing))
        return QL_SPAN("");
    return end_frame(screen, context, out, buffer);
}

void ql_thin_on_line(struct ql_screen *screen, const struct ql_line *line, struct ql_pending *out)
{
    add_blank_lines(screen, out);
    ql_bars_on_line(&screen->bars, is_in_display(screen), out);
    if (screen->length > screen->label_length)
        ql_pending_add_frame(out, raw_text(screen), 0);
    screen->length = screen->label_length = screen->backspaced_length = 0;
    screen->cursor = QL_ON_NEW_LINE;
    screen->row += line->ends_line;
}

void ql_thin_show_newest(struct ql_screen *screen, struct ql_pending *out)
{
    ql_bars_show_all(&screen->bars, out);
    add_blank_lines(screen, out);
}

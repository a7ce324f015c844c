#include "line/visible.h"

static bool is_between(char c, char low, char high)
{
    return c >= low && c <= high;
}

/* An OSC sequence, such as a window title or a link, ends with BEL or ESC backslash. */
static size_t command_string_length(ql_span text)
{
    for (size_t i = 2; i < text.length; i++) {
        if (text.bytes[i] == '\a')
            return i + 1;
        if (text.bytes[i] == QL_ESCAPE)
            return ql_span_at(text, i + 1) == '\\' ? i + 2 : 0;
    }
    return 0;
}

size_t ql_escape_length(ql_span text)
{
    if (ql_span_at(text, 0) != QL_ESCAPE)
        return 0;
    if (ql_span_at(text, 1) == ']')
        return command_string_length(text);
    bool has_parameters = ql_span_at(text, 1) == '[';
    size_t length = 1 + (size_t)has_parameters;
    while (is_between(ql_span_at(text, length), ' ', has_parameters ? '?' : '/'))
        length++;
    return is_between(ql_span_at(text, length), '0', '~') ? length + 1 : 0;
}

static bool moves_back(char c)
{
    return c == '\r' || c == '\b';
}

ql_span ql_without_line_ends(ql_span raw)
{
    if (raw.length && raw.bytes[raw.length - 1] == '\n')
        raw.length--;
    while (raw.length && moves_back(raw.bytes[raw.length - 1]))
        raw.length--;
    while (raw.length && moves_back(raw.bytes[0]))
        raw = ql_span_from(raw, 1);
    return raw;
}

ql_span ql_visible_text(ql_span raw, char *buffer)
{
    if (ql_span_find_byte(raw, QL_ESCAPE) == QL_NOT_FOUND)
        return ql_without_line_ends(raw);
    size_t length = 0;
    while (raw.length) {
        size_t skipped = ql_escape_length(raw);
        raw = ql_span_from(raw, skipped);
        if (skipped)
            continue;
        /* An ESC byte that starts no sequence is text. */
        ql_span text = ql_span_first(raw, 1 + ql_min(ql_span_find_byte(ql_span_from(raw, 1), QL_ESCAPE), raw.length));
        memmove(buffer + length, text.bytes, text.length);
        length += text.length;
        raw = ql_span_from(raw, text.length);
    }
    return ql_without_line_ends((ql_span){buffer, length});
}

size_t ql_raw_offset(ql_span raw, size_t visible_offset)
{
    size_t offset = 0;
    for (size_t seen = 0; seen < visible_offset && offset < raw.length;) {
        size_t skipped = ql_escape_length(ql_span_from(raw, offset));
        seen += !skipped && (seen || !moves_back(raw.bytes[offset]));
        offset += skipped ? skipped : 1;
    }
    return offset + (visible_offset ? ql_leading_reset_length(ql_span_from(raw, offset)) : 0);
}

/* These codes reset all attributes (0), the text colour (39), the background (49) or one style (22 to 29). */
static bool switches_off(uint64_t code)
{
    return code == 0 || code == 39 || code == 49 || (code >= 22 && code <= 29);
}

static enum ql_colour_change colour_change_of(ql_span sequence)
{
    if (ql_span_at(sequence, 1) != '[' || !ql_span_ends(sequence, "m"))
        return QL_COLOUR_UNCHANGED;
    bool sets = false;
    for (ql_span codes = {sequence.bytes + 2, sequence.length - 3}; codes.length;) {
        ql_span digits = ql_span_split(&codes, ';');
        uint64_t code;
        ql_span_take_number(&digits, &code);
        /* The arguments of these codes select a colour, so a 0 among them is no reset. */
        if (code == 38 || code == 48 || code == 58)
            return QL_COLOUR_SET;
        sets = code != 0 && (sets || !switches_off(code));
    }
    return sets ? QL_COLOUR_SET : QL_COLOUR_RESET;
}

/* Removes everything up to and including the next complete escape sequence. Returns the sequence; empty at the end. */
static ql_span next_escape(ql_span *rest)
{
    while ((*rest = ql_span_from(*rest, ql_span_find_byte(*rest, QL_ESCAPE))).length) {
        ql_span sequence = ql_span_first(*rest, ql_escape_length(*rest));
        *rest = ql_span_from(*rest, sequence.length ? sequence.length : 1);
        if (sequence.length)
            return sequence;
    }
    return *rest;
}

enum ql_colour_change ql_last_colour_change(ql_span raw)
{
    enum ql_colour_change last = QL_COLOUR_UNCHANGED;
    for (ql_span sequence; (sequence = next_escape(&raw)).length;) {
        enum ql_colour_change change = colour_change_of(sequence);
        last = change == QL_COLOUR_UNCHANGED ? last : change;
    }
    return last;
}

size_t ql_leading_reset_length(ql_span raw)
{
    size_t length = ql_escape_length(raw);
    return length && colour_change_of(ql_span_first(raw, length)) == QL_COLOUR_RESET ? length : 0;
}

size_t ql_leading_erasure_length(ql_span raw)
{
    size_t end = 0;
    for (size_t offset = 0;;) {
        ql_span rest = ql_span_from(raw, offset);
        ql_span code = ql_span_first(rest, ql_escape_length(rest));
        if (ql_span_at(code, 1) == '[' && !ql_span_ends(code, "m"))
            end = offset += code.length;
        else if (moves_back(ql_span_at(rest, 0)))
            offset++;
        else
            return end;
    }
}

bool ql_is_redraw(ql_span raw)
{
    if (ql_span_find_byte(raw, '\r') != QL_NOT_FOUND || ql_span_find_byte(raw, '\b') != QL_NOT_FOUND)
        return true;
    /* Colour libraries pair their codes with "erase to the end of the line" (K) and "plain character set" (ESC ( B). */
    for (ql_span sequence; (sequence = next_escape(&raw)).length;)
        if (!ql_span_ends(sequence, "m") && !ql_span_ends(sequence, "K") && !ql_span_is(sequence, "\x1b(B") &&
            !ql_span_starts(sequence, "\x1b]8;"))
            return true;
    return false;
}

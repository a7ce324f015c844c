#include "line/join.h"

#include "base/text.h"
#include "line/visible.h"

enum { LONGEST_RESET_BYTES = 24, HELD_CAPACITY = sizeof((struct ql_joiner){0}.held) };

/* The extent of the first line of some input. */
struct extent {
    size_t length;
    bool is_complete;
    bool has_controls;
};

/*
 * A \r that is followed by text ends a frame. Bars write either "\rframe" or "frame\r". The \r stays with the frame
 * that wrote it, so that hiding one frame does not join the frames around it.
 */
static struct extent extent_with_controls(const struct ql_joiner *joiner, const struct ql_scanner *scanner,
                                          ql_span input, size_t offset)
{
    ql_span held = ql_held_line(joiner).bytes;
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

static struct extent next_extent(const struct ql_joiner *joiner, const struct ql_scanner *scanner, ql_span input)
{
    input = ql_span_first(input, QL_HELD_BYTES + 1);
    size_t offset = scanner->find_control(input);
    if (offset == input.length)
        return (struct extent){offset, false, false};
    if (input.bytes[offset] == '\n')
        return (struct extent){offset + 1, true, false};
    return extent_with_controls(joiner, scanner, input, offset);
}

static ql_span take(struct ql_input *input, size_t length)
{
    ql_span taken = {input->rest.bytes, length};
    input->rest = (ql_span){taken.bytes + length, input->rest.length - length};
    return taken;
}

void ql_joiner_hold(struct ql_joiner *joiner, ql_span bytes, bool has_controls)
{
    QL_ASSERT(joiner->held_length + bytes.length <= HELD_CAPACITY);
    memcpy(joiner->held + joiner->held_length, bytes.bytes, bytes.length);
    joiner->held_has_controls = has_controls || (joiner->held_length && joiner->held_has_controls);
    if (!joiner->held_length) {
        joiner->seam = 0;
        joiner->before_seam = QL_IS_HIDDEN;
    }
    joiner->held_length += bytes.length;
}

/* Makes a line of the held text followed by `end`. Copies nothing if no text is held. */
static void finish_line(struct ql_joiner *joiner, ql_span end, bool has_controls, struct ql_line *line)
{
    *line = (struct ql_line){end, .has_controls = has_controls};
    if (!joiner->held_length)
        return;
    ql_joiner_hold(joiner, end, has_controls);
    *line = ql_held_line(joiner);
    joiner->held_length = 0;
}

/* Returns how many bytes of the input complete a colour reset at the start of the line, or 0. */
static size_t rest_of_reset(const struct ql_joiner *joiner, ql_span input)
{
    char buffer[LONGEST_RESET_BYTES];
    struct ql_text start = QL_TEXT(buffer);
    ql_text_add(&start, ql_held_line(joiner).bytes);
    ql_text_add(&start, input);
    size_t length = ql_leading_reset_length(ql_text_span(&start));
    return length > joiner->held_length ? length - joiner->held_length : 0;
}

/* Rounds `length` up to a character boundary, because a split character would be corrupted in a JSON record. */
static size_t whole_characters(ql_span text, size_t length)
{
    for (size_t added = 1; added < QL_UTF8_MAX_BYTES && (ql_span_at(text, length) & 0xc0) == 0x80; added++)
        length++;
    return length;
}

static void continue_long_line(struct ql_joiner *joiner, struct ql_input *input, struct ql_line *line)
{
    size_t newline = ql_span_find_byte(input->rest, '\n');
    joiner->in_long_line = newline == QL_NOT_FOUND;
    *line = (struct ql_line){take(input, joiner->in_long_line ? input->rest.length : newline + 1), QL_LONG_REST,
                             .has_controls = true};
}

static bool may_end_crlf(ql_span input)
{
    while (ql_span_at(input, 0) == '\r')
        input = ql_span_from(input, 1);
    return !input.length || input.bytes[0] == '\n';
}

static bool is_frame(const struct ql_input *input, ql_span partial, bool has_controls)
{
    return input->follows_return || input->draws_display || (has_controls && ql_is_redraw(partial));
}

bool ql_join(struct ql_joiner *joiner, const struct ql_scanner *scanner, struct ql_input *input, struct ql_line *line)
{
    if (!input->rest.length)
        return false;
    if (joiner->in_long_line) {
        continue_long_line(joiner, input, line);
        return true;
    }
    if (input->holds_return && ql_span_ends(ql_held_line(joiner).bytes, "\r") && !may_end_crlf(input->rest)) {
        finish_line(joiner, take(input, 0), true, line);
        return true;
    }
    size_t reset_length = joiner->expects_reset ? rest_of_reset(joiner, input->rest) : 0;
    if (reset_length) {
        finish_line(joiner, take(input, reset_length), true, line);
        line->part = QL_TRAILING_RESET;
        return true;
    }
    struct extent extent = next_extent(joiner, scanner, input->rest);
    if (joiner->held_length + extent.length > QL_HELD_BYTES) {
        /* A line from a single write is not split, so that a file also gets the line in a single append. */
        if (joiner->held_length)
            finish_line(joiner, take(input, whole_characters(input->rest, QL_HELD_BYTES - joiner->held_length)), true,
                        line);
        else
            continue_long_line(joiner, input, line);
        line->part = QL_LONG_START;
        joiner->in_long_line = !ql_span_ends(line->bytes, "\n");
        return true;
    }
    ql_span bytes = take(input, extent.length);
    /* A frame must not wait for a newline that may never come. */
    bool may_continue = input->continues || (input->holds_return && ql_span_ends(bytes, "\r"));
    bool is_ready = extent.is_complete || (!may_continue && is_frame(input, bytes, extent.has_controls));
    input->follows_return = bytes.length && bytes.bytes[bytes.length - 1] == '\r';
    /* rich erases its display, prints a line and redraws, all in one write. Its other thread draws next. */
    input->draws_display |= extent.is_complete && extent.has_controls && ql_leading_erasure_length(bytes);
    if (is_ready)
        finish_line(joiner, bytes, extent.has_controls, line);
    else
        ql_joiner_hold(joiner, bytes, extent.has_controls);
    return is_ready;
}

void ql_shorten_long_start(struct ql_joiner *joiner, struct ql_input *input, struct ql_line *line)
{
    ql_span excess = ql_span_from(line->bytes, whole_characters(line->bytes, QL_HELD_BYTES));
    if (!excess.length || line->bytes.bytes == joiner->held)
        return;
    line->bytes.length -= excess.length;
    input->rest = (ql_span){excess.bytes, excess.length + input->rest.length};
    joiner->in_long_line = true;
}

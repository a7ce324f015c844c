#include "reading/message.h"

#include "base/hash.h"
#include "line/visible.h"
#include "reading/frame.h"
#include "reading/label.h"
#include "reading/level.h"
#include "reading/shape.h"
#include "rules/rule.h"

/* One blank is no indentation: programs pad their counters with it. */
enum { LEAST_INDENTATION = 2, TAB_WIDTH = 8, MAX_WARNING_LINES = 40, READ_BYTES = 320, LONGEST_MESSAGE_BYTES = 8192 };

static uint32_t indentation_of(ql_span text)
{
    uint32_t width = 0;
    for (size_t i = 0; ql_span_at(text, i) == ' ' || ql_span_at(text, i) == '\t'; i++)
        width += text.bytes[i] == '\t' ? TAB_WIDTH : 1;
    return width;
}

/* The "train.py:7" of "train.py:7: UserWarning: text", with any logger's prefix. Empty for any other line. */
static ql_span place_of_warning(ql_span text)
{
    size_t end = ql_span_find(text, QL_SPAN("Warning:"));
    while (end != QL_NOT_FOUND && end && (ql_is_letter(text.bytes[end - 1]) || ql_is_digit(text.bytes[end - 1])))
        end--;
    bool has_place = end != QL_NOT_FOUND && end > 3 && ql_span_ends(ql_span_first(text, end), ": ") &&
                     ql_is_digit(text.bytes[end - 3]);
    return ql_span_first(text, has_place ? end - 2 : 0);
}

/* Python indents it by exactly two blanks. */
static bool may_be_source_line(ql_span text)
{
    return ql_span_starts(text, "  ") && text.length > 2 && text.bytes[2] != ' ';
}

static bool is_tracebacks_frame(ql_span text)
{
    return ql_span_starts(ql_span_trim(text), "File \"");
}

static bool reads_as_code(ql_span text)
{
    return ql_span_contains(text, "(") || ql_span_contains(text, " = ") || ql_span_contains(text, "import ") ||
           ql_span_contains(text, "return ") || ql_span_ends(text, ")");
}

static bool begins_traceback(ql_span text)
{
    return ql_span_ends(text, "Traceback (most recent call last):");
}

/* Java's and rich's tracebacks have headings of their own. In an error, such a line is only its next part. */
static bool begins_report_under(ql_span first, ql_span text)
{
    struct ql_level_state state = {0};
    ql_level_of(text, &state);
    return state.last_line == QL_BEGINS_REPORT && ql_level_by_itself(first) < QL_ERROR;
}

/* Removes the next whole line and gives the start of its visible text. False at a redraw, or if there is none. */
static bool take_line(ql_span *rest, char buffer[READ_BYTES], ql_span *text)
{
    size_t newline = ql_span_find_byte(*rest, '\n');
    if (newline == QL_NOT_FOUND ||
        ql_span_find_byte(ql_span_first(*rest, newline - (newline > 0)), '\r') != QL_NOT_FOUND)
        return false;
    *text = ql_visible_text(ql_span_first(*rest, ql_min(newline + 1, READ_BYTES)), buffer);
    *rest = ql_span_from(*rest, newline + 1);
    return true;
}

static void add_line(struct ql_message *message, ql_span text)
{
    message->line_count++;
    message->rest_shape =
        ql_hash_number(message->rest_shape, ql_may_be_result(text) ? ql_hash_span(0, text) : ql_shape_hash(text));
}

/*
 * A warning's text may have any lines, so only its source line or the end of its write tells where it stops.
 * False if neither came.
 */
static bool read_warning(struct ql_message *message, ql_span place, size_t label_length, struct ql_following following)
{
    char buffer[READ_BYTES];
    /* Python has no source to quote for "<string>" and "sys". */
    bool has_file = !ql_span_contains(place, ">:") && !ql_span_starts(place, "sys:");
    bool is_logged = ql_span_contains(place, "WARNING") || ql_span_contains(place, "py.warnings");
    struct ql_message longer = *message;
    bool has_source = false;
    for (ql_span text; longer.line_count < MAX_WARNING_LINES && take_line(&following.bytes, buffer, &text);) {
        struct ql_labels labels = ql_labels_of(text);
        /* Where the first line's label ends in no blank, one behind this label is indentation. */
        text = ql_span_from(text, labels.length == label_length + 1 ? label_length : labels.length);
        message->introduces_traceback = !has_source && begins_traceback(text);
        if (labels.hash != message->labels || place_of_warning(text).length || begins_traceback(text) ||
            is_tracebacks_frame(text) || ql_frame_of(text).kind)
            return has_source;
        /* The logging module adds a newline of its own. */
        bool is_loggers_newline = has_source && is_logged && !text.length;
        if (has_source && !following.ends_write && !is_loggers_newline)
            return true;
        add_line(&longer, text);
        if (is_loggers_newline ||
            (has_file && may_be_source_line(text) && (longer.line_count == 1 || reads_as_code(text)))) {
            *message = longer;
            has_source = true;
            is_logged &= !is_loggers_newline;
        }
    }
    if (has_source || !following.ends_write || following.bytes.length || !longer.line_count)
        return has_source;
    *message = longer;
    return true;
}

bool ql_message_takes(const struct ql_message *message, ql_span text)
{
    struct ql_labels labels = ql_labels_of(text);
    text = ql_span_from(text, labels.length);
    return labels.hash == message->labels && indentation_of(text) >= message->indentation + LEAST_INDENTATION &&
           !ql_frame_of(text).kind && (message->takes_tracebacks || !is_tracebacks_frame(text));
}

struct ql_message ql_message_of(ql_span first, struct ql_following following)
{
    struct ql_labels labels = ql_labels_of(first);
    first = ql_span_from(first, labels.length);
    struct ql_message message = {
        .indentation = indentation_of(first), .labels = labels.hash, .takes_tracebacks = begins_traceback(first)};
    ql_span place = place_of_warning(first);
    if (place.length && read_warning(&message, place, labels.length, following))
        return message;
    char buffer[READ_BYTES];
    for (ql_span text; take_line(&following.bytes, buffer, &text); add_line(&message, ql_without_labels(text))) {
        message.introduces_traceback = message.introduces_traceback || begins_report_under(first, text);
        if (message.line_count == QL_MAX_BLOCK_LINES || !ql_message_takes(&message, text)) {
            message.introduces_traceback |= begins_traceback(text);
            return message;
        }
    }
    message.may_go_on = true;
    return message;
}

size_t ql_last_message_start(ql_span bytes)
{
    size_t last = bytes.length;
    bool is_warning = false;
    ql_span rest = bytes;
    if (bytes.length > LONGEST_MESSAGE_BYTES) {
        rest = ql_span_from(bytes, bytes.length - LONGEST_MESSAGE_BYTES);
        ql_span_split(&rest, '\n');
    }
    while (rest.length) {
        size_t start = bytes.length - rest.length;
        ql_span line = ql_span_split(&rest, '\n');
        /* An unfinished line may yet turn out to be indented. */
        bool is_finished = start + line.length < bytes.length;
        bool starts_warning = place_of_warning(line).length;
        if (starts_warning ||
            (!is_warning && (is_finished || last == bytes.length) && !indentation_of(ql_without_labels(line))))
            last = start;
        is_warning |= starts_warning;
    }
    return last;
}

#include "reading/message.h"

#include "base/hash.h"
#include "line/visible.h"
#include "reading/level_table.h"
#include "reading/token.h"

/* A single blank is not indentation, because programs pad their counters with blanks. */
enum { LEAST_INDENTATION = 2, TAB_WIDTH = 8, MAX_WARNING_LINES = 40, LONGEST_MESSAGE_BYTES = 8192 };

static uint32_t indentation_of(ql_span text)
{
    uint32_t width = 0;
    for (size_t i = 0; ql_span_at(text, i) == ' ' || ql_span_at(text, i) == '\t'; i++)
        width += text.bytes[i] == '\t' ? TAB_WIDTH : 1;
    return width;
}

/* Julia starts a message with "┌", and later lines with "│" or "└". rustc points at the source with " --> ". */
static bool continues_box(ql_span text)
{
    return ql_span_starts(text, " --> ") || ql_span_starts(text, "│") || ql_span_starts(text, "└");
}

bool ql_is_nested(ql_span text)
{
    char first = ql_span_at(text, 0);
    char second = ql_span_at(text, 1);
    bool draws_box = first == '\xE2' && (second == '\x94' || second == '\x95') && !ql_span_starts(text, "┌ ");
    return first == '\t' || first == '|' || first == '}' || first == ']' || draws_box ||
           (first == ' ' && (second == ' ' || (second == '[' && !ql_is_letter(ql_span_at(text, 2))))) ||
           (first == '[' && second == '[') || (first == '+' && (second == '-' || second == '=')) ||
           (first == ')' && !second);
}

static struct ql_prefix_signature signature_of(struct ql_reading *reading)
{
    const struct ql_prefix *prefix = ql_prefix(reading);
    ql_span timestamp = ql_span_first(reading->text, prefix->timestamp_count ? prefix->timestamps[0].end : 0);
    bool has_microseconds = timestamp.length > strlen("000000") &&
                            ql_skip_digits(timestamp, timestamp.length - strlen("000000")) == timestamp.length;
    if (!timestamp.length || !(prefix->has_location || has_microseconds) || prefix->is_warning_location)
        return (struct ql_prefix_signature){0};
    return (struct ql_prefix_signature){
        ql_hash_span(reading->labels.hash, ql_span_trim(ql_span_first(reading->text, prefix->length))),
        ql_template_hash(reading)};
}

/* PyTorch and vLLM repeat the prefix on each line of a message. If the words repeat too, the line is a new message. */
static bool repeats_prefix(struct ql_prefix_signature first, struct ql_prefix_signature next)
{
    return first.prefix && next.prefix == first.prefix && next.template_hash != first.template_hash;
}

bool ql_continues_message(struct ql_prefix_signature *signature, struct ql_reading *reading)
{
    if (ql_is_nested(reading->text))
        return true;
    struct ql_prefix_signature own = signature_of(reading);
    bool continues = repeats_prefix(*signature, own);
    *signature = continues ? *signature : own;
    return continues;
}

/* Python indents a warning's source line by exactly two blanks. */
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
    size_t bracket = ql_span_find_byte(text, '(');
    return (bracket != QL_NOT_FOUND && text.bytes[bracket - (bracket > 0)] != ' ') || ql_span_contains(text, " = ") ||
           ql_span_contains(text, "import ") || ql_span_contains(text, "return ") ||
           ql_span_is(ql_span_trim(text), ")");
}

/* If a warning has no source line, the next indented line may be the program's own result. */
static bool is_own_result(const struct ql_message *message, struct ql_reading *next)
{
    return message->awaits_source && may_be_source_line(next->text) && !reads_as_code(next->text) &&
           ql_is_kind(next, QL_KIND_RESULT);
}

/* Whether `next` begins a report, such as Java's or rich's traceback. Under an error, `next` is only a further part. */
__attribute__((noinline)) static bool begins_report_under(const struct ql_reading *first, struct ql_reading *next)
{
    /* Only a known format begins a report, and the format lookup costs less than parsing the prefix. */
    if (!ql_find_level_format(next->text))
        return false;
    struct ql_severity alone =
        ql_severity_of(next->line, &next->labels, ql_prefix(next)->level, &(struct ql_level_state){0});
    return alone.place == QL_BEGINS_REPORT && ql_level_by_itself(first->line) < QL_ERROR;
}

/* Consumes the next whole line into `ahead->next`, truncated if it has colours. False at a redraw or a partial line. */
static bool take_line(ql_span *rest, struct ql_lookahead *ahead)
{
    size_t newline = ql_span_find_byte(*rest, '\n');
    if (newline == QL_NOT_FOUND ||
        ql_span_find_byte(ql_span_first(*rest, newline - (newline > 0)), '\r') != QL_NOT_FOUND)
        return false;
    ql_span raw = ql_span_first(*rest, newline + 1);
    raw = ql_span_find_byte(raw, QL_ESCAPE) == QL_NOT_FOUND ? raw : ql_span_first(raw, sizeof ahead->visible);
    ql_read(&ahead->next, ql_visible_text(raw, ahead->visible));
    *rest = ql_span_from(*rest, newline + 1);
    return true;
}

void ql_message_add(struct ql_message *message, struct ql_reading *next)
{
    bool is_source = message->awaits_source && may_be_source_line(next->text) && reads_as_code(next->text);
    message->awaits_source &= !is_source;
    message->rest_kinds |= is_source ? 0 : ql_kinds(next);
    if (is_source || ql_is_kind(next, QL_KIND_RESULT)) {
        message->rest_shape = ql_hash_number(message->rest_shape, ql_unlabelled_hash(next));
        return;
    }
    struct ql_shape shape = ql_shape(next);
    message->rest_shape = ql_hash_number(message->rest_shape, shape.hash);
    for (unsigned i = 0; i < shape.number_count; i++) {
        uint32_t *number = &message->rest_numbers[message->rest_number_count++ % QL_REST_NUMBERS];
        *number = (uint32_t)ql_hash_number(*number, ql_masked_number_hash(next->text, shape.numbers[i]));
    }
}

/*
 * A warning's text may contain any lines, so only the source line or the end of the write shows where the warning ends.
 * Returns false if neither was found.
 */
__attribute__((noinline)) static bool read_warning(struct ql_message *message, struct ql_reading *first,
                                                   ql_span location, struct ql_following following,
                                                   struct ql_lookahead *ahead)
{
    bool has_loggers_newline = false;
    bool has_file = message->awaits_source;
    struct ql_message *longer = memcpy(&ahead->longer, message, sizeof *message);
    bool has_source = false;
    for (struct ql_reading *next = &ahead->next;
         longer->line_count < MAX_WARNING_LINES && take_line(&following.bytes, ahead);) {
        /* If the first line's label ends without a blank, a blank behind this line's label is indentation. */
        if (next->labels.length == first->labels.length + 1)
            next->text = ql_span_from(next->line, first->labels.length);
        message->introduces_traceback = !has_source && ql_begins_traceback(next->text);
        if (next->labels.hash != message->labels || ql_warning_location_end(next->text) ||
            ql_begins_traceback(next->text) || is_tracebacks_frame(next->text) || ql_frame(next)->kind ||
            (!location.length && ql_prefix(next)->length))
            return has_source;
        /* The logging module adds a newline of its own. */
        bool is_loggers_newline = has_source && !has_loggers_newline && !next->text.length &&
                                  (ql_span_contains(location, "WARNING") || ql_span_contains(location, "py.warnings"));
        if (has_source && !following.ends_write && !is_loggers_newline)
            return true;
        ql_message_add(longer, next);
        longer->line_count++;
        if (is_loggers_newline ||
            (has_file && may_be_source_line(next->text) &&
             (reads_as_code(next->text) || (longer->line_count == 1 && !is_own_result(message, next))))) {
            *message = *longer;
            has_source = true;
            has_loggers_newline |= is_loggers_newline;
        }
    }
    if (has_source || !following.ends_write || following.bytes.length || !longer->line_count)
        return has_source;
    *message = *longer;
    return true;
}

bool ql_message_includes(const struct ql_message *message, struct ql_reading *next)
{
    if (next->labels.hash != message->labels || ql_frame(next)->kind || is_own_result(message, next))
        return false;
    if (indentation_of(next->text) >= message->indentation + LEAST_INDENTATION)
        return message->is_traceback || !is_tracebacks_frame(next->text);
    bool closes_rest = message->rest_shape && next->text.length == 1 && ql_is_among(next->text.bytes[0], ")]}");
    return closes_rest || continues_box(next->text) ||
           (message->signature.prefix && repeats_prefix(message->signature, signature_of(next)));
}

struct ql_message ql_message_of(struct ql_reading *first, struct ql_following following, struct ql_lookahead *ahead)
{
    ql_span location =
        ql_span_first(first->text, ql_prefix(first)->has_warning_location ? ql_warning_location_end(first->text) : 0);
    struct ql_message message = {
        .is_traceback = ql_begins_traceback(first->text),
        .is_python_warning = location.length,
        /* Python has no source to quote for "<string>" and "sys". */
        .awaits_source = location.length && !ql_span_contains(location, ">:") && !ql_span_starts(location, "sys:"),
        .indentation = indentation_of(first->text),
        .labels = first->labels.hash,
        .signature = signature_of(first),
    };
    bool is_logged_at_once = following.ends_write && ql_prefix(first)->level <= QL_WARNING;
    if ((location.length || is_logged_at_once) && read_warning(&message, first, location, following, ahead))
        return message;
    for (struct ql_reading *next = &ahead->next; take_line(&following.bytes, ahead); message.line_count++) {
        message.introduces_traceback = message.introduces_traceback || begins_report_under(first, next);
        if (message.line_count == QL_MAX_BLOCK_LINES || !ql_message_includes(&message, next)) {
            message.introduces_traceback |= ql_begins_traceback(next->text);
            message.may_continue = message.labels && next->labels.hash != message.labels;
            return message;
        }
        ql_message_add(&message, next);
    }
    message.may_continue = true;
    return message;
}

size_t ql_last_message_start(ql_span bytes)
{
    size_t last = bytes.length;
    bool is_warning = false;
    struct ql_prefix_signature signature = {0};
    ql_span rest = bytes;
    if (bytes.length > LONGEST_MESSAGE_BYTES) {
        rest = ql_span_from(bytes, bytes.length - LONGEST_MESSAGE_BYTES);
        ql_span_split(&rest, '\n');
    }
    while (rest.length) {
        size_t start = bytes.length - rest.length;
        ql_span line = ql_span_split(&rest, '\n');
        /* A partial line may yet turn out to be indented. */
        bool is_finished = start + line.length < bytes.length;
        bool starts_warning = ql_warning_location_end(line);
        struct ql_reading reading;
        ql_read(&reading, line);
        if (starts_warning ||
            (!is_warning && (is_finished || last == bytes.length) && !ql_continues_message(&signature, &reading)))
            last = start;
        is_warning |= starts_warning;
    }
    return last;
}

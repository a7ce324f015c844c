#include "reading/frame.h"

#include "base/hash.h"
#include "reading/kind.h"
#include "reading/shape.h"
#include "reading/token.h"

enum { ONE = 1000, MAX_METRIC_NAME_BYTES = 60, KERAS_DECIMALS = 4, WGET_SIZE_WIDTH = 7 };

static const struct ql_frame no_frame = {.title = {"", 0}, .postfix = {"", 0}};

static ql_span before(ql_span text, ql_span rest)
{
    return ql_span_first(text, (size_t)(rest.bytes - text.bytes));
}

/* Parses "12", "1.5" or "1.5M" into thousandths. */
static bool take_amount(ql_span *rest, uint64_t *amount)
{
    static const char prefixes[] = "kMGT";
    if (!ql_span_take_number(rest, amount))
        return false;
    *amount *= ONE;
    if (ql_is_digit(ql_span_at(*rest, 1)) && ql_span_take(rest, "."))
        for (uint64_t place = ONE / 10; ql_is_digit(ql_span_at(*rest, 0)); place /= 10, *rest = ql_span_from(*rest, 1))
            *amount += place * (uint64_t)(rest->bytes[0] - '0');
    const char *prefix = ql_is_letter(ql_span_at(*rest, 0)) ? strchr(prefixes, rest->bytes[0]) : NULL;
    for (size_t steps = prefix ? (size_t)(prefix - prefixes) + 1 : 0; steps; steps--)
        *amount *= 1000;
    return true;
}

/* Parses "SS", "MM:SS" or "H:MM:SS". Returns the number of fields. */
static unsigned take_clock(ql_span *rest, uint64_t *ms)
{
    unsigned fields = 0;
    uint64_t field;
    for (*ms = 0; ql_span_take_number(rest, &field);) {
        *ms = *ms * 60 + field * 1000;
        fields++;
        if (!ql_is_digit(ql_span_at(*rest, 1)) || !ql_span_take(rest, ":"))
            break;
    }
    return fields;
}

static size_t word_start(ql_span text, size_t end)
{
    while (end && text.bytes[end - 1] != ' ' && text.bytes[end - 1] != '|')
        end--;
    return end;
}

static size_t find_from(ql_span text, size_t start, char byte)
{
    size_t distance = ql_span_find_byte(ql_span_from(text, start), byte);
    return distance == QL_NOT_FOUND ? distance : start + distance;
}

/* The text starts inside a bracket. Returns the offset of the matching "]", or QL_NOT_FOUND. */
static size_t bracket_length(ql_span text)
{
    size_t end = ql_span_find_byte(text, ']');
    /* Each "[" before the current end moves the end to the next "]". */
    for (size_t start = 0, open; end != QL_NOT_FOUND && (open = find_from(ql_span_first(text, end), start, '[')) < end;
         start = open + 1)
        end = find_from(text, end + 1, ']');
    return end;
}

/* Parses "title:  30%|###  | 3/10" or "title: 3it". The unit may be a separate word, as in "3 examples". */
static bool read_tqdm_count(ql_span head, struct ql_frame *frame)
{
    size_t start = word_start(head, head.length);
    if (start && !ql_is_digit(ql_span_at(head, start)))
        start = word_start(head, start - 1);
    ql_span count = ql_span_from(head, start);
    if (!take_amount(&count, &frame->done))
        return false;
    count = ql_span_from(count, ql_span_find_byte(count, '/'));
    if (ql_span_take(&count, "/"))
        take_amount(&count, &frame->total);
    size_t percent = ql_span_find(head, QL_SPAN("%|"));
    frame->title = ql_span_trim(ql_span_first(head, percent < start ? word_start(head, percent) : start));
    return true;
}

/* `open` is the offset of the "[" in "[00:01<00:02, 9.9it/s, loss=0.5]". */
__attribute__((noinline)) static bool read_tqdm(ql_span text, size_t open, struct ql_frame *frame)
{
    ql_span rest = ql_span_from(text, open + 1);
    if (take_clock(&rest, &frame->elapsed_ms) < 2 || (ql_span_at(rest, 0) != '<' && ql_span_at(rest, 0) != ','))
        return false;
    size_t length = bracket_length(rest);
    if (length == QL_NOT_FOUND)
        return false;
    frame->length = before(text, rest).length + length + 1;
    frame->postfix = ql_span_first(rest, length);
    bool has_estimate = ql_span_split(&frame->postfix, ',').length > 0;
    ql_span rate = ql_span_split(&frame->postfix, ',');
    bool has_rate = ql_span_ends(rate, "/s") || ql_span_contains(rate, "s/");
    frame->has_clock = true;
    return read_tqdm_count(ql_span_first(text, open - 1), frame) && (has_rate || (has_estimate && frame->total));
}

/* Keras prints four decimals, so any further digit belongs to a message. */
static bool take_keras_value(ql_span *rest)
{
    ql_span_take(rest, "-");
    if (ql_span_take(rest, "nan") || ql_span_take(rest, "inf"))
        return true;
    if (!ql_span_take_any(rest, "0123456789"))
        return false;
    ql_span decimals = ql_span_first(*rest, 1 + KERAS_DECIMALS);
    if (ql_span_take(&decimals, ".")) {
        ql_span_take_any(&decimals, "0123456789");
        *rest = ql_span_from(*rest, before(*rest, decimals).length);
    }
    if (ql_span_take(rest, "e-") || ql_span_take(rest, "e+"))
        *rest = ql_span_from(*rest, 2);
    return true;
}

/* Parses one of " - ETA: 1:05", " - 3s", " 5ms/step" and " - loss: 0.1234". `ms` gets the frame's first time. */
static bool take_keras_field(ql_span *rest, uint64_t *ms)
{
    ql_span field = *rest;
    if (!ql_span_take_any(&field, " "))
        return false;
    bool has_dash = ql_span_take(&field, "- ");
    ql_span_take(&field, "ETA: ");
    ql_span time = field;
    uint64_t time_ms;
    unsigned fields = take_clock(&time, &time_ms);
    if (fields > 1 ||
        (fields && (ql_span_take(&time, "s") || ql_span_take(&time, "ms") || ql_span_take(&time, "us")))) {
        if (!ql_span_take(&time, "/step") && !ql_span_take(&time, "/sample") && !*ms)
            *ms = time_ms;
        *rest = time;
        return true;
    }
    size_t colon = ql_span_find(ql_span_first(field, MAX_METRIC_NAME_BYTES), QL_SPAN(": "));
    field = ql_span_from(field, colon == QL_NOT_FOUND ? colon : colon + 2);
    if (!has_dash || !take_keras_value(&field))
        return false;
    *rest = field;
    return true;
}

static bool take_keras_bar(ql_span *rest)
{
    if (ql_span_take(rest, " ["))
        return ql_span_take_any(rest, "=>.") >= 10 && ql_span_take(rest, "]");
    if (!ql_span_take(rest, " \u2501"))
        return false;
    while (ql_span_take(rest, "\u2501"))
        continue;
    return true;
}

/* Parses " 3/10 [==>.......] - ETA: 2s - loss: 0.5000". Keras 3 draws a solid line instead, and omits "ETA". */
__attribute__((noinline)) static bool read_keras(ql_span text, struct ql_frame *frame)
{
    ql_span rest = text;
    ql_span_take_any(&rest, " ");
    if (!take_amount(&rest, &frame->done) || !ql_span_take(&rest, "/"))
        return false;
    if (!ql_span_take(&rest, "Unknown") && !(take_amount(&rest, &frame->total) && take_keras_bar(&rest)))
        return false;
    uint64_t ms = 0;
    size_t bar_length = before(text, rest).length;
    while (take_keras_field(&rest, &ms))
        continue;
    frame->length = before(text, rest).length;
    /* A running bar with a total shows only the remaining time, so the elapsed time is estimated. */
    frame->has_clock = true;
    frame->elapsed_ms = frame->done < frame->total ? ms * frame->done / (frame->total - frame->done) : ms;
    return frame->length > bar_length;
}

/* Parses "  50K .......... .....  12% 1.5M 3s". The last row has "=" before its time. */
__attribute__((noinline)) static bool read_wget(ql_span text, struct ql_frame *frame)
{
    ql_span rest = text;
    ql_span_take_any(&rest, " ");
    if (!take_amount(&rest, &frame->done) || !ql_span_take(&rest, "K") || before(text, rest).length < WGET_SIZE_WIDTH ||
        !(ql_span_take(&rest, " .") || ql_span_take(&rest, " ,")))
        return false;
    if (ql_span_find_byte(rest, '=') != QL_NOT_FOUND)
        frame->total = frame->done;
    ql_span_take_any(&rest, "0123456789%.,= KMGTdhms");
    frame->length = text.length;
    return !rest.length;
}

static bool starts_with_count(ql_span text, struct ql_frame *frame)
{
    ql_span rest = text;
    ql_span_take_any(&rest, " ");
    size_t digits = ql_skip_digits(rest, 0);
    char next = ql_span_at(rest, digits);
    if (!digits || (next != '/' && next != 'K'))
        return false;
    *frame = no_frame;
    frame->kind = next == '/' ? QL_KERAS : QL_WGET;
    return next == '/' ? read_keras(text, frame) : read_wget(text, frame);
}

static bool has_tqdm_clock(ql_span text, struct ql_frame *frame)
{
    for (ql_span rest = text; (rest = ql_span_from(rest, ql_span_find_byte(rest, '['))).length;) {
        size_t open = before(text, rest).length;
        rest = ql_span_from(rest, 1);
        if (!open || text.bytes[open - 1] != ' ' || !ql_is_digit(ql_span_at(rest, 0)))
            continue;
        *frame = no_frame;
        frame->kind = QL_TQDM;
        if (read_tqdm(text, open, frame))
            return true;
    }
    return false;
}

void ql_read_frame(struct ql_frame *frame, ql_span text)
{
    if (!starts_with_count(text, frame) && !has_tqdm_clock(text, frame))
        *frame = no_frame;
}

struct ql_frame ql_plain_frame_of(ql_span text)
{
    struct ql_frame frame = {.length = text.length, .title = text, .postfix = QL_SPAN("")};
    ql_span rest = text;
    /* The last count is the innermost, as in "epoch 2/5, batch 30/80". A date has two slashes. */
    while (rest.length) {
        uint64_t done;
        uint64_t total;
        if (!ql_is_digit(rest.bytes[0]) || !take_amount(&rest, &done)) {
            rest = ql_span_from(rest, 1);
        } else if (ql_span_take(&rest, "/") && take_amount(&rest, &total) && !ql_span_take(&rest, "/") &&
                   done <= total) {
            frame.done = done;
            frame.total = total;
        }
    }
    return frame;
}

uint64_t ql_frame_identity(const struct ql_frame *frame)
{
    struct ql_prefix prefix = ql_prefix_of(frame->title);
    if (frame->kind)
        return ql_hash_without_timestamps(frame->title, &prefix);
    /* With a count or a percentage, only the first word is hashed: the rest may name the current item. NaN counts. */
    ql_span message = ql_span_from(frame->title, prefix.level == QL_NO_LEVEL ? 0 : prefix.length);
    struct ql_token first = ql_first_token(message);
    if (frame->total || ql_span_find_byte(message, '%') != QL_NOT_FOUND)
        return ql_hash_span(ql_kinds_in(message, &ql_no_prefix) & QL_HAS_NAN,
                            first.kind == QL_WORD ? first.text : QL_SPAN(""));
    return ql_hash_template(frame->title);
}

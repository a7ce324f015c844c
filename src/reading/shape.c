#include "reading/shape.h"

#include "base/hash.h"
#include "reading/label.h"

enum { SHORTEST_BARE_ADDRESS = 8, UUID_BYTES = 36 };

static bool is_alphanumeric(char c)
{
    return ql_is_digit(c) || ql_is_letter(c);
}

static size_t skip_digits(ql_span text, size_t offset)
{
    while (ql_is_digit(ql_span_at(text, offset)))
        offset++;
    return offset;
}

/* Its middle groups are too short to be told from words one by one. */
static bool starts_with_uuid(ql_span text)
{
    if (ql_span_at(text, 8) != '-')
        return false;
    for (size_t i = 0; i < UUID_BYTES; i++) {
        bool is_dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (is_dash ? ql_span_at(text, i) != '-' : ql_hex_value(ql_span_at(text, i)) < 0)
            return false;
    }
    return true;
}

static size_t address_length(ql_span text)
{
    if (starts_with_uuid(text))
        return UUID_BYTES;
    bool has_prefix = ql_span_at(text, 0) == '0' && (ql_span_at(text, 1) | 0x20) == 'x';
    size_t start = has_prefix ? 2 : 0;
    size_t end = start;
    bool has_digit = false;
    bool has_letter = false;
    for (; ql_hex_value(ql_span_at(text, end)) >= 0; end++)
        *(ql_is_digit(text.bytes[end]) ? &has_digit : &has_letter) = true;
    if (has_prefix)
        return end > start ? end : 0;
    return has_digit && has_letter && end >= SHORTEST_BARE_ADDRESS && !is_alphanumeric(ql_span_at(text, end)) ? end : 0;
}

size_t ql_number_length(ql_span text, size_t offset)
{
    bool starts_word = offset == 0 || !is_alphanumeric(text.bytes[offset - 1]);
    text = ql_span_from(text, offset);
    size_t address = starts_word ? address_length(text) : 0;
    if (address)
        return address;
    size_t sign = starts_word && ql_span_at(text, 0) == '-';
    size_t end = skip_digits(text, sign);
    if (end == sign)
        return 0;
    if (ql_span_at(text, end) == '.' && ql_is_digit(ql_span_at(text, end + 1)))
        end = skip_digits(text, end + 1);
    size_t exponent = end + 1 + (ql_span_at(text, end + 1) == '-' || ql_span_at(text, end + 1) == '+');
    if ((ql_span_at(text, end) | 0x20) == 'e' && ql_is_digit(ql_span_at(text, exponent)))
        end = skip_digits(text, exponent);
    return end;
}

uint64_t ql_shape_hash(ql_span text)
{
    enum { NUMBER = 256 };
    uint64_t hash = 0;
    for (size_t offset = 0; offset < text.length;) {
        size_t number = ql_number_length(text, offset);
        unsigned char c = (unsigned char)text.bytes[offset];
        if (number || c != ' ' || ql_span_at(text, offset + 1) != ' ')
            hash = (hash + (number ? NUMBER : c) + 1) * 0x100000001B3U;
        offset += number ? number : 1;
    }
    return ql_hash_number(0, hash);
}

static size_t skip_blanks(ql_span text, size_t offset)
{
    while (ql_span_at(text, offset) == ' ')
        offset++;
    return offset;
}

size_t ql_shape_prefix_length(ql_span text, ql_span model)
{
    size_t end = 0;
    for (size_t offset = 0; (offset = skip_blanks(model, offset)) < model.length;) {
        end = skip_blanks(text, end);
        size_t in_model = ql_number_length(model, offset);
        size_t in_text = ql_number_length(text, end);
        if (in_model ? !in_text : ql_span_at(text, end) != model.bytes[offset])
            return 0;
        end += in_model ? in_text : 1;
        offset += in_model ? in_model : 1;
    }
    return end;
}

/* Such as 0.53 or 1.5e-3. A version or an address has none. */
static bool has_fraction(ql_span text)
{
    for (size_t offset = 0; offset < text.length; offset++) {
        size_t start = offset;
        unsigned dots = 0;
        while (ql_is_digit(ql_span_at(text, offset))) {
            offset = skip_digits(text, offset);
            if (ql_span_at(text, offset) == '.' && ql_is_digit(ql_span_at(text, offset + 1))) {
                dots++;
                offset++;
            }
        }
        if (dots == 1 && (!start || !ql_is_letter(text.bytes[start - 1])))
            return true;
    }
    return false;
}

bool ql_may_be_result(ql_span text)
{
    bool has_letter = false;
    bool has_digit = false;
    for (size_t i = 0; i < text.length; i++) {
        if (ql_is_digit(text.bytes[i]) && ql_span_at(text, i + 1) == '%')
            return true;
        has_letter |= ql_is_letter(text.bytes[i]);
        has_digit |= ql_is_digit(text.bytes[i]);
    }
    return has_digit && (!has_letter || has_fraction(text));
}

struct range {
    size_t start;
    size_t end;
};

static bool has_two_digits(ql_span text, size_t offset)
{
    return ql_is_digit(ql_span_at(text, offset)) && ql_is_digit(ql_span_at(text, offset + 1));
}

/* "2026-03-01 ", "03/01/2026-" or glog's "0301 " before a time. A lone number there may be a count, and stays. */
static size_t date_start(ql_span text, size_t time)
{
    if (!time || !strchr(" T-_", text.bytes[time - 1]))
        return time;
    size_t start = time - 1;
    bool has_separator = false;
    for (char c; start && (ql_is_digit(c = text.bytes[start - 1]) || c == '-' || c == '/'); start--)
        has_separator |= !ql_is_digit(c);
    return has_separator || (start && start <= 2 && ql_is_letter(text.bytes[start - 1])) ? start : time;
}

static bool is_hex_pair(ql_span text, size_t offset)
{
    return ql_hex_value(ql_span_at(text, offset)) >= 0 && ql_hex_value(ql_span_at(text, offset + 1)) >= 0 &&
           !is_alphanumeric(ql_span_at(text, offset + 2)) && (!offset || !is_alphanumeric(text.bytes[offset - 1]));
}

/* The bus id 0000:17:00.0 and the address 0c:42:a1:20:30:11 tell ranks apart. `hour` is where the time would start. */
static bool is_in_device_address(ql_span text, size_t hour)
{
    enum { TIME_BYTES = 8, MAC_PAIRS = 6 };
    if (hour && ql_is_digit(text.bytes[hour - 1]))
        return true;
    unsigned pairs = 3;
    for (size_t start = hour; start >= 3 && text.bytes[start - 1] == ':' && is_hex_pair(text, start - 3); start -= 3)
        pairs++;
    for (size_t end = hour + TIME_BYTES; ql_span_at(text, end) == ':' && is_hex_pair(text, end + 1); end += 3)
        pairs++;
    return pairs >= MAC_PAIRS;
}

/* "took 00:09:59" or "eta=00:09:59" may tell a slow rank from the others. */
static bool is_duration(ql_span text, size_t hour)
{
    size_t word_end = hour;
    while (word_end && strchr(" :=", text.bytes[word_end - 1]))
        word_end--;
    return word_end && ql_is_letter(text.bytes[word_end - 1]) && text.bytes[word_end - 1] >= 'a' &&
           ql_span_starts(ql_span_from(text, hour), "00");
}

/* The time of day whose first colon this is, with its date, and with the thread's id that glog puts behind it. */
static struct range time_around(ql_span text, size_t colon)
{
    if (colon < 2 || !has_two_digits(text, colon - 2) || !has_two_digits(text, colon + 1) ||
        ql_span_at(text, colon + 3) != ':' || !has_two_digits(text, colon + 4) ||
        is_in_device_address(text, colon - 2) || is_duration(text, colon - 2))
        return (struct range){0};
    struct range time = {date_start(text, colon - 2), skip_digits(text, colon + 4)};
    if ((ql_span_at(text, time.end) == '.' || ql_span_at(text, time.end) == ',') && has_two_digits(text, time.end + 1))
        time.end = skip_digits(text, time.end + 1);
    if (time.start == 1 && ql_is_letter(text.bytes[0]))
        time.end = skip_digits(text, skip_blanks(text, time.end));
    return time;
}

/* The number of "pid=81", "PID: 81" or "pid 81", given where the d stands. */
static struct range pid_behind(ql_span text, size_t d)
{
    if (d < 2 || !ql_span_is_nocase((ql_span){text.bytes + d - 2, 3}, "pid") ||
        (d > 2 && ql_is_letter(text.bytes[d - 3])))
        return (struct range){0};
    size_t start = d + 1;
    while (start < d + 4 && ql_span_at(text, start) && strchr("=: \"'", text.bytes[start]))
        start++;
    return (struct range){start, skip_digits(text, start)};
}

/* A bit in each of eight bytes that is `byte`. Bits above a true one may be false. */
static uint64_t bytes_that_are(uint64_t word, char byte)
{
    const uint64_t ones = 0x0101010101010101U;
    word ^= ones * (unsigned char)byte;
    return (word - ones) & ~word & ones << 7;
}

/* Whether a time's colon or the d of "pid" may stand here. */
static bool is_sign(ql_span text, size_t offset)
{
    return text.bytes[offset] == ':' ? ql_is_digit(text.bytes[offset - 1])
                                     : (text.bytes[offset] | 0x20) == 'd' && (text.bytes[offset - 1] | 0x20) == 'i';
}

/* Every line of every rank comes through here, so it reads eight bytes at a time. `offset` is at least 1. */
static size_t next_sign(ql_span text, size_t offset)
{
    const uint64_t lower_case = 0x2020202020202020U;
    for (uint64_t word, before; offset + sizeof word <= text.length; offset += sizeof word) {
        memcpy(&word, text.bytes + offset, sizeof word);
        memcpy(&before, text.bytes + offset - 1, sizeof before);
        uint64_t found = bytes_that_are(word, ':') |
                         (bytes_that_are(word | lower_case, 'd') & bytes_that_are(before | lower_case, 'i'));
        for (; found; found &= found - 1)
            if (is_sign(text, offset + (size_t)__builtin_ctzl(found) / 8))
                return offset + (size_t)__builtin_ctzl(found) / 8;
    }
    while (offset < text.length && !is_sign(text, offset))
        offset++;
    return offset;
}

uint64_t ql_timeless_hash(ql_span text)
{
    uint64_t hash = 0;
    size_t hashed = 0;
    for (size_t sign = 1; (sign = next_sign(text, sign)) < text.length; sign++) {
        struct range gap = text.bytes[sign] == ':' ? time_around(text, sign) : pid_behind(text, sign);
        if (gap.end <= gap.start)
            continue;
        if (gap.start > hashed)
            hash = ql_hash_span(hash, ql_span_from(ql_span_first(text, gap.start), hashed));
        hashed = gap.end;
        sign = gap.end - 1;
    }
    return ql_hash_span(hash, ql_span_from(text, hashed));
}

uint64_t ql_text_hash(ql_span text)
{
    struct ql_labels labels = ql_labels_of(text);
    return ql_timeless_hash(ql_span_from(text, labels.is_certain ? labels.length : 0));
}

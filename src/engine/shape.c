#include "engine/shape.h"

#include "base/hash.h"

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

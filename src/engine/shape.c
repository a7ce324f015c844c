#include "engine/shape.h"

#include "base/hash.h"

enum { SHORTEST_BARE_ADDRESS = 8 };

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

static size_t address_length(ql_span text)
{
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
    char exponent_sign = ql_span_at(text, end + 1);
    if ((ql_span_at(text, end) | 0x20) == 'e' && (exponent_sign == '-' || exponent_sign == '+') &&
        ql_is_digit(ql_span_at(text, end + 2)))
        end = skip_digits(text, end + 2);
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

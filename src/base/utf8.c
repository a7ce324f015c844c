#include "base/utf8.h"

size_t ql_utf8_sequence_length(ql_span span)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)ql_span_at(span, 0);
    if (lead < 0x80)
        return span.length > 0;
    if (lead < 0xC0 || lead > 0xF4)
        return 0;
    size_t length = 2 + (size_t)(lead >= 0xE0) + (size_t)(lead >= 0xF0);
    uint32_t code_point = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        unsigned char next = (unsigned char)ql_span_at(span, i);
        if ((next & 0xC0) != 0x80)
            return 0;
        code_point = code_point << 6 | (next & 0x3FU);
    }
    bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    return code_point < smallest[length] || code_point > 0x10FFFF || surrogate ? 0 : length;
}

size_t ql_utf8_count_characters(ql_span span)
{
    size_t count = 0;
    for (; span.length; count++) {
        size_t length = ql_utf8_sequence_length(span);
        span = ql_span_from(span, length ? length : 1);
    }
    return count;
}

ql_span ql_utf8_first(ql_span span, size_t max_bytes)
{
    for (int back = 1; back < QL_UTF8_MAX_BYTES && max_bytes && (ql_span_at(span, max_bytes) & 0xC0) == 0x80; back++)
        max_bytes--;
    return ql_span_first(span, max_bytes);
}

ql_span ql_utf8_copy(char *buffer, size_t capacity, ql_span span)
{
    span = ql_utf8_first(span, capacity);
    return (ql_span){span.length ? memcpy(buffer, span.bytes, span.length) : buffer, span.length};
}

size_t ql_utf8_encode(uint32_t code_point, char out[QL_UTF8_MAX_BYTES])
{
    static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t length = 1 + (size_t)(code_point >= 0x80) + (size_t)(code_point >= 0x800) + (size_t)(code_point >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3F));
    out[0] = (char)(lead[length] | code_point);
    return length;
}

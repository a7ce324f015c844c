#include "rules/encoding.h"

#include "base/utf8.h"

static uint32_t unit_at(ql_span text, size_t offset, bool big_endian)
{
    uint32_t first = (unsigned char)ql_span_at(text, offset);
    uint32_t second = (unsigned char)ql_span_at(text, offset + 1);
    return big_endian ? first << 8 | second : second << 8 | first;
}

ql_span ql_decode_text(ql_span saved, struct ql_arena *arena)
{
    if (saved.length < 2)
        return saved;
    bool big_endian = ql_span_starts(saved, "\xFE\xFF") || saved.bytes[0] == '\0';
    if (!big_endian && !ql_span_starts(saved, "\xFF\xFE") && saved.bytes[1] != '\0')
        return saved;

    char *out = ql_arena_take(arena, saved.length / 2 * 3 + QL_UTF8_MAX_BYTES);
    size_t length = 0;
    for (size_t i = 0; out && i + 1 < saved.length; i += 2) {
        uint32_t code_point = unit_at(saved, i, big_endian);
        uint32_t next = unit_at(saved, i + 2, big_endian);
        if ((code_point & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            code_point = 0x10000 + ((code_point & 0x3FF) << 10 | (next & 0x3FF));
            i += 2;
        }
        length += ql_utf8_encode(code_point, out + length);
    }
    return (ql_span){out, length};
}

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

    char *out = ql_arena_alloc(arena, saved.length / 2 * 3 + QL_UTF8_MAX_BYTES);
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

#define NO_BREAK_SPACE "\xC2\xA0"

ql_span ql_restore_spaces(ql_span line, struct ql_arena *arena)
{
    size_t word = 0;
    while (ql_is_letter(ql_span_at(line, word)))
        word++;
    if (!ql_span_starts(ql_span_from(line, word), NO_BREAK_SPACE) || ql_span_find_byte(line, ' ') != QL_NOT_FOUND)
        return line;
    char *out = ql_arena_alloc(arena, line.length);
    size_t length = 0;
    while (out && line.length) {
        bool is_space = ql_span_starts(line, NO_BREAK_SPACE);
        out[length++] = (char)(is_space ? ' ' : line.bytes[0]);
        line = ql_span_from(line, is_space ? strlen(NO_BREAK_SPACE) : 1);
    }
    return (ql_span){out, length};
}

#include "cli/common/json.h"

#include "base/utf8.h"

#define SPACE " \t\r\n"

static bool take_punctuation(ql_span *rest, char c)
{
    ql_span_take_any(rest, SPACE);
    if (ql_span_at(*rest, 0) != c)
        return false;
    *rest = ql_span_from(*rest, 1);
    ql_span_take_any(rest, SPACE);
    return true;
}

/* string_length and container_length return 0 for an unterminated value. */
static size_t string_length(ql_span text)
{
    for (size_t i = 1; i < text.length; i += 1 + (size_t)(text.bytes[i] == '\\'))
        if (text.bytes[i] == '"')
            return i + 1;
    return 0;
}

static size_t container_length(ql_span text)
{
    for (size_t i = 0, depth = 0; i < text.length;) {
        char c = text.bytes[i];
        size_t step = c == '"' ? string_length(ql_span_from(text, i)) : 1;
        if (!step)
            return 0;
        i += step;
        depth += c == '{' || c == '[';
        if ((c == '}' || c == ']') && --depth == 0)
            return i;
    }
    return 0;
}

static ql_span take_value(ql_span *rest)
{
    char first = ql_span_at(*rest, 0);
    size_t length = 0;
    if (first == '"')
        length = string_length(*rest);
    else if (first == '{' || first == '[')
        length = container_length(*rest);
    else
        while (!strchr(SPACE ",:]}", ql_span_at(*rest, length)))
            length++;
    ql_span value = ql_span_first(*rest, length);
    *rest = ql_span_from(*rest, length);
    return value;
}

struct ql_json_items ql_json_open(ql_span value, char opener)
{
    bool is_open = take_punctuation(&value, opener);
    return (struct ql_json_items){value, opener == '{' ? '}' : ']', true, !is_open};
}

bool ql_json_next(struct ql_json_items *items, ql_span *name, ql_span *value)
{
    if (items->is_malformed || take_punctuation(&items->rest, items->closer))
        return false;
    bool is_valid = items->is_first || take_punctuation(&items->rest, ',');
    if (is_valid && items->closer == '}') {
        ql_span key = take_value(&items->rest);
        is_valid = ql_span_starts(key, "\"") && take_punctuation(&items->rest, ':');
        *name = ql_span_from(ql_span_first(key, key.length - 1), 1);
    }
    *value = take_value(&items->rest);
    items->is_first = false;
    items->is_malformed = !is_valid || !value->length;
    return !items->is_malformed;
}

ql_span ql_json_member(ql_span object, const char *name)
{
    struct ql_json_items members = ql_json_open(object, '{');
    for (ql_span key = QL_SPAN(""), value; ql_json_next(&members, &key, &value);)
        if (ql_span_is(key, name))
            return value;
    return QL_SPAN("");
}

enum {
    UNIT_ESCAPE_BYTES = 6,
    REPLACEMENT = 0xFFFD,
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    SURROGATE_MASK = 0x3FF
};

static bool take_unit(ql_span *rest, uint32_t *unit)
{
    *unit = 0;
    for (size_t i = 2; i < UNIT_ESCAPE_BYTES; i++) {
        int digit = ql_hex_value(ql_span_at(*rest, i));
        if (digit < 0 || !ql_span_starts(*rest, "\\u"))
            return false;
        *unit = *unit << 4 | (uint32_t)digit;
    }
    *rest = ql_span_from(*rest, UNIT_ESCAPE_BYTES);
    return true;
}

static uint32_t code_point_from(uint32_t unit, ql_span *rest)
{
    uint32_t base = unit & ~(uint32_t)SURROGATE_MASK;
    uint32_t low;
    ql_span after = *rest;
    if (base != HIGH_SURROGATE || !take_unit(&after, &low) || (low & ~(uint32_t)SURROGATE_MASK) != LOW_SURROGATE)
        return base == HIGH_SURROGATE || base == LOW_SURROGATE ? REPLACEMENT : unit;
    *rest = after;
    return 0x10000 + ((unit & SURROGATE_MASK) << 10 | (low & SURROGATE_MASK));
}

ql_span ql_json_string(ql_span value, char *out)
{
    static const char letters[] = "bfnrt";
    size_t length = 0;
    ql_span rest = ql_span_starts(value, "\"") ? ql_span_from(ql_span_first(value, value.length - 1), 1) : QL_SPAN("");
    while (rest.length) {
        uint32_t unit;
        if (rest.bytes[0] != '\\') {
            out[length++] = rest.bytes[0];
            rest = ql_span_from(rest, 1);
        } else if (take_unit(&rest, &unit)) {
            length += ql_utf8_encode(code_point_from(unit, &rest), out + length);
        } else {
            char escaped = ql_span_at(rest, 1);
            size_t place = ql_span_find_byte(QL_SPAN(letters), escaped);
            out[length++] = place == QL_NOT_FOUND ? escaped : "\b\f\n\r\t"[place];
            rest = ql_span_from(rest, 2);
        }
    }
    return (ql_span){out, length};
}

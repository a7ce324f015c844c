#include "reading/level_structured.h"

static enum ql_level level_of_value(ql_span value)
{
    /* structlog logs the name of the method that was called. */
    if (ql_span_is(value, "exception"))
        return QL_ERROR;
    return value.length == 1 ? ql_level_of_letter(value.bytes[0]) : ql_level_of_word(value, true);
}

/* Removes a quoted string from the start of `rest`, and returns the string's contents. */
static ql_span take_string(ql_span *rest)
{
    size_t end = 1;
    while (end < rest->length && rest->bytes[end] != rest->bytes[0])
        end += rest->bytes[end] == '\\' ? 2 : 1;
    ql_span inside = ql_span_from(ql_span_first(*rest, end), 1);
    *rest = ql_span_from(*rest, end + 1);
    return inside;
}

/* pino and bunyan count in tens, from 10 for trace to 60 for fatal. Their "msg" key rules out other uses of "level". */
static enum ql_level level_of_number(ql_span value, ql_span line)
{
    static const enum ql_level levels[] = {QL_DEBUG, QL_DEBUG, QL_INFO, QL_WARNING, QL_ERROR, QL_FATAL};
    uint64_t number;
    bool is_level = ql_span_take_number(&value, &number) && number >= 10 && number <= 60 && number % 10 == 0 &&
                    ql_span_contains(line, "\"msg\":");
    return is_level ? levels[number / 10 - 1] : QL_NO_LEVEL;
}

/* Nested objects are data and are skipped, except ECS's "log", loguru's "record", and "level": {"name": ...}. */
enum ql_level ql_level_in_json(ql_span text)
{
    size_t depth = 0;
    size_t own_depth = 1;
    bool is_in_level = false;
    for (ql_span rest = text; rest.length;) {
        char c = rest.bytes[0];
        if (c != '"' && c != '\'') {
            depth += (size_t)((c == '{') - (c == '}'));
            own_depth = c == '}' ? ql_min(own_depth, depth) : own_depth;
            is_in_level &= c != '}';
            rest = ql_span_from(rest, 1);
            continue;
        }
        ql_span key = take_string(&rest);
        if (depth != own_depth || ql_span_at(rest, 0) != ':')
            continue;
        ql_span value = ql_span_from(rest, ql_span_at(rest, 1) == ' ' ? 2 : 1);
        bool is_level = is_in_level ? ql_span_is(key, "name") : ql_meanings_of(key) & QL_LEVEL_KEY;
        if (ql_span_at(value, 0) == '{') {
            own_depth += is_level || ql_span_is(key, "log") || ql_span_is(key, "record");
            is_in_level = is_level;
        } else if (is_level) {
            return ql_span_at(value, 0) == c ? level_of_value(take_string(&value)) : level_of_number(value, text);
        }
    }
    return QL_NO_LEVEL;
}

enum ql_level ql_level_in_logfmt(ql_span rest)
{
    while (rest.length) {
        ql_span key = ql_span_split(&rest, '=');
        if (ql_span_find_byte(key, ' ') != QL_NOT_FOUND)
            break;
        bool is_quoted = ql_span_at(rest, 0) == '"' || ql_span_at(rest, 0) == '\'';
        ql_span value = is_quoted ? take_string(&rest) : ql_span_split(&rest, ' ');
        if (ql_meanings_of(key) & QL_LEVEL_KEY)
            return level_of_value(value);
        rest = ql_span_trim(rest);
    }
    return QL_NO_LEVEL;
}

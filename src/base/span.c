#include "base/span.h"

bool ql_span_is_nocase(ql_span span, const char *lower_case)
{
    for (size_t i = 0; i < span.length; i++) {
        char c = span.bytes[i];
        if (!lower_case[i] || (ql_is_letter(c) ? c | 0x20 : c) != lower_case[i])
            return false;
    }
    return lower_case[span.length] == '\0';
}

size_t ql_span_find(ql_span span, ql_span needle)
{
    /* For a long needle, memmem puts a table of 2 KiB on the stack, which a signal handler may not have. */
    for (ql_span rest = span; rest.length; rest = ql_span_from(rest, 1)) {
        rest = needle.length ? ql_span_from(rest, ql_span_find_byte(rest, needle.bytes[0])) : rest;
        if (rest.length < needle.length)
            break;
        if (!needle.length || (rest.bytes[needle.length - 1] == needle.bytes[needle.length - 1] &&
                               !memcmp(rest.bytes, needle.bytes, needle.length)))
            return span.length - rest.length;
    }
    return QL_NOT_FOUND;
}

size_t ql_span_find_byte(ql_span span, char byte)
{
    const char *found = span.length ? memchr(span.bytes, byte, span.length) : NULL;
    return found ? (size_t)(found - span.bytes) : QL_NOT_FOUND;
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

ql_span ql_span_trim(ql_span span)
{
    while (span.length && is_space(span.bytes[0]))
        span = ql_span_from(span, 1);
    while (span.length && is_space(span.bytes[span.length - 1]))
        span.length--;
    return span;
}

ql_span ql_span_directory(ql_span path)
{
    while (path.length && path.bytes[path.length - 1] != '/')
        path.length--;
    return path;
}

ql_span ql_span_base_name(ql_span path)
{
    return ql_span_from(path, ql_span_directory(path).length);
}

size_t ql_span_take_any(ql_span *rest, const char *characters)
{
    size_t count = 0;
    while (ql_span_at(*rest, count) && strchr(characters, rest->bytes[count]))
        count++;
    *rest = ql_span_from(*rest, count);
    return count;
}

ql_span ql_span_split(ql_span *rest, char separator)
{
    ql_span head = ql_span_first(*rest, ql_span_find_byte(*rest, separator));
    *rest = ql_span_from(*rest, head.length + 1);
    return head;
}

bool ql_span_in_list(ql_span item, ql_span list, char separator)
{
    while (list.length)
        if (ql_span_equal(item, ql_span_trim(ql_span_split(&list, separator))))
            return true;
    return false;
}

bool ql_span_take_number(ql_span *rest, uint64_t *value)
{
    size_t digits = 0;
    *value = 0;
    for (; ql_is_digit(ql_span_at(*rest, digits)); digits++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, rest->bytes[digits] - '0', value))
            return false;
    *rest = ql_span_from(*rest, digits);
    return digits > 0;
}

bool ql_span_to_number(ql_span span, uint64_t *value)
{
    return ql_span_take_number(&span, value) && span.length == 0;
}

const char *ql_env_find(const char *const *environment, ql_span name)
{
    for (; environment && *environment; environment++) {
        const char *entry = *environment;
        if (entry[0] == ql_span_at(name, 0) && strncmp(entry, name.bytes, name.length) == 0 &&
            entry[name.length] == '=')
            return entry + name.length + 1;
    }
    return NULL;
}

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
    uint64_t sum = 0;
    for (; digits < rest->length && ql_is_digit(rest->bytes[digits]); digits++) {
        uint64_t digit = (uint64_t)(rest->bytes[digits] - '0');
        if (sum >= UINT64_MAX / 10 && (sum > UINT64_MAX / 10 || digit > UINT64_MAX % 10)) {
            *value = UINT64_MAX;
            return false;
        }
        sum = sum * 10 + digit;
    }
    *value = sum;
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

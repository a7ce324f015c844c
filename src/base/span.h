/* A span is a pointer and a length. A span does not own its bytes, and need not end in NUL. */
#ifndef QL_BASE_SPAN_H
#define QL_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
} ql_span;

#define QL_SPAN(literal) ((ql_span){(literal), sizeof(literal) - 1})
/* The string in a char array, which has no NUL when the array is full. */
#define QL_SPAN_IN(array) ((ql_span){(array), strnlen((array), sizeof(array))})
#define QL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define QL_NOT_FOUND SIZE_MAX
/* Checks an invariant in test builds only, because a broken invariant must never stop a host. */
#ifdef QL_CHECKED
#define QL_ASSERT(condition) ((condition) ? (void)0 : __builtin_trap())
#else
#define QL_ASSERT(condition) ((void)(0 && (condition)))
#endif
/* Without this hint, compilers treat the code behind a long chain of conditions as cold. */
#define QL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define QL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Expands to the two arguments of "%.*s". */
#define QL_SPAN_ARGS(span) (int)(span).length, (span).bytes

static inline size_t ql_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline ql_span ql_span_of(const char *string)
{
    return string ? (ql_span){string, strlen(string)} : QL_SPAN("");
}

static inline ql_span ql_span_first(ql_span span, size_t count)
{
    return (ql_span){span.bytes, ql_min(count, span.length)};
}

static inline ql_span ql_span_from(ql_span span, size_t offset)
{
    offset = ql_min(offset, span.length);
    /* An empty span may be NULL, and even NULL + 0 is undefined in C. */
    return (ql_span){offset ? span.bytes + offset : span.bytes, span.length - offset};
}

/* Returns NUL beyond the end, so that parsers can look ahead without a bounds check. */
static inline char ql_span_at(ql_span span, size_t offset)
{
    return offset < span.length ? span.bytes[offset] : (char)0;
}

static inline bool ql_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ql_is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool ql_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* For a literal set, the unrolled loop becomes a few comparisons. Unlike strchr, this never matches NUL. */
__attribute__((always_inline)) static inline bool ql_is_among(char c, const char *characters)
{
    if (!__builtin_constant_p(strlen(characters)))
        return c && strchr(characters, c);
#pragma GCC unroll 32
    for (size_t i = 0; i < strlen(characters); i++)
        if (c == characters[i])
            return true;
    return false;
}

/* Returns -1 if `c` is not a hexadecimal digit. */
static inline int ql_hex_value(char c)
{
    if (ql_is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

static inline bool ql_span_equal(ql_span a, ql_span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static inline bool ql_span_is(ql_span span, const char *string)
{
    return ql_span_equal(span, ql_span_of(string));
}

static inline bool ql_span_starts(ql_span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return span.length >= length && ql_span_equal((ql_span){span.bytes, length}, (ql_span){prefix, length});
}

static inline bool ql_span_ends(ql_span span, const char *suffix)
{
    size_t length = strlen(suffix);
    return span.length >= length && ql_span_is(ql_span_from(span, span.length - length), suffix);
}

static inline size_t ql_span_find_byte(ql_span span, char byte)
{
    const char *found = span.length ? memchr(span.bytes, byte, span.length) : NULL;
    return found ? (size_t)(found - span.bytes) : QL_NOT_FOUND;
}

static inline ql_span ql_span_trim(ql_span span)
{
    while (span.length && ql_is_space(span.bytes[0]))
        span = ql_span_from(span, 1);
    while (span.length && ql_is_space(span.bytes[span.length - 1]))
        span.length--;
    return span;
}

bool ql_span_is_nocase(ql_span span, const char *lower_case);
size_t ql_span_find(ql_span span, ql_span needle);
ql_span ql_span_base_name(ql_span path);
/* Returns the path up to and including its last slash; empty for a bare name. */
ql_span ql_span_directory(ql_span path);

static inline bool ql_span_contains(ql_span span, const char *part)
{
    return ql_span_find(span, ql_span_of(part)) != QL_NOT_FOUND;
}

/* Removes `prefix` from the start of `rest`. Like all "take" functions, this consumes what it parses. */
static inline bool ql_span_take(ql_span *rest, const char *prefix)
{
    if (!ql_span_starts(*rest, prefix))
        return false;
    *rest = ql_span_from(*rest, strlen(prefix));
    return true;
}

/* Removes leading bytes that are among these characters, and returns how many. */
__attribute__((always_inline)) static inline size_t ql_span_take_any(ql_span *rest, const char *characters)
{
    size_t count = 0;
    while (count < rest->length && ql_is_among(rest->bytes[count], characters))
        count++;
    *rest = ql_span_from(*rest, count);
    return count;
}

/* Returns the text before the next separator, or all of `rest`. Removes that text and the separator. */
ql_span ql_span_split(ql_span *rest, char separator);
/* Whether `item` equals an entry of the list. Whitespace around the entries is ignored. */
bool ql_span_in_list(ql_span item, ql_span list, char separator);
/* Parses and removes leading decimal digits. Returns false if there are none, or on overflow. */
bool ql_span_take_number(ql_span *rest, uint64_t *value);
bool ql_span_to_number(ql_span span, uint64_t *value);

/* Returns the value of a variable in a NULL-terminated array of NAME=VALUE strings, or NULL. */
const char *ql_env_find(const char *const *environment, ql_span name);

#endif

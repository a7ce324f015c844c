/* Builds a string in a fixed buffer. Unlike snprintf, these functions are async-signal-safe and need little stack. */
#ifndef QL_BASE_TEXT_H
#define QL_BASE_TEXT_H

#include <stdarg.h>

#include "base/span.h"

/* `bytes` is always NUL-terminated. Text that does not fit is dropped, and sets `overflowed`. */
struct ql_text {
    char *bytes;
    size_t capacity;
    size_t length;
    bool overflowed;
};

#define QL_TEXT(array) ql_text_in((array), sizeof(array))

struct ql_text ql_text_in(char *buffer, size_t capacity);
void ql_text_add(struct ql_text *text, ql_span span);
void ql_text_add_char(struct ql_text *text, char c);
void ql_text_truncate(struct ql_text *text, size_t length);

/* Supports %s, %.*s, %c, %%, and %d, %u, %x with an optional width, zero padding and l or z. */
void ql_text_format(struct ql_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void ql_text_vformat(struct ql_text *text, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* Appends a quoted JSON string. Invalid UTF-8 becomes U+FFFD. */
void ql_text_add_json(struct ql_text *text, ql_span span);
#define QL_JSON_BYTES_PER_BYTE 6

/* Appends text as part of one file name: slashes, control characters and a leading dot become underscores. */
void ql_text_add_file_name(struct ql_text *text, ql_span span);

/* The ending of a regular English noun after this count. */
static inline const char *ql_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static inline ql_span ql_text_span(const struct ql_text *text)
{
    return (ql_span){text->bytes, text->length};
}

#endif

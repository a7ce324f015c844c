/* Validates, counts, truncates and encodes UTF-8. */
#ifndef QL_BASE_UTF8_H
#define QL_BASE_UTF8_H

#include "base/span.h"

#define QL_UTF8_MAX_BYTES 4

/* The length of the well-formed sequence that starts the span, or 0. */
size_t ql_utf8_sequence_length(ql_span span);
/* Each invalid byte counts as one character. */
size_t ql_utf8_count_characters(ql_span span);
/* Truncates the span to at most `max_bytes`, at a character boundary. */
ql_span ql_utf8_first(ql_span span, size_t max_bytes);
/* Copies as many whole characters as fit, and returns the copy. Adds no NUL. */
ql_span ql_utf8_copy(char *buffer, size_t capacity, ql_span span);
/* Returns the number of bytes written. */
size_t ql_utf8_encode(uint32_t code_point, char out[QL_UTF8_MAX_BYTES]);

#endif

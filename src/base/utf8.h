#ifndef QL_BASE_UTF8_H
#define QL_BASE_UTF8_H

#include "base/span.h"

#define QL_UTF8_MAX_BYTES 4

/* The length of the well-formed sequence that starts the span, or 0. */
size_t ql_utf8_sequence_length(ql_span span);
/* Each invalid byte counts as one character. */
size_t ql_utf8_count_characters(ql_span span);
/* At most `max_bytes`, and not cut inside a character. */
ql_span ql_utf8_first(ql_span span, size_t max_bytes);
/* Copies as much as ql_utf8_first lets fit, and returns the copy. */
ql_span ql_utf8_copy(char *buffer, size_t capacity, ql_span span);
/* Returns how many bytes it wrote. */
size_t ql_utf8_encode(uint32_t code_point, char out[QL_UTF8_MAX_BYTES]);

#endif

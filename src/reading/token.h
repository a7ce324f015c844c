/* Cuts text into words, numbers, names and marks. All that reads a line's wording goes by these tokens. */
#ifndef QL_READING_TOKEN_H
#define QL_READING_TOKEN_H

#include "base/span.h"

enum ql_token_kind {
    QL_END,
    QL_MARK,   /* a run of one other character, so that rulers of any length are alike */
    QL_WORD,   /* loss, val_loss, train/loss, well-known, or a run of another script's letters */
    QL_NUMBER, /* anything that starts with one: 12, -0.5e-3, 9/20, 9.4ms, 10.0.0.7 */
    QL_NAME,   /* a word with a digit or a dot, a path, a hash, or bytes that are no text */
};

struct ql_token {
    enum ql_token_kind kind;
    ql_span blanks; /* before it */
    ql_span text;
};

/* Removes the first token from `rest`. */
struct ql_token ql_take_token(ql_span *rest);
/* The length of the number or address at `offset` (12, -0.5e-3, 0x7f3a, 9f86d081, a UUID), or 0. */
size_t ql_number_length(ql_span text, size_t offset);
/* Whether a number starts with one such as 0.53 or 3e-8. A version, an address or a Unix time does not. */
bool ql_has_fraction(ql_span number);
/* How many bytes at the start cannot stand in a text file. */
size_t ql_unprintable_length(ql_span text);

static inline struct ql_token ql_first_token(ql_span text)
{
    return ql_take_token(&text);
}

static inline size_t ql_skip_blanks(ql_span text, size_t offset)
{
    while (ql_span_at(text, offset) == ' ' || ql_span_at(text, offset) == '\t')
        offset++;
    return offset;
}

static inline size_t ql_skip_digits(ql_span text, size_t offset)
{
    while (ql_is_digit(ql_span_at(text, offset)))
        offset++;
    return offset;
}

#endif

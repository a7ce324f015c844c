/* Splits text into words, numbers, names and marks (punctuation). All analysis of a line's text uses these tokens. */
#ifndef QL_READING_TOKEN_H
#define QL_READING_TOKEN_H

#include "base/span.h"

enum ql_token_kind {
    QL_END,
    QL_MARK,   /* a run of one punctuation character or symbol, so that rulers of any length are alike */
    QL_WORD,   /* loss, val_loss, train/loss, well-known, or a run of another script's letters */
    QL_NUMBER, /* anything that starts with a number: 12, -0.5e-3, 9/20, 9.4ms, 10.0.0.7 */
    QL_NAME,   /* a word with a digit or a dot, a path, a hash, or unprintable bytes */
};

/* A capital also has one of the two letter classes. A character that is never in a word, number or name has none. */
enum ql_character_class {
    QL_LETTER = 1, /* g to z */
    QL_HEX_LETTER = 2,
    QL_DIGIT = 4,
    QL_UNDERSCORE = 8,
    QL_DOT = 16,
    QL_SLASH = 32,
    QL_JOINER = 64,
    QL_CAPITAL = 128,
};
enum { QL_ANY_LETTER = QL_LETTER | QL_HEX_LETTER, QL_ALPHANUMERIC = QL_ANY_LETTER | QL_DIGIT };

enum { QL_SHORTEST_HASH = 8 };

extern const uint8_t ql_character_classes[256];

struct ql_token {
    enum ql_token_kind kind;
    uint8_t classes; /* the union over all characters; 0 for a mark or another script */
    char mark;       /* a mark's first byte; NUL for other tokens */
    size_t blanks;   /* the number of blanks before the token */
    ql_span text;
};

/* The result of scanning one token, small enough to be returned in registers. */
struct ql_token_extent {
    size_t length;
    enum ql_token_kind kind;
    unsigned classes;
};

/* `text` must not be empty, nor start with a blank. */
struct ql_token_extent ql_scan_token(ql_span text);
/* The length of the number or address at `offset` (12, -0.5e-3, 0x7f3a, 9f86d081, a UUID), or 0. */
size_t ql_number_length(ql_span text, size_t offset);
/* Whether the text starts with a number such as 0.53 or 3e-8. Versions, IP addresses and Unix times do not count. */
bool ql_has_fraction(ql_span number);
/* Returns the number of leading bytes that are control characters or invalid UTF-8. */
size_t ql_unprintable_length(ql_span text);

static inline unsigned ql_class_of(char c)
{
    return ql_character_classes[(unsigned char)c];
}

/* A fast pre-check, which accepts everything that ql_number_length accepts. `offset` must be inside the text. */
static inline bool ql_may_start_number(ql_span text, size_t offset)
{
    unsigned class = ql_class_of(text.bytes[offset]);
    if (class & QL_HEX_LETTER)
        return ql_class_of(ql_span_at(text, offset + 1)) & (QL_HEX_LETTER | QL_DIGIT) &&
               ql_class_of(ql_span_at(text, offset + QL_SHORTEST_HASH - 1)) & (QL_HEX_LETTER | QL_DIGIT);
    return class & (QL_DIGIT | QL_JOINER);
}

static inline size_t ql_skip_blanks(ql_span text, size_t offset)
{
    while (offset < text.length && (text.bytes[offset] == ' ' || text.bytes[offset] == '\t'))
        offset++;
    return offset;
}

static inline size_t ql_skip_digits(ql_span text, size_t offset)
{
    while (offset < text.length && ql_is_digit(text.bytes[offset]))
        offset++;
    return offset;
}

/*
 * Moves the first token from `rest` to `token`, or returns false at the end. In a loop that keeps its token in memory,
 * this is faster than ql_take_token: copying a struct whose fields were just written defeats store forwarding.
 */
__attribute__((always_inline)) static inline bool ql_next_token(ql_span *rest, struct ql_token *token)
{
    size_t blanks = ql_skip_blanks(*rest, 0);
    if (blanks >= rest->length) {
        *rest = ql_span_from(*rest, blanks);
        *token = (struct ql_token){QL_END, .blanks = blanks, .text = *rest};
        return false;
    }
    ql_span text = {rest->bytes + blanks, rest->length - blanks};
    struct ql_token_extent extent = ql_scan_token(text);
    token->kind = extent.kind;
    token->classes = (uint8_t)extent.classes;
    token->mark = extent.kind == QL_MARK ? text.bytes[0] : (char)0;
    token->blanks = blanks;
    token->text = (ql_span){text.bytes, extent.length};
    *rest = (ql_span){text.bytes + extent.length, text.length - extent.length};
    return true;
}

/* Removes and returns the first token of `rest`. */
static inline struct ql_token ql_take_token(ql_span *rest)
{
    struct ql_token token;
    ql_next_token(rest, &token);
    return token;
}

static inline struct ql_token ql_first_token(ql_span text)
{
    return ql_take_token(&text);
}

static inline ql_span ql_blanks_before(struct ql_token token)
{
    return (ql_span){token.blanks ? token.text.bytes - token.blanks : "", token.blanks};
}

static inline ql_span ql_before_slash(struct ql_token token)
{
    return token.classes & QL_SLASH ? ql_span_first(token.text, ql_span_find_byte(token.text, '/')) : token.text;
}

#endif

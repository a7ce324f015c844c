#include "reading/token.h"

#include "base/utf8.h"

enum { UUID_BYTES = 36, UNIX_TIME_DIGITS = 9, MAX_JOINERS = 24, SYMBOL_BYTES = 3 };
enum { HEX_DIGIT = QL_HEX_LETTER | QL_DIGIT, WORD_CHARACTER = QL_ALPHANUMERIC | QL_UNDERSCORE };

__extension__ const uint8_t ql_character_classes[256] = {
    ['a' ... 'f'] = QL_HEX_LETTER,
    ['A' ... 'F'] = QL_HEX_LETTER | QL_CAPITAL,
    ['g' ... 'z'] = QL_LETTER,
    ['G' ... 'Z'] = QL_LETTER | QL_CAPITAL,
    ['0' ... '9'] = QL_DIGIT,
    ['_'] = QL_UNDERSCORE,
    ['.'] = QL_DOT,
    ['/'] = QL_SLASH,
    ['-'] = QL_JOINER,
    ['+'] = QL_JOINER,
    ['$'] = QL_JOINER,
    ['~'] = QL_JOINER,
};

static unsigned class_at(ql_span text, size_t offset)
{
    return offset < text.length ? ql_class_of(text.bytes[offset]) : 0;
}

/* A UUID is matched as a whole, because its middle groups are too short to distinguish from words. */
static bool starts_with_uuid(ql_span text)
{
    for (size_t i = 0; i < UUID_BYTES; i++) {
        bool is_dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (is_dash ? ql_span_at(text, i) != '-' : !(class_at(text, i) & HEX_DIGIT))
            return false;
    }
    return true;
}

static size_t address_length(ql_span text)
{
    if (ql_span_at(text, 8) == '-' && starts_with_uuid(text))
        return UUID_BYTES;
    size_t start = ql_span_at(text, 0) == '0' && (ql_span_at(text, 1) | 0x20) == 'x' ? 2 : 0;
    if (!start && !(class_at(text, QL_SHORTEST_HASH - 1) & HEX_DIGIT))
        return 0;
    size_t end = start;
    unsigned seen = 0;
    while (class_at(text, end) & HEX_DIGIT)
        seen |= class_at(text, end++) & HEX_DIGIT;
    if (start)
        return end > start ? end : 0;
    return seen == HEX_DIGIT && end >= QL_SHORTEST_HASH && !(class_at(text, end) & QL_ALPHANUMERIC) ? end : 0;
}

size_t ql_number_length(ql_span text, size_t offset)
{
    bool starts_word = !offset || !(class_at(text, offset - 1) & QL_ALPHANUMERIC);
    text = ql_span_from(text, offset);
    size_t address = starts_word ? address_length(text) : 0;
    if (address)
        return address;
    size_t sign = starts_word && ql_span_at(text, 0) == '-';
    size_t end = ql_skip_digits(text, sign);
    if (end == sign)
        return 0;
    if (ql_span_at(text, end) == '.' && ql_is_digit(ql_span_at(text, end + 1)))
        end = ql_skip_digits(text, end + 1);
    size_t exponent = end + 1 + (ql_span_at(text, end + 1) == '-' || ql_span_at(text, end + 1) == '+');
    if ((ql_span_at(text, end) | 0x20) == 'e' && ql_is_digit(ql_span_at(text, exponent)))
        end = ql_skip_digits(text, exponent);
    return end;
}

bool ql_has_fraction(ql_span number)
{
    size_t whole = ql_skip_digits(number, ql_span_at(number, 0) == '-');
    char mark = ql_span_at(number, whole);
    if ((mark | 0x20) == 'e')
        return class_at(number, whole + 1) == QL_JOINER && ql_is_digit(ql_span_at(number, whole + 2));
    size_t end = ql_skip_digits(number, whole + 1);
    return mark == '.' && whole < UNIX_TIME_DIGITS && end > whole + 1 && ql_span_at(number, end) != '.';
}

static size_t printable_length(ql_span text)
{
    unsigned char c = (unsigned char)text.bytes[0];
    return c < 0x80 ? (c >= ' ' && c != 0x7F) || c == '\t' : ql_utf8_sequence_length(text);
}

size_t ql_unprintable_length(ql_span text)
{
    size_t length = 0;
    while (length < text.length && !printable_length(ql_span_from(text, length)))
        length++;
    return length;
}

/* The length of a run of non-ASCII letters. Box drawing and other symbols start with 0xE2, and are marks instead. */
static size_t script_length(ql_span text)
{
    size_t length = 0;
    for (size_t next; (unsigned char)ql_span_at(text, length) >= 0x80 && text.bytes[length] != '\xE2' &&
                      (next = ql_utf8_sequence_length(ql_span_from(text, length)));)
        length += next;
    return length;
}

__attribute__((noinline)) static struct ql_token_extent scan_other_token(ql_span text)
{
    size_t length;
    if ((length = script_length(text)))
        return (struct ql_token_extent){length, .kind = QL_WORD};
    if ((length = ql_unprintable_length(text)))
        return (struct ql_token_extent){length, .kind = QL_NAME};
    /* The token is a run of one 3-byte symbol, and lasts while each byte equals the byte three before. */
    for (length = SYMBOL_BYTES; length < text.length && text.bytes[length] == text.bytes[length - SYMBOL_BYTES];)
        length++;
    return (struct ql_token_extent){length - length % SYMBOL_BYTES, .kind = QL_MARK};
}

static struct ql_token_extent scan_mark(ql_span text)
{
    size_t length = 1;
    while (length < text.length && text.bytes[length] == text.bytes[0])
        length++;
    return (struct ql_token_extent){length, .kind = QL_MARK};
}

static inline size_t skip_word_characters(ql_span text, size_t offset, unsigned *seen)
{
    for (unsigned class; (class = class_at(text, offset)) & WORD_CHARACTER; offset++)
        *seen |= class;
    return offset;
}

static bool looks_like_name(unsigned seen, size_t length)
{
    return seen & (QL_DIGIT | QL_DOT) ||
           (length >= QL_SHORTEST_HASH && (seen & ~(unsigned)QL_CAPITAL) == QL_HEX_LETTER);
}

/* Extends a token beyond its first `length` bytes, over the marks inside a number, a path or a dotted name. */
__attribute__((noinline)) static struct ql_token_extent scan_joined_token(ql_span text, size_t length, unsigned seen)
{
    size_t slashes = 0;
    unsigned classes = seen;
    for (size_t at = length;; length = at) {
        unsigned last_joiners = 0;
        unsigned joiners = 0;
        unsigned class;
        /* An ellipsis ends a word, but "/../" does not end a path. */
        for (; (class = class_at(text, at)) & (QL_DOT | QL_SLASH | QL_JOINER) && at <= length + MAX_JOINERS; at++) {
            if (class & last_joiners & QL_DOT && class_at(text, at + 1) != QL_SLASH)
                break;
            slashes += class == QL_SLASH;
            last_joiners = class == QL_SLASH ? QL_SLASH : last_joiners | class;
            joiners |= class;
        }
        if (!(class & WORD_CHARACTER))
            break;
        seen |= last_joiners;
        classes |= joiners;
        at = skip_word_characters(text, at, &seen);
    }
    if (!length)
        return scan_mark(text);
    bool is_number = ql_is_digit(text.bytes[text.bytes[0] == '-']);
    bool is_name = text.bytes[0] == '/' || slashes > 1 || looks_like_name(seen, length);
    return (struct ql_token_extent){length, is_number ? QL_NUMBER : is_name ? QL_NAME : QL_WORD, classes | seen};
}

struct ql_token_extent ql_scan_token(ql_span text)
{
    char first = text.bytes[0];
    unsigned seen = ql_class_of(first);
    if (!(seen & WORD_CHARACTER)) {
        if (first == '/' || (first == '-' && ql_is_digit(ql_span_at(text, 1))))
            return scan_joined_token(text, 0, 0);
        return first > ' ' && first <= '~' ? scan_mark(text) : scan_other_token(text);
    }
    size_t length = skip_word_characters(text, 1, &seen);
    if (class_at(text, length))
        return scan_joined_token(text, length, seen);
    return (struct ql_token_extent){length,
                                    ql_is_digit(first)              ? QL_NUMBER
                                    : looks_like_name(seen, length) ? QL_NAME
                                                                    : QL_WORD,
                                    seen};
}

#include "reading/token.h"

#include "base/utf8.h"

enum { SHORTEST_HASH = 8, UUID_BYTES = 36, UNIX_TIME_DIGITS = 9, MOST_JOINERS = 24 };
enum { LETTER = 1, HEX_LETTER = 2, DIGIT = 4, UNDERSCORE = 8, DOT = 16, SLASH = 32, JOINER = 64 };
enum { ALPHANUMERIC = LETTER | HEX_LETTER | DIGIT };

__extension__ static const uint8_t classes[256] = {
    ['a' ... 'f'] = HEX_LETTER,
    ['A' ... 'F'] = HEX_LETTER,
    ['g' ... 'z'] = LETTER,
    ['G' ... 'Z'] = LETTER,
    ['0' ... '9'] = DIGIT,
    ['_'] = UNDERSCORE,
    ['.'] = DOT,
    ['/'] = SLASH,
    ['-'] = JOINER,
    ['+'] = JOINER,
    ['$'] = JOINER,
    ['~'] = JOINER,
};

static unsigned class_at(ql_span text, size_t offset)
{
    return classes[(unsigned char)ql_span_at(text, offset)];
}

/* The middle groups of a UUID are too short to be told from words one by one. */
static bool starts_with_uuid(ql_span text)
{
    for (size_t i = 0; i < UUID_BYTES; i++) {
        bool is_dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (is_dash ? ql_span_at(text, i) != '-' : !(class_at(text, i) & (HEX_LETTER | DIGIT)))
            return false;
    }
    return true;
}

static size_t address_length(ql_span text)
{
    if (ql_span_at(text, 8) == '-' && starts_with_uuid(text))
        return UUID_BYTES;
    size_t start = ql_span_at(text, 0) == '0' && (ql_span_at(text, 1) | 0x20) == 'x' ? 2 : 0;
    size_t end = start;
    unsigned seen = 0;
    while (class_at(text, end) & (HEX_LETTER | DIGIT))
        seen |= class_at(text, end++);
    if (start)
        return end > start ? end : 0;
    return seen == (HEX_LETTER | DIGIT) && end >= SHORTEST_HASH && !(class_at(text, end) & ALPHANUMERIC) ? end : 0;
}

size_t ql_number_length(ql_span text, size_t offset)
{
    bool starts_word = !offset || !(class_at(text, offset - 1) & ALPHANUMERIC);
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
        return class_at(number, whole + 1) == JOINER && ql_is_digit(ql_span_at(number, whole + 2));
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

/* Letters and digits, with the marks that join them in a number, a path or a dotted name. Empty for other text. */
static struct ql_token joined_token(ql_span text)
{
    bool is_number = ql_is_digit(ql_span_at(text, text.bytes[0] == '-'));
    size_t length = 0;
    size_t slashes = 0;
    unsigned seen = 0;
    unsigned joiners = 0;
    if (!is_number && !(class_at(text, 0) & (ALPHANUMERIC | UNDERSCORE | SLASH)))
        return (struct ql_token){0};
    for (size_t at = 0; at < text.length; at++) {
        unsigned class = classes[(unsigned char)text.bytes[at]];
        if (class & (ALPHANUMERIC | UNDERSCORE)) {
            seen |= joiners | class;
            joiners = 0;
            length = at + 1;
            continue;
        }
        /* An ellipsis ends a word, but "/../" does not end a path. */
        if (!class || at > length + MOST_JOINERS || (class & joiners & DOT && class_at(text, at + 1) != SLASH))
            break;
        slashes += class == SLASH;
        joiners = class == SLASH ? SLASH : joiners | class;
    }
    bool is_name =
        seen & (DIGIT | DOT) || text.bytes[0] == '/' || slashes > 1 || (seen == HEX_LETTER && length >= SHORTEST_HASH);
    return (struct ql_token){is_number ? QL_NUMBER : is_name ? QL_NAME : QL_WORD, .text = {text.bytes, length}};
}

/* Box drawing and other symbols start with 0xE2, and are marks. */
static size_t script_length(ql_span text)
{
    size_t length = 0;
    for (size_t next; (unsigned char)ql_span_at(text, length) >= 0x80 && text.bytes[length] != '\xE2' &&
                      (next = ql_utf8_sequence_length(ql_span_from(text, length)));)
        length += next;
    return length;
}

static struct ql_token other_token(ql_span text)
{
    size_t length;
    if ((length = script_length(text)))
        return (struct ql_token){QL_WORD, .text = {text.bytes, length}};
    if ((length = ql_unprintable_length(text)))
        return (struct ql_token){QL_NAME, .text = {text.bytes, length}};
    ql_span mark = ql_span_first(text, printable_length(text));
    length = mark.length;
    while (ql_span_at(text, length) == mark.bytes[0] &&
           ql_span_equal(ql_span_first(ql_span_from(text, length), mark.length), mark))
        length += mark.length;
    return (struct ql_token){QL_MARK, .text = {text.bytes, length}};
}

struct ql_token ql_take_token(ql_span *rest)
{
    size_t blanks = ql_skip_blanks(*rest, 0);
    ql_span text = ql_span_from(*rest, blanks);
    struct ql_token token = text.length ? joined_token(text) : (struct ql_token){QL_END, .text = text};
    if (text.length && !token.text.length)
        token = other_token(text);
    token.blanks = ql_span_first(*rest, blanks);
    *rest = ql_span_from(text, token.text.length);
    return token;
}

#include "match/token.h"

/* A token's kind and its length in bytes. */
struct lexeme {
    enum ql_pattern_token_kind kind;
    size_t length;
};

static const struct lexeme unknown = {QL_TOKEN_UNKNOWN, SIZE_MAX};

static size_t skip_any_of(ql_span text, size_t offset, const char *set)
{
    while (ql_is_among(ql_span_at(text, offset), set))
        offset++;
    return offset;
}

/* Accepts {,2} and {1, 2}, which are text before PCRE2 10.43. Mistaking text for a quantifier never loses a match. */
static size_t braces_length(ql_span text)
{
    size_t end = skip_any_of(text, 1, "0123456789, \t");
    return ql_span_at(text, end) == '}' && skip_any_of(text, 1, ", \t") < end ? end + 1 : 0;
}

static inline size_t quantifier_length(ql_span text)
{
    char c = ql_span_at(text, 0);
    size_t length = c == '{' ? braces_length(text) : c == '*' || c == '+' || c == '?';
    return length + (length && (ql_span_at(text, length) == '?' || ql_span_at(text, length) == '+'));
}

static struct lexeme read_escape(ql_span rest, char *decoded)
{
    char c = *decoded = ql_span_at(rest, 1);
    if (!ql_is_letter(c) && !ql_is_digit(c))
        return rest.length > 1 ? (struct lexeme){QL_TOKEN_TEXT, 2} : unknown;
    if (ql_is_among(c, "dDwWsShHvVRnrfea"))
        return (struct lexeme){QL_TOKEN_ANY, 2};
    if (ql_is_among(c, "bBAZzGK"))
        return (struct lexeme){QL_TOKEN_ASSERTION, 2};
    if (c >= '1' && c <= '9' && !ql_is_digit(ql_span_at(rest, 2)))
        return (struct lexeme){QL_TOKEN_REFERENCE, 2};
    int high = ql_hex_value(ql_span_at(rest, 2));
    int low = ql_hex_value(ql_span_at(rest, 3));
    *decoded = (char)(c == 't' ? '\t' : high * 16 + low);
    if (c == 't' || (c == 'x' && high >= 0 && low >= 0))
        return (struct lexeme){QL_TOKEN_TEXT, c == 't' ? 2 : 4};
    return unknown; /* The escape may have an argument, which would be misread as text. */
}

/* Returns the length of [:alpha:] or [:^alpha:]. */
static size_t named_class_length(ql_span rest)
{
    size_t end = 2 + (size_t)(ql_span_at(rest, 2) == '^');
    while (ql_is_letter(ql_span_at(rest, end)))
        end++;
    return rest.bytes[1] == ':' && ql_span_starts(ql_span_from(rest, end), ":]") ? end + 2 : unknown.length;
}

static struct lexeme read_class(ql_span rest)
{
    size_t first = 1 + (size_t)(ql_span_at(rest, 1) == '^');
    for (size_t offset = first; offset < rest.length;) {
        ql_span member = ql_span_from(rest, offset);
        size_t length = 1;
        if (member.bytes[0] == ']' && offset > first)
            return (struct lexeme){QL_TOKEN_CLASS, offset + 1};
        if (member.bytes[0] == '\\')
            length = read_escape(member, &(char){0}).length;
        else if (member.bytes[0] == '[' && ql_is_among(ql_span_at(member, 1), ":.="))
            length = named_class_length(member);
        offset += ql_min(length, member.length);
    }
    return unknown;
}

static struct lexeme read_opening(ql_span rest)
{
    if (ql_span_at(rest, 1) != '?')
        return ql_span_at(rest, 1) == '*' ? unknown : (struct lexeme){QL_TOKEN_CAPTURE, 1};
    char c = ql_span_at(rest, 2);
    char after = ql_span_at(rest, 3);
    if (c == ':')
        return (struct lexeme){QL_TOKEN_GROUP, 3};
    if (c == '=' || c == '!' || (c == '<' && (after == '=' || after == '!')))
        return (struct lexeme){QL_TOKEN_LOOKAROUND, c == '<' ? 4 : 3};
    if ((c == '<' && ql_is_letter(after)) || (c == 'P' && after == '<'))
        return (struct lexeme){QL_TOKEN_CAPTURE, ql_span_split(&rest, '>').length + 1};
    size_t end = skip_any_of(rest, 2, "imsU-");
    if (ql_span_at(rest, end) == ')')
        return (struct lexeme){QL_TOKEN_MODE, end};
    return ql_is_among(ql_span_at(rest, end), ":>|") ? (struct lexeme){QL_TOKEN_MODE, end + 1} : unknown;
}

static struct lexeme read_text(ql_span rest)
{
    static const bool is_syntax[256] = {
        ['\\'] = true, ['^'] = true, ['$'] = true, ['.'] = true, ['['] = true, ['|'] = true,
        ['('] = true,  [')'] = true, ['?'] = true, ['*'] = true, ['+'] = true, ['{'] = true};
    if (quantifier_length(rest))
        return unknown;
    size_t length = 1;
    while (length < rest.length && !is_syntax[(unsigned char)rest.bytes[length]])
        length++;
    return (struct lexeme){QL_TOKEN_TEXT, length - (length > 1 && quantifier_length(ql_span_from(rest, length)))};
}

static struct lexeme read_lexeme(ql_span rest, char *decoded)
{
    switch (rest.bytes[0]) {
    case '\\':
        return read_escape(rest, decoded);
    case '[':
        return read_class(rest);
    case '(':
        return read_opening(rest);
    case ')':
        return (struct lexeme){QL_TOKEN_CLOSE, 1};
    case '|':
        return (struct lexeme){QL_TOKEN_BAR, 1};
    case '.':
        return (struct lexeme){QL_TOKEN_ANY, 1};
    case '^':
    case '$':
        return (struct lexeme){QL_TOKEN_ASSERTION, 1};
    default:
        return read_text(rest);
    }
}

void ql_next_pattern_token(struct ql_pattern_token *token)
{
    ql_span rest = token->rest;
    struct lexeme next = rest.length ? read_lexeme(rest, &token->decoded) : (struct lexeme){QL_TOKEN_END, 0};
    token->depth += ql_token_opens_group(token);
    token->depth -= next.kind == QL_TOKEN_CLOSE && token->depth;
    token->kind = next.kind;
    token->typed = ql_span_first(rest, next.length);
    token->text = ql_span_at(rest, 0) == '\\' ? (ql_span){&token->decoded, 1} : token->typed;
    rest = ql_span_from(rest, next.length);
    token->quantifier = (ql_span){rest.bytes, quantifier_length(rest)};
    token->rest = ql_span_from(rest, token->quantifier.length);
}

void ql_first_pattern_token(struct ql_pattern_token *token, const struct ql_pattern_text *pattern)
{
    ql_span all = pattern->text;
    if (pattern->literal) {
        ql_span none = ql_span_from(all, all.length);
        *token = (struct ql_pattern_token){
            .kind = QL_TOKEN_TEXT, .typed = all, .quantifier = none, .text = all, .rest = none};
    } else {
        *token = (struct ql_pattern_token){.rest = all};
        ql_next_pattern_token(token);
    }
}

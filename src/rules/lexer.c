#include "rules/lexer.h"

/* An opening quote and its closing quotes, by preference. Editors often make only one quote of a pair typographic. */
struct quoting {
    const char *opener;
    const char *closers[3];
};

static const struct quoting quotings[] = {
    {"\"", {"\"", "\u201D"}},
    {"'", {"'", "\u2019"}},
    {"\u201C", {"\u201D", "\u201C", "\""}},
    {"\u201D", {"\u201D", "\""}},
    {"\u201E", {"\u201C", "\u201D", "\""}},
    {"\u2018", {"\u2019", "\u2018", "'"}},
    {"\u2019", {"\u2019", "'"}},
    {"\u201A", {"\u2018", "\u2019"}},
    {"\u00AB", {"\u00BB"}},
    {"\x93", {"\x94", "\""}}, /* Windows-1252 */
    {"\x91", {"\x92", "'"}},
};

/* Unicode spaces and invisible marks in UTF-8: the leading bytes, and a range for the last byte. */
static const struct {
    const char *lead;
    unsigned char first, last;
} wide_blanks[] = {
    {"\xC2", 0xA0, 0xA0},     /* no-break */
    {"\xE2\x80", 0x80, 0x8B}, /* en, em, thin, zero-width and similar */
    {"\xE2\x80", 0x8E, 0x8F}, /* left-to-right and right-to-left marks */
    {"\xE2\x80", 0xAF, 0xAF}, /* narrow no-break */
    {"\xE2\x81", 0x9F, 0xA0}, /* mathematical, word joiner */
    {"\xE3\x80", 0x80, 0x80}, /* ideographic */
    {"\xEF\xBB", 0xBF, 0xBF}, /* byte order mark */
};

static size_t wide_blank_at(ql_span text, size_t offset)
{
    /* A lone 0xA0 is Latin-1's no-break space, unless it continues a UTF-8 character. */
    if (text.bytes[offset] == '\xA0')
        return offset == 0 || (unsigned char)text.bytes[offset - 1] < 0x80;
    text = ql_span_from(text, offset);
    for (size_t i = 0; i < QL_COUNT(wide_blanks); i++) {
        size_t lead_length = strlen(wide_blanks[i].lead);
        unsigned char last = (unsigned char)ql_span_at(text, lead_length);
        if (ql_span_starts(text, wide_blanks[i].lead) && last >= wide_blanks[i].first && last <= wide_blanks[i].last)
            return lead_length + 1;
    }
    return 0;
}

static inline size_t blank_at(ql_span text, size_t offset)
{
    char c = ql_span_at(text, offset);
    return (unsigned char)c < 0x80 ? c == ' ' || c == '\t' || c == '\f' || c == '\v' : wide_blank_at(text, offset);
}

static ql_span skip_blanks(ql_span text)
{
    for (size_t blank; (blank = blank_at(text, 0));)
        text = ql_span_from(text, blank);
    return text;
}

ql_span ql_trim_blanks(ql_span text)
{
    text = skip_blanks(text);
    for (size_t back = 1; back <= 3 && back <= text.length; back++) {
        if (blank_at(text, text.length - back) == back) {
            text.length -= back;
            back = 0;
        }
    }
    return text;
}

bool ql_lexer_at_end(struct ql_lexer *lexer)
{
    lexer->rest = skip_blanks(lexer->rest);
    return !lexer->rest.length || lexer->rest.bytes[0] == '#';
}

ql_span ql_lexer_word(struct ql_lexer *lexer)
{
    ql_span text = skip_blanks(lexer->rest);
    size_t length = 0;
    while (length < text.length && ((signed char)text.bytes[length] > ' ' || !blank_at(text, length)))
        length++;
    lexer->rest = ql_span_from(text, length);
    return ql_span_first(text, length);
}

static const struct quoting *quoting_of(ql_span text)
{
    for (size_t i = 0; i < QL_COUNT(quotings) && !ql_is_letter(ql_span_at(text, 0)); i++)
        if (ql_span_at(text, 0) == quotings[i].opener[0] && ql_span_starts(text, quotings[i].opener))
            return &quotings[i];
    return NULL;
}

bool ql_lexer_at_quote(const struct ql_lexer *lexer)
{
    return quoting_of(lexer->rest) != NULL;
}

static size_t find_closer(ql_span text, const char *closer, bool *has_escaped_quote)
{
    *has_escaped_quote = false;
    for (size_t i = 0, gap; (gap = ql_span_find_byte(ql_span_from(text, i), closer[0])) != QL_NOT_FOUND; i++) {
        i += gap;
        size_t backslashes = 0;
        while (backslashes < i && text.bytes[i - backslashes - 1] == '\\')
            backslashes++;
        if (backslashes % 2)
            *has_escaped_quote = true;
        else if (ql_span_starts(ql_span_from(text, i), closer))
            return i;
    }
    return QL_NOT_FOUND;
}

static bool unescape_quotes(struct ql_lexer *lexer, struct ql_pattern_text *string, const char *quote)
{
    ql_span typed = string->as_typed;
    char *out = ql_ruleset_check_alloc(lexer->set, ql_arena_alloc(lexer->set->arena, typed.length));
    if (!out)
        return false;
    size_t length = 0;
    for (size_t i = 0; i < typed.length; i++) {
        if (typed.bytes[i] == '\\' && !ql_span_starts(ql_span_from(typed, ++i), quote))
            out[length++] = '\\';
        out[length++] = ql_span_at(typed, i);
    }
    string->text = (ql_span){out, length};
    return true;
}

bool ql_lexer_string(struct ql_lexer *lexer, struct ql_pattern_text *string)
{
    const struct quoting *quoting = quoting_of(lexer->rest);
    if (!quoting) {
        bool is_empty = blank_at(lexer->rest, 0) > 0;
        string->text = string->as_typed = is_empty ? ql_span_first(lexer->rest, 0) : ql_lexer_word(lexer);
        return true;
    }
    ql_span inside = ql_span_from(lexer->rest, strlen(quoting->opener));
    for (size_t i = 0; i < QL_COUNT(quoting->closers) && quoting->closers[i]; i++) {
        const char *closer = quoting->closers[i];
        bool has_escaped_quote;
        size_t length = find_closer(inside, closer, &has_escaped_quote);
        if (length == QL_NOT_FOUND)
            continue;
        string->text = string->as_typed = ql_span_first(inside, length);
        lexer->rest = ql_span_from(inside, length + strlen(closer));
        if (lexer->rest.length && !blank_at(lexer->rest, 0) && lexer->rest.bytes[0] != '#')
            return QL_PARSE_ERROR(lexer, inside.bytes + length,
                                  "text follows this closing quote; write \\%s for a quote inside the pattern, "
                                  "or put a space before an option",
                                  closer);
        return !has_escaped_quote || unescape_quotes(lexer, string, closer);
    }
    return QL_PARSE_ERROR(lexer, lexer->rest.bytes, "this quote is never closed; add %s at the end of the pattern",
                          quoting->closers[0]);
}

#include "cli/check_syntax.h"

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static size_t class_length(ql_span text)
{
    size_t length = 1 + (size_t)(ql_span_at(text, 1) == '^');
    length += ql_span_at(text, length) == ']';
    while (length < text.length && text.bytes[length] != ']') {
        ql_span rest = ql_span_from(text, length);
        size_t name_end = ql_span_starts(rest, "[:") ? ql_span_find(rest, QL_SPAN(":]")) : QL_NOT_FOUND;
        length += name_end != QL_NOT_FOUND ? name_end + 2 : 1 + (size_t)(rest.bytes[0] == '\\');
    }
    return length + 1;
}

static size_t quantifier_length(ql_span text)
{
    size_t length = is_one_of(ql_span_at(text, 0), "*+?");
    if (ql_span_at(text, 0) == '{') {
        size_t end = 1;
        while (is_one_of(ql_span_at(text, end), "0123456789,"))
            end++;
        length = end > 1 && ql_span_at(text, end) == '}' ? end + 1 : 0;
    }
    return length + (length && is_one_of(ql_span_at(text, length), "+?"));
}

static enum ql_piece_kind kind_of_escape(char c)
{
    if (!ql_is_letter(c) && !ql_is_digit(c))
        return QL_PIECE_TEXT;
    if (is_one_of(c, "dDsSwWhHt"))
        return QL_PIECE_ANY;
    return is_one_of(c, "bBAzZ") ? QL_PIECE_ANCHOR : QL_PIECE_UNKNOWN;
}

static enum ql_piece_kind read_piece(ql_span rest, size_t *length)
{
    switch (rest.bytes[0]) {
    case '\\':
        *length = 2;
        return kind_of_escape(ql_span_at(rest, 1));
    case '[':
        *length = class_length(rest);
        return QL_PIECE_CLASS;
    case '(':
        *length = ql_span_starts(rest, "(?:") ? 3 : 1;
        return *length == 1 && is_one_of(ql_span_at(rest, 1), "?*") ? QL_PIECE_UNKNOWN : QL_PIECE_OPEN;
    case ')':
        return QL_PIECE_CLOSE;
    case '|':
        return QL_PIECE_BAR;
    case '.':
        return QL_PIECE_ANY;
    case '^':
    case '$':
        return QL_PIECE_ANCHOR;
    default:
        return QL_PIECE_TEXT;
    }
}

bool ql_next_piece(struct ql_pieces *pieces, struct ql_piece *piece)
{
    ql_span rest = ql_span_from(pieces->pattern->text, pieces->offset);
    if (!rest.length)
        return false;
    bool is_literal = pieces->pattern->literal;
    size_t length = 1;
    enum ql_piece_kind kind = is_literal ? QL_PIECE_TEXT : read_piece(rest, &length);
    ql_span text = kind == QL_PIECE_UNKNOWN ? rest : ql_span_first(rest, length);
    ql_span after = ql_span_from(rest, text.length);
    ql_span quantifier = ql_span_first(after, is_literal ? 0 : quantifier_length(after));
    pieces->depth -= kind == QL_PIECE_CLOSE && pieces->depth;
    *piece = (struct ql_piece){kind, text, quantifier, pieces->offset, pieces->depth};
    pieces->depth += kind == QL_PIECE_OPEN;
    pieces->offset += text.length + quantifier.length;
    return true;
}

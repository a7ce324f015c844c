#include "match/literals.h"

enum { MAX_LITERALS = 96, MAX_DEPTH = 24, NOT_A_BYTE = -1 };

struct reader {
    ql_span rest;
    char *run; /* the literal being read; finished ones lie before it */
    size_t run_length;
    struct ql_literal literals[MAX_LITERALS];
    size_t count;
    uint16_t next_clause;
    unsigned depth;
    bool lost;
};

size_t ql_clause_end(struct ql_needs needs, size_t first)
{
    size_t end = first;
    while (end < needs.count && needs.literals[end].clause == needs.literals[first].clause)
        end++;
    return end;
}

static char peek(const struct reader *reader, size_t ahead)
{
    return ql_span_at(reader->rest, ahead);
}

static char next(struct reader *reader)
{
    char c = peek(reader, 0);
    reader->lost |= !reader->rest.length;
    reader->rest = ql_span_from(reader->rest, 1);
    return c;
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static void end_run(struct reader *reader)
{
    if (reader->run_length >= QL_SHORTEST_LITERAL && reader->count < MAX_LITERALS) {
        reader->literals[reader->count++] =
            (struct ql_literal){reader->run, (uint16_t)reader->run_length, reader->next_clause++};
        reader->run += reader->run_length;
    }
    reader->run_length = 0;
}

static int read_escape(struct reader *reader)
{
    char c = next(reader);
    if (!ql_is_letter(c) && !ql_is_digit(c))
        return (unsigned char)c;
    if (c == 't')
        return '\t';
    if (c == 'x' && ql_hex_value(peek(reader, 0)) >= 0 && ql_hex_value(peek(reader, 1)) >= 0) {
        int high = ql_hex_value(next(reader));
        return high * 16 + ql_hex_value(next(reader));
    }
    if (c >= '1' && c <= '9' && !ql_is_digit(peek(reader, 0)))
        return NOT_A_BYTE; /* a back reference */
    /* Any other escape may take an argument, which would be misread as text. */
    reader->lost |= !is_one_of(c, "dDwWsSbBhHvVRAZzGKnrfea");
    return NOT_A_BYTE;
}

/* What follows the first bracket of [:alpha:]. */
static void skip_named_class(struct reader *reader)
{
    size_t end = 1 + (size_t)(peek(reader, 1) == '^');
    while (ql_is_letter(peek(reader, end)))
        end++;
    reader->lost |= peek(reader, 0) != ':' || peek(reader, end) != ':' || peek(reader, end + 1) != ']';
    reader->rest = ql_span_from(reader->rest, end + 2);
}

static void skip_class(struct reader *reader)
{
    if (peek(reader, 0) == '^')
        next(reader);
    for (bool is_first = true; !reader->lost; is_first = false) {
        char c = next(reader);
        if (c == ']' && !is_first)
            return;
        if (c == '\\')
            read_escape(reader);
        if (c == '[' && is_one_of(peek(reader, 0), ":.="))
            skip_named_class(reader);
    }
}

enum repetition { EXACTLY_ONCE, AT_LEAST_ONCE, PERHAPS_NEVER };

static enum repetition read_quantifier(struct reader *reader)
{
    char c = peek(reader, 0);
    size_t length = 1;
    if (c == '{') {
        while (is_one_of(peek(reader, length), "0123456789, \t"))
            length++;
        if (peek(reader, length++) != '}')
            return EXACTLY_ONCE;
    } else if (c != '*' && c != '?' && c != '+') {
        return EXACTLY_ONCE;
    }
    bool at_least_once = c == '+' || (c == '{' && peek(reader, 1) >= '1' && peek(reader, 1) <= '9');
    reader->rest = ql_span_from(reader->rest, length);
    /* A further quantifier is a lazy or possessive mark, or else applies to braces that PCRE2 took for text. */
    if (is_one_of(peek(reader, 0), "?+*{"))
        read_quantifier(reader);
    return at_least_once ? AT_LEAST_ONCE : PERHAPS_NEVER;
}

static void read_alternatives(struct reader *reader);

/* Reads what follows "(?". Returns whether the group's text is part of the match. */
static bool read_group_kind(struct reader *reader)
{
    char c = next(reader);
    if (c == '=' || c == '!')
        return false;
    if (c == '<' && is_one_of(peek(reader, 0), "=!")) {
        next(reader);
        return false;
    }
    if ((c == '<' && ql_is_letter(peek(reader, 0))) || (c == 'P' && peek(reader, 0) == '<')) {
        ql_span_split(&reader->rest, '>');
        return true;
    }
    while (is_one_of(c, "imsU-") && peek(reader, 0) != ')')
        c = next(reader);
    reader->lost |= !is_one_of(c, ":>|imsU");
    return true;
}

static void read_group(struct reader *reader)
{
    size_t first = reader->count;
    bool is_required = true;
    reader->lost |= peek(reader, 0) == '*' || ++reader->depth > MAX_DEPTH;
    if (peek(reader, 0) == '?') {
        next(reader);
        is_required = read_group_kind(reader);
    }
    read_alternatives(reader);
    reader->lost |= next(reader) != ')';
    reader->depth--;
    if (read_quantifier(reader) == PERHAPS_NEVER || !is_required)
        reader->count = first;
}

/* Takes ordinary characters in bulk, but for the last, which a quantifier may follow. */
static void read_plain_text(struct reader *reader)
{
    static const bool is_syntax[256] = {
        ['\\'] = true, ['^'] = true, ['$'] = true, ['.'] = true, ['['] = true, ['|'] = true,
        ['('] = true,  [')'] = true, ['?'] = true, ['*'] = true, ['+'] = true, ['{'] = true};
    ql_span rest = reader->rest;
    char *out = reader->run + reader->run_length;
    size_t length = 0;
    for (; length < rest.length && !is_syntax[(unsigned char)rest.bytes[length]]; length++)
        out[length] = (char)(rest.bytes[length] | 0x20);
    length -= length > 0;
    reader->run_length += length;
    reader->rest = ql_span_from(rest, length);
}

static void read_sequence(struct reader *reader)
{
    while (!reader->lost && reader->rest.length && peek(reader, 0) != '|' && peek(reader, 0) != ')') {
        read_plain_text(reader);
        int byte = (unsigned char)next(reader);
        if (byte == '(') {
            end_run(reader);
            read_group(reader);
            continue;
        }
        if (byte == '\\') {
            byte = read_escape(reader);
        } else if (byte == '[' || byte == '.' || byte == '^' || byte == '$' || byte == '{') {
            if (byte == '[')
                skip_class(reader);
            byte = NOT_A_BYTE;
        }
        enum repetition repetition = read_quantifier(reader);
        if (byte != NOT_A_BYTE && repetition != PERHAPS_NEVER)
            reader->run[reader->run_length++] = (char)(byte | 0x20);
        if (byte == NOT_A_BYTE || repetition != EXACTLY_ONCE)
            end_run(reader);
    }
    end_run(reader);
}

/* Of the clauses from `first` on, keeps the one whose shortest literal is longest. False if there is none. */
static bool keep_best_clause(struct reader *reader, size_t first)
{
    struct ql_needs needs = {reader->literals, reader->count};
    size_t best = first;
    size_t best_count = 0;
    size_t best_length = 0;
    for (size_t start = first, end; start < needs.count; start = end) {
        size_t shortest = SIZE_MAX;
        end = ql_clause_end(needs, start);
        for (size_t i = start; i < end; i++)
            shortest = ql_min(shortest, needs.literals[i].length);
        if (shortest > best_length) {
            best = start;
            best_count = end - start;
            best_length = shortest;
        }
    }
    memmove(reader->literals + first, reader->literals + best, best_count * sizeof reader->literals[0]);
    reader->count = first + best_count;
    return best_count > 0;
}

static void read_alternatives(struct reader *reader)
{
    size_t first = reader->count;
    read_sequence(reader);
    if (reader->lost || peek(reader, 0) != '|')
        return;
    bool every_branch_has_one = keep_best_clause(reader, first);
    while (!reader->lost && peek(reader, 0) == '|') {
        size_t branch = reader->count;
        next(reader);
        read_sequence(reader);
        every_branch_has_one &= keep_best_clause(reader, branch);
    }
    if (!every_branch_has_one)
        reader->count = first;
    for (size_t i = first; i < reader->count; i++)
        reader->literals[i].clause = reader->next_clause;
    reader->next_clause++;
}

struct ql_needs ql_pattern_needs(const struct ql_pattern_text *pattern, struct ql_arena *arena)
{
    struct reader reader = {.rest = pattern->text, .run = ql_arena_take(arena, pattern->text.length)};
    if (!reader.run)
        return (struct ql_needs){0};
    if (pattern->literal) {
        while (reader.rest.length)
            reader.run[reader.run_length++] = (char)(next(&reader) | 0x20);
        end_run(&reader);
    } else {
        read_alternatives(&reader);
    }
    bool understood = !reader.lost && !reader.rest.length;
    struct ql_literal *literals = understood ? QL_NEW(arena, struct ql_literal, reader.count) : NULL;
    if (!literals)
        return (struct ql_needs){0};
    memcpy(literals, reader.literals, reader.count * sizeof literals[0]);
    return (struct ql_needs){literals, reader.count};
}

#include "match/literals.h"

#include "match/token.h"

enum { MAX_LITERALS = 96, MAX_DEPTH = 24 };
#define EVERY_CASE_BIT 0x2020202020202020U

/* An unknown token stops the reader for good. */
struct reader {
    struct ql_pattern_token token;
    char *current; /* the literal being read; the finished literals precede it in the buffer */
    size_t current_length;
    struct ql_literal *literals;
    size_t count;
    uint16_t next_clause;
};

size_t ql_clause_end(struct ql_required_text required, size_t first)
{
    size_t end = first;
    while (end < required.count && required.literals[end].clause == required.literals[first].clause)
        end++;
    return end;
}

static void extend_literal(struct reader *reader, ql_span text)
{
    memcpy(reader->current + reader->current_length, text.bytes, text.length);
    reader->current_length += text.length;
}

static void end_literal(struct reader *reader)
{
    if (reader->current_length >= QL_SHORTEST_LITERAL && reader->count < MAX_LITERALS) {
        reader->literals[reader->count++] =
            (struct ql_literal){reader->current, (uint16_t)reader->current_length, reader->next_clause++};
        reader->current += reader->current_length;
    }
    reader->current_length = 0;
}

static bool may_be_absent(const struct ql_pattern_token *token)
{
    ql_span quantifier = token->quantifier;
    if (!quantifier.length || quantifier.bytes[0] == '+')
        return false;
    return quantifier.bytes[0] != '{' || quantifier.bytes[1] < '1' || quantifier.bytes[1] > '9';
}

static void read_alternatives(struct reader *reader);

/* Stops at the group's closing token. */
static bool read_group(struct reader *reader)
{
    struct ql_pattern_token *token = &reader->token;
    size_t first = reader->count;
    bool is_lookaround = token->kind == QL_TOKEN_LOOKAROUND;
    if (token->depth == MAX_DEPTH)
        return false;
    ql_next_pattern_token(token);
    read_alternatives(reader);
    if (is_lookaround || may_be_absent(token))
        reader->count = first;
    return token->kind == QL_TOKEN_CLOSE;
}

static void read_sequence(struct reader *reader)
{
    for (struct ql_pattern_token *token = &reader->token; token->kind >= QL_TOKEN_TEXT; ql_next_pattern_token(token)) {
        if (token->kind == QL_TOKEN_TEXT && !may_be_absent(token))
            extend_literal(reader, token->text);
        if (token->kind != QL_TOKEN_TEXT || token->quantifier.length)
            end_literal(reader);
        if (ql_token_opens_group(token) && !read_group(reader)) {
            token->kind = QL_TOKEN_UNKNOWN;
            return;
        }
    }
    end_literal(reader);
}

/* Of the clauses from `first` on, keeps only the one whose shortest literal is longest. False if there is no clause. */
static bool keep_best_clause(struct reader *reader, size_t first)
{
    struct ql_required_text required = {reader->literals, reader->count};
    size_t best = first;
    size_t best_count = 0;
    size_t best_length = 0;
    for (size_t start = first, end; start < required.count; start = end) {
        size_t shortest = SIZE_MAX;
        end = ql_clause_end(required, start);
        for (size_t i = start; i < end; i++)
            shortest = ql_min(shortest, required.literals[i].length);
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

/* Any branch may match, so the branches together give one clause, made of the best clause of each. */
static void read_alternatives(struct reader *reader)
{
    size_t first = reader->count;
    read_sequence(reader);
    if (reader->token.kind != QL_TOKEN_BAR)
        return;
    bool every_branch_has_clause = keep_best_clause(reader, first);
    while (reader->token.kind == QL_TOKEN_BAR) {
        size_t branch = reader->count;
        ql_next_pattern_token(&reader->token);
        read_sequence(reader);
        every_branch_has_clause &= keep_best_clause(reader, branch);
    }
    if (!every_branch_has_clause)
        reader->count = first;
    for (size_t i = first; i < reader->count; i++)
        reader->literals[i].clause = reader->next_clause;
    reader->next_clause++;
}

struct ql_required_text ql_pattern_required_text(const struct ql_pattern_text *pattern, struct ql_arena *arena)
{
    struct ql_literal found[MAX_LITERALS];
    uint64_t *words = QL_NEW(arena, uint64_t, pattern->text.length / sizeof *words + 1);
    if (!words)
        return (struct ql_required_text){0};
    struct reader reader = {.current = (char *)words, .literals = found};
    ql_first_pattern_token(&reader.token, pattern);
    read_alternatives(&reader);
    for (; (char *)words < reader.current; words++)
        *words |= EVERY_CASE_BIT;
    struct ql_literal *kept = reader.token.kind == QL_TOKEN_END ? QL_NEW(arena, struct ql_literal, reader.count) : NULL;
    if (!kept)
        return (struct ql_required_text){0};
    memcpy(kept, found, reader.count * sizeof found[0]);
    return (struct ql_required_text){kept, reader.count};
}

#include "match/chain.h"

#include "match/token.h"

enum { MAX_LINKS = 16 };

/* Plain text, and the wildcard that follows the text in the pattern. */
struct link {
    ql_span text;
    struct ql_byte_pair probe;
    bool then_digits;
    bool then_gap; /* .* or the pattern's end: the next link may start anywhere further on */
};

struct ql_chain {
    bool starts_line;
    bool ends_line;
    size_t link_count;
    struct link links[];
};

static bool take(struct ql_pattern_token *token, const char *typed, const char *quantifier)
{
    bool is_there = ql_span_is(token->typed, typed) && ql_span_is(token->quantifier, quantifier);
    if (!is_there || token->kind == QL_TOKEN_TEXT)
        return false;
    ql_next_pattern_token(token);
    return true;
}

static ql_span take_text(struct ql_pattern_token *token, char *buffer)
{
    size_t length = 0;
    for (; token->kind == QL_TOKEN_TEXT && !token->quantifier.length; ql_next_pattern_token(token)) {
        memcpy(buffer + length, token->text.bytes, token->text.length);
        length += token->text.length;
    }
    return (ql_span){buffer, length};
}

/* Picks the outermost non-blank bytes. Blanks would make a poor probe, because they surround every word. */
static struct ql_byte_pair probe_for(ql_span text)
{
    ql_span inner = ql_span_trim(text).length ? ql_span_trim(text) : text;
    size_t first = (size_t)(inner.bytes - text.bytes);
    return (struct ql_byte_pair){inner.bytes[0], inner.bytes[inner.length - 1], (uint16_t)first,
                                 (uint16_t)(first + inner.length - 1)};
}

/* Returns the number of links, or 0 for no chain. An unsupported token stays unread, so the next link has no text. */
static size_t parse_links(struct ql_pattern_token *token, struct link *links, char *buffer, bool *ends_line)
{
    for (size_t count = 0; count < MAX_LINKS; count++) {
        struct link *link = &links[count];
        link->text = take_text(token, buffer);
        buffer += link->text.length;
        /* Next to a literal digit, \d+ would need backtracking. */
        bool follows_digits = count && links[count - 1].then_digits && !links[count - 1].then_gap;
        if (!link->text.length || (follows_digits && ql_is_digit(link->text.bytes[0])))
            return 0;
        link->probe = probe_for(link->text);
        link->then_digits = take(token, "\\d", "+");
        if (link->then_digits && ql_is_digit(link->text.bytes[link->text.length - 1]))
            return 0;
        *ends_line = !token->rest.length && take(token, "$", "");
        link->then_gap = take(token, ".", "*?") || take(token, ".", "*") || token->kind == QL_TOKEN_END;
        if (token->kind == QL_TOKEN_END)
            return count + 1;
    }
    return 0;
}

const struct ql_chain *ql_chain_compile(const struct ql_pattern_text *pattern, struct ql_arena *arena)
{
    char *buffer = pattern->nocase ? NULL : ql_arena_alloc(arena, pattern->text.length);
    if (!buffer)
        return NULL;
    struct link links[MAX_LINKS];
    struct ql_pattern_token token;
    ql_first_pattern_token(&token, pattern);
    bool starts_line = take(&token, "^", "");
    bool ends_line = false;
    size_t count = parse_links(&token, links, buffer, &ends_line);
    struct ql_chain *chain = count ? ql_arena_alloc(arena, sizeof *chain + count * sizeof links[0]) : NULL;
    if (!chain)
        return NULL;
    *chain = (struct ql_chain){starts_line, ends_line, count};
    memcpy(chain->links, links, count * sizeof links[0]);
    return chain;
}

static bool occurs_at(ql_span part, ql_span text, size_t offset)
{
    if (part.length > text.length - offset)
        return false;
    if (part.length < sizeof(uint32_t))
        return memcmp(text.bytes + offset, part.bytes, part.length) == 0;
    size_t last = part.length - sizeof(uint32_t);
    for (size_t i = 0; i < last; i += sizeof(uint32_t))
        if (memcmp(text.bytes + offset + i, part.bytes + i, sizeof(uint32_t)) != 0)
            return false;
    return memcmp(text.bytes + offset + last, part.bytes + last, sizeof(uint32_t)) == 0;
}

/* Matches the links up to the next gap, exactly at `offset`. Returns their earliest end, or QL_NOT_FOUND. */
static size_t match_to_gap(const struct link *link, ql_span text, size_t offset, bool takes_all_digits)
{
    for (;; link++) {
        if (!occurs_at(link->text, text, offset))
            return QL_NOT_FOUND;
        offset += link->text.length;
        if (link->then_digits && !ql_is_digit(ql_span_at(text, offset++)))
            return QL_NOT_FOUND;
        while (link->then_digits && (!link->then_gap || takes_all_digits) && ql_is_digit(ql_span_at(text, offset)))
            offset++;
        if (link->then_gap)
            return offset;
    }
}

size_t ql_chain_find(const struct ql_chain *chain, const struct ql_scanner *scanner, ql_span text, bool is_truncated)
{
    if (chain->ends_line && is_truncated)
        return QL_NOT_FOUND;
    const struct link *end = chain->links + chain->link_count;
    size_t match_start = QL_NOT_FOUND;
    size_t position = 0;
    /* The leftmost match of the links between two gaps leaves the most room for the rest, so no other is tried. */
    for (const struct link *link = chain->links, *next; link < end; link = next) {
        for (next = link; !next++->then_gap;)
            continue;
        bool is_anchored = chain->starts_line && link == chain->links;
        bool must_end_line = chain->ends_line && next == end;
        size_t start = position;
        for (;; start++) {
            if (!is_anchored && (start = scanner->find_pair(text, start, link->probe)) == QL_NOT_FOUND)
                return QL_NOT_FOUND;
            position = match_to_gap(link, text, start, must_end_line);
            if (position != QL_NOT_FOUND && (!must_end_line || position == text.length))
                break;
            if (is_anchored)
                return QL_NOT_FOUND;
        }
        match_start = ql_min(match_start, start);
    }
    return match_start;
}

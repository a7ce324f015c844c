/*
 * Extracts the plain text that a line must contain for a pattern to match. `colou?r of (left|right)` requires three
 * clauses: "colo", "r of ", and "left" or "right". Requiring too little only costs time; too much would miss a match.
 */
#ifndef QL_MATCH_LITERALS_H
#define QL_MATCH_LITERALS_H

#include "rules/rule.h"

enum { QL_SHORTEST_LITERAL = 4 };

/* Case-folded text: each byte has bit 0x20 set. */
struct ql_literal {
    const char *bytes;
    uint16_t length;
    uint16_t clause;
};

/* A matching line contains at least one literal of every clause. The literals of a clause are adjacent in the array. */
struct ql_required_text {
    const struct ql_literal *literals;
    size_t count;
};

/* The result is empty if the pattern has syntax that token.c does not know, or if memory runs out. */
struct ql_required_text ql_pattern_required_text(const struct ql_pattern_text *pattern, struct ql_arena *arena);

/* Returns the index behind the clause that starts at index `first`. */
size_t ql_clause_end(struct ql_required_text required, size_t first);

#endif

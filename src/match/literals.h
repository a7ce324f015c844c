/*
 * The plain text that a line must contain for a pattern to match. `colou?r of (left|right)` needs "colo", and "r of ",
 * and one of "left" and "right": three clauses. Needing too little only costs time; needing too much would miss a
 * match.
 */
#ifndef QL_MATCH_LITERALS_H
#define QL_MATCH_LITERALS_H

#include "rules/rule.h"

enum { QL_SHORTEST_LITERAL = 4 };

/* Letter case is folded away: each byte has bit 0x20 set. */
struct ql_literal {
    const char *bytes;
    uint16_t length;
    uint16_t clause;
};

/* A matching line holds at least one literal of every clause. A clause's literals stand next to each other. */
struct ql_needs {
    const struct ql_literal *literals;
    size_t count;
};

/* Empty wherever the pattern uses syntax that is not understood here, or memory runs out. */
struct ql_needs ql_pattern_needs(const struct ql_pattern_text *pattern, struct ql_arena *arena);

/* Where the clause that starts at `first` ends. */
size_t ql_clause_end(struct ql_needs needs, size_t first);

#endif

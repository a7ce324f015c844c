/*
 * Matches the most common patterns, plain text with \d+ and .* in between, without PCRE2. Searching for each text in
 * turn needs no JIT, never backtracks, and is several times faster than PCRE2's greedy .* on a line.
 *
 * `step \d+ of.*done` has the links "step " with digits, " of" with a gap, and "done". Links with no gap between them
 * must be adjacent. A vector search finds the first link of such a group by its probe: two bytes at a fixed distance.
 */
#ifndef QL_MATCH_CHAIN_H
#define QL_MATCH_CHAIN_H

#include "match/scan.h"
#include "rules/rule.h"

struct ql_chain;

/* Returns NULL if the pattern is not a chain or ignores case, or if memory runs out. */
const struct ql_chain *ql_chain_compile(const struct ql_pattern_text *pattern, struct ql_arena *arena);
/* Returns the match's start, the same as PCRE2's, or QL_NOT_FOUND. `text` must contain no newline. */
size_t ql_chain_find(const struct ql_chain *chain, const struct ql_scanner *scanner, ql_span text, bool is_truncated);

#endif

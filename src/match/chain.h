/*
 * Most rules are plain text with \d+ and .* in between. Those are matched here by searching for each piece in turn,
 * which needs no compiling, never backtracks, and is several times faster than PCRE2's greedy .* on a line.
 *
 * `step \d+ of.*done` has the links "step " with digits, " of" with a gap, and "done". Links with no gap between them
 * must touch. To find the first of them, a vector search looks for two of its bytes at their distance: its probe.
 */
#ifndef QL_MATCH_CHAIN_H
#define QL_MATCH_CHAIN_H

#include "match/scan.h"
#include "rules/rule.h"

struct ql_chain;

/* NULL if the pattern is of another kind, or memory runs out. */
const struct ql_chain *ql_chain_read(const struct ql_pattern_text *pattern, struct ql_arena *arena);
/* Where the match starts, as PCRE2 would say, or QL_NOT_FOUND. `text` holds no newline. */
size_t ql_chain_find(const struct ql_chain *chain, const struct ql_scanner *scanner, ql_span text, bool is_truncated);

#endif

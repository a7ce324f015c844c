/* "Did you mean" suggestions: set `typed`, call ql_spelling_consider for each known word, then read `best`. */
#ifndef QL_BASE_SPELLING_H
#define QL_BASE_SPELLING_H

#include "base/span.h"

struct ql_spelling {
    ql_span typed;
    const char *best; /* NULL while no known word is close enough */
    size_t best_distance;
};

void ql_spelling_consider(struct ql_spelling *spelling, const char *word);

#endif

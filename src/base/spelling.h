/* "Did you mean": offer each known word, then read `best`. */
#ifndef QL_BASE_SPELLING_H
#define QL_BASE_SPELLING_H

#include "base/span.h"

struct ql_spelling {
    ql_span typed;
    const char *best; /* NULL while nothing is close */
    size_t best_distance;
};

void ql_spelling_offer(struct ql_spelling *spelling, const char *word);

#endif

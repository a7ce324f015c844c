/* How often each folded message was hidden, and what it said, for the notes. */
#ifndef QL_SHM_FOLDS_H
#define QL_SHM_FOLDS_H

#include <stdatomic.h>

#include "base/span.h"

enum { QL_QUOTE_BYTES = 224 };

struct ql_fold {
    _Atomic uint64_t key;
    _Atomic uint64_t hidden;
    _Atomic uint64_t noted;        /* how many the last note gave */
    _Atomic uint64_t quote_length; /* 0 until the quote is in place */
    char quote[QL_QUOTE_BYTES];
};

/* NULL when the table is full; the rule's own count still has the message's lines then. */
struct ql_fold *ql_fold_find(uint64_t key);
/* The one with the most hidden that no note has given yet, or NULL. */
struct ql_fold *ql_fold_most_unnoted(void);

#endif

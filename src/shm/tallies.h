/* How much each limit, and each folded message, has hidden from one log: what the notes in that log say. */
#ifndef QL_SHM_TALLIES_H
#define QL_SHM_TALLIES_H

#include <stdatomic.h>

#include "job/log.h"

enum { QL_QUOTE_BYTES = 219 };

struct ql_tally {
    _Atomic uint64_t key;
    _Atomic uint64_t hidden;
    _Atomic uint64_t noted;       /* `hidden` at the last note */
    _Atomic uint64_t limit;       /* the rule's identity; 0 for a fold, which has a quote instead */
    _Atomic ql_log log;           /* its id */
    _Atomic uint8_t quote_length; /* 0 until the quote is in place */
    char quote[QL_QUOTE_BYTES];
};

/* NULL when the table is full; the rule's own count still has the lines then. */
struct ql_tally *ql_tally_find(uint64_t key, ql_log log);
/* The log's one with the most hidden that no note has given yet, or NULL. */
struct ql_tally *ql_tally_most_unnoted(ql_log log);
/* Makes room for later logs. */
void ql_tallies_forget(ql_log log);

#endif

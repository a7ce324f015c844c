/* Counts the lines that each limit and each folded message has hidden from one log, for that log's notes. */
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
    _Atomic ql_log log;           /* without traits */
    _Atomic uint8_t quote_length; /* 0 until the quote is in place */
    char quote[QL_QUOTE_BYTES];
};

/* Finds or adds a tally. NULL if the table is full; the rule's own counters still count the lines. */
struct ql_tally *ql_tally_find(uint64_t key, ql_log log);
/* Of the log's tallies with lines that no note has reported, the one that hid the most; or NULL. */
struct ql_tally *ql_tally_most_unnoted(ql_log log);
/* Frees the log's tallies for later logs. */
void ql_tallies_forget(ql_log log);

#endif

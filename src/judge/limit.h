/*
 * Counts lines for limits. A limit's whole state is one word, changed by compare-and-swap, so processes can share it
 * and a killed process leaves nothing locked. The caller owns the word, which starts zeroed, and passes the time.
 */
#ifndef QL_JUDGE_LIMIT_H
#define QL_JUDGE_LIMIT_H

#include <stdatomic.h>

#include "rules/rule.h"

typedef _Atomic uint64_t ql_limit_cell;
/* Set in the cell of a limit that has no period. */
#define QL_NEVER_ENDS (1UL << 63)

enum ql_allowance {
    QL_REFUSED,
    QL_ALLOWED,
    QL_ALLOWED_AGAIN, /* the first line of a period, after a period with refusals */
};

/* Counts one line, unless this is a trial. With a NULL cell (the table is full) the line is allowed. */
enum ql_allowance ql_limit_ask(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms, bool is_trial);
/*
 * Uses the cell to keep the first value offered in a period, and to count its recurrences. Returns how often the kept
 * value came before, up to 7, or 0 if the cell was empty. `is_kept` says whether `value` is the kept value.
 */
unsigned ql_limit_keep_value(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms, uint64_t value,
                             bool *is_kept);

struct ql_limit_entry {
    _Atomic uint64_t key;
    ql_limit_cell cell;
};

/* Finds or adds the key's cell. The table starts zeroed, and its size is a power of two. NULL if there is no room. */
ql_limit_cell *ql_limit_find(struct ql_limit_entry *table, size_t size, uint64_t key, uint64_t now_ms);

#endif

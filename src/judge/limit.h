/*
 * A limit's whole state is one word, changed by compare-and-swap. It can lie in memory that processes share, and
 * one that is killed leaves nothing locked. The caller owns the word and passes the time.
 */
#ifndef QL_JUDGE_LIMIT_H
#define QL_JUDGE_LIMIT_H

#include <stdatomic.h>

#include "rules/rule.h"

/* Zero when new. */
typedef _Atomic uint64_t ql_limit_cell;
/* Set in a cell that no period frees. */
#define QL_NEVER_ENDS (1UL << 63)

enum ql_allowance {
    QL_REFUSED,
    QL_ALLOWED,
    QL_ALLOWED_AGAIN, /* the first of a period, after one in which some were refused */
};

/* Takes from the limit, unless this is a trial. A line for which there is no cell shows. */
enum ql_allowance ql_limit_ask(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms, bool is_trial);
/*
 * For a cell that keeps the first value of a number that is offered in a period, and counts its returns. Returns how
 * often the cell's value has come, up to 7, or 0 if it had none. `is_kept` says whether that value is this one.
 */
unsigned ql_limit_keep_value(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms, uint64_t value,
                             bool *is_kept);

struct ql_limit_entry {
    _Atomic uint64_t key;
    ql_limit_cell cell;
};

/* The key's cell in a zeroed table whose size is a power of two. NULL if the table is full around it. */
ql_limit_cell *ql_limit_find(struct ql_limit_entry *table, size_t size, uint64_t key, uint64_t now_ms);

#endif

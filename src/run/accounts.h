/* Counts and limits, kept where the whole run sees them. */
#ifndef QL_RUN_ACCOUNTS_H
#define QL_RUN_ACCOUNTS_H

#include "engine/engine.h"
#include "run/shared.h"

/* NULL only when no memory can be had. */
struct ql_account *ql_account_open(struct ql_live_rule *rule);

static inline struct ql_account *ql_account_of(struct ql_live_rule *rule)
{
    struct ql_account *account = atomic_load_explicit(&rule->account, memory_order_acquire);
    return account ? account : ql_account_open(rule);
}

/* One for each thread. */
unsigned ql_account_choose_shard(void);
uint64_t ql_account_total(const struct ql_account *account, enum ql_outcome outcome);
/* How many the rule hid since the run was last told; they now count as told. */
uint64_t ql_account_take_unnoted(struct ql_account *account);
/* How many of `shared->accounts` are in use. */
size_t ql_account_count(const struct ql_shared *shared);

/* For per=run and per=process; `key` is 0 for key=rule. NULL when the table is full. */
ql_limit_cell *ql_shared_limit_cell(struct ql_live_rule *rule, uint64_t key, uint64_t now_ms);
void ql_accounts_after_fork(void);

/*
 * Under `run --relay`, a line that the library showed passes the relay as well. The library leaves a ticket for it,
 * and the relay, finding one, does not limit or copy the line again.
 */
void ql_ticket_leave(ql_span line);
bool ql_ticket_take(ql_span line);

#endif

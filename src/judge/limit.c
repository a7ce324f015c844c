#include "judge/limit.h"

/* With a period, the cell holds the period's end above a count. Without, it holds QL_NEVER_ENDS and a count. */
enum { COUNT_BITS = 24, COUNT_MASK = (1 << COUNT_BITS) - 1, MAX_PROBES = 32 };
_Static_assert(QL_MAX_AMOUNT + 1 < 1 << COUNT_BITS, "a count goes one past the amount, to record a refusal");

static bool has_expired(uint64_t state, uint64_t now_ms)
{
    return !(state & QL_NEVER_ENDS) && now_ms >= state >> COUNT_BITS;
}

static uint64_t new_period(const struct ql_rule *rule, uint64_t now_ms)
{
    return rule->period_ms ? (now_ms + rule->period_ms) << COUNT_BITS : QL_NEVER_ENDS;
}

static enum ql_allowance step(uint64_t state, const struct ql_rule *rule, uint64_t now_ms, uint64_t *next)
{
    uint64_t count = state & COUNT_MASK;
    if (has_expired(state, now_ms)) {
        *next = new_period(rule, now_ms) | 1;
        return count > rule->amount ? QL_ALLOWED_AGAIN : QL_ALLOWED;
    }
    if (rule->action == QL_EVERY) {
        *next = QL_NEVER_ENDS | (count % rule->amount + 1);
        return count == rule->amount ? QL_ALLOWED : QL_REFUSED;
    }
    *next = state + (count <= rule->amount);
    return count < rule->amount ? QL_ALLOWED : QL_REFUSED;
}

enum ql_allowance ql_limit_ask(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms, bool is_trial)
{
    if (!cell)
        return QL_ALLOWED;
    for (uint64_t next, state = atomic_load_explicit(cell, memory_order_relaxed);;) {
        enum ql_allowance allowance = step(state, rule, now_ms, &next);
        /* A used-up limit is only read, so a flood from many processes causes no contention for its cache line. */
        if (is_trial || next == state || atomic_compare_exchange_weak(cell, &state, next))
            return allowance;
    }
}

/* The cell holds some bits of the value above a 3-bit count. If another writer wins the race, its update stands. */
unsigned ql_limit_keep_value(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms, uint64_t value,
                             bool *is_kept)
{
    enum { MAX_TIMES = 7 };
    uint64_t state = atomic_load_explicit(cell, memory_order_relaxed);
    value &= COUNT_MASK & ~(uint64_t)MAX_TIMES;
    unsigned times = has_expired(state, now_ms) ? 0 : state & MAX_TIMES;
    *is_kept = !times || (state & COUNT_MASK & ~(uint64_t)MAX_TIMES) == value;
    if (*is_kept && times < MAX_TIMES)
        atomic_compare_exchange_strong(cell, &state, times ? state + 1 : new_period(rule, now_ms) | value | 1);
    return times;
}

__attribute__((noinline)) static ql_limit_cell *probe_for(struct ql_limit_entry *table, size_t size, uint64_t key,
                                                          uint64_t now_ms)
{
    struct ql_limit_entry *stale = NULL;
    uint64_t stale_key = 0;

    for (size_t probe = 0; probe < MAX_PROBES; probe++) {
        struct ql_limit_entry *entry = &table[(key + probe) & (size - 1)];
        uint64_t owner = atomic_load_explicit(&entry->key, memory_order_relaxed);
        if ((owner == 0 && atomic_compare_exchange_strong(&entry->key, &owner, key)) || owner == key)
            return &entry->cell;
        uint64_t state = atomic_load_explicit(&entry->cell, memory_order_relaxed);
        if (!stale && state && has_expired(state, now_ms)) {
            stale = entry;
            stale_key = owner;
        }
    }
    /* Reuse an entry whose period is over, so that a long job does not run out of entries. */
    return stale && (atomic_compare_exchange_strong(&stale->key, &stale_key, key) || stale_key == key) ? &stale->cell
                                                                                                       : NULL;
}

inline ql_limit_cell *ql_limit_find(struct ql_limit_entry *table, size_t size, uint64_t key, uint64_t now_ms)
{
    key += key == 0;
    struct ql_limit_entry *home = &table[key & (size - 1)];
    return atomic_load_explicit(&home->key, memory_order_relaxed) == key ? &home->cell
                                                                         : probe_for(table, size, key, now_ms);
}

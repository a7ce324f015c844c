#include "judge/limit.h"

#include "reading/time.h"

/* With a period, the cell holds the period's end above a count. Without, it holds QL_NEVER_ENDS and a count. */
enum { COUNT_BITS = 24, COUNT_MASK = (1 << COUNT_BITS) - 1, MAX_PROBES = 32 };
_Static_assert(QL_MAX_AMOUNT + 1 < 1 << COUNT_BITS, "a count goes one past the amount, to record a refusal");

static bool has_expired(uint64_t state, uint64_t now_ms)
{
    return !(state & QL_NEVER_ENDS) && now_ms >= state >> COUNT_BITS;
}

/* A saved log's time goes back where a year ends, or where an older log follows. */
static bool starts_period(uint64_t state, const struct ql_rule *rule, uint64_t now_ms)
{
    return has_expired(state, now_ms) ||
           (rule->period_ms && state >> COUNT_BITS > now_ms + rule->period_ms + QL_MS_PER_DAY);
}

static uint64_t new_period(const struct ql_rule *rule, uint64_t now_ms)
{
    return rule->period_ms ? (now_ms + rule->period_ms) << COUNT_BITS : QL_NEVER_ENDS;
}

static enum ql_allowance step(uint64_t state, const struct ql_rule *rule, uint64_t now_ms, uint64_t *next)
{
    uint64_t count = state & COUNT_MASK;
    if (starts_period(state, rule, now_ms)) {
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

enum ql_allowance ql_limit_take(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms)
{
    uint64_t state = atomic_load_explicit(cell, memory_order_relaxed);
    for (;;) {
        uint64_t next;
        enum ql_allowance allowance = step(state, rule, now_ms, &next);
        /* A used-up limit is only read, so a flood from many processes does not fight over its cache line. */
        if (next == state || atomic_compare_exchange_weak(cell, &state, next))
            return allowance;
    }
}

bool ql_limit_would_allow(const ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms)
{
    uint64_t next;
    return step(atomic_load(cell), rule, now_ms, &next) != QL_REFUSED;
}

/*
 * In place of a count, the cell has some bits of the last value above a stage. A number that comes three times alike
 * is constant. Its next three changes are news; after those, or after an early change, it is a number that varies.
 */
enum ql_allowance ql_limit_watch(ql_limit_cell *cell, const struct ql_rule *rule, uint64_t now_ms, uint64_t figure,
                                 bool is_trial)
{
    enum { CONSTANT = 3, VARIES = CONSTANT + 3, STAGE_MASK = 7 };
    uint64_t value = figure & COUNT_MASK & ~(uint64_t)STAGE_MASK;
    uint64_t state = cell ? atomic_load_explicit(cell, memory_order_relaxed) : 0;
    bool is_first = starts_period(state, rule, now_ms);
    uint64_t stage = is_first ? 0 : state & STAGE_MASK;
    bool has_changed = !is_first && (state & COUNT_MASK) - stage != value;
    bool is_news = !cell || (has_changed && stage >= CONSTANT && stage < VARIES);
    if (!cell || is_trial || stage == VARIES || (stage >= CONSTANT && !has_changed))
        return is_news ? QL_ALLOWED : QL_REFUSED;
    uint64_t period = is_first ? new_period(rule, now_ms) : state & ~(uint64_t)COUNT_MASK;
    /* Where another writer was quicker, its step counts. */
    atomic_compare_exchange_strong(cell, &state, period | value | (has_changed && !is_news ? VARIES : stage + 1));
    return is_news ? QL_ALLOWED : QL_REFUSED;
}

ql_limit_cell *ql_limit_find(struct ql_limit_entry *table, size_t size, uint64_t key, uint64_t now_ms)
{
    struct ql_limit_entry *stale = NULL;
    uint64_t stale_key = 0;
    key += key == 0;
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
    /* In a long job, keys whose period is over make room for new ones. */
    return stale && (atomic_compare_exchange_strong(&stale->key, &stale_key, key) || stale_key == key) ? &stale->cell
                                                                                                       : NULL;
}

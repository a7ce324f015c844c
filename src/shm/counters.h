/* Per-rule counts and limits in the shared memory. After ql_shared_ensure, nothing here opens a descriptor. */
#ifndef QL_SHM_COUNTERS_H
#define QL_SHM_COUNTERS_H

#include "judge/engine.h"
#include "judge/limit.h"
#include "shm/memory.h"

enum ql_outcome { QL_WAS_SHOWN, QL_WAS_HIDDEN, QL_WAS_MOVED, QL_OUTCOME_COUNT };
enum { QL_MAX_COUNTERS = QL_MAX_RULES + 2000, QL_COUNTED_PATTERN_BYTES = 560, QL_COUNTED_EXAMPLE_BYTES = 300 };

/* One rule's counts and limit. */
struct ql_counters;

/* NULL only if memory runs out. The functions below accept NULL. */
struct ql_counters *ql_counters_open(struct ql_live_rule *rule);

static inline struct ql_counters *ql_counters_of(struct ql_live_rule *rule)
{
    struct ql_counters *counters = atomic_load_explicit(&rule->counters, memory_order_acquire);
    return counters ? counters : ql_counters_open(rule);
}

/* Threads count in different shards to avoid contention on a cache line. Call once per thread. */
unsigned ql_counters_choose_shard(void);
void ql_counters_add(struct ql_counters *counters, unsigned shard, enum ql_outcome outcome);
/* Keeps the visible text of the first line that is offered. */
void ql_counters_offer_example(struct ql_counters *counters, ql_span text);

uint64_t ql_counters_total(const struct ql_counters *counters, enum ql_outcome outcome);
uint64_t ql_counters_sum(enum ql_outcome outcome);

/* Long patterns and examples are cut. */
struct ql_counted_rule {
    uint64_t identity;
    ql_span name;
    ql_span pattern;
    ql_span example;
};

static inline ql_span ql_counted_pattern(const struct ql_rule *rule)
{
    return ql_rule_is_wildcard(rule) ? QL_SPAN("*") : rule->pattern.text;
}

struct ql_counted_rule ql_counters_describe(const struct ql_counters *counters);
/* Iterates over the counters of the rules that have matched a line. NULL after the last. */
struct ql_counters *ql_counters_at(size_t index);

/* Counts all lines that reached a stream, whether or not a rule matched. */
void ql_lines_add_shown(unsigned shard, uint64_t count);
uint64_t ql_lines_shown(void);

/* The cell for the common limit (key=rule, per=run, in the run's own log), which needs no table look-up. */
ql_limit_cell *ql_counters_limit(struct ql_counters *counters);
void ql_counters_after_fork(void);

#endif

/* Counts and limits, kept where the whole run sees them. Nothing here opens a descriptor once ql_run_shared has run. */
#ifndef QL_SHM_COUNTERS_H
#define QL_SHM_COUNTERS_H

#include "judge/engine.h"
#include "judge/limit.h"
#include "shm/memory.h"

enum ql_outcome { QL_WAS_SHOWN, QL_WAS_HIDDEN, QL_WAS_MOVED, QL_OUTCOME_COUNT };
enum { QL_MAX_COUNTERS = QL_MAX_RULES + 2000, QL_COUNTED_PATTERN_BYTES = 560, QL_COUNTED_EXAMPLE_BYTES = 300 };

/* One rule's counts and limit. */
struct ql_counters;

/* NULL only when no memory can be had. The functions below take that too. */
struct ql_counters *ql_counters_open(struct ql_live_rule *rule);

static inline struct ql_counters *ql_counters_of(struct ql_live_rule *rule)
{
    struct ql_counters *counters = atomic_load_explicit(&rule->counters, memory_order_acquire);
    return counters ? counters : ql_counters_open(rule);
}

/* Threads count in different shards, so that they share no cache line. Call this once for each. */
unsigned ql_counters_choose_shard(void);
void ql_counters_add(struct ql_counters *counters, unsigned shard, enum ql_outcome outcome);
/* Keeps the visible text of the first line that is offered. */
void ql_counters_offer_example(struct ql_counters *counters, ql_span text);

uint64_t ql_counters_total(const struct ql_counters *counters, enum ql_outcome outcome);
/* Of all rules. */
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
/* Those of each rule that has matched a line, from 0 on; NULL after the last. */
struct ql_counters *ql_counters_at(size_t index);

/* All the lines that reached a stream, whether or not a rule matched. */
void ql_lines_add_shown(unsigned shard, uint64_t count);
uint64_t ql_lines_shown(void);

/* For the usual limit: key=rule and per=run, in the run's own log. It needs no table. */
ql_limit_cell *ql_counters_limit(struct ql_counters *counters);
void ql_counters_after_fork(void);

#endif

#include "shm/counters.h"

#include "base/utf8.h"
#include "shm/file.h"
#include "sys/os.h"

enum { SHARDS = 16 };

struct ql_counters {
    _Atomic uint64_t identity;
    ql_limit_cell limit;
    atomic_bool has_example;
    atomic_bool example_is_written;
    char name[QL_MAX_NAME_BYTES + 1];
    char pattern[QL_COUNTED_PATTERN_BYTES + 1];
    char example[QL_COUNTED_EXAMPLE_BYTES + 1];
    struct {
        _Alignas(QL_CACHE_LINE_BYTES) _Atomic uint64_t counts[QL_OUTCOME_COUNT];
    } shards[SHARDS];
};

enum { PER_BLOCK = QL_SECTION_ALIGNMENT / sizeof(struct ql_counters) };
_Static_assert(sizeof(struct ql_counters) == 2048, "none lies across two pages");
_Static_assert(QL_MAX_COUNTERS <= PER_BLOCK * QL_COUNTER_BLOCKS, "the blocks hold them all");

static struct ql_counters *counters_by_index(size_t index)
{
    struct ql_counters *block = index < QL_MAX_COUNTERS ? ql_shared_counter_block(index / PER_BLOCK) : NULL;
    return block ? &block[index % PER_BLOCK] : NULL;
}

struct ql_counters *ql_counters_at(size_t index)
{
    struct ql_counters *counters = ql_header && index < ql_header->counters_backed ? counters_by_index(index) : NULL;
    return counters && counters->identity ? counters : NULL;
}

/* Counters are claimed from the front, so all processes find a rule's in the same place without a lock. */
static struct ql_counters *claim_shared(uint64_t identity)
{
    struct ql_counters *counters;
    for (unsigned index = 0; ql_shared_ensure() && (counters = counters_by_index(index)); index++) {
        unsigned backed = index;
        if (index >= ql_header->counters_backed && !ql_shared_prefault(counters, sizeof *counters))
            break;
        atomic_compare_exchange_strong(&ql_header->counters_backed, &backed, index + 1);
        uint64_t owner = counters->identity;
        if ((!owner && atomic_compare_exchange_strong(&counters->identity, &owner, identity)) || owner == identity)
            return counters;
    }
    return NULL;
}

/* `buffer` has an extra byte for the NUL. Other processes may be reading, so equal text is not rewritten. */
static void store(char *buffer, size_t capacity, ql_span text)
{
    text = ql_utf8_first(text, capacity);
    if (!ql_span_is(text, buffer)) {
        memcpy(buffer, text.bytes, text.length);
        buffer[text.length] = '\0';
    }
}

static void open_exclusively(void *argument)
{
    struct ql_live_rule *live = argument;
    if (live->counters)
        return;
    struct ql_counters *counters = claim_shared(live->identity);
    if (!counters && !(counters = ql_map(sizeof *counters)))
        return;
    /* Store the name each time, because an edit above the rule changes its default name, FILE:LINE. */
    store(counters->name, QL_MAX_NAME_BYTES, live->rule->name);
    store(counters->pattern, QL_COUNTED_PATTERN_BYTES, ql_counted_pattern(live->rule));
    live->counters = counters;
}

struct ql_counters *ql_counters_open(struct ql_live_rule *rule)
{
    ql_exclusively(open_exclusively, rule);
    return rule->counters;
}

struct ql_counted_rule ql_counters_describe(const struct ql_counters *counters)
{
    return (struct ql_counted_rule){
        .identity = counters->identity,
        .name = {counters->name, strnlen(counters->name, QL_MAX_NAME_BYTES)},
        .pattern = {counters->pattern, strnlen(counters->pattern, QL_COUNTED_PATTERN_BYTES)},
        .example = {counters->example,
                    counters->example_is_written ? strnlen(counters->example, QL_COUNTED_EXAMPLE_BYTES) : 0},
    };
}

unsigned ql_counters_choose_shard(void)
{
    return ql_shared_ensure() ? ql_header->next_shard++ % SHARDS : 0;
}

void ql_counters_add(struct ql_counters *counters, unsigned shard, enum ql_outcome outcome)
{
    if (counters)
        atomic_fetch_add_explicit(&counters->shards[shard].counts[outcome], 1, memory_order_relaxed);
}

void ql_counters_offer_example(struct ql_counters *counters, ql_span text)
{
    if (counters && !atomic_load_explicit(&counters->has_example, memory_order_relaxed) && text.length &&
        !atomic_exchange(&counters->has_example, true)) {
        store(counters->example, QL_COUNTED_EXAMPLE_BYTES, text);
        counters->example_is_written = true;
    }
}

uint64_t ql_counters_total(const struct ql_counters *counters, enum ql_outcome outcome)
{
    uint64_t total = 0;
    for (size_t shard = 0; counters && shard < SHARDS; shard++)
        total += atomic_load_explicit(&counters->shards[shard].counts[outcome], memory_order_relaxed);
    /* A line may be counted and taken back while the shards are read. */
    return (int64_t)total < 0 ? 0 : total;
}

uint64_t ql_counters_sum(enum ql_outcome outcome)
{
    uint64_t sum = 0;
    const struct ql_counters *counters;
    for (size_t i = 0; (counters = ql_counters_at(i)); i++)
        sum += ql_counters_total(counters, outcome);
    return sum;
}

void ql_lines_add_shown(unsigned shard, uint64_t count)
{
    struct ql_shared_header *header = atomic_load_explicit(&ql_header, memory_order_acquire);
    if (header)
        atomic_fetch_add_explicit(&header->lines_shown[shard % QL_LINE_SHARDS].count, count, memory_order_relaxed);
}

uint64_t ql_lines_shown(void)
{
    uint64_t sum = 0;
    for (size_t shard = 0; ql_header && shard < QL_LINE_SHARDS; shard++)
        sum += ql_header->lines_shown[shard].count;
    return sum;
}

ql_limit_cell *ql_counters_limit(struct ql_counters *counters)
{
    return counters ? &counters->limit : NULL;
}

void ql_counters_after_fork(void)
{
    /* Without shared memory, the parent reports the counts so far, so the child starts from 0. */
    struct ql_counters *counters;
    for (size_t i = 0; ql_shared_is_fallback() && (counters = ql_counters_at(i)); i++)
        memset(counters->shards, 0, sizeof counters->shards);
}

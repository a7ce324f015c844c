#include "shm/watch.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "job/run.h"
#include "shm/file.h"
#include "sys/clock.h"
#include "sys/os.h"

enum { SLOTS = 2048, LEASE_MS = 1000, BUCKETS = 256, WINDOW_MS = 100, SAMPLES_PER_STEP = 16 };

struct ring {
    _Atomic uint64_t next;
    struct slot {
        _Alignas(QL_CACHE_LINE_BYTES) _Atomic uint64_t number; /* plus 1; 0 while the slot is being written */
        struct ql_sample sample;
    } slots[SLOTS];
};

_Static_assert(sizeof(struct ring) <= QL_SAMPLE_TABLE_BYTES, "the ring fits its table");

bool ql_is_watched(void)
{
    struct ql_shared_header *header = atomic_load_explicit(&ql_header, memory_order_acquire);
    return header && atomic_load_explicit(&header->words[QL_WATCHED_UNTIL_MS], memory_order_relaxed);
}

/* Sums the letters that are not hex digits, so numbers and addresses do not count. Far cheaper than a shape. */
static size_t bucket_of(ql_span text)
{
    unsigned sum = 0;
    for (size_t i = 0; i < text.length; i++)
        sum += (unsigned char)((text.bytes[i] | 0x20) - 'g') <= 'z' - 'g' ? (unsigned char)text.bytes[i] : 0;
    return sum % BUCKETS;
}

/*
 * Each process samples each bucket separately, so a flood does not hide a rare line. In each window it takes the first
 * 32 lines, then 1 in 2 of the next 32, 1 in 4 of the next 64, and so on. Returns the weight, or 0 to skip.
 */
static uint32_t weigh(ql_span text, uint64_t now_ms)
{
    QL_LARGE_BSS static _Atomic uint64_t windows[BUCKETS]; /* window number << 32 | count of lines */
    _Atomic uint64_t *window = &windows[bucket_of(text)];
    uint32_t number = (uint32_t)(now_ms / WINDOW_MS);
    uint64_t before = atomic_fetch_add_explicit(window, 1, memory_order_relaxed);
    if (before >> 32 != number) {
        atomic_store_explicit(window, (uint64_t)number << 32 | 1, memory_order_relaxed);
        return 1;
    }
    uint32_t count = (uint32_t)before;
    uint32_t step = 1U << (31 - __builtin_clz(count / SAMPLES_PER_STEP | 1));
    /* Pick at random within each step, or only one of two alternating lines would ever be sampled. */
    return (count & (step - 1)) == (ql_hash_number(number, count & ~(step - 1)) & (step - 1)) ? step : 0;
}

void ql_watch_offer(ql_span text, ql_span rule, bool is_shown, bool is_forwarded)
{
    _Atomic uint64_t *lease = &ql_header->words[QL_WATCHED_UNTIL_MS];
    uint64_t until_ms = *lease;
    uint64_t now_ms = ql_steady_ms();
    if (now_ms > until_ms) {
        atomic_compare_exchange_strong(lease, &until_ms, 0);
        return;
    }
    ql_span start = ql_utf8_first(text, QL_SAMPLE_TEXT_BYTES);
    uint32_t weight = weigh(start, now_ms);
    struct ring *ring = weight ? ql_shared_table(QL_SAMPLE_TABLE) : NULL;
    if (!ring)
        return;
    uint64_t number = ring->next++;
    struct slot *slot = &ring->slots[number % SLOTS];
    struct ql_sample *sample = &slot->sample;
    slot->number = 0;
    sample->weight = weight;
    sample->rank = (uint32_t)ql_run.inherited.numbers.rank;
    sample->length = (uint16_t)start.length;
    sample->rule_length = (uint8_t)ql_utf8_copy(sample->rule, sizeof sample->rule, rule).length;
    sample->is_cut = start.length < text.length;
    sample->is_shown = is_shown;
    sample->is_forwarded = is_forwarded;
    memcpy(sample->text, start.bytes, start.length);
    atomic_store_explicit(&slot->number, number + 1, memory_order_release);
}

bool ql_watch_is_possible(void)
{
    return ql_shared_has_room_for(QL_SAMPLE_TABLE);
}

static bool copy_sample(const struct ring *ring, uint64_t number, struct ql_sample *sample)
{
    const struct slot *slot = &ring->slots[number % SLOTS];
    if (slot->number != number + 1)
        return false;
    *sample = slot->sample;
    atomic_thread_fence(memory_order_acquire);
    return slot->number == number + 1 && sample->length <= sizeof sample->text &&
           sample->rule_length <= sizeof sample->rule;
}

void ql_watch_read(struct ql_watcher *watcher,
                   void (*take)(const struct ql_sample *sample, double lines, void *context), void *context)
{
    const struct ring *ring = ql_shared_table(QL_SAMPLE_TABLE);
    if (!ring)
        return;
    uint64_t end = ring->next;
    if (!watcher->has_begun)
        *watcher = (struct ql_watcher){true, end, 0};
    ql_header->words[QL_WATCHED_UNTIL_MS] = ql_steady_ms() + LEASE_MS;
    /* If the writers have overrun the reader, scale up the newest samples to cover the lost ones. */
    double scale = 1;
    if (end - watcher->next > SLOTS * 3 / 4) {
        scale = (double)(end - watcher->next) / (SLOTS / 2.0);
        watcher->next = end - SLOTS / 2;
    }
    for (struct ql_sample sample; watcher->next < end; watcher->next++) {
        if (copy_sample(ring, watcher->next, &sample)) {
            take(&sample, sample.weight * scale, context);
        } else if (scale == 1 && watcher->awaited != watcher->next + 1) {
            /* Wait for an incomplete sample only until the next read, because its writer may have been killed. */
            watcher->awaited = watcher->next + 1;
            return;
        }
    }
}

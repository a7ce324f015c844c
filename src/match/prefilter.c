#include "match/prefilter.h"

enum { SAMPLES_PER_ROUND = 128, MAX_ROUNDS = 6 };

bool ql_prefilter_build(struct ql_prefilter *prefilter)
{
    struct ql_anchor_input input = {prefilter->required, prefilter->pattern_count, atomic_load(&prefilter->gram_counts),
                                    atomic_load(&prefilter->samples)};
    const struct ql_anchor_index *index = ql_choose_anchors(&input, prefilter->arena);
    if (index)
        atomic_store(&prefilter->index, index);
    return index != NULL;
}

static bool literal_occurs_at(const struct ql_literal *literal, ql_span text, size_t start)
{
    if (start > text.length || literal->length > text.length - start)
        return false;
    size_t last = (size_t)literal->length - QL_GRAM_BYTES;
    for (size_t offset = 0; offset < last; offset += QL_GRAM_BYTES)
        if (ql_gram_at(text.bytes + start + offset) != ql_gram_at(literal->bytes + offset))
            return false;
    return ql_gram_at(text.bytes + start + last) == ql_gram_at(literal->bytes + last);
}

/* `offset` is the position in the text of the literal's first anchor. */
static bool is_confirmed(const struct ql_anchored_literal *anchored, const struct ql_prefilter *prefilter, ql_span text,
                         size_t offset)
{
    /* Searching a long line again for each hit would cost more than one try of the pattern. */
    enum { LONGEST_FOR_EXTRA_GRAMS = 512 };
    for (size_t i = 0; text.length <= LONGEST_FOR_EXTRA_GRAMS && i < QL_EXTRA_GRAMS && anchored->extra_grams[i]; i++)
        if (!prefilter->scanner->has_gram(text, anchored->extra_grams[i]))
            return false;
    const struct ql_literal *literal = &prefilter->required[anchored->pattern].literals[anchored->literal];
    return literal_occurs_at(literal, text, offset - anchored->offset);
}

static bool is_among(const uint64_t *among, size_t pattern)
{
    return !among || among[pattern / 64] >> pattern % 64 & 1;
}

static bool has_unanchored(const struct ql_anchor_index *index, const uint64_t *among)
{
    uint64_t any = 0;
    for (size_t word = index->first_unanchored / 64; among && index->has_unanchored && word < index->pattern_words;
         word++)
        any |= index->unanchored[word] & among[word];
    return among ? any : index->has_unanchored;
}

struct screen {
    const struct ql_prefilter *prefilter;
    const struct ql_anchor_index *index;
    const uint64_t *among;
    uint64_t *candidates;
    struct ql_screening result;
};

/* Most lines have no candidate, so the bit set is initialized only at the first candidate. */
static void start_candidates(struct screen *screen)
{
    if (!screen->result.has_candidates)
        for (size_t word = screen->index->pattern_words; word-- > 0;)
            screen->candidates[word] =
                screen->index->unanchored[word] & (screen->among ? screen->among[word] : UINT64_MAX);
    screen->result.has_candidates = true;
}

static void process_hit(struct screen *screen, ql_span text, size_t offset)
{
    const struct ql_anchor_index *index = screen->index;
    uint32_t gram = ql_gram_at(text.bytes + offset);
    for (uint32_t next = index->buckets[ql_gram_hash(gram) >> index->bucket_shift]; next;) {
        uint32_t number = next - 1;
        next = index->anchors[number].next;
        if (index->anchors[number].gram != gram)
            continue;
        const struct ql_anchored_literal *anchored = &index->literals[number / index->set.stride];
        if (!is_among(screen->among, anchored->pattern))
            continue;
        screen->result.anchor_hits++;
        if (is_confirmed(anchored, screen->prefilter, text, offset - number % index->set.stride)) {
            start_candidates(screen);
            screen->candidates[anchored->pattern / 64] |= 1UL << anchored->pattern % 64;
        }
    }
}

__attribute__((noinline)) static struct ql_screening process_hits(struct screen *screen, ql_span text, uint32_t *hits,
                                                                  unsigned hit_words)
{
    if (has_unanchored(screen->index, screen->among))
        start_candidates(screen);
    for (size_t start = 0;;) {
        for (; hit_words; hit_words &= hit_words - 1) {
            size_t word = (size_t)__builtin_ctz(hit_words);
            for (uint32_t bits = hits[word]; bits; bits &= bits - 1)
                process_hit(screen, text, start + word * QL_HIT_BITS + (size_t)__builtin_ctz(bits));
        }
        start += QL_LOOK_UP_BYTES;
        if (start >= text.length || !screen->index->anchor_count)
            return screen->result;
        hit_words = screen->prefilter->scanner->look_up_grams(&screen->index->set, text, start, hits);
    }
}

inline struct ql_screening ql_prefilter_screen_among(const struct ql_prefilter *prefilter, ql_span text,
                                                     const uint64_t *among, uint64_t *candidates)
{
    const struct ql_anchor_index *index = atomic_load_explicit(&prefilter->index, memory_order_acquire);
    uint32_t hits[QL_HIT_WORDS];
    unsigned hit_words = index->anchor_count ? prefilter->scanner->look_up_grams(&index->set, text, 0, hits) : 0;
    if (!hit_words && !has_unanchored(index, among) && text.length <= QL_LOOK_UP_BYTES)
        return (struct ql_screening){0};
    struct screen screen = {.prefilter = prefilter, .index = index, .among = among};
    screen.candidates = candidates;
    return process_hits(&screen, text, hits, hit_words);
}

static void start_sampling(void *argument)
{
    struct ql_prefilter *prefilter = argument;
    if (!atomic_load(&prefilter->gram_counts))
        atomic_store(&prefilter->gram_counts, QL_NEW(prefilter->arena, atomic_uchar, (size_t)1 << QL_GRAM_COUNTS_LOG));
}

static void rebuild(void *prefilter)
{
    ql_prefilter_build(prefilter);
}

void ql_prefilter_learn(struct ql_prefilter *prefilter, ql_span text, unsigned *misfires)
{
    /* Each round samples 8 times more sparsely, so that a round is left for a log that changes after hours. */
    unsigned round = atomic_load_explicit(&prefilter->samples, memory_order_relaxed) / SAMPLES_PER_ROUND;
    if (round >= MAX_ROUNDS || ++*misfires < 4U << 3 * round)
        return;
    *misfires = 0;
    if (!atomic_load(&prefilter->gram_counts))
        prefilter->arena->platform->exclusively(start_sampling, prefilter);
    atomic_uchar *gram_counts = atomic_load(&prefilter->gram_counts);
    if (!gram_counts)
        return;
    for (size_t offset = 0; offset + QL_GRAM_BYTES <= text.length; offset++) {
        atomic_uchar *count = &gram_counts[ql_gram_count_slot(ql_gram_at(text.bytes + offset))];
        unsigned char seen = atomic_load_explicit(count, memory_order_relaxed);
        atomic_store_explicit(count, (unsigned char)(seen + (seen < UINT8_MAX)), memory_order_relaxed);
    }
    if ((atomic_fetch_add(&prefilter->samples, 1) + 1) % SAMPLES_PER_ROUND == 0)
        prefilter->arena->platform->exclusively(rebuild, prefilter);
}

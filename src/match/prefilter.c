#include "match/prefilter.h"

#include "match/anchors.h"

enum { SAMPLES_PER_ROUND = 128, MAX_ROUNDS = 6 };

static bool literal_stands_at(const struct ql_literal *literal, ql_span text, size_t start)
{
    if (start > text.length || literal->length > text.length - start)
        return false;
    size_t last = (size_t)literal->length - QL_GRAM_BYTES;
    for (size_t offset = 0; offset < last; offset += QL_GRAM_BYTES)
        if (ql_gram_at(text.bytes + start + offset) != ql_gram_at(literal->bytes + offset))
            return false;
    return ql_gram_at(text.bytes + start + last) == ql_gram_at(literal->bytes + last);
}

static bool is_borne_out(const struct ql_anchor *anchor, const struct ql_scanner *scanner, ql_span text, size_t offset)
{
    /* On a long line, searching it again for each hit would cost more than one try of the pattern. */
    enum { LONGEST_FOR_WITNESSES = 512 };
    for (size_t i = 0; text.length <= LONGEST_FOR_WITNESSES && i < QL_WITNESSES && anchor->witnesses[i]; i++)
        if (!scanner->has_gram(text, anchor->witnesses[i]))
            return false;
    return literal_stands_at(anchor->literal, text, offset - anchor->offset);
}

struct screen {
    const struct ql_prefilter *prefilter;
    const struct ql_anchor_index *index;
    uint64_t *candidates;
    struct ql_screening result;
};

static void set_unanchored(struct screen *screen)
{
    if (!screen->result.has_candidates)
        for (size_t word = ql_candidate_words(screen->prefilter); word-- > 0;)
            screen->candidates[word] = screen->index->unanchored[word];
    screen->result.has_candidates = true;
}

static void follow_mark(struct screen *screen, ql_span text, size_t offset)
{
    const struct ql_anchor_index *index = screen->index;
    uint32_t gram = ql_gram_at(text.bytes + offset);
    for (uint32_t number = index->buckets[ql_gram_hash(gram) >> index->bucket_shift]; number;) {
        const struct ql_anchor *anchor = &index->anchors[number - 1];
        number = anchor->next;
        if (anchor->gram != gram)
            continue;
        screen->result.anchors_seen++;
        if (is_borne_out(anchor, screen->prefilter->scanner, text, offset)) {
            set_unanchored(screen);
            screen->candidates[anchor->pattern / 64] |= 1UL << anchor->pattern % 64;
        }
    }
}

__attribute__((noinline)) static struct ql_screening follow_marks(struct screen screen, ql_span text, uint32_t *marks,
                                                                  unsigned marked_words)
{
    if (screen.index->has_unanchored)
        set_unanchored(&screen);
    for (size_t start = 0;;) {
        for (; marked_words; marked_words &= marked_words - 1) {
            size_t word = (size_t)__builtin_ctz(marked_words);
            for (uint32_t bits = marks[word]; bits; bits &= bits - 1)
                follow_mark(&screen, text, start + word * QL_MARK_BITS + (size_t)__builtin_ctz(bits));
        }
        start += QL_MARKED_BYTES;
        if (start >= text.length || !screen.index->anchor_count)
            return screen.result;
        marked_words = screen.prefilter->scanner->mark_grams(&screen.index->set, text, start, marks);
    }
}

struct ql_screening ql_prefilter_screen(const struct ql_prefilter *prefilter, ql_span text, uint64_t *candidates)
{
    const struct ql_anchor_index *index = atomic_load_explicit(&prefilter->index, memory_order_acquire);
    uint32_t marks[QL_MARK_WORDS];
    unsigned marked_words = index->anchor_count ? prefilter->scanner->mark_grams(&index->set, text, 0, marks) : 0;
    if (!marked_words && !index->has_unanchored && text.length <= QL_MARKED_BYTES)
        return (struct ql_screening){0};
    struct screen screen = {.prefilter = prefilter, .index = index};
    screen.candidates = candidates;
    return follow_marks(screen, text, marks, marked_words);
}

static void start_sampling(void *argument)
{
    struct ql_prefilter *prefilter = argument;
    if (!atomic_load(&prefilter->sightings))
        atomic_store(&prefilter->sightings, QL_NEW(prefilter->arena, atomic_uchar, (size_t)1 << QL_SIGHTINGS_LOG));
}

static void rebuild(void *prefilter)
{
    ql_prefilter_build(prefilter);
}

void ql_prefilter_learn(struct ql_prefilter *prefilter, ql_span text, unsigned *misfires)
{
    /* Each round samples more sparsely, so that a log that changes after hours still gets a round. */
    unsigned round = atomic_load_explicit(&prefilter->samples, memory_order_relaxed) / SAMPLES_PER_ROUND;
    if (round >= MAX_ROUNDS || ++*misfires < 4U << 3 * round)
        return;
    *misfires = 0;
    if (!atomic_load(&prefilter->sightings))
        prefilter->arena->platform->exclusively(start_sampling, prefilter);
    atomic_uchar *sightings = atomic_load(&prefilter->sightings);
    if (!sightings)
        return;
    for (size_t offset = 0; offset + QL_GRAM_BYTES <= text.length; offset++) {
        atomic_uchar *count = &sightings[ql_sighting_slot(ql_gram_at(text.bytes + offset))];
        unsigned char seen = atomic_load_explicit(count, memory_order_relaxed);
        atomic_store_explicit(count, (unsigned char)(seen + (seen < UINT8_MAX)), memory_order_relaxed);
    }
    if ((atomic_fetch_add(&prefilter->samples, 1) + 1) % SAMPLES_PER_ROUND == 0)
        prefilter->arena->platform->exclusively(rebuild, prefilter);
}

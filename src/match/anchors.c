#include "match/anchors.h"

enum { WIDEST_STRIDE = 4, GUESSED_BYTES = 11, WORDS_PER_ANCHOR = 2 };

/* Rough costs in nanoseconds, for a line of ordinary length. They only choose the stride. */
enum { SCAN_COST_AT_STRIDE_1 = 60, MISFIRE_COST = 30, UNANCHORED_COST = 40 };

struct plan {
    const atomic_uchar *gram_counts;
    const struct ql_gram_set *taken; /* NULL while strides are only compared */
    unsigned stride;
};

struct choice {
    size_t start; /* of a window in a literal, or of a clause in a pattern's needs */
    uint64_t cost;
};

#define IMPOSSIBLE UINT32_MAX
/* A gram costs what it is likely to misfire. Being seen in a sample outweighs any guess. */
enum { SAMPLED_GRAM_COST = 256, SHARED_GRAM_COST = 24 };

/* Before any line is seen, the best guess is that logs are English with many digits. */
static unsigned usual_frequency(char folded)
{
    static const unsigned char of_letters[] = {5, 2, 4, 4, 6, 3, 3, 3, 5, 0, 1, 4, 3,
                                               5, 5, 3, 0, 5, 5, 6, 3, 1, 2, 1, 2, 0};
    if (ql_is_letter(folded))
        return of_letters[folded - 'a'];
    return folded == ' ' || ql_is_digit(folded) ? 6 : 3;
}

static uint64_t gram_cost(const struct plan *plan, const char *bytes)
{
    uint32_t gram = ql_gram_at(bytes);
    uint64_t cost =
        usual_frequency(bytes[0]) + usual_frequency(bytes[1]) + usual_frequency(bytes[2]) + usual_frequency(bytes[3]);
    if (plan->gram_counts)
        cost += SAMPLED_GRAM_COST *
                (uint64_t)atomic_load_explicit(&plan->gram_counts[ql_gram_count_slot(gram)], memory_order_relaxed);
    return cost + (plan->taken && ql_gram_set_has(plan->taken, gram) ? SHARED_GRAM_COST : 0);
}

/* The cheapest `stride` neighbouring grams of the literal. */
static struct choice best_window(const struct plan *plan, const struct ql_literal *literal)
{
    struct choice best = {0, IMPOSSIBLE};
    uint64_t recent[WIDEST_STRIDE] = {0};
    uint64_t window_cost = 0;
    /* Every process that prints pays for the first guess, so that looks only at a long literal's middle. */
    size_t length = plan->gram_counts ? literal->length : ql_min(literal->length, GUESSED_BYTES);
    size_t first = (literal->length - length) / 2;
    for (size_t offset = first; offset + QL_GRAM_BYTES <= first + length; offset++) {
        uint64_t *oldest = &recent[offset & (plan->stride - 1)];
        window_cost -= *oldest;
        *oldest = gram_cost(plan, literal->bytes + offset);
        window_cost += *oldest;
        if (offset + 1 >= first + plan->stride && window_cost < best.cost)
            best = (struct choice){offset + 1 - plan->stride, window_cost};
    }
    return best;
}

static struct choice best_clause(const struct plan *plan, struct ql_needs needs)
{
    struct choice best = {0, IMPOSSIBLE};
    for (size_t start = 0, end; start < needs.count; start = end) {
        uint64_t cost = 0;
        end = ql_clause_end(needs, start);
        for (size_t i = start; i < end; i++)
            cost += best_window(plan, &needs.literals[i]).cost;
        if (cost < best.cost)
            best = (struct choice){start, cost};
    }
    return best;
}

static bool can_anchor(struct ql_needs needs, unsigned stride)
{
    for (size_t start = 0, end; start < needs.count; start = end) {
        end = ql_clause_end(needs, start);
        while (start < end && needs.literals[start].length >= QL_GRAM_BYTES + stride - 1)
            start++;
        if (start == end)
            return true;
    }
    return false;
}

static unsigned best_stride(const struct ql_anchor_input *input)
{
    struct choice best = {1, UINT64_MAX};
    uint64_t samples = input->gram_counts ? input->samples : 1;
    for (unsigned stride = 1; stride <= WIDEST_STRIDE; stride *= 2) {
        struct plan plan = {input->gram_counts, NULL, stride};
        uint64_t cost = samples * SCAN_COST_AT_STRIDE_1 / stride;
        for (size_t i = 0; i < input->pattern_count; i++) {
            if (!can_anchor(input->needs[i], stride))
                cost += samples * UNANCHORED_COST;
            else if (input->gram_counts)
                cost += best_clause(&plan, input->needs[i]).cost / SAMPLED_GRAM_COST * MISFIRE_COST / stride;
        }
        if (cost <= best.cost)
            best = (struct choice){stride, cost};
    }
    return (unsigned)best.start;
}

/* The rarest gram of each literal that the pattern needs whatever else matches, but for the anchored one. */
static void choose_extra_grams(struct ql_anchor *anchor, const struct plan *plan, struct ql_needs needs,
                               size_t anchored)
{
    struct plan single_grams = {plan->gram_counts, NULL, 1};
    uint64_t costs[QL_EXTRA_GRAMS] = {IMPOSSIBLE, IMPOSSIBLE};
    for (size_t start = 0, end; start < needs.count; start = end) {
        end = ql_clause_end(needs, start);
        if (start == anchored || end - start > 1)
            continue;
        struct choice rarest = best_window(&single_grams, &needs.literals[start]);
        uint32_t gram = ql_gram_at(needs.literals[start].bytes + rarest.start);
        for (size_t place = QL_EXTRA_GRAMS; place > 0 && rarest.cost < costs[place - 1]; place--) {
            if (place < QL_EXTRA_GRAMS) {
                costs[place] = costs[place - 1];
                anchor->extra_grams[place] = anchor->extra_grams[place - 1];
            }
            costs[place - 1] = rarest.cost;
            anchor->extra_grams[place - 1] = gram;
        }
    }
}

static void add_anchor(struct ql_anchor_index *index, struct ql_anchor anchor)
{
    anchor.gram = ql_gram_at(anchor.literal->bytes + anchor.offset);
    uint32_t *bucket = &index->buckets[ql_gram_hash(anchor.gram) >> index->bucket_shift];
    ql_gram_set_add(&index->set, anchor.gram);
    anchor.next = *bucket;
    index->anchors[index->anchor_count++] = anchor;
    *bucket = index->anchor_count;
}

static void anchor_pattern(struct ql_anchor_index *index, const struct plan *plan, struct ql_needs needs,
                           size_t pattern)
{
    if (!can_anchor(needs, plan->stride)) {
        index->unanchored[pattern / 64] |= 1UL << pattern % 64;
        index->has_unanchored = true;
        return;
    }
    struct ql_anchor anchor = {.pattern = (uint16_t)pattern};
    size_t start = ql_clause_end(needs, 0) == needs.count ? 0 : best_clause(plan, needs).start;
    choose_extra_grams(&anchor, plan, needs, start);
    for (size_t i = start, end = ql_clause_end(needs, start); i < end; i++) {
        anchor.literal = &needs.literals[i];
        anchor.offset = (uint16_t)best_window(plan, anchor.literal).start;
        for (unsigned gram = 0; gram < plan->stride; gram++, anchor.offset++)
            add_anchor(index, anchor);
    }
}

static size_t largest_clause(struct ql_needs needs)
{
    size_t largest = 0;
    for (size_t start = 0, end; start < needs.count; start = end) {
        end = ql_clause_end(needs, start);
        largest = end - start > largest ? end - start : largest;
    }
    return largest;
}

static unsigned log_of_at_least(size_t count)
{
    return 64 - (unsigned)__builtin_clzl(count | 63);
}

const struct ql_anchor_index *ql_choose_anchors(const struct ql_anchor_input *input, struct ql_arena *arena)
{
    unsigned stride = best_stride(input);
    size_t most_anchors = 0;
    for (size_t i = 0; i < input->pattern_count; i++)
        most_anchors += largest_clause(input->needs[i]) * stride;
    unsigned words_log = (unsigned)ql_min(log_of_at_least(most_anchors * WORDS_PER_ANCHOR), QL_MOST_SET_WORDS_LOG);
    unsigned buckets_log = log_of_at_least(most_anchors);

    size_t pattern_words = (input->pattern_count + 63) / 64;
    struct ql_anchor_index *index = ql_arena_take(arena, sizeof *index + pattern_words * sizeof(uint64_t));
    if (!index)
        return NULL;
    index->pattern_words = (uint16_t)pattern_words;
    index->set = (struct ql_gram_set){QL_NEW(arena, uint32_t, (size_t)1 << words_log), 32 - words_log, stride};
    index->buckets = QL_NEW(arena, uint32_t, (size_t)1 << buckets_log);
    index->bucket_shift = 32 - buckets_log;
    index->anchors = QL_NEW(arena, struct ql_anchor, most_anchors);
    if (!index->set.words || !index->buckets || !index->anchors)
        return NULL;
    struct plan plan = {input->gram_counts, &index->set, stride};
    for (size_t i = 0; i < input->pattern_count; i++)
        anchor_pattern(index, &plan, input->needs[i], i);
    return index;
}

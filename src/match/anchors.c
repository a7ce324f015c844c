#include "match/anchors.h"

enum { WIDEST_STRIDE = 4, GUESSED_BYTES = 11, MAX_SLACK_WORDS = 512 };

/* Rough costs in nanoseconds, for a line of ordinary length. Used only to choose the stride. */
enum { SCAN_COST_AT_STRIDE_1 = 60, MISFIRE_COST = 30, UNANCHORED_COST = 40 };

struct plan {
    const atomic_uchar *gram_counts;
    const struct ql_gram_set *taken; /* the anchors so far; NULL while strides are compared */
    unsigned stride;
};

struct choice {
    size_t start; /* a window's offset in a literal, a clause's first literal, or a stride */
    uint64_t cost;
};

#define IMPOSSIBLE UINT32_MAX
/* A gram's cost estimates how often the gram misfires. One occurrence in a sampled line outweighs any guess. */
enum { BASE_GRAM_COST = 12, SAMPLED_GRAM_COST = 256, SHARED_GRAM_COST = 24 };

/* Before any line is seen, the best guess is that logs are English with many digits. */
static const signed char frequencies[256] = {
    [' '] = 3,  ['0' ... '9'] = 3, ['a'] = 2,  ['b'] = -1, ['c'] = 1,  ['d'] = 1,  ['e'] = 3, ['i'] = 2,
    ['j'] = -3, ['k'] = -2,        ['l'] = 1,  ['n'] = 2,  ['o'] = 2,  ['q'] = -3, ['r'] = 2, ['s'] = 2,
    ['t'] = 3,  ['v'] = -2,        ['w'] = -1, ['x'] = -2, ['y'] = -1, ['z'] = -3,
};

static uint64_t gram_cost(const struct plan *plan, const char *bytes)
{
    const unsigned char *folded = (const unsigned char *)bytes;
    uint32_t gram = ql_gram_at(bytes);
    uint64_t cost = (unsigned)(BASE_GRAM_COST + frequencies[folded[0]] + frequencies[folded[1]] +
                               frequencies[folded[2]] + frequencies[folded[3]]);
    if (plan->gram_counts)
        cost += SAMPLED_GRAM_COST *
                (uint64_t)atomic_load_explicit(&plan->gram_counts[ql_gram_count_slot(gram)], memory_order_relaxed);
    return cost + (plan->taken && ql_gram_set_has(plan->taken, gram) ? SHARED_GRAM_COST : 0);
}

/* Finds the cheapest `stride` consecutive grams of the literal. */
static struct choice best_window(const struct plan *plan, const struct ql_literal *literal)
{
    struct choice best = {0, IMPOSSIBLE};
    uint64_t recent[WIDEST_STRIDE] = {0};
    uint64_t window_cost = 0;
    /* Every process that prints builds the first index, so that index considers only a long literal's middle. */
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

static struct choice best_clause(const struct plan *plan, struct ql_required_text required)
{
    struct choice best = {0, IMPOSSIBLE};
    for (size_t start = 0, end; start < required.count; start = end) {
        uint64_t cost = 0;
        end = ql_clause_end(required, start);
        for (size_t i = start; i < end; i++)
            cost += best_window(plan, &required.literals[i]).cost;
        if (cost < best.cost)
            best = (struct choice){start, cost};
    }
    return best;
}

/* The sizes of a pattern's clauses that can be anchored at a stride. Both are 0 if no clause can. */
struct clause_sizes {
    size_t smallest;
    size_t largest;
};

static struct clause_sizes clause_sizes(struct ql_required_text required, unsigned stride)
{
    struct clause_sizes sizes = {0};
    for (size_t start = 0, end; start < required.count; start = end) {
        bool fits = true;
        for (end = start; end < required.count && required.literals[end].clause == required.literals[start].clause;
             end++)
            fits &= required.literals[end].length >= QL_GRAM_BYTES + stride - 1;
        if (fits && (!sizes.smallest || end - start < sizes.smallest))
            sizes.smallest = end - start;
        if (fits && end - start > sizes.largest)
            sizes.largest = end - start;
    }
    return sizes;
}

static unsigned best_stride(const struct ql_anchor_input *input)
{
    struct choice best = {1, UINT64_MAX};
    uint64_t samples = input->gram_counts ? input->samples : 1;
    for (unsigned stride = WIDEST_STRIDE; stride; stride /= 2) {
        struct plan plan = {input->gram_counts, NULL, stride};
        uint64_t cost = samples * SCAN_COST_AT_STRIDE_1 / stride;
        for (size_t i = 0; i < input->pattern_count && cost < best.cost; i++) {
            if (!clause_sizes(input->required[i], stride).largest)
                cost += samples * UNANCHORED_COST;
            else if (input->gram_counts)
                cost += best_clause(&plan, input->required[i]).cost / SAMPLED_GRAM_COST * MISFIRE_COST / stride;
        }
        if (cost < best.cost)
            best = (struct choice){stride, cost};
    }
    return (unsigned)best.start;
}

/* Picks the rarest gram of each single-literal clause other than the anchored clause, and keeps the best two. */
static void choose_extra_grams(uint32_t extra_grams[QL_EXTRA_GRAMS], const struct plan *plan,
                               struct ql_required_text required, size_t anchored)
{
    struct plan single_grams = {plan->gram_counts, NULL, 1};
    uint64_t costs[QL_EXTRA_GRAMS] = {IMPOSSIBLE, IMPOSSIBLE};
    for (size_t start = 0, end; start < required.count; start = end) {
        end = ql_clause_end(required, start);
        if (start == anchored || end - start > 1)
            continue;
        struct choice rarest = best_window(&single_grams, &required.literals[start]);
        uint32_t gram = ql_gram_at(required.literals[start].bytes + rarest.start);
        for (size_t place = QL_EXTRA_GRAMS; place > 0 && rarest.cost < costs[place - 1]; place--) {
            if (place < QL_EXTRA_GRAMS) {
                costs[place] = costs[place - 1];
                extra_grams[place] = extra_grams[place - 1];
            }
            costs[place - 1] = rarest.cost;
            extra_grams[place - 1] = gram;
        }
    }
}

static void add_anchor(struct ql_anchor_index *index, uint32_t gram)
{
    uint32_t *bucket = &index->buckets[ql_gram_hash(gram) >> index->bucket_shift];
    ql_gram_set_add(&index->set, gram);
    index->anchors[index->anchor_count++] = (struct ql_anchor){gram, *bucket};
    *bucket = index->anchor_count;
}

static void anchor_pattern(struct ql_anchor_index *index, const struct plan *plan, struct ql_required_text required,
                           size_t pattern)
{
    if (!clause_sizes(required, plan->stride).largest) {
        index->unanchored[pattern / 64] |= 1UL << pattern % 64;
        index->first_unanchored = index->has_unanchored ? index->first_unanchored : (uint16_t)pattern;
        index->has_unanchored = true;
        return;
    }
    struct ql_anchored_literal anchored = {.pattern = (uint16_t)pattern};
    size_t start = ql_clause_end(required, 0) == required.count ? 0 : best_clause(plan, required).start;
    choose_extra_grams(anchored.extra_grams, plan, required, start);
    for (size_t i = start, end = ql_clause_end(required, start); i < end; i++) {
        anchored.literal = (uint16_t)i;
        anchored.offset = (uint16_t)best_window(plan, &required.literals[i]).start;
        index->literals[index->anchor_count / plan->stride] = anchored;
        for (unsigned gram = 0; gram < plan->stride; gram++)
            add_anchor(index, ql_gram_at(required.literals[i].bytes + anchored.offset + gram));
    }
}

static unsigned table_size_log(size_t count)
{
    return 64 - (unsigned)__builtin_clzl(count | 63);
}

const struct ql_anchor_index *ql_choose_anchors(const struct ql_anchor_input *input, struct ql_arena *arena)
{
    unsigned stride = best_stride(input);
    struct clause_sizes literals = {0};
    for (size_t i = 0; i < input->pattern_count; i++) {
        struct clause_sizes sizes = clause_sizes(input->required[i], stride);
        literals.smallest += sizes.smallest;
        literals.largest += sizes.largest;
    }
    /* The smallest clause is usually the one anchored. Large tables get less slack, as all their pages are touched. */
    size_t likely_anchors = literals.smallest * stride;
    unsigned size_log = table_size_log(likely_anchors + ql_min(likely_anchors, MAX_SLACK_WORDS));
    unsigned words_log = (unsigned)ql_min(size_log, QL_MAX_SET_WORDS_LOG);
    unsigned buckets_log = size_log - 1;

    size_t pattern_words = (input->pattern_count + 63) / 64;
    struct ql_anchor_index *index = ql_arena_alloc(arena, sizeof *index + pattern_words * sizeof(uint64_t));
    if (!index)
        return NULL;
    index->pattern_words = (uint16_t)pattern_words;
    index->set = (struct ql_gram_set){QL_NEW(arena, uint32_t, (size_t)1 << words_log), 32 - words_log, stride};
    index->buckets = QL_NEW(arena, uint32_t, (size_t)1 << buckets_log);
    index->bucket_shift = 32 - buckets_log;
    index->literals = QL_NEW(arena, struct ql_anchored_literal, literals.largest);
    index->anchors = QL_NEW(arena, struct ql_anchor, literals.largest * stride);
    if (!index->set.words || !index->buckets || !index->literals || !index->anchors)
        return NULL;
    struct plan plan = {input->gram_counts, &index->set, stride};
    for (size_t i = 0; i < input->pattern_count; i++)
        anchor_pattern(index, &plan, input->required[i], i);
    return index;
}

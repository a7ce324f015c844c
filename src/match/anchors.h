/*
 * The prefilter's index: for each pattern, the rarest text that it needs.
 *
 * To save time, only every second or fourth gram of a line may be looked up: the stride. A literal can stand anywhere,
 * so it gets as many neighbouring anchors as the stride, and one of them always falls on such a place. At stride 4,
 * "timeout" has "time", "imeo", "meou" and "eout". So a wide stride needs long literals, and a pattern without one is
 * tried on every line. The stride is chosen by the estimated cost of both.
 */
#ifndef QL_MATCH_ANCHORS_H
#define QL_MATCH_ANCHORS_H

#include <stdatomic.h>

#include "match/literals.h"
#include "match/scan.h"

enum { QL_EXTRA_GRAMS = 2, QL_GRAM_COUNTS_LOG = 15 };

/* A literal with as many neighbouring anchors as the stride. Where a line has one, the literal and the extra grams are
 * checked. */
struct ql_anchored_literal {
    uint16_t pattern;
    uint16_t literal;                     /* among the pattern's needs */
    uint16_t offset;                      /* of its first anchor */
    uint32_t extra_grams[QL_EXTRA_GRAMS]; /* grams of the pattern's other literals, rarest first; 0 behind the last */
};

struct ql_anchor {
    uint32_t gram;
    uint32_t next; /* in its bucket, counted from 1 */
};

/* Never changed once published; an older one stays readable until the arena goes. */
struct ql_anchor_index {
    struct ql_gram_set set;
    uint32_t *buckets;
    unsigned bucket_shift;
    struct ql_anchored_literal *literals;
    struct ql_anchor *anchors; /* in the order of `literals`, so anchor n belongs to literal n / stride */
    uint32_t anchor_count;
    uint16_t pattern_words; /* of `unanchored` */
    uint16_t first_unanchored;
    bool has_unanchored;
    uint64_t unanchored[]; /* patterns that are always candidates */
};

static inline size_t ql_gram_count_slot(uint32_t gram)
{
    return ql_gram_hash(gram) >> (32 - QL_GRAM_COUNTS_LOG);
}

/* What anchors are chosen from. */
struct ql_anchor_input {
    const struct ql_needs *needs; /* one for each pattern */
    size_t pattern_count;
    const atomic_uchar *gram_counts; /* by ql_gram_count_slot; NULL before any line was sampled */
    unsigned samples;
};

/* NULL when memory runs out. */
const struct ql_anchor_index *ql_choose_anchors(const struct ql_anchor_input *input, struct ql_arena *arena);

#endif

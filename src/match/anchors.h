/*
 * The prefilter's index: for each pattern, the rarest text that a matching line must contain.
 *
 * To save time, the scan may look up only every second or fourth gram of a line: the stride. A literal can start at any
 * offset, so each literal gets `stride` consecutive anchors, and one anchor always falls on a scanned offset. At stride
 * 4, "timeout" has "time", "imeo", "meou" and "eout". So a wide stride needs long literals, and a pattern with only
 * short literals is tried on every line. The stride with the lowest estimated total cost is chosen.
 */
#ifndef QL_MATCH_ANCHORS_H
#define QL_MATCH_ANCHORS_H

#include <stdatomic.h>

#include "match/literals.h"
#include "match/scan.h"

enum { QL_EXTRA_GRAMS = 2, QL_GRAM_COUNTS_LOG = 15 };

/* A literal with `stride` consecutive anchors. A hit on an anchor is confirmed by the literal and the extra grams. */
struct ql_anchored_literal {
    uint16_t pattern;
    uint16_t literal;                     /* index in the pattern's literals */
    uint16_t offset;                      /* offset of the first anchor in the literal */
    uint32_t extra_grams[QL_EXTRA_GRAMS]; /* grams of the pattern's other literals, rarest first; 0 if unused */
};

struct ql_anchor {
    uint32_t gram;
    uint32_t next; /* the next anchor in the bucket, counted from 1; 0 at the end */
};

/* Immutable once published. A replaced index stays readable until the arena is released. */
struct ql_anchor_index {
    struct ql_gram_set set;
    uint32_t *buckets;
    unsigned bucket_shift;
    struct ql_anchored_literal *literals;
    struct ql_anchor *anchors; /* in the order of `literals`, so anchor n belongs to literal n / stride */
    uint32_t anchor_count;
    uint16_t pattern_words; /* the length of `unanchored` */
    uint16_t first_unanchored;
    bool has_unanchored;
    uint64_t unanchored[]; /* a bit for each pattern that is always a candidate */
};

static inline size_t ql_gram_count_slot(uint32_t gram)
{
    return ql_gram_hash(gram) >> (32 - QL_GRAM_COUNTS_LOG);
}

/* The input for choosing anchors. */
struct ql_anchor_input {
    const struct ql_required_text *required; /* one entry for each pattern */
    size_t pattern_count;
    const atomic_uchar *gram_counts; /* indexed by ql_gram_count_slot; NULL before any line was sampled */
    unsigned samples;
};

/* Returns NULL when memory runs out. */
const struct ql_anchor_index *ql_choose_anchors(const struct ql_anchor_input *input, struct ql_arena *arena);

#endif

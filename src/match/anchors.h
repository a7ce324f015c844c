/* The prefilter's index: for each pattern, the rarest text that it needs. For prefilter.c only. */
#ifndef QL_MATCH_ANCHORS_H
#define QL_MATCH_ANCHORS_H

#include "match/prefilter.h"

enum { QL_WITNESSES = 2, QL_SIGHTINGS_LOG = 15 };

/* One gram of a pattern's literal. Where a line has it, the literal and the witnesses are checked. */
struct ql_anchor {
    const struct ql_literal *literal;
    uint32_t gram;
    uint32_t next;   /* in its bucket, counted from 1 */
    uint16_t offset; /* of the gram in the literal */
    uint16_t pattern;
    uint32_t witnesses[QL_WITNESSES]; /* grams of the pattern's other literals, rarest first; 0 behind the last */
};

/* Never changed once published; an older one stays readable until the arena goes. */
struct ql_anchor_index {
    struct ql_gram_set set;
    uint32_t *buckets;
    unsigned bucket_shift;
    struct ql_anchor *anchors;
    uint32_t anchor_count;
    bool has_unanchored;
    uint64_t unanchored[]; /* patterns that are always candidates */
};

static inline size_t ql_sighting_slot(uint32_t gram)
{
    return ql_gram_hash(gram) >> (32 - QL_SIGHTINGS_LOG);
}

static inline size_t ql_candidate_words(const struct ql_prefilter *prefilter)
{
    return (prefilter->pattern_count + 63) / 64;
}

#endif

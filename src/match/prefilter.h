/*
 * Finds, in one pass over a line, the patterns that may match, at a cost that hardly grows with the number of patterns.
 *
 * A pattern requires certain literals (literals.h). A few grams of the rarest literal are the pattern's anchors
 * (anchors.h), and the anchors of all patterns go into one Bloom filter (scan.h). A line takes up to three steps:
 *
 *  1. The line's grams are looked up in the Bloom filter, eight at a time. Most lines have no hit, and are done.
 *  2. For each hit, a hash table gives the anchors with that gram, if there are any.
 *  3. If the line has an anchor's whole literal there, the anchor's pattern is a candidate, which the caller tries.
 *
 * A pattern that requires no literal is a candidate for every line.
 *
 * Which text is rare depends on the log. A misfire is an anchor in a line that the pattern does not match. The grams of
 * some such lines are counted, and after each round of samples the index is rebuilt to avoid frequent grams.
 * The choice of anchors changes only the speed: a pattern that matches is always a candidate.
 */
#ifndef QL_MATCH_PREFILTER_H
#define QL_MATCH_PREFILTER_H

#include "match/anchors.h"

enum { QL_CANDIDATE_WORDS = (QL_MAX_RULES + 63) / 64 };

struct ql_prefilter {
    struct ql_arena *arena;
    const struct ql_scanner *scanner;
    const struct ql_required_text *required; /* one entry for each pattern */
    size_t pattern_count;
    _Atomic(const struct ql_anchor_index *) index;
    _Atomic(atomic_uchar *) gram_counts; /* how often each gram occurred in the sampled lines */
    atomic_uint samples;
};

/* The caller sets the first four members. Returns false when memory runs out. */
bool ql_prefilter_build(struct ql_prefilter *prefilter);

struct ql_screening {
    bool has_candidates; /* if false, `candidates` was not written */
    unsigned anchor_hits;
};

/* Sets a bit in `candidates` for each pattern that may match, and clears the others. `among` is a mask, or NULL. */
struct ql_screening ql_prefilter_screen_among(const struct ql_prefilter *prefilter, ql_span text, const uint64_t *among,
                                              uint64_t *candidates);

static inline struct ql_screening ql_prefilter_screen(const struct ql_prefilter *prefilter, ql_span text,
                                                      uint64_t *candidates)
{
    return ql_prefilter_screen_among(prefilter, text, NULL, candidates);
}

/* Call for a line that had more anchor hits than matches. `misfires` is the calling thread's own counter. */
void ql_prefilter_learn(struct ql_prefilter *prefilter, ql_span text, unsigned *misfires);

#endif

/*
 * Tells, in one pass over a line, which patterns can match it, at a cost that hardly grows with their number.
 *
 * A pattern needs certain literals (literals.h). A few grams of the rarest one are its anchors (anchors.h), and the
 * anchors of all patterns go into one Bloom filter (scan.h). A line then takes up to three steps:
 *
 *  1. Its grams are looked up in the Bloom filter, eight at a time. Most lines have no hit, and are done.
 *  2. For each hit, a hash table gives the anchors with that gram, if there are any.
 *  3. If an anchor's whole literal stands there, its pattern is a candidate, and the caller tries it.
 *
 * A pattern that needs no literal is a candidate for every line.
 *
 * Which text is rare depends on the log. An anchor in a line that its pattern does not match is a misfire. The grams of
 * some such lines are counted, and after each round of samples the anchors are chosen anew, away from frequent grams.
 * The choice changes only the speed: a pattern that matches is a candidate whatever its anchors are.
 */
#ifndef QL_MATCH_PREFILTER_H
#define QL_MATCH_PREFILTER_H

#include "match/anchors.h"

enum { QL_CANDIDATE_WORDS = (QL_MAX_RULES + 63) / 64 };

struct ql_prefilter {
    struct ql_arena *arena;
    const struct ql_scanner *scanner;
    const struct ql_needs *needs; /* one for each pattern */
    size_t pattern_count;
    _Atomic(const struct ql_anchor_index *) index;
    _Atomic(atomic_uchar *) gram_counts; /* how often each gram stood in a sampled line */
    atomic_uint samples;
};

/* Expects the first four fields set. False when memory runs out. */
bool ql_prefilter_build(struct ql_prefilter *prefilter);

struct ql_screening {
    bool has_candidates; /* if not, the bits were left alone */
    unsigned anchors_seen;
};

/* Sets a bit for each pattern that may match, and clears the others. `among` has the same bits; NULL means all. */
struct ql_screening ql_prefilter_screen_among(const struct ql_prefilter *prefilter, ql_span text, const uint64_t *among,
                                              uint64_t *candidates);

static inline struct ql_screening ql_prefilter_screen(const struct ql_prefilter *prefilter, ql_span text,
                                                      uint64_t *candidates)
{
    return ql_prefilter_screen_among(prefilter, text, NULL, candidates);
}

/* Call for a line that had more anchors than matches. `misfires` is the calling thread's own count. */
void ql_prefilter_learn(struct ql_prefilter *prefilter, ql_span text, unsigned *misfires);

#endif

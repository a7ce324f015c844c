/*
 * Tells, in one pass over a line, which patterns can match it. Each pattern is anchored on a few grams of a literal
 * that it needs. Anchors that keep turning up in lines that their patterns do not match are moved to rarer text.
 */
#ifndef QL_MATCH_PREFILTER_H
#define QL_MATCH_PREFILTER_H

#include <stdatomic.h>

#include "match/literals.h"
#include "match/scan.h"

enum { QL_CANDIDATE_WORDS = (QL_MAX_RULES + 63) / 64 };

struct ql_prefilter {
    struct ql_arena *arena;
    const struct ql_scanner *scanner;
    const struct ql_needs *needs; /* one for each pattern */
    size_t pattern_count;
    _Atomic(const struct ql_anchor_index *) index;
    _Atomic(atomic_uchar *) sightings; /* how often each gram stood in a sampled line */
    atomic_uint samples;
};

/* Expects the first four fields set. False when memory runs out. */
bool ql_prefilter_build(struct ql_prefilter *prefilter);

struct ql_screening {
    bool has_candidates; /* if not, the bits were left alone */
    unsigned anchors_seen;
};

/* Sets a bit for each pattern that may match, and clears the others. */
struct ql_screening ql_prefilter_screen(const struct ql_prefilter *prefilter, ql_span text, uint64_t *candidates);

/* Call for a line that had more anchors than matches. `misfires` is the calling thread's own count. */
void ql_prefilter_learn(struct ql_prefilter *prefilter, ql_span text, unsigned *misfires);

#endif

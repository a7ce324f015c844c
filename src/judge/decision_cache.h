/*
 * A writer's cache of decisions for floods, which repeat one message with different digits. A line that equals a cached
 * message except for its digits gets the same decision, and no pattern is tried. A message is cached only after a proof
 * that no rule can distinguish its variants, so the cache changes no verdict.
 */
#ifndef QL_JUDGE_DECISION_CACHE_H
#define QL_JUDGE_DECISION_CACHE_H

#include "judge/judge.h"

enum { QL_CACHED_DECISIONS = 8 };

/* Starts zeroed. */
struct ql_decision_cache {
    unsigned count;       /* of all entries ever added */
    unsigned lines_since; /* lines that a rule decided since the last proof */
    unsigned proofs_since_hit;
    uint64_t lengths; /* a bit for each cached length modulo 64, so that most lines need no hash */
    struct ql_cached_decision {
        uint64_t key;
        struct ql_decision decision;
        bool is_only_dropped; /* dropped whole, with no level, limit or block to track */
    } entries[QL_CACHED_DECISIONS];
};

/* Whether the verdict on the writer's next whole line depends on no state of the writer. */
static inline bool ql_text_alone_decides(const struct ql_context *context, const struct ql_history *history)
{
    return QL_LIKELY(!context->is_forwarded && !context->exempt_from_wildcards && !history->has_open_block);
}

/* The entry that equals the text except for digits, or NULL. */
static inline const struct ql_cached_decision *ql_find_cached_decision(struct ql_decision_cache *cache, ql_span text)
{
    if (!(cache->lengths >> text.length % 64 & 1))
        return NULL;
    uint64_t key = ql_digitless_hash(text);
    for (const struct ql_cached_decision *entry = cache->entries; entry < cache->entries + QL_CACHED_DECISIONS;
         entry++) {
        if (entry->key == key) {
            cache->proofs_since_hit = 0;
            return entry;
        }
    }
    return NULL;
}

/* Like ql_judge, but uses and fills the cache. */
void ql_judge_cached(struct ql_decision_cache *cache, struct ql_context *context, struct ql_history *history,
                     const struct ql_line *line, struct ql_verdict *verdict);

#endif

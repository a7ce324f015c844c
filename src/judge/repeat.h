/*
 * A flood is one message with other digits. A writer remembers a few such messages, and a line that equals one of them
 * but for its digits gets the same decision without any pattern being tried. A message is remembered only once it is
 * proved that no rule could tell its forms apart, so this changes no verdict.
 */
#ifndef QL_JUDGE_REPEAT_H
#define QL_JUDGE_REPEAT_H

#include "judge/judge.h"

enum { QL_CACHED_DECISIONS = 8 };

/* Starts zeroed. */
struct ql_repeats {
    unsigned count;            /* of all that were ever remembered */
    unsigned lines_since;      /* that a rule decided, since the last proof */
    unsigned proofs_since_hit; /* since a line was last recalled */
    uint64_t lengths;          /* a bit for each message's length, modulo 64, so that other lines need no hash */
    struct ql_cached_decision {
        uint64_t key;
        struct ql_decision decision;
        bool is_only_dropped; /* whole, with no level to follow, no limit to ask and no block to open */
    } entries[QL_CACHED_DECISIONS];
};

/* Whether the writer's next whole line meets the rules as any other would. */
static inline bool ql_text_alone_decides(const struct ql_context *context, const struct ql_history *history)
{
    return QL_LIKELY(!context->passes_on && !context->spared_by_wildcards && !history->has_open_block);
}

/* The message that this text is, but for its digits; or NULL. */
static inline const struct ql_cached_decision *ql_find_cached_decision(struct ql_repeats *cache, ql_span text)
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

/* As ql_judge, but it recalls the decision where it can. */
void ql_judge_cached(struct ql_repeats *cache, struct ql_context *context, struct ql_history *history,
                     const struct ql_line *line, struct ql_verdict *verdict);

#endif

#include "shm/folds.h"

#include "shm/header.h"
#include "shm/memory.h"

enum { FOLD_COUNT = QL_FOLD_TABLE_BYTES / sizeof(struct ql_fold), MAX_PROBES = 32 };

struct ql_fold *ql_fold_find(uint64_t key)
{
    struct ql_fold *folds = ql_shared_table(QL_FOLD_TABLE);
    for (size_t probe = 0; folds && probe < MAX_PROBES; probe++) {
        struct ql_fold *fold = &folds[((key >> 1) + probe) % FOLD_COUNT];
        uint64_t owner = atomic_load_explicit(&fold->key, memory_order_relaxed);
        if (!owner)
            *ql_shared_word(QL_HAS_FOLDED) = true;
        if ((!owner && atomic_compare_exchange_strong(&fold->key, &owner, key)) || owner == key)
            return fold;
    }
    return NULL;
}

struct ql_fold *ql_fold_most_unnoted(void)
{
    struct ql_fold *folds = *ql_shared_word(QL_HAS_FOLDED) ? ql_shared_table(QL_FOLD_TABLE) : NULL;
    struct ql_fold *most = NULL;
    for (struct ql_fold *fold = folds; folds && fold < folds + FOLD_COUNT; fold++)
        if (fold->hidden > fold->noted && (!most || fold->hidden > most->hidden))
            most = fold;
    return most;
}

#include "shm/facts.h"

#include "base/hash.h"
#include "shm/file.h"

/* With a thousand facts in the Bloom filter, one look-up in 50,000 is a false positive. */
enum { BITS_PER_FACT = 6, WORD_BITS = 64 };

static _Atomic uint64_t *word_of(uint64_t fact, unsigned index, uint64_t *bit)
{
    uint64_t hash = ql_hash_number(fact, index);
    *bit = 1UL << hash % WORD_BITS;
    return &ql_header->facts[hash / WORD_BITS % QL_FACT_WORDS];
}

static uint64_t fact_of(enum ql_fact kind, uint64_t subject)
{
    return ql_hash_number(ql_hash_number(0, kind), subject);
}

unsigned ql_fact_count(void)
{
    struct ql_shared_header *header = atomic_load_explicit(&ql_header, memory_order_acquire);
    return header ? atomic_load_explicit(&header->fact_count, memory_order_relaxed) : 0;
}

void ql_fact_add(enum ql_fact kind, uint64_t subject)
{
    struct ql_shared_header *header = ql_header;
    if (!header || ql_fact_is_known(kind, subject))
        return;
    if (kind == QL_PIPE_READ_BY_TEE)
        header->tee_pipes[header->next_tee_pipe++ % QL_MAX_TEE_PIPES] = subject;
    for (unsigned i = 0; kind != QL_PIPE_READ_BY_TEE && i < BITS_PER_FACT; i++) {
        uint64_t bit;
        _Atomic uint64_t *word = word_of(fact_of(kind, subject), i, &bit);
        atomic_fetch_or(word, bit);
    }
    header->fact_count++;
}

static bool is_read_by_tee(uint64_t pipe)
{
    for (size_t i = 0; i < QL_MAX_TEE_PIPES; i++)
        if (ql_header->tee_pipes[i] == pipe)
            return true;
    return false;
}

bool ql_fact_is_known(enum ql_fact kind, uint64_t subject)
{
    if (!ql_fact_count())
        return false;
    if (kind == QL_PIPE_READ_BY_TEE)
        return is_read_by_tee(subject);
    for (unsigned i = 0; i < BITS_PER_FACT; i++) {
        uint64_t bit;
        _Atomic uint64_t *word = word_of(fact_of(kind, subject), i, &bit);
        if (!(*word & bit))
            return false;
    }
    return true;
}

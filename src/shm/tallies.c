#include "shm/tallies.h"

#include "base/hash.h"
#include "shm/header.h"
#include "shm/memory.h"

enum { TALLY_COUNT = QL_TALLY_TABLE_BYTES / sizeof(struct ql_tally), MAX_PROBES = 32 };

struct ql_tally *ql_tally_find(uint64_t key, ql_log log)
{
    struct ql_tally *tallies = ql_shared_table(QL_TALLY_TABLE);
    key = ql_hash_number(key, log) | 1;
    /* Search all probes before inserting, because an earlier slot may have been freed since the key was added. */
    for (size_t probe = 0; tallies && probe < MAX_PROBES; probe++)
        if (tallies[((key >> 1) + probe) % TALLY_COUNT].key == key)
            return &tallies[((key >> 1) + probe) % TALLY_COUNT];
    *ql_shared_word(QL_HAS_TALLIES) = true;
    for (size_t probe = 0; tallies && probe < MAX_PROBES; probe++) {
        struct ql_tally *tally = &tallies[((key >> 1) + probe) % TALLY_COUNT];
        uint64_t owner = tally->key;
        if ((!owner && atomic_compare_exchange_strong(&tally->key, &owner, key)) || owner == key) {
            tally->log = log;
            return tally;
        }
    }
    return NULL;
}

static struct ql_tally *tallies_in_use(void)
{
    return *ql_shared_word(QL_HAS_TALLIES) ? ql_shared_table(QL_TALLY_TABLE) : NULL;
}

struct ql_tally *ql_tally_most_unnoted(ql_log log)
{
    struct ql_tally *tallies = tallies_in_use();
    struct ql_tally *most = NULL;
    for (struct ql_tally *tally = tallies; tallies && tally < tallies + TALLY_COUNT; tally++)
        if (tally->log == log && tally->hidden > tally->noted && (!most || tally->hidden > most->hidden))
            most = tally;
    return most;
}

void ql_tallies_forget(ql_log log)
{
    struct ql_tally *tallies = tallies_in_use();
    for (struct ql_tally *tally = tallies; tallies && tally < tallies + TALLY_COUNT; tally++) {
        if (tally->log != log)
            continue;
        tally->log = QL_OWN_LOG;
        tally->hidden = tally->noted = tally->limit = 0;
        tally->key = 0;
    }
}

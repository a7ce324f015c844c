/* The layout of the claims that claims.h explains. A change must raise QL_SHARED_LAYOUT. */
#ifndef QL_SHM_CLAIM_TABLE_H
#define QL_SHM_CLAIM_TABLE_H

#include "shm/names.h"

enum { QL_CLAIM_SLOTS = 32, QL_SHARED_CLAIM_TABLES = 8, QL_DOORBELLS = 64 };

enum ql_claim_kind {
    QL_CLAIMS_PARTIAL_LINE, /* a partial line */
    QL_CLAIMS_HIDDEN_LINE,  /* a partial line that would be hidden, so nobody waits for it */
    QL_CLAIMS_BACKLOG,      /* text that the stream refused */
};

struct ql_claim_slot {
    _Atomic uint64_t owner; /* pid << 32 | tid; 0 while the slot is free */
    atomic_uint log;
    atomic_uint printed_at; /* the table's `contentions` when the owner last printed */
    _Atomic enum ql_claim_kind kind;
    atomic_bool is_printing;
    atomic_bool takes_turns; /* the last wait for the owner showed no race */
    atomic_bool is_awaited;
    atomic_bool must_flush; /* another process asks the owner's timer to flush the text */
};

struct ql_claim_table {
    _Alignas(QL_CACHE_LINE_BYTES) atomic_uint used; /* a bit for each slot */
    atomic_uint racing;                             /* a bit for each slot whose owner recently raced */
    atomic_uint contentions;                        /* counts the writers that found a claim in their way */
    _Atomic uint64_t repaid_at_us;                  /* when the debt of waits in vain expires; see output/race.h */
    struct ql_claim_slot slots[QL_CLAIM_SLOTS];
};

#endif

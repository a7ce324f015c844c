/* The layout of claims, which claims.h explains. A change raises QL_SHARED_LAYOUT. */
#ifndef QL_SHM_CLAIM_TABLE_H
#define QL_SHM_CLAIM_TABLE_H

#include "shm/names.h"

enum { QL_CLAIM_SLOTS = 32, QL_SHARED_CLAIM_TABLES = 8, QL_DOORBELLS = 64 };

enum ql_claim_kind {
    QL_CLAIMS_PIECE,   /* an unfinished line */
    QL_CLAIMS_UNSEEN,  /* the same, but it would not show, so nobody waits for it */
    QL_CLAIMS_BACKLOG, /* text that the stream refused */
};

struct ql_claim_slot {
    _Atomic uint64_t owner; /* a pid above a thread's id; 0 while the slot is free */
    atomic_uint log;
    atomic_uint printed_at; /* the log's `meetings` as the owner last printed */
    _Atomic enum ql_claim_kind kind;
    atomic_bool is_printing;
    atomic_bool takes_turns; /* the owner did, when it was last waited for */
    atomic_bool is_awaited;
    atomic_bool is_wanted; /* another process asks the owner's timer to send the text */
};

struct ql_claim_table {
    _Alignas(QL_CACHE_LINE_BYTES) atomic_uint used; /* a bit for each slot */
    atomic_uint racing;                             /* a bit for each slot whose owner was lately seen to race */
    atomic_uint meetings;                           /* counts the writers that found a claim in their way */
    _Atomic uint64_t repaid_at_us;                  /* when the time that turns have cost is made up for */
    struct ql_claim_slot slots[QL_CLAIM_SLOTS];
};

#endif

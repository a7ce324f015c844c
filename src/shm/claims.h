/*
 * Whoever holds text back from a log has a claim on that log, so that other threads and processes know of the text
 * before they print. A log's claims are in a table of the run's shared memory. When that is full, further claims go to
 * tables that only this process sees. Nothing is locked: a claim whose owner died is evicted by whoever meets it.
 */
#ifndef QL_SHM_CLAIMS_H
#define QL_SHM_CLAIMS_H

#include "shm/claim_table.h"

/* A log is named by its ql_fd_destination. Threads' lines in stdout's buffer claim this name instead. */
enum { QL_STDOUT_BUFFER = INT32_MAX };

/* Starts zeroed. Only one thread at a time may change it, and it is never unmapped. */
struct ql_claim {
    _Atomic(struct ql_claim_slot *) slot; /* NULL while there is no claim */
    struct ql_board *board;
    _Atomic(_Atomic(struct ql_claim *) *) entry; /* for its slot, in the board's `claims` */
    _Atomic uint64_t owner;
    _Atomic(const void *) source;        /* of the text */
    _Atomic(struct ql_author *) printer; /* NULL for a backlog */
};

/* A table as this process sees it. Pointers stay out of shared memory, where they would outlive an exec. */
struct ql_board {
    struct ql_claim_table *table;
    struct ql_board *first;
    _Atomic(struct ql_board *) next;
    _Atomic(struct ql_claim *) claims[QL_CLAIM_SLOTS]; /* the last of this process in each slot */
    struct ql_claim_table own_table;
};

struct ql_claim_terms {
    uint32_t log;
    int tid;
    enum ql_claim_kind kind;
    bool races;
    bool takes_turns;
};

/* The first board for this log, which other logs may share. NULL when memory runs out. */
struct ql_board *ql_board_of(uint32_t log);
/* Not for QL_STDOUT_BUFFER. `except` may be NULL. */
bool ql_log_is_claimed(uint32_t log, const struct ql_claim *except);

/* False if there is none, or if it was evicted. */
static inline bool ql_claim_is_held(const struct ql_claim *claim)
{
    const struct ql_claim_slot *slot = claim->slot;
    return slot && slot->owner == claim->owner && *claim->entry == claim;
}

/* Makes the claim, or brings it up to date. */
void ql_claim_hold(struct ql_claim *claim, struct ql_claim_terms params);
/* Shows that the owner prints, until the next hold or drop. Returns its slot, or NULL if it has none any more. */
struct ql_claim_slot *ql_claim_touch(struct ql_claim *claim);
/* A touch and a hold in one, on the same terms. False if it was evicted, or if a rival waits and so needs those two. */
bool ql_claim_renew(struct ql_claim *claim);
void ql_claim_drop(struct ql_claim *claim);
/* Frees the slot, if it still has this owner. */
void ql_claim_evict(struct ql_board *board, struct ql_claim_slot *slot, uint64_t owner);

static inline bool ql_claim_is_wanted(const struct ql_claim *claim)
{
    const struct ql_claim_slot *slot = claim->slot;
    return slot && slot->is_wanted;
}

static inline unsigned ql_slot_bit(const struct ql_board *board, const struct ql_claim_slot *slot)
{
    return 1U << (slot - board->table->slots);
}

/* The futex on which that process's timer sleeps. */
atomic_int *ql_doorbell_of(int pid);
void ql_doorbell_ring(int pid);

/* The child must also zero its `struct ql_claim`s, which are the parent's. */
void ql_claims_after_fork(void);

#endif

/*
 * A writer that holds text back from a log has a claim on that log, so that other threads and processes know of the
 * text before they print. Claims are in a table in the shared memory, and overflow into tables that only this process
 * sees. Nothing is locked: any writer that finds a dead owner's claim evicts it.
 */
#ifndef QL_SHM_CLAIMS_H
#define QL_SHM_CLAIMS_H

#include "shm/claim_table.h"

/* A `log` here is a ql_fd_destination, or this value for threads' lines in stdout's buffer. */
enum { QL_STDOUT_BUFFER = INT32_MAX };

/* Starts zeroed. Only one thread at a time may change a claim, and its memory is never unmapped. */
struct ql_claim {
    _Atomic(struct ql_claim_slot *) slot; /* NULL while there is no claim */
    struct ql_claim_view *view;
    _Atomic(_Atomic(struct ql_claim *) *) entry; /* the slot's entry in the view's `claims` */
    _Atomic uint64_t owner;
    _Atomic(const void *) source;        /* of the text */
    _Atomic(struct ql_author *) printer; /* NULL for a backlog */
};

/* One process's view of a table. Pointers stay out of shared memory, where they would outlive an exec. */
struct ql_claim_view {
    struct ql_claim_table *table;
    struct ql_claim_view *first;
    _Atomic(struct ql_claim_view *) next;
    _Atomic(struct ql_claim *) claims[QL_CLAIM_SLOTS]; /* this process's latest claim in each slot */
    struct ql_claim_table own_table;
};

struct ql_claim_params {
    uint32_t log;
    int tid;
    enum ql_claim_kind kind;
    bool races;
    bool takes_turns;
};

/* The first view for this log, which other logs may share. NULL if memory runs out. */
struct ql_claim_view *ql_claim_view_of(uint32_t log);
/* Not for QL_STDOUT_BUFFER. `except` may be NULL. */
bool ql_log_is_claimed(uint32_t log, const struct ql_claim *except);

/* False if the claim was never made, or was dropped or evicted. */
static inline bool ql_claim_is_held(const struct ql_claim *claim)
{
    const struct ql_claim_slot *slot = claim->slot;
    return slot && slot->owner == claim->owner && *claim->entry == claim;
}

/* Makes or updates the claim. */
void ql_claim_hold(struct ql_claim *claim, struct ql_claim_params params);
/* Marks the owner as printing, until the next hold or drop. Returns the slot, or NULL if the claim is not held. */
struct ql_claim_slot *ql_claim_touch(struct ql_claim *claim);
/* The fast path for a touch and an unchanged hold. False if the claim was evicted or a contender is waiting. */
bool ql_claim_refresh(struct ql_claim *claim);
void ql_claim_drop(struct ql_claim *claim);
/* Frees the slot, if it still has this owner. */
void ql_claim_evict(struct ql_claim_view *view, struct ql_claim_slot *slot, uint64_t owner);

static inline bool ql_claim_must_flush(const struct ql_claim *claim)
{
    const struct ql_claim_slot *slot = claim->slot;
    return slot && slot->must_flush;
}

static inline unsigned ql_slot_bit(const struct ql_claim_view *view, const struct ql_claim_slot *slot)
{
    return 1U << (slot - view->table->slots);
}

/* The futex on which that process's timer sleeps. */
atomic_int *ql_doorbell_of(int pid);
void ql_doorbell_ring(int pid);

/* The child must also zero each `struct ql_claim`, because those belong to the parent. */
void ql_claims_after_fork(void);

#endif

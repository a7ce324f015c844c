#include "shm/claims.h"

#include <linux/futex.h>

#include "job/run.h"
#include "shm/file.h"
#include "shm/memory.h"
#include "sys/kernel.h"
#include "sys/os.h"

#define PUT(field, value) atomic_store_explicit(&(field), value, memory_order_release)

static _Atomic(struct ql_claim_view *) views[QL_SHARED_CLAIM_TABLES + 1];

/* If `table` is NULL, the view gets a process-local table. */
__attribute__((noinline)) static struct ql_claim_view *
add_view(_Atomic(struct ql_claim_view *) *place, struct ql_claim_view *first, struct ql_claim_table *table)
{
    struct ql_claim_view *earlier = NULL;
    struct ql_claim_view *view = ql_map(sizeof *view);
    if (!view)
        return NULL;
    view->table = table ? table : &view->own_table;
    view->first = first ? first : view;
    if (atomic_compare_exchange_strong(place, &earlier, view))
        return view;
    ql_unmap(view, sizeof *view);
    return earlier;
}

__attribute__((noinline)) static struct ql_claim_view *add_first_view(uint32_t log, size_t index)
{
    bool is_shared = log != QL_STDOUT_BUFFER && (ql_header || (!ql_run.is_sandboxed && ql_shared_ensure())) &&
                     !ql_shared_is_fallback();
    return add_view(&views[index], NULL, is_shared ? &ql_header->claims[index] : NULL);
}

struct ql_claim_view *ql_claim_view_of(uint32_t log)
{
    size_t index = log == QL_STDOUT_BUFFER ? QL_SHARED_CLAIM_TABLES : log % QL_SHARED_CLAIM_TABLES;
    struct ql_claim_view *view = views[index];
    return view ? view : add_first_view(log, index);
}

__attribute__((noinline)) static bool has_claim_on(uint32_t log, const struct ql_claim *except)
{
    const struct ql_claim_slot *own = except && ql_claim_is_held(except) ? except->slot : NULL;
    for (const struct ql_claim_view *view = ql_claim_view_of(log); view; view = view->next)
        for (unsigned used = view->table->used; used; used &= used - 1) {
            const struct ql_claim_slot *slot = &view->table->slots[__builtin_ctz(used)];
            if (slot->log == log && slot != own)
                return true;
        }
    return false;
}

/* Fast path: there is usually one table, which is empty or has only the caller's claim. */
inline bool ql_log_is_claimed(uint32_t log, const struct ql_claim *except)
{
    const struct ql_claim_view *view = views[log % QL_SHARED_CLAIM_TABLES];
    if (!view || view->next)
        return has_claim_on(log, except);
    unsigned used = view->table->used;
    return used &&
           (!except || (used & (used - 1)) || except->slot != &view->table->slots[__builtin_ctz(used)] ||
            !ql_claim_is_held(except)) &&
           has_claim_on(log, except);
}

/* The slot's owner is still 0, so other writers ignore it until the caller has filled it in. */
static struct ql_claim_slot *take_slot(struct ql_claim *claim, uint32_t log)
{
    for (struct ql_claim_view *view = ql_claim_view_of(log); view;
         view = view->next ? view->next : add_view(&view->next, view->first, NULL)) {
        for (unsigned used = view->table->used; ~used;) {
            int index = __builtin_ctz(~used);
            if (!atomic_compare_exchange_weak(&view->table->used, &used, used | 1U << index))
                continue;
            claim->view = view;
            PUT(claim->entry, &view->claims[index]);
            PUT(view->claims[index], claim);
            return &view->table->slots[index];
        }
    }
    return NULL;
}

void ql_claim_hold(struct ql_claim *claim, struct ql_claim_params params)
{
    uint64_t owner = (uint64_t)ql_run.pid << 32 | (uint32_t)params.tid;
    struct ql_claim_slot *slot = claim->slot;
    bool is_new = !ql_claim_is_held(claim) || slot->owner != owner || slot->log != params.log;
    if (is_new) {
        ql_claim_drop(claim);
        if (!(slot = take_slot(claim, params.log)))
            return;
        PUT(slot->log, params.log);
        PUT(slot->is_awaited, false);
        PUT(slot->must_flush, false);
    }
    unsigned bit = ql_slot_bit(claim->view, slot);
    if (((claim->view->table->racing & bit) != 0) != params.races)
        claim->view->table->racing ^= bit;
    if (is_new || slot->is_printing)
        PUT(slot->printed_at, claim->view->first->table->contentions);
    PUT(slot->kind, params.kind);
    PUT(slot->takes_turns, params.takes_turns);
    PUT(slot->is_printing, false);
    PUT(claim->owner, owner);
    PUT(claim->slot, slot);
    if (is_new)
        PUT(slot->owner, owner);
}

struct ql_claim_slot *ql_claim_touch(struct ql_claim *claim)
{
    struct ql_claim_slot *slot = claim->slot;
    if (!ql_claim_is_held(claim))
        return NULL;
    PUT(slot->is_printing, true);
    PUT(slot->must_flush, false);
    return slot;
}

inline bool ql_claim_refresh(struct ql_claim *claim)
{
    struct ql_claim_slot *slot = claim->slot;
    if (!ql_claim_is_held(claim) || slot->is_awaited || slot->must_flush)
        return false;
    PUT(slot->printed_at, claim->view->first->table->contentions);
    return true;
}

void ql_claim_evict(struct ql_claim_view *view, struct ql_claim_slot *slot, uint64_t owner)
{
    if (atomic_compare_exchange_strong(&slot->owner, &owner, 0))
        view->table->used &= ~ql_slot_bit(view, slot);
}

void ql_claim_drop(struct ql_claim *claim)
{
    struct ql_claim_slot *slot = claim->slot;
    if (!slot)
        return;
    if (ql_claim_is_held(claim))
        ql_claim_evict(claim->view, slot, claim->owner);
    PUT(claim->slot, NULL);
}

atomic_int *ql_doorbell_of(int pid)
{
    static atomic_int without_memory;
    struct ql_shared_header *header = ql_header;
    return header ? &header->doorbells[pid % QL_DOORBELLS] : &without_memory;
}

void ql_doorbell_ring(int pid)
{
    atomic_int *doorbell = ql_doorbell_of(pid);
    (*doorbell)++;
    QL_SYSCALL(futex, doorbell, FUTEX_WAKE, INT32_MAX);
}

void ql_claims_after_fork(void)
{
    memset(views, 0, sizeof views);
}

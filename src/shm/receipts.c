#include "shm/receipts.h"

#include "base/hash.h"
#include "filter/label.h"
#include "filter/visible.h"
#include "shm/facts.h"
#include "shm/memory.h"

/* Identical lines each need a receipt, so a place holds a hash above a count. */
enum { RECEIPT_COUNT_BITS = 20, RECEIPT_PROBES = 64, RECEIPT_COUNT = QL_RECEIPT_TABLE_BYTES / sizeof(uint64_t) };

static bool change_receipt(uint64_t kind, ql_span line, bool leaves)
{
    _Atomic uint64_t *receipts = ql_shared_table(QL_RECEIPT_TABLE);
    uint64_t hash = ql_hash_span(kind, ql_without_line_ends(line)) >> RECEIPT_COUNT_BITS;
    for (size_t probe = 0; receipts && probe < RECEIPT_PROBES; probe++) {
        _Atomic uint64_t *place = &receipts[(hash + probe) % RECEIPT_COUNT];
        uint64_t entry = atomic_load(place);
        for (;;) {
            uint64_t count = entry & ((1U << RECEIPT_COUNT_BITS) - 1);
            bool is_this_line = count && entry >> RECEIPT_COUNT_BITS == hash;
            /* The last place is taken over: its receipt may be for a line that the relay saw cut differently. */
            if (!is_this_line && (!leaves || (count && probe < RECEIPT_PROBES - 1)))
                break;
            uint64_t fresh = hash << RECEIPT_COUNT_BITS | 1;
            uint64_t next = is_this_line ? entry + (leaves ? 1 : UINT64_MAX) : fresh;
            if (atomic_compare_exchange_weak(place, &entry, next))
                return true;
        }
    }
    return false;
}

void ql_receipt_leave(ql_span line)
{
    change_receipt(0, line, true);
}

bool ql_receipt_take(ql_span line)
{
    return change_receipt(0, line, false);
}

void ql_doubt_leave(ql_span text)
{
    ql_fact_add(QL_RUN_HAS_DOUBTS, 0);
    if (ql_run_has_doubts())
        change_receipt(QL_RUN_HAS_DOUBTS, ql_span_trim(ql_without_labels(text)), true);
}

bool ql_doubt_take(ql_span text)
{
    return change_receipt(QL_RUN_HAS_DOUBTS, ql_span_trim(ql_without_labels(text)), false);
}

bool ql_run_has_doubts(void)
{
    return ql_fact_count() && ql_fact_is_known(QL_RUN_HAS_DOUBTS, 0);
}

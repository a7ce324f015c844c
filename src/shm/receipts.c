#include "shm/receipts.h"

#include "base/hash.h"
#include "line/visible.h"
#include "reading/label.h"
#include "shm/file.h"
#include "shm/memory.h"

/* Identical lines each need a receipt, so a slot holds a hash in the high bits and a count in the low bits. */
enum { RECEIPT_COUNT_BITS = 20, RECEIPT_PROBES = 64, RECEIPT_COUNT = QL_RECEIPT_TABLE_BYTES / sizeof(uint64_t) };

enum { LONGEST_START_BYTES = 32 };

static bool change_receipt(_Atomic uint64_t *receipts, size_t capacity, ql_span text, bool leaves)
{
    uint64_t hash = ql_hash_span(0, text) >> RECEIPT_COUNT_BITS;
    for (size_t probe = 0; receipts && probe < RECEIPT_PROBES; probe++) {
        _Atomic uint64_t *slot = &receipts[(hash + probe) % capacity];
        uint64_t entry = atomic_load(slot);
        for (;;) {
            uint64_t count = entry & ((1U << RECEIPT_COUNT_BITS) - 1);
            bool is_this_line = count && entry >> RECEIPT_COUNT_BITS == hash;
            /* Overwrite the last probe: if the relay split a line differently, its receipt is never taken. */
            if (!is_this_line && (!leaves || (count && probe < RECEIPT_PROBES - 1)))
                break;
            uint64_t fresh = hash << RECEIPT_COUNT_BITS | 1;
            uint64_t next = is_this_line ? entry + (leaves ? 1 : UINT64_MAX) : fresh;
            if (atomic_compare_exchange_weak(slot, &entry, next))
                return true;
        }
    }
    return false;
}

void ql_receipt_leave(ql_span line)
{
    change_receipt(ql_shared_table(QL_RECEIPT_TABLE), RECEIPT_COUNT, ql_without_line_ends(line), true);
}

bool ql_receipt_take(ql_span line)
{
    return change_receipt(ql_shared_table(QL_RECEIPT_TABLE), RECEIPT_COUNT, ql_without_line_ends(line), false);
}

void ql_seam_receipt_leave(ql_span start)
{
    struct ql_shared_header *header = ql_header;
    start = ql_without_labels(start).length ? ql_without_labels(start) : start;
    if (!header || !start.length)
        return;
    start = ql_span_first(start, LONGEST_START_BYTES);
    change_receipt(header->seam_receipts, QL_SEAM_RECEIPTS, start, true);
    header->seam_receipt_lengths |= 1UL << start.length;
}

static bool take_any_start(struct ql_shared_header *header, ql_span text)
{
    for (size_t length = ql_min(text.length, LONGEST_START_BYTES); length; length--)
        if ((header->seam_receipt_lengths >> length & 1) &&
            change_receipt(header->seam_receipts, QL_SEAM_RECEIPTS, ql_span_first(text, length), false))
            return true;
    return false;
}

bool ql_seam_receipt_take(ql_span text)
{
    struct ql_shared_header *header = ql_header;
    return header && header->seam_receipt_lengths &&
           (take_any_start(header, ql_without_labels(text)) || take_any_start(header, text));
}

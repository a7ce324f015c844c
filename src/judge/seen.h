/*
 * The table of what the ranks have shown, for `merge`. It lies in shared memory and changes only by compare-and-swap,
 * so a killed rank leaves nothing locked. It takes 1 MiB and fills after some 50,000 different lines, each rank's
 * counted separately. The line then shows, and a new, empty generation starts. Entries are never evicted singly,
 * because a rank that lost its own count would take its earlier lines for another rank's.
 */
#ifndef QL_JUDGE_SEEN_H
#define QL_JUDGE_SEEN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { QL_SEEN_ENTRIES = 64 * 1024 };

/* Starts zeroed. The functions take NULL for a table that is always full. */
struct ql_seen {
    _Atomic uint64_t generation;
    struct ql_seen_entry {
        _Alignas(16) _Atomic uint64_t key;
        _Atomic uint64_t value;
    } entries[QL_SEEN_ENTRIES];
};

/*
 * Returns whether another author has already shown as many printings of the text, and counts this printing if so.
 * Otherwise the printing counts as shown if `will_show` is set, and is not counted if it is not.
 */
bool ql_seen_before(struct ql_seen *seen, uint64_t text, uint64_t author, bool will_show);

/*
 * An error block is a path of steps, one for each line. A step stands for the kth printing of all the block's text so
 * far, and is owned by the first rank to show it.
 */
enum { QL_STEP_IS_TAKEN = 1 << 0, QL_STEP_HAS_NEXT = 1 << 1, QL_STEP_IS_LAST = 1 << 2, QL_STEP_OWNER_SHIFT = 3 };

/* Counts a printing of the text by the author, and returns its step; 0 if the table is full. */
uint64_t ql_step_of(struct ql_seen *seen, uint64_t text_so_far, uint64_t author);
/* Returns the step's flags, with its owner in the higher bits. */
uint64_t ql_step_read(struct ql_seen *seen, uint64_t step);
/* Returns false if the step already has an owner. */
bool ql_step_take(struct ql_seen *seen, uint64_t step, uint32_t owner);
void ql_step_mark(struct ql_seen *seen, uint64_t step, unsigned flag);

#endif

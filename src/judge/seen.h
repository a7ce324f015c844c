/*
 * What the ranks have shown, for `merge`. It lies in memory that they share and changes only by compare-and-swap, so
 * a killed rank leaves nothing locked. When it fills, the line shows and a new generation starts from nothing: counts
 * are never forgotten one by one, since a rank that lost its own would take its earlier lines for another's.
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
 * Counts one printing of a text, and returns whether another author's printing has shown in its place. If none has,
 * it counts as shown where `will_show`, and else not at all.
 */
bool ql_seen_before(struct ql_seen *seen, uint64_t text, uint64_t author, bool will_show);

/*
 * An error block is a path of steps, one for each line. A step is the author's kth printing of all the block's
 * text so far, and belongs to whoever shows it first.
 */
enum { QL_STEP_IS_TAKEN = 1 << 0, QL_STEP_HAS_NEXT = 1 << 1, QL_STEP_IS_LAST = 1 << 2, QL_STEP_OWNER_SHIFT = 3 };

/* 0 if there is no room. */
uint64_t ql_step_of(struct ql_seen *seen, uint64_t text_so_far, uint64_t author);
/* Its flags, with its owner above them. */
uint64_t ql_step_read(struct ql_seen *seen, uint64_t step);
/* False if another was first. */
bool ql_step_take(struct ql_seen *seen, uint64_t step, uint32_t owner);
void ql_step_mark(struct ql_seen *seen, uint64_t step, unsigned flag);

#endif

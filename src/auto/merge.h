/*
 * Finds a line's author and key for `merge`, and tracks error blocks that may repeat another rank's. Such a block is
 * held until it ends, or until it differs from every block that was shown; it then shows from its start.
 */
#ifndef QL_AUTO_MERGE_H
#define QL_AUTO_MERGE_H

#include "auto/pending.h"
#include "judge/context.h"

enum { QL_MAX_ERROR_BLOCKS = 64 };

struct ql_error_block {
    uint64_t author; /* 0 if the slot is free */
    uint32_t rank;
    enum { QL_BLOCK_IS_HELD, QL_BLOCK_SHOWS, QL_BLOCK_IS_IGNORED } state;
    uint64_t rule;    /* the merge's identity */
    uint64_t text;    /* a hash of the lines so far, with an exception's numbers masked */
    uint64_t numbers; /* a hash of the exception's lines with their numbers */
    uint64_t numbers_step;
    uint64_t step;    /* the step of the last line */
    uint64_t last_ms; /* when the last line came */
    unsigned held_count;
    unsigned idle_lines;
    bool is_report; /* false for a line that may only introduce a report */
    bool may_be_complete;
    bool write_continues; /* the last line's write has more text */
    bool has_note;
};

/* The line that an author's indented lines belong to, or the report that the author printed last. */
struct ql_parent {
    uint64_t text;
    uint64_t so_far;     /* a hash that includes the lines under the parent */
    unsigned lines_left; /* lines that may still belong to the report */
    uint64_t label;      /* the last line's hash, if that line labels a result */
    bool is_python_warning;
};

/* One writer's state. Starts zeroed. */
struct ql_merger {
    size_t block_count; /* of slots that may be in use */
    size_t held_count;
    bool may_be_in_list;   /* "3: " may number a list, and be no label */
    uint64_t numbers_seen; /* a bit for each such number since the last unlabelled line */
    struct ql_parent parents[QL_FOLLOWED_RANKS];
    struct ql_error_block blocks[QL_MAX_ERROR_BLOCKS];
};

/* Sets the preparation's author and key, if the line can be merged. Call in the order in which lines are judged. */
void ql_merge_identify(struct ql_merger *merger, const struct ql_context *context, const struct ql_line *line);
/* Advances the error blocks by a line, which may release held lines. Returns whether the line itself is held. */
bool ql_merge_holds(struct ql_merger *merger, struct ql_context *context, const struct ql_history *history,
                    const struct ql_line *line, struct ql_pending *pending);
void ql_merge_show_held(struct ql_merger *merger, struct ql_context *context, struct ql_pending *pending);
/* Decides the held blocks. With `is_last_chance` they count as complete; without it, some may stay held. */
void ql_merge_flush(struct ql_merger *merger, struct ql_context *context, bool is_last_chance,
                    struct ql_pending *pending);

#endif

/*
 * Who says a line and what it says, as `merge` sees it, and the error blocks that may repeat another rank's. Such a
 * block is held until it differs from every block that has shown, and then shows from its start; or until it ends.
 */
#ifndef QL_AUTO_MERGE_H
#define QL_AUTO_MERGE_H

#include "auto/pending.h"
#include "judge/context.h"

enum { QL_MAX_ERROR_BLOCKS = 64 };

struct ql_error_block {
    uint64_t author; /* 0 if this place is free */
    uint32_t rank;
    enum { QL_BLOCK_IS_HELD, QL_BLOCK_SHOWS, QL_BLOCK_IS_IGNORED } state;
    uint64_t rule;    /* its identity */
    uint64_t text;    /* the hash of its lines so far; an exception's own count by their shape */
    uint64_t numbers; /* of those as they stand, and its step */
    uint64_t numbers_step;
    uint64_t step;    /* that of its last line */
    uint64_t last_ms; /* when that came */
    unsigned held_count;
    unsigned idle_lines;
    bool is_report; /* and not only a line that may introduce one */
    bool may_be_complete;
    bool write_continues; /* behind its last line */
    bool has_note;
};

/* The line that an author's indented lines stand under, or the report that it printed last. */
struct ql_parent_line {
    uint64_t text;
    uint64_t so_far;     /* with the lines under it */
    unsigned lines_left; /* that may still be the report's */
    uint64_t label;      /* the last line, if that labels a result */
    bool is_python_warning;
};

/* One writer's. Starts zeroed. */
struct ql_merger {
    size_t block_count; /* of places that may be in use */
    size_t held_count;
    bool may_be_in_list;   /* that "3: " is a label */
    uint64_t numbers_seen; /* a bit for each, since the last line without one */
    struct ql_parent_line parents[QL_FOLLOWED_RANKS];
    struct ql_error_block blocks[QL_MAX_ERROR_BLOCKS];
};

/* Gives the preparation its author and key, if the line can be merged. Lines must come in the order of their judging.
 */
void ql_merge_identify(struct ql_merger *merger, const struct ql_context *context, const struct ql_line *line);
/*
 * Follows the error blocks through one more line, which may let held lines go. Returns whether it put the line itself
 * into `pending`.
 */
bool ql_merge_holds(struct ql_merger *merger, struct ql_context *context, const struct ql_history *history,
                    const struct ql_line *line, struct ql_pending *pending);
/* The held blocks show. */
void ql_merge_give_up(struct ql_merger *merger, struct ql_context *context, struct ql_pending *pending);
/* Decides the held blocks as they stand. `is_last_chance` takes them for complete; without it, some may stay held. */
void ql_merge_flush(struct ql_merger *merger, struct ql_context *context, bool is_last_chance,
                    struct ql_pending *pending);

#endif

/*
 * What happens to a line between the joiner and the judge, where rules thin, merge or take whole messages. Frames
 * become plain lines, error blocks may wait for another rank's, and each line gets its reading. A line that needs
 * none of that is not copied.
 */
#ifndef QL_FILTER_PREPARE_H
#define QL_FILTER_PREPARE_H

#include "auto/merge.h"
#include "auto/restore.h"
#include "auto/thin.h"
#include "line/join.h"
#include "reading/time.h"

/* One writer's. Starts zeroed. */
struct ql_preparer {
    bool is_used;
    bool in_mid_line;
    bool ends_in_return; /* the last text did, as a prompt may */
    struct ql_pending pending;
    const struct ql_platform *platform; /* of the memory that it takes */
    struct ql_reading reading;          /* this and the next are of the line in hand */
    struct ql_preparation preparation;
    uint64_t last_text;
    struct ql_log_clock clock;
    ql_span unread; /* the rest of a line that has several frames */
    ql_hidden_starts hidden_starts;
    struct ql_opening openings[QL_FOLLOWED_RANKS];
    bool has_shown[QL_FOLLOWED_RANKS]; /* a line of each rank's newest message */
    struct ql_reading_cache cache;
    struct ql_merger merger;
    char unread_bytes[QL_HELD_BYTES];
    char message[QL_HELD_BYTES];
};

/* Returns false if it goes on as it is, and true if ql_take_prepared is to give it. */
bool ql_prepare(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                struct ql_line *line);
/* The next line that waited, if any may go. Call it until it returns false, before ql_prepare and ql_prepare_flush. */
bool ql_take_prepared(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                      struct ql_line *line);
/* The last step for each line, in the order of their judging. */
void ql_finish_preparing(struct ql_preparer *preparer, struct ql_context *context, struct ql_line *line);
/* Once the line is judged: keeps its message whole, by setting `restored` and by sparing the message's later lines. */
void ql_track_verdict(struct ql_preparer *preparer, struct ql_line *line, const struct ql_verdict *verdict);
void ql_prepare_flush(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                      enum ql_urgency urgency);

/* Whether any line waits, be it free to go or held. */
static inline bool ql_preparer_has_lines(const struct ql_preparer *preparer)
{
    return preparer->pending.count || preparer->unread.length;
}

/* Whether other lines may have to go before the next, which is then copied. It must not be much over QL_HELD_BYTES. */
bool ql_preparer_may_copy(const struct ql_preparer *preparer, const struct ql_context *context);
/* Whether a flush with this urgency could give a line. */
bool ql_preparer_has_text(const struct ql_preparer *preparer, const struct ql_context *context,
                          enum ql_urgency urgency);
/* Its thread has jumped out of a write, whose rest is given up. Lines that were held will show. */
void ql_preparer_recover(struct ql_preparer *preparer, const struct ql_context *context);
/* As new. It gives its memory back. */
void ql_preparer_reset(struct ql_preparer *preparer);

#endif

/*
 * The stage between the joiner and the judge, used when rules thin, merge or take whole messages. Frames become plain
 * lines, error blocks may wait for another rank's, and each line gets its reading. Other lines are not copied.
 */
#ifndef QL_FILTER_PREPARE_H
#define QL_FILTER_PREPARE_H

#include "auto/merge.h"
#include "auto/restore.h"
#include "auto/thin.h"
#include "line/join.h"
#include "reading/time.h"

/* One writer's state. Starts zeroed. */
struct ql_preparer {
    bool is_used;
    bool in_mid_line;
    bool ends_in_return; /* the last text ended in \r, as a prompt may */
    struct ql_pending pending;
    const struct ql_platform *platform; /* owns the memory that the preparer takes */
    struct ql_reading reading;          /* of the current line, like `preparation` */
    struct ql_preparation preparation;
    uint64_t last_text;
    struct ql_log_clock clock;
    ql_span unread; /* the rest of a line that has several frames */
    ql_hidden_starts hidden_starts;
    struct ql_prefix_signature openings[QL_FOLLOWED_RANKS];
    bool has_shown[QL_FOLLOWED_RANKS]; /* whether a line of each rank's newest message was shown */
    struct ql_reading_cache cache;
    struct ql_merger merger;
    char unread_bytes[QL_HELD_BYTES];
    char message[QL_HELD_BYTES];
};

/* Returns false if the line can be judged at once, and true if it was queued for ql_take_prepared. */
bool ql_prepare(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                struct ql_line *line);
/* Takes the next queued line that is not held. Call until it returns false, before ql_prepare and ql_prepare_flush. */
bool ql_take_prepared(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                      struct ql_line *line);
/* The last step for each line. Call in the order in which lines are judged. */
void ql_finish_preparing(struct ql_preparer *preparer, struct ql_context *context, struct ql_line *line);
/* Call after judging. Keeps a message whole, by setting `restored` and by exempting its later lines from merge. */
void ql_track_verdict(struct ql_preparer *preparer, struct ql_line *line, const struct ql_verdict *verdict);
void ql_prepare_flush(struct ql_preparer *preparer, struct ql_context *context, struct ql_history *history,
                      enum ql_urgency urgency);

/* Whether any line is queued, held or not. */
static inline bool ql_preparer_has_lines(const struct ql_preparer *preparer)
{
    return preparer->pending.count || preparer->unread.length;
}

/* Whether the next line may have to be copied into the queue. It must then not be much longer than QL_HELD_BYTES. */
bool ql_preparer_may_copy(const struct ql_preparer *preparer, const struct ql_context *context);
/* Whether a flush with this urgency could give a line. */
bool ql_preparer_has_text(const struct ql_preparer *preparer, const struct ql_context *context,
                          enum ql_urgency urgency);
/* Call after the thread has jumped out of a write. The rest of the write is abandoned, and held lines will show. */
void ql_preparer_recover(struct ql_preparer *preparer, const struct ql_context *context);
/* Resets the preparer, and frees its memory. */
void ql_preparer_reset(struct ql_preparer *preparer);

#endif

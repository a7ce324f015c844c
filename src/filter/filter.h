/*
 * Turns one writer's bytes into judged lines. The filter does no I/O: the caller takes each line through three steps.
 *
 *     while (ql_next_line(filter, context, &request, &line)) {
 *         struct ql_verdict *verdict = ql_judge_line(filter, context, &line);
 *         ... deliver the line; if its file fails, show the line and set verdict->fate to QL_SHOW ...
 *         show(ql_line_delivered(filter, &line));
 *     }
 */
#ifndef QL_FILTER_FILTER_H
#define QL_FILTER_FILTER_H

#include "filter/prepare.h"
#include "judge/blocks.h"
#include "judge/decision_cache.h"
#include "judge/judge.h"

enum { QL_PROMPT_BYTES = 256, QL_ESCAPE_BYTES = 16 };

/* Starts zeroed. */
struct ql_filter {
    bool in_mid_line;       /* the last line had no newline */
    bool line_is_on_stream; /* text has shown since the last newline that showed */
    bool stream_is_coloured;
    bool shows_next_line;
    uint8_t split_escape_length;
    char split_escape[QL_ESCAPE_BYTES]; /* the unfinished code at the end of a long line's last fragment */
    size_t unseen_prompt_length;
    struct ql_verdict last;
    struct ql_history history;
    struct ql_decision_cache cache;
    char unseen_prompt[QL_PROMPT_BYTES]; /* a partial line that a wildcard took, which may be a prompt */
    struct ql_joiner joiner;
    struct ql_preparer preparer;
    ql_interrupted interrupted;
};

/* Text to filter, and how to flush a partial line afterwards. Both are optional. */
struct ql_request {
    struct ql_input input;
    enum ql_urgency flush;
    bool has_flushed; /* starts false */
};

bool ql_next_line(struct ql_filter *filter, struct ql_context *context, struct ql_request *request,
                  struct ql_line *line);
struct ql_verdict *ql_judge_line(struct ql_filter *filter, struct ql_context *context, struct ql_line *line);
/* Returns extra bytes for the stream: a colour reset that was in the hidden text, or nothing. */
ql_span ql_line_delivered(struct ql_filter *filter, const struct ql_line *line);

/* Fast path: whether the bytes are one whole line that no rule can match, even in part. It needs none of the steps. */
bool ql_filter_ignores(const struct ql_filter *filter, struct ql_context *context, ql_span bytes);
/* Fast path: replaces all three steps for one line whose cached decision is a plain drop. Returns the rule, or NULL. */
struct ql_live_rule *ql_filter_drop_cached(struct ql_filter *filter, const struct ql_context *context, ql_span bytes);
/* Fast path: holds the bytes if they are a fragment without control codes, and fit into the partial line. */
bool ql_filter_hold_fragment(struct ql_filter *filter, const struct ql_context *context, ql_span bytes);
/*
 * Fast path for the first two steps. Takes only a line without control codes or seams that follows a whole line.
 * Otherwise returns NULL, after holding a plain fragment, or queueing a line that must wait for ql_next_line. The third
 * step may be skipped for a line that no rule took.
 */
struct ql_verdict *ql_next_plain_line(struct ql_filter *filter, struct ql_context *context, struct ql_input *input,
                                      struct ql_line *line);

static inline bool ql_filter_may_give_line(const struct ql_filter *filter, const struct ql_request *request)
{
    return request->input.rest.length || ql_preparer_has_lines(&filter->preparer);
}

/* Whether a flush with this urgency could give a line. */
bool ql_filter_has_text(const struct ql_filter *filter, const struct ql_context *context, enum ql_urgency urgency);
/* Whether a drop or a cut would take this text, if it were judged now. */
bool ql_filter_would_drop(const struct ql_filter *filter, struct ql_context *context, ql_span bytes);
/* The next line shows unjudged. */
void ql_filter_show_next_line(struct ql_filter *filter);
/*
 * Marks a seam in the partial line, because the next bytes may belong to another message. A line with seams is hidden
 * or moved only if each of its parts would be.
 */
void ql_filter_interrupt(struct ql_filter *filter, struct ql_context *context);

/* Ends any open block that hides or moves lines. */
static inline void ql_filter_end_block(struct ql_filter *filter)
{
    if (filter->history.decided.fate != QL_SHOW)
        filter->history.decided.rule = NULL;
    memset(filter->history.interrupted, 0, sizeof filter->history.interrupted);
}

/* Whether the next bytes would be joined to text that has not shown: held text, or a long line that is being hidden. */
static inline bool ql_filter_withholds_line(const struct ql_filter *filter)
{
    return filter->joiner.held_length || (filter->joiner.in_long_line && filter->last.fate == QL_HIDE);
}

/* Call after a reload, while the old engine is still readable. */
void ql_filter_carry_over(struct ql_filter *filter, const struct ql_engine *engine);
/* Resets the filter without touching the pages of its buffers. */
void ql_filter_reset(struct ql_filter *filter);

#endif

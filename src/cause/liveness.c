#include "cause/liveness.h"

#include "reading/token.h"

bool ql_bar_has_moved(struct ql_liveness *liveness, const struct ql_frame *frame)
{
    uint64_t identity = ql_frame_identity(frame);
    bool has_moved = identity == liveness->bar_identity && frame->done > liveness->bar_done;
    liveness->bar_identity = identity;
    liveness->bar_done = frame->done;
    return has_moved;
}

/* One opening line may recur by chance, so two must recur in order, unless the log opened with only one. */
bool ql_repeats_opening(struct ql_liveness *liveness, struct ql_reading *reading)
{
    if (!liveness->has_seen_failure && liveness->opening_count == QL_OPENING_LINES)
        return false;
    size_t before = liveness->opening_matched;
    size_t matched = liveness->opening_count;
    while (matched && liveness->opening[matched - 1] != ql_template_hash(reading))
        matched--;
    liveness->opening_matched = matched;
    if (!matched && liveness->opening_count < QL_OPENING_LINES && !liveness->has_seen_failure)
        liveness->opening[liveness->opening_count++] = ql_template_hash(reading);
    return liveness->has_seen_failure && matched && (liveness->opening_count == 1 || (before && before < matched));
}

/* A scheduler's usage table, printed after a failure, rounds its numbers. A program's results seldom do. */
static bool has_precise_number(ql_span text)
{
    enum { PRECISE_DECIMALS = 3 };
    for (ql_span_split(&text, '.'); text.length; ql_span_split(&text, '.'))
        if (ql_span_take_any(&text, "0123456789") >= PRECISE_DECIMALS)
            return true;
    return false;
}

/* A loop's results count their steps or recur. Indented lines may be rows of a long error message. */
enum ql_role ql_role_in_loop(struct ql_liveness *liveness, struct ql_reading *reading)
{
    if (!ql_is_kind(reading, QL_KIND_RESULT) || reading->severity.level == QL_WARNING)
        return QL_ROLE_NONE;
    size_t slot = ql_template_hash(reading) % QL_RESULT_TEMPLATES;
    bool has_come_before = liveness->results[slot] == ql_template_hash(reading) && !ql_skip_blanks(reading->text, 0);
    liveness->is_new[slot] |= liveness->has_seen_failure && liveness->results[slot] != ql_template_hash(reading);
    liveness->results[slot] = ql_template_hash(reading);
    /* "error" may name a metric, and only recurrence distinguishes such a line from a failure at some step. */
    if (ql_kinds(reading) & QL_HAS_COUNT && (has_come_before || !(ql_kinds(reading) & QL_TROUBLE_OR_FAILURE)))
        return QL_ROLE_PROGRESS;
    bool may_be_usage = liveness->is_new[slot] && !has_precise_number(reading->text);
    return has_come_before && !may_be_usage ? QL_ROLE_RESULT : QL_ROLE_NONE;
}

void ql_liveness_note_failure(struct ql_liveness *liveness)
{
    liveness->has_seen_failure = true;
    memset(liveness->is_new, 0, sizeof liveness->is_new);
    liveness->bar_identity = 0; /* A bar is redrawn once more as its process ends. */
}

#include "cause/life.h"

#include "reading/token.h"

bool ql_bar_has_moved(struct ql_life *life, const struct ql_frame *frame)
{
    uint64_t identity = ql_frame_identity(frame);
    bool has_moved = identity == life->bar_identity && frame->done > life->bar_done;
    life->bar_identity = identity;
    life->bar_done = frame->done;
    return has_moved;
}

/* One of the first lines may come again by chance, so it takes two in their order, where the log opened with two. */
bool ql_repeats_opening(struct ql_life *life, struct ql_reading *reading)
{
    if (!life->has_seen_failure && life->opening_count == QL_OPENING_LINES)
        return false;
    size_t before = life->opening_matched;
    size_t matched = life->opening_count;
    while (matched && life->opening[matched - 1] != ql_wording(reading))
        matched--;
    life->opening_matched = matched;
    if (!matched && life->opening_count < QL_OPENING_LINES && !life->has_seen_failure)
        life->opening[life->opening_count++] = ql_wording(reading);
    return life->has_seen_failure && matched && (life->opening_count == 1 || (before && before < matched));
}

/* A scheduler's table of usage, printed behind a failure, rounds its figures. A program's results seldom do. */
static bool has_precise_figure(ql_span text)
{
    enum { PRECISE_DECIMALS = 3 };
    for (ql_span_split(&text, '.'); text.length; ql_span_split(&text, '.'))
        if (ql_span_take_any(&text, "0123456789") >= PRECISE_DECIMALS)
            return true;
    return false;
}

/* A loop's results count their steps or come again. Indented ones may be rows of a long error message. */
enum ql_role ql_role_in_loop(struct ql_life *life, struct ql_reading *reading)
{
    if (!ql_is_kind(reading, QL_KIND_RESULT) || reading->standing.level == QL_WARNING)
        return QL_ROLE_NONE;
    size_t slot = ql_wording(reading) % QL_RESULT_WORDINGS;
    bool has_come_before = life->results[slot] == ql_wording(reading) && !ql_skip_blanks(reading->text, 0);
    life->is_new[slot] |= life->has_seen_failure && life->results[slot] != ql_wording(reading);
    life->results[slot] = ql_wording(reading);
    /* "error" also names a metric, which only its coming again tells from a failure at some step. */
    if (ql_kinds(reading) & QL_HAS_COUNT && (has_come_before || !(ql_kinds(reading) & QL_SOUNDS_BAD)))
        return QL_ROLE_PROGRESS;
    bool may_be_usage = life->is_new[slot] && !has_precise_figure(reading->text);
    return has_come_before && !may_be_usage ? QL_ROLE_RESULT : QL_ROLE_NONE;
}

void ql_life_note_failure(struct ql_life *life)
{
    life->has_seen_failure = true;
    memset(life->is_new, 0, sizeof life->is_new);
    life->bar_identity = 0; /* A bar draws itself once more as its process ends. */
}

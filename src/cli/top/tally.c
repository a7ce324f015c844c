#include "cli/top/tally.h"

#include <search.h>
#include <stdlib.h>

#include "cli/common/console.h"
#include "reading/label.h"
#include "sys/clock.h"

/* A job whose every line differs must not fill the memory. Beyond this, new rows count only in the total. */
enum { MAX_ROWS = 20000 };

static int by_key(const void *left, const void *right)
{
    uint64_t a = ((const struct ql_row *)left)->key;
    uint64_t b = ((const struct ql_row *)right)->key;
    return (a > b) - (a < b);
}

static struct ql_row *row_for(struct ql_tally *tally, uint64_t key)
{
    struct ql_row *const *known = tfind(&(struct ql_row){.key = key}, &tally->by_key, by_key);
    if (known || tally->count == MAX_ROWS)
        return known ? *known : NULL;
    if (!tally->rows)
        tally->rows = ql_must_have(calloc(MAX_ROWS, sizeof(struct ql_row *)));
    struct ql_row *row = ql_must_have(calloc(1, sizeof *row));
    row->key = key;
    ql_must_have(tsearch(row, &tally->by_key, by_key));
    return tally->rows[tally->count++] = row;
}

static void add_rank(struct ql_row *row, uint32_t rank)
{
    size_t place = 0;
    while (place < row->rank_count && row->ranks[place] < rank)
        place++;
    if (place < row->rank_count && row->ranks[place] == rank)
        return;
    row->ranks = ql_must_have(realloc(row->ranks, (row->rank_count + 1) * sizeof rank));
    memmove(row->ranks + place + 1, row->ranks + place, (row->rank_count++ - place) * sizeof rank);
    row->ranks[place] = rank;
}

static void take(const struct ql_sample *sample, double lines, void *context)
{
    struct ql_labels labels = ql_labels_of((ql_span){sample->text, sample->length});
    ql_span text = ql_span_from((ql_span){sample->text, sample->length}, labels.length);
    ql_part_set loose = 0;
    struct ql_row *row = row_for(context, ql_row_key(text, &loose));
    if (!row)
        return;
    row->loose |= loose;
    if (!sample->is_passed_on)
        add_rank(row, sample->rank);
    else if (labels.rank != QL_NO_LABEL_RANK)
        add_rank(row, (uint32_t)labels.rank);
    struct ql_period *period = &row->periods[0];
    struct ql_lines *counted = sample->is_passed_on ? &period->passed_on : &period->first_hand;
    counted->all += lines;
    counted->shown += sample->is_shown ? lines : 0;
    /* The rule that let a line through is the rank's to tell. */
    if (sample->is_passed_on && period->first_hand.all > 0)
        return;
    row->latest = *sample;
    row->latest.length = (uint16_t)text.length;
    memcpy(row->latest.text, text.bytes, text.length);
}

void ql_tally_listen(struct ql_tally *tally)
{
    bool has_begun = tally->watcher.has_begun;
    ql_watch_read(&tally->watcher, take, tally);
    if (!has_begun)
        tally->period_start_ms = ql_steady_ms();
}

static int by_rate(const void *left, const void *right)
{
    const struct ql_row *a = *(struct ql_row *const *)left;
    const struct ql_row *b = *(struct ql_row *const *)right;
    return a->rate != b->rate ? (a->rate > b->rate ? -1 : 1) : by_key(a, b);
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static void work_out_rates(struct ql_row *row, double seconds)
{
    row->rate = row->shown_rate = 0;
    for (const struct ql_period *period = row->periods; period < row->periods + QL_PERIODS; period++) {
        row->rate += larger(period->first_hand.all, period->passed_on.all) / seconds;
        row->shown_rate += larger(period->first_hand.shown, period->passed_on.shown) / seconds;
    }
}

static void free_row(void *row)
{
    free(((struct ql_row *)row)->ranks);
    free(row);
}

void ql_tally_end_period(struct ql_tally *tally)
{
    uint64_t now_ms = ql_steady_ms();
    memmove(tally->seconds + 1, tally->seconds, sizeof tally->seconds - sizeof tally->seconds[0]);
    tally->seconds[0] = (double)(now_ms > tally->period_start_ms ? now_ms - tally->period_start_ms : 1) / 1000;
    tally->period_start_ms = now_ms;
    double seconds = 0;
    for (size_t i = 0; i < QL_PERIODS; i++)
        seconds += tally->seconds[i];
    size_t kept = 0;
    tally->rate = tally->shown_rate = 0;
    for (size_t i = 0; i < tally->count; i++) {
        struct ql_row *row = tally->rows[i];
        work_out_rates(row, seconds);
        memmove(row->periods + 1, row->periods, sizeof row->periods - sizeof row->periods[0]);
        memset(row->periods, 0, sizeof row->periods[0]);
        tally->rate += row->rate;
        tally->shown_rate += row->shown_rate;
        if (row->rate > 0) {
            tally->rows[kept++] = row;
        } else {
            tdelete(row, &tally->by_key, by_key);
            free_row(row);
        }
    }
    tally->count = tally->sorted_count = kept;
    if (kept)
        qsort((void *)tally->rows, kept, sizeof(struct ql_row *), by_rate);
}

void ql_tally_release(struct ql_tally *tally)
{
    tdestroy(tally->by_key, free_row);
    free((void *)tally->rows);
}

char *ql_row_muting_rule(const struct ql_row *row)
{
    return ql_muting_rule(ql_row_text(row), row->latest.is_cut, row->loose);
}

#include "cli/top/tally.h"

#include <stdlib.h>

#include "cli/common/console.h"
#include "sys/clock.h"

/* Returns NULL once the table is full, so that a job whose lines all differ cannot exhaust memory. */
static struct ql_row *row_for(struct ql_tally *tally, uint64_t key)
{
    for (size_t i = 0; i < tally->count; i++)
        if (tally->rows[i]->key == key)
            return tally->rows[i];
    if (tally->count == QL_MAX_ROWS)
        return NULL;
    struct ql_row *row = ql_check_alloc(calloc(1, sizeof *row));
    row->key = key;
    return tally->rows[tally->count++] = row;
}

static void add_rank(struct ql_row *row, uint32_t rank)
{
    size_t place = 0;
    while (place < row->rank_count && row->ranks[place] < rank)
        place++;
    if (place < row->rank_count && row->ranks[place] == rank)
        return;
    row->ranks = ql_check_alloc(realloc(row->ranks, (row->rank_count + 1) * sizeof rank));
    memmove(row->ranks + place + 1, row->ranks + place, (row->rank_count++ - place) * sizeof rank);
    row->ranks[place] = rank;
}

static void add_sample(const struct ql_sample *sample, double lines, void *context)
{
    struct ql_reading reading;
    struct ql_words words;
    ql_read(&reading, (ql_span){sample->text, sample->length});
    ql_words_read(&words, reading.text, SIZE_MAX, sample->is_cut);
    /* A progress bar without a title has no words, so the frame's kind keeps it apart from rows of numbers. */
    struct ql_row *row = row_for(context, words.key ^ (uint64_t)ql_frame(&reading)->kind << 32);
    if (!row)
        return;
    ql_read_level(&reading, NULL);
    row->kinds |= ql_kinds(&reading);
    ql_draft_add_line(&row->draft, &words);
    if (!sample->is_forwarded)
        add_rank(row, sample->rank);
    else if (reading.labels.rank != QL_NO_LABEL_RANK)
        add_rank(row, (uint32_t)reading.labels.rank);
    struct ql_period *period = &row->periods[0];
    struct ql_lines *counted = sample->is_forwarded ? &period->forwarded : &period->direct;
    counted->all += lines;
    counted->shown += sample->is_shown ? lines : 0;
    /* Prefer the rank's own sample, which names the rule that let the line through. */
    if (sample->is_forwarded && period->direct.all > 0)
        return;
    row->latest = *sample;
    row->text = (ql_span){row->latest.text + reading.labels.length, reading.text.length};
    row->rule = (ql_span){row->latest.rule, row->latest.rule_length};
}

void ql_tally_poll(struct ql_tally *tally)
{
    if (!tally->watcher.has_begun)
        tally->period_start_ms = ql_steady_ms();
    ql_watch_read(&tally->watcher, add_sample, tally);
}

static int by_rate(const void *left, const void *right)
{
    const struct ql_row *a = *(struct ql_row *const *)left;
    const struct ql_row *b = *(struct ql_row *const *)right;
    return a->rate != b->rate ? (a->rate > b->rate ? -1 : 1) : (a->key > b->key) - (a->key < b->key);
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

/* Takes the larger count, not the sum: a launcher forwards both local ranks' lines and other machines'. */
static void compute_rates(struct ql_row *row, double seconds)
{
    row->rate = row->shown_rate = 0;
    for (const struct ql_period *period = row->periods; period < row->periods + QL_PERIODS; period++) {
        row->rate += larger(period->direct.all, period->forwarded.all) / seconds;
        row->shown_rate += larger(period->direct.shown, period->forwarded.shown) / seconds;
    }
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
        compute_rates(row, seconds);
        memmove(row->periods + 1, row->periods, sizeof row->periods - sizeof row->periods[0]);
        memset(row->periods, 0, sizeof row->periods[0]);
        tally->rate += row->rate;
        tally->shown_rate += row->shown_rate;
        if (row->rate > 0) {
            tally->rows[kept++] = row;
        } else {
            free(row->ranks);
            free(row->draft.samples);
            free(row);
        }
    }
    tally->count = tally->sorted_count = kept;
    qsort((void *)tally->rows, kept, sizeof(struct ql_row *), by_rate);
}

char *ql_row_muting_rule(const struct ql_row *row)
{
    char buffer[QL_RULE_BYTES];
    struct ql_text rule = QL_TEXT(buffer);
    bool has_wildcard = ql_add_pattern(&rule, &row->draft);
    ql_text_format(&rule, "\" unprefixed");
    if (has_wildcard)
        ql_add_guard(&rule, row->kinds, has_wildcard);
    return ql_format("drop \"^%s", rule.bytes);
}

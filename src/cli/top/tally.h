/*
 * Groups a run's sampled lines into rows, and computes each row's rate. Lines with the same words share a row. Unlike
 * `suggest`, `top` never turns a plain word into a value.
 */
#ifndef QL_CLI_TOP_TALLY_H
#define QL_CLI_TOP_TALLY_H

#include "cli/suggest/pattern.h"
#include "shm/watch.h"

enum { QL_PERIODS = 5, QL_MAX_ROWS = 4096 };

struct ql_row {
    uint64_t key;
    struct ql_sample latest;
    ql_span text; /* the latest sample's text, without labels */
    ql_span rule;
    struct ql_draft draft;
    unsigned kinds;
    uint32_t *ranks; /* sorted */
    size_t rank_count;
    /* The current period comes first. Forwarded lines count separately, as their ranks may have counted them. */
    struct ql_period {
        struct ql_lines {
            double all;
            double shown;
        } direct, forwarded;
    } periods[QL_PERIODS];
    /* Lines per second, as of the end of the last period. */
    double rate;
    double shown_rate;
};

/* Starts zeroed, and is kept until the command ends. */
struct ql_tally {
    struct ql_watcher watcher;
    struct ql_row *rows[QL_MAX_ROWS]; /* the first `sorted_count` are by descending rate */
    size_t count;
    size_t sorted_count;
    double seconds[QL_PERIODS];
    uint64_t period_start_ms;
    double rate; /* of all lines */
    double shown_rate;
};

/* Reads the run's new samples. Call every QL_TALLY_POLL_MS. */
enum { QL_TALLY_POLL_MS = 20 };
void ql_tally_poll(struct ql_tally *tally);
/* Computes the rates over the last QL_PERIODS periods, and removes the rows that had no lines in that time. */
void ql_tally_end_period(struct ql_tally *tally);

/* Returns a `drop` rule for the row's lines, from malloc. */
char *ql_row_muting_rule(const struct ql_row *row);

#endif

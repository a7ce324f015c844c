/* A run's lines as rows, with how fast each comes. */
#ifndef QL_CLI_TOP_TALLY_H
#define QL_CLI_TOP_TALLY_H

#include "cli/suggest/pattern.h"
#include "shm/watch.h"

enum { QL_PERIODS = 5, QL_MAX_ROWS = 4096 };

struct ql_row {
    uint64_t key;
    struct ql_sample latest;
    ql_span text; /* of the latest, without labels */
    ql_span rule;
    struct ql_draft draft;
    unsigned kinds;
    uint32_t *ranks; /* in order */
    size_t rank_count;
    /* The running period comes first. A launcher repeats lines that its ranks on this machine have counted. */
    struct ql_period {
        struct ql_lines {
            double all;
            double shown;
        } direct, forwarded;
    } periods[QL_PERIODS];
    /* Lines a second, as of the end of the last period. */
    double rate;
    double shown_rate;
};

/* Starts zeroed, and is kept until the command ends. */
struct ql_tally {
    struct ql_watcher watcher;
    struct ql_row *rows[QL_MAX_ROWS]; /* the first `sorted_count` with the loudest first */
    size_t count;
    size_t sorted_count;
    double seconds[QL_PERIODS];
    uint64_t period_start_ms;
    double rate; /* of all lines */
    double shown_rate;
};

/* Takes in what the run has printed. Call it every QL_TALLY_POLL_MS. */
enum { QL_TALLY_POLL_MS = 20 };
void ql_tally_poll(struct ql_tally *tally);
/* Works out the rates over the last few periods, and forgets the rows that were silent in them. */
void ql_tally_end_period(struct ql_tally *tally);

/* From malloc. */
char *ql_row_muting_rule(const struct ql_row *row);

#endif

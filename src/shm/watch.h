/*
 * A ring of sampled lines for `quietlog top`. The job writes samples only while a watcher holds a lease of one second,
 * and never waits. So a watcher that stops or dies costs the run nothing once its lease has expired.
 */
#ifndef QL_SHM_WATCH_H
#define QL_SHM_WATCH_H

#include "shm/memory.h"

enum { QL_SAMPLE_TEXT_BYTES = 400, QL_SAMPLE_RULE_BYTES = 80 };

struct ql_sample {
    uint32_t weight; /* the number of lines that this sample represents */
    uint32_t rank;
    uint16_t length;
    uint8_t rule_length;
    bool is_cut;
    bool is_shown;
    bool is_forwarded; /* the printer only forwarded the line, as a launcher does */
    char rule[QL_SAMPLE_RULE_BYTES];
    char text[QL_SAMPLE_TEXT_BYTES];
};

/* While nobody watches, this load is all that sampling costs a line. */
bool ql_is_watched(void);
/* `text` is the line's visible text, and `rule` is the name of the deciding rule, if any. */
void ql_watch_offer(ql_span text, ql_span rule, bool is_shown, bool is_forwarded);

/* For a watcher. False if /dev/shm has no room for the ring. */
bool ql_watch_is_possible(void);

/* Starts zeroed. */
struct ql_watcher {
    bool has_begun;
    uint64_t next;
    uint64_t awaited; /* the number of the sample that was incomplete at the last read, plus 1 */
};

/* Extends the lease, and calls `take` with each new sample and the number of lines that it represents. */
void ql_watch_read(struct ql_watcher *watcher,
                   void (*take)(const struct ql_sample *sample, double lines, void *context), void *context);

#endif

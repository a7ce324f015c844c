/*
 * What `quietlog top` sees: samples of the run's lines, in a ring that is written only while someone watches. A writer
 * never waits, and a watcher only reads, so one that stops or dies costs the run nothing once its lease has ended.
 */
#ifndef QL_SHM_WATCH_H
#define QL_SHM_WATCH_H

#include "shm/memory.h"

enum { QL_SAMPLE_TEXT_BYTES = 400, QL_SAMPLE_RULE_BYTES = 80 };

struct ql_sample {
    uint32_t weight; /* how many lines it stands for */
    uint32_t rank;
    uint16_t length;
    uint8_t rule_length;
    bool is_cut;
    bool is_shown;
    bool is_passed_on; /* a launcher printed it again */
    char rule[QL_SAMPLE_RULE_BYTES];
    char text[QL_SAMPLE_TEXT_BYTES];
};

/* One load while nobody watches. */
bool ql_is_watched(void);
/* `text` is the line's visible text, and `rule` the name of the one that decided, if any. */
void ql_watch_offer(ql_span text, ql_span rule, bool is_shown, bool is_passed_on);

/* For a watcher. False where /dev/shm has no room for the ring. */
bool ql_watch_is_possible(void);

/* Starts zeroed. */
struct ql_watcher {
    bool has_begun;
    uint64_t next;
    uint64_t awaited; /* the sample that was unfinished at the last look, plus 1 */
};

/* Renews the lease, and hands over each new sample with the number of lines that it stands for. */
void ql_watch_read(struct ql_watcher *watcher,
                   void (*take)(const struct ql_sample *sample, double lines, void *context), void *context);

#endif

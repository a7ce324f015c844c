/* Waiting for a rank that prints nothing. */
#ifndef QL_CLI_WAIT_SILENCE_H
#define QL_CLI_WAIT_SILENCE_H

#include "cause/diagnosis.h"
#include "cli/runs/choice.h"
#include "shm/watch.h"

/* Starts zeroed but for `limit_ms`. The rest is for a run that keeps no record of its ranks. */
struct ql_silence {
    uint64_t limit_ms;
    struct ql_watcher watcher;
    struct ql_sample last;
    uint64_t silent_ms;
};

/* False after telling the user why silence cannot be told in this run. */
bool ql_silence_is_audible(const struct ql_choice *choice);
/* Prints who has been silent for too long, if any has. It is called after each pause of `pause_ms`. */
bool ql_silence_report(struct ql_silence *silence, const struct ql_choice *choice, const struct ql_diagnosis *diagnosis,
                       uint64_t pause_ms, struct ql_arena *arena);

#endif

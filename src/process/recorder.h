/* Keeps this process's record up to date. Only opening the record makes system calls. */
#ifndef QL_PROCESS_RECORDER_H
#define QL_PROCESS_RECORDER_H

#include "filter/filter.h"
#include "process/streams.h"
#include "shm/records.h"

/* Turns recording on for the run. Needs a large stack. */
void ql_record_run(void);

/* The record of this process, or in the relay the record of its program. NULL until it is opened. */
struct ql_record *ql_own_record(void);
/* Like ql_own_record, but finds the record from before an exec, or opens one if needed or QL_IS_MAIN. */
struct ql_record *ql_recorder_begin(bool is_needed);
/* Call after the process has set its own rank variable. */
void ql_recorder_take_rank(void);

/* Per-writer state. Starts zeroed. */
struct ql_recorder {
    struct ql_level_state levels; /* for lines that come without a reading */
    bool has_input;               /* frames come from the host's write, and are not old ones that the timer shows */
};

/* True for a log that is not a stream of the run or a launcher, and for a stdout with fewer readers than stderr. */
bool ql_is_private_log(ql_fd_class class);

/* Where a line went. */
struct ql_delivery {
    ql_span text;     /* the part that was not hidden */
    bool is_moved;    /* by `*` or a split */
    bool is_private;  /* see QL_KEPT_PRIVATE */
    ql_span filename; /* the file that the line was moved to, if known */
};

void ql_recorder_add_line(struct ql_recorder *recorder, struct ql_filter *filter, const struct ql_context *context,
                          const struct ql_line *line, struct ql_delivery delivery);
/* Call after the lines of `input` were judged. Records its trailing frame or partial line, which may be held. */
void ql_recorder_add_rest(const struct ql_filter *filter, struct ql_context *context, ql_span input, bool is_private);

/* Like ql_recorder_add_rest, for text that is known to be a held partial line. */
void ql_recorder_add_partial_line(ql_span line);

/* Records a signal that asks the process to stop, and ignores other signals. Safe in a signal handler. */
void ql_record_stop_request(struct ql_record *record, int signal, int sender);
/* Call before sending a signal. A launcher kills the other ranks after one dies, so this records who died first. */
void ql_recorder_before_kill(int target, int signal);

#endif

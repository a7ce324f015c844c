/* Keeps this process's record up to date. Only opening it makes system calls. */
#ifndef QL_PROCESS_RECORDER_H
#define QL_PROCESS_RECORDER_H

#include "filter/filter.h"
#include "process/streams.h"
#include "shm/records.h"

/* For a process that starts a run which is to be recorded. Needs a large stack. */
void ql_record_run(void);

/* Of this process, or in the relay of its program. NULL where none has been opened. */
struct ql_record *ql_own_record(void);
/* The same, but it finds the one from before an exec, or else opens one if that `is_needed` or the process is main. */
struct ql_record *ql_recorder_begin(bool is_needed);
/* After the process has given itself a rank. */
void ql_recorder_take_rank(void);

/* One writer's. Starts zeroed. */
struct ql_recorder {
    struct ql_level_state levels; /* for lines that come without a reading */
    bool has_input;               /* so a frame that is judged now is no old one that the timer shows */
};

/* Whether it is neither a stream of the run nor a launcher's, or is a stdout that fewer can read than stderr. */
bool ql_is_private_log(ql_fd_class class);

/* Where a line went. */
struct ql_delivery {
    ql_span text;     /* what was not hidden of it */
    bool is_moved;    /* by `*` or a split */
    bool is_private;  /* see QL_KEPT_PRIVATE */
    ql_span filename; /* that it was moved to, if that is known */
};

void ql_recorder_add_line(struct ql_recorder *recorder, struct ql_filter *filter, const struct ql_context *context,
                          const struct ql_line *line, struct ql_delivery delivery);
/* After the lines of `input` were passed: keeps the frame or unfinished line at its end, which may still be held. */
void ql_recorder_add_rest(const struct ql_filter *filter, struct ql_context *context, ql_span input, bool is_private);

/* The same, where it is known to be a held line. */
void ql_recorder_add_unfinished(ql_span line);

/* In a signal handler: the signal asks a process to end. It ignores any other signal. */
void ql_record_told(struct ql_record *record, int signal, int sender);
/* Before this process sends a signal. A launcher stops its other ranks once one has died, and this tells which. */
void ql_recorder_before_kill(int target, int signal);

#endif

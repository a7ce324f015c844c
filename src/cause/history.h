/* Builds one process's history, by analysing its record as a short log. */
#ifndef QL_CAUSE_HISTORY_H
#define QL_CAUSE_HISTORY_H

#include "base/calendar.h"
#include "cause/analysis.h"
#include "cause/record.h"

/* An error this close to a process's end belongs to that end. */
#define QL_SOON_NS (10 * QL_NS_PER_SECOND)

/* How the process ended, according to its own record. */
enum ql_process_outcome {
    QL_HAS_NOT_FAILED,
    QL_FAILED_WITH_ERROR,
    QL_CRASHED,
    QL_WAS_KILLED,         /* with no error printed, and no stop signal */
    QL_FAILED_UNEXPLAINED, /* with a bad status, but no error printed */
    QL_WAS_STOPPED,        /* by a signal that asks a process to stop */
    QL_FOLLOWED_ANOTHER,
};

struct ql_timed_finding {
    struct ql_finding finding;
    uint64_t time_ns;
};

struct ql_process_history {
    const struct ql_machine *machine;
    const struct ql_record *record;
    enum ql_process_outcome outcome;
    uint64_t failed_ns; /* the time of the error, of the stop signal, or else of the end */
    uint64_t dying_ns;  /* the time of a last error or abort, if the process did not end by itself; else 0 */
    uint64_t stop_ns;   /* the time of the stop signal; 0 if none came, or the process outlived it */
    struct ql_timed_finding found[QL_EVIDENCE_COUNT];
    ql_span got_to;
    ql_span last_line;
    ql_span last_plain_line; /* the last line that is no error */
    uint64_t last_ns;        /* the start time, if nothing was printed */
    uint64_t last_plain_ns;
    uint64_t went_on_ns;  /* of the last ordinary line on stderr, which is unbuffered */
    uint64_t progress_ns; /* of the last frame or result, or 0 */
};

/* With a NULL analysis, no evidence is found. Lines with any trait in `left_out` are skipped. */
struct ql_process_history ql_history_of(const struct ql_machine *machine, const struct ql_record *record,
                                        unsigned left_out, struct ql_analysis *analysis, struct ql_arena *arena);

static inline bool ql_has_waited(const struct ql_process_history *process)
{
    return process->found[QL_WITNESS].finding.evidence || process->found[QL_FOLLOW_ON].finding.evidence;
}

#endif

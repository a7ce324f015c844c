/* One process's record, read as a short log. */
#ifndef QL_CAUSE_STORY_H
#define QL_CAUSE_STORY_H

#include "base/calendar.h"
#include "cause/inquiry.h"
#include "cause/record.h"

/* An error this close to an end belongs to it. */
#define QL_SOON_NS (10 * QL_NS_PER_SECOND)

/* What became of the process, by its own end and its own words. */
enum ql_process_outcome {
    QL_HAS_NOT_FAILED,
    QL_FAILED_WITH_ERROR,
    QL_CRASHED,
    QL_WAS_KILLED,         /* without a word, and unasked */
    QL_FAILED_UNEXPLAINED, /* it ended with a status, and printed no error */
    QL_WAS_STOPPED,        /* by a signal that asked it to end */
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
    uint64_t failed_ns; /* of its error, of the signal, or else of its end */
    uint64_t dying_ns;  /* of an error or an abort that it printed last, if it did not end by itself; else 0 */
    uint64_t stop_ns;   /* 0 unless it was asked to end, and did */
    struct ql_timed_finding found[QL_EVIDENCE_COUNT];
    ql_span got_to;
    ql_span last_line;
    ql_span last_plain_line; /* before its errors */
    uint64_t last_ns;        /* its start, if it printed nothing */
    uint64_t last_plain_ns;
    uint64_t went_on_ns;  /* of its last ordinary line on stderr, which no buffer held back */
    uint64_t progress_ns; /* of its last frame or result, or 0 */
};

/* Without an inquiry, no evidence is found. A line with one of the traits `left_out` is passed over. */
struct ql_process_history ql_history_of(const struct ql_machine *machine, const struct ql_record *record,
                                        unsigned left_out, struct ql_inquiry *analysis, struct ql_arena *arena);

static inline bool ql_has_waited(const struct ql_process_history *process)
{
    return process->found[QL_WITNESS].finding.evidence || process->found[QL_FOLLOW_ON].finding.evidence;
}

#endif

/* The diagnosis of how a run or a saved log ended, or where it stands. It lives in its maker's arena. */
#ifndef QL_CAUSE_DIAGNOSIS_H
#define QL_CAUSE_DIAGNOSIS_H

#include "cause/analysis.h"

enum ql_ending { QL_ENDING_UNKNOWN, QL_RUNNING, QL_FINISHED, QL_FAILED };

#define QL_UNKNOWN_TIME UINT64_MAX

/* A rank's last output. A run without ranks has one entry, with the number 0. */
struct ql_rank_state {
    int rank;
    ql_span last_line;       /* may be a hidden line, a partial line or a frame */
    uint64_t silent_seconds; /* until now or the end; QL_UNKNOWN_TIME in a log without timestamps */
    ql_span follow_on;       /* the rank's follow-on error, without labels and prefix; or empty */
    bool has_ended;
};

/* The count for one template of a warning or an error. */
struct ql_tallied {
    ql_span text; /* the first such line */
    enum ql_level level;
    uint64_t count;
};

struct ql_diagnosis {
    enum ql_ending ending;
    bool may_go_on;                 /* the ending is unknown, because another machine has stopped saving */
    ql_span status;                 /* of the process that made the run a failure: "sh ended with status 1"; or empty */
    const struct ql_record *failed; /* the process that `status` describes */
    uint64_t started_ns;            /* this and the next are 0 where they are not known */
    uint64_t ended_ns;
    uint64_t seconds; /* the run's duration so far, or QL_UNKNOWN_TIME */

    struct ql_finding cause; /* its position is a saved log's line number, and 0 in a run */
    ql_span cause_host;
    uint64_t cause_ns;
    ql_span last_words; /* the last line of a failed process that gave no reason, or empty */
    ql_span got_to;
    ql_span caveat; /* a sentence on what could not be known, or empty */

    struct ql_rank_state *ranks; /* by number */
    size_t rank_count;
    struct ql_tallied *tallied;
    size_t tallied_count;
};

static inline const char *ql_ending_name(enum ql_ending ending)
{
    return (const char *[]){"unknown", "running", "finished", "failed"}[ending];
}

#endif

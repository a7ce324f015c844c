/* All that is said of how a run or a saved log ended, or stands. It lives in the arena of whoever made it. */
#ifndef QL_CAUSE_DIAGNOSIS_H
#define QL_CAUSE_DIAGNOSIS_H

#include "cause/inquiry.h"

enum ql_ending { QL_ENDING_UNKNOWN, QL_RUNNING, QL_FINISHED, QL_FAILED };

#define QL_UNKNOWN_TIME UINT64_MAX

/* A rank's last word. A run without ranks has one of these, with the number 0. */
struct ql_rank_state {
    int rank;
    ql_span last_line;       /* hidden or not, unfinished or a frame */
    uint64_t silent_seconds; /* until now or the end; QL_UNKNOWN_TIME where a saved log has no stamps */
    ql_span follow_on;       /* its message after another's failure, without labels and prefix; or empty */
    bool has_ended;
};

/* One wording of a warning or an error. */
struct ql_tallied {
    ql_span text; /* the first such line */
    enum ql_level level;
    uint64_t count;
};

struct ql_diagnosis {
    enum ql_ending ending;
    bool may_go_on;                 /* the ending is unknown, as another machine has been silent since it ran there */
    ql_span status;                 /* of the process that made the run a failure: "sh ended with status 1"; or empty */
    const struct ql_record *failed; /* that process */
    uint64_t started_ns;            /* this and the next are 0 where they are not known */
    uint64_t ended_ns;
    uint64_t seconds; /* that it took, or has taken so far; or QL_UNKNOWN_TIME */

    struct ql_finding cause; /* its position is a saved log's line number, and 0 in a run */
    ql_span cause_host;
    uint64_t cause_ns;
    ql_span last_words; /* the last line of a culprit that gave no reason, or empty */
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

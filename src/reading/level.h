/* A line's level, from its logger's prefix and from what crashes print. */
#ifndef QL_READING_LEVEL_H
#define QL_READING_LEVEL_H

#include "reading/label.h"
#include "rules/rule.h"

enum { QL_FOLLOWED_REPORTS = 16 };

/* A report is a block of lines that a crash prints, such as a traceback. Each label's is followed apart. */
struct ql_open_report {
    uint16_t label; /* part of its hash */
    uint8_t part;   /* enum ql_report_part */
    uint8_t margin; /* how much stood before a traceback's heading, such as a logger's prefix */
};

/* What a writer's earlier lines began. Starts zeroed. */
struct ql_level_state {
    unsigned report_count;
    unsigned forgotten_tracebacks;                      /* unfinished ones that made room for others */
    unsigned test_report_lines;                         /* that a test runner's report of failures may still have */
    struct ql_open_report reports[QL_FOLLOWED_REPORTS]; /* the most recent last */
};

/* Among the lines with the same labels. A report that follows another begins anew, unless it is chained to it. */
enum ql_report_place { QL_OUTSIDE_REPORT, QL_BEGINS_REPORT, QL_CONTINUES_REPORT };

/* What a line does for its report. */
enum ql_report_duty {
    QL_GIVES_DETAIL,
    QL_GIVES_FRAME,    /* of a traceback, or the source that the frame quotes */
    QL_LINKS_PARTS,    /* it heads a further part, such as a chained exception's traceback */
    QL_STATES_FAILURE, /* an exception's own line, a panic's message, or the like */
};

/* What a line is, given the lines before it. */
struct ql_standing {
    uint8_t level;
    uint8_t place;
    uint8_t duty;
    bool may_end_report;    /* it leaves no report open, or it is an exception's own line */
    bool is_in_test_report; /* which quotes what a failed test printed, at any level */
};

struct ql_standing ql_standing_of(ql_span line, const struct ql_labels *labels, enum ql_level in_prefix,
                                  struct ql_level_state *state);

#define QL_TRACEBACK_HEADING "Traceback (most recent call last):"

static inline bool ql_begins_traceback(ql_span text)
{
    return ql_span_ends(text, QL_TRACEBACK_HEADING);
}

/* Whether no open report can bear on a line with these labels. A rank that crashed leaves its report open for ever. */
bool ql_is_outside_reports(const struct ql_level_state *state, const struct ql_labels *labels);

#endif

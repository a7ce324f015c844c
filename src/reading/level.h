/* Finds a line's level from its logger's prefix, from known formats, and from the crash report that the line is in. */
#ifndef QL_READING_LEVEL_H
#define QL_READING_LEVEL_H

#include "reading/label.h"
#include "rules/rule.h"

enum { QL_MAX_OPEN_REPORTS = 16 };

/* A report is a block of lines that a crash prints, such as a traceback. Each label's report is tracked separately. */
struct ql_open_report {
    uint16_t label; /* 16 bits of the labels' hash; 0 without labels */
    uint8_t part;   /* enum ql_report_part */
    uint8_t margin; /* the length of the text before a traceback's heading, such as a logger's prefix */
};

/* The reports that a writer's earlier lines opened. Starts zeroed. Of evicted reports, only tracebacks can resume. */
struct ql_level_state {
    unsigned report_count;
    unsigned evicted_tracebacks;                        /* unfinished tracebacks evicted from `reports` */
    unsigned test_report_lines;                         /* the most lines left in a test runner's failure report */
    struct ql_open_report reports[QL_MAX_OPEN_REPORTS]; /* the most recent last */
};

/* A line's position among the lines with the same labels. A chained exception continues the report before it. */
enum ql_report_place { QL_OUTSIDE_REPORT, QL_BEGINS_REPORT, QL_CONTINUES_REPORT };

/* A line's role in its report. */
enum ql_report_role {
    QL_GIVES_DETAIL,
    QL_GIVES_FRAME,    /* a traceback's frame, or the source that the frame quotes */
    QL_LINKS_PARTS,    /* the heading of a further part, such as a chained exception's traceback */
    QL_STATES_FAILURE, /* an exception's own line, a panic's message or similar */
};

/* A line's level, ql_report_place and ql_report_role, given the lines before it. */
struct ql_severity {
    uint8_t level;
    uint8_t place;
    uint8_t role;
    bool may_end_report;    /* no report stays open, or the line is part of an exception's message */
    bool is_in_test_report; /* a test runner's failure report quotes the test's output, at any level */
};

struct ql_severity ql_severity_of(ql_span line, const struct ql_labels *labels, enum ql_level in_prefix,
                                  struct ql_level_state *state);

#define QL_TRACEBACK_HEADING "Traceback (most recent call last):"

static inline bool ql_begins_traceback(ql_span text)
{
    return ql_span_ends(text, QL_TRACEBACK_HEADING);
}

/* Whether no open report can affect a line with these labels. A crashed rank's report stays open for ever. */
bool ql_is_outside_reports(const struct ql_level_state *state, const struct ql_labels *labels);

#endif

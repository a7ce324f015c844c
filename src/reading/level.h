/* A line's level, read from the prefixes of loggers and from what crashes print. */
#ifndef QL_READING_LEVEL_H
#define QL_READING_LEVEL_H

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
    /* Among the lines with the same labels. A report that follows another begins anew, unless it is chained to it. */
    enum { QL_OUTSIDE_REPORT, QL_BEGINS_REPORT, QL_CONTINUES_REPORT } last_line;
    bool may_have_ended; /* the last line left no report open, or it was an exception's own */
    unsigned report_count;
    unsigned forgotten_tracebacks;                      /* unfinished ones that made room for others */
    struct ql_open_report reports[QL_FOLLOWED_REPORTS]; /* the most recent last */
};

enum ql_level ql_level_of(ql_span text, struct ql_level_state *state);

/* Outside any report. */
static inline enum ql_level ql_level_by_itself(ql_span text)
{
    return ql_level_of(text, &(struct ql_level_state){0});
}

#endif

/* Analyses a log's lines in order, in bounded memory, and finds the failure that the others followed from. */
#ifndef QL_CAUSE_ANALYSIS_H
#define QL_CAUSE_ANALYSIS_H

#include "cause/classify.h"

/* One line that bears on a failure. */
struct ql_finding {
    enum ql_evidence evidence; /* QL_NO_EVIDENCE where there is no such line */
    ql_span text;              /* with its labels, but without colours or a preceding frame */
    ql_span place;             /* such as "train.py:88, in load_batch", or empty */
    int rank;                  /* the rank that printed the line, or that a pointer names */
    uint64_t position;         /* as passed to ql_analysis_read */
    bool is_crash_report;      /* the statement of a traceback or the like, and not just a logged error */
    bool is_guess;
    enum ql_role role;
};

struct ql_findings {
    struct ql_finding cause;
    struct ql_finding first[QL_EVIDENCE_COUNT]; /* of each kind, among the lines that were not outlived */
    ql_span got_to; /* the last frame or loop's result before the cause or the end, or empty */
};

struct ql_analysis;

/* The analysis lives in the arena. Returns NULL when memory runs out. */
struct ql_analysis *ql_analysis_new(struct ql_cause_patterns *patterns, struct ql_arena *arena);
/* Resetting is cheap, because a run is analysed as one short log for each process. */
void ql_analysis_reset(struct ql_analysis *analysis);
/* `visible` is a line or a frame. Positions must grow. The result is valid until the next call. */
struct ql_classified_line *ql_analysis_read(struct ql_analysis *analysis, ql_span visible, uint64_t position);
/* `has_failed`: the writer is known to have failed, which a saved log cannot show. Texts last until the next call. */
struct ql_findings ql_analysis_findings(struct ql_analysis *analysis, bool has_failed);

#endif

/* Reads a log's lines in order, in bounded memory, and finds the failure that the others followed from. */
#ifndef QL_CAUSE_INQUIRY_H
#define QL_CAUSE_INQUIRY_H

#include "cause/clue.h"

/* One line that bears on a failure. */
struct ql_finding {
    enum ql_evidence evidence; /* QL_NO_EVIDENCE where there is no such line */
    ql_span text;              /* as it stands, with its labels, but without colours or a frame before it */
    ql_span place;             /* such as "train.py:88, in load_batch", or empty */
    int rank;                  /* that printed it, or that a pointer names */
    uint64_t position;         /* as ql_inquiry_read was told */
    bool is_crash_report; /* it is the statement of a traceback or the like, and not only a line logged as an error */
    bool is_guess;
    enum ql_role role;
};

struct ql_findings {
    struct ql_finding cause;
    struct ql_finding first[QL_EVIDENCE_COUNT]; /* of each kind, among those that the writer did not outlive */
    ql_span got_to; /* the last frame or loop's result before the cause or the end, or empty */
};

struct ql_inquiry;

/* It lives in the arena, and is NULL when memory runs out. */
struct ql_inquiry *ql_inquiry_new(struct ql_wordings *patterns, struct ql_arena *arena);
/* As new, and cheap: a run is read as one short log for each process. */
void ql_inquiry_reset(struct ql_inquiry *analysis);
/* `line` is visible text: a line or a frame. Positions grow. The clue is valid until the next call. */
struct ql_clue *ql_inquiry_read(struct ql_inquiry *analysis, ql_span visible, uint64_t position);
/*
 * `has_failed` says that the writer is known to have failed, as a saved log's never is. The texts are valid until the
 * inquiry is used again.
 */
struct ql_findings ql_inquiry_findings(struct ql_inquiry *analysis, bool has_failed);

#endif

/* Distinguishes the lines that show a job to be alive from those that a dying job or its scheduler prints. */
#ifndef QL_CAUSE_LIVENESS_H
#define QL_CAUSE_LIVENESS_H

#include "cause/evidence.h"

enum { QL_OPENING_LINES = 4, QL_RESULT_TEMPLATES = 64 };

/* What the earlier lines of a log showed. Starts zeroed. */
struct ql_liveness {
    uint64_t bar_identity;
    uint64_t bar_done;
    bool has_seen_failure;
    size_t opening_count;
    size_t opening_matched; /* the 1-based opening line that the last line matched */
    uint64_t opening[QL_OPENING_LINES];
    uint64_t results[QL_RESULT_TEMPLATES];
    bool is_new[QL_RESULT_TEMPLATES]; /* the template first came after the last failure */
};

bool ql_bar_has_moved(struct ql_liveness *liveness, const struct ql_frame *frame);
/* For each line that has letters and is no error: whether another run, appended to the log, begins here. */
bool ql_repeats_opening(struct ql_liveness *liveness, struct ql_reading *reading);
/* For the same lines: QL_ROLE_PROGRESS or QL_ROLE_RESULT if a loop printed the line, or else QL_ROLE_NONE. */
enum ql_role ql_role_in_loop(struct ql_liveness *liveness, struct ql_reading *reading);
void ql_liveness_note_failure(struct ql_liveness *liveness);

#endif

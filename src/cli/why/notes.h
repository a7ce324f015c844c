/* quietlog's own lines in a saved log. The ending that a run wrote there knew more than the log shows. */
#ifndef QL_CLI_WHY_NOTES_H
#define QL_CLI_WHY_NOTES_H

#include "cause/inquiry.h"
#include "cause/record.h"

/* Starts zeroed. */
struct ql_own_notes {
    enum { QL_IN_OTHER_NOTE, QL_BEFORE_CAUSE, QL_IN_LAST_LINES } state;
    struct ql_finding cause;
    char text_bytes[QL_KEPT_BYTES];
};

/* True for a line that is none of the job's. A line that the note on a death repeats loses the note's prefix. */
bool ql_consume_own_note(struct ql_own_notes *notes, ql_span *line, uint64_t position);
/* `found` in the job's own lines is kept where the ending quotes that line. */
struct ql_finding ql_cause_by_own_notes(const struct ql_own_notes *notes, struct ql_finding found);

#endif

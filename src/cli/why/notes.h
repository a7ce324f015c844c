/* Parses quietlog's own notes in a saved log. The run that named a cause there knew more than the log shows. */
#ifndef QL_CLI_WHY_NOTES_H
#define QL_CLI_WHY_NOTES_H

#include "cause/analysis.h"
#include "cause/record.h"

/* Starts zeroed. */
struct ql_own_notes {
    enum { QL_IN_OTHER_NOTE, QL_BEFORE_CAUSE, QL_IN_LAST_LINES } state;
    struct ql_finding cause;
    char text_bytes[QL_KEPT_BYTES];
};

/* Returns true if the caller should skip the line. A job's line that a failure note quotes loses the note's prefix. */
bool ql_consume_own_note(struct ql_own_notes *notes, ql_span *line, uint64_t position);
/* Chooses between the cause in the notes and `found`, the cause in the job's own lines. */
struct ql_finding ql_cause_by_own_notes(const struct ql_own_notes *notes, struct ql_finding found);

#endif

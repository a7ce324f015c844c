#include "cli/why/notes.h"

#include "base/utf8.h"
#include "line/line.h"
#include "reading/reading.h"

static void read_heading(struct ql_own_notes *notes, ql_span heading)
{
    uint64_t rank;
    ql_span_split(&heading, ';');
    bool is_guess = ql_span_take(&heading, " the cause may be");
    ql_span_take(&heading, " the cause is");
    bool has_rank = ql_span_take(&heading, " rank ") && ql_span_take_number(&heading, &rank) && rank <= INT32_MAX;
    notes->cause = (struct ql_finding){.rank = has_rank ? (int)rank : QL_NO_RANK, .is_guess = is_guess};
    notes->state = QL_BEFORE_CAUSE;
}

bool ql_consume_own_note(struct ql_own_notes *notes, ql_span *line, uint64_t position)
{
    /* Check for the prefix first, so that most lines need no label parsing. */
    ql_span text = ql_span_contains(*line, QL_NOTE_PREFIX) ? ql_without_labels(*line) : QL_SPAN("");
    if (!ql_span_take(&text, QL_NOTE_PREFIX))
        return false;
    /* These texts must match the notes that src/lifecycle prints for a failed run and a failed rank. */
    if (ql_span_starts(text, "failed after ")) {
        read_heading(notes, text);
    } else if (!ql_span_take(&text, "  ")) {
        bool starts_last_lines = ql_span_contains(text, "; its last lines in ");
        notes->state = starts_last_lines || ql_span_starts(text, "and in ") ? QL_IN_LAST_LINES : QL_IN_OTHER_NOTE;
        return !starts_last_lines;
    } else if (notes->state == QL_IN_LAST_LINES) {
        /* Skip quoted progress, which is old and would suggest that the job recovered. */
        struct ql_reading reading;
        ql_read(&reading, *line = text);
        return ql_is_kind(&reading, QL_KIND_BAR) ||
               (ql_is_kind(&reading, QL_KIND_RESULT) && !(ql_kinds(&reading) & QL_TROUBLE_OR_FAILURE));
    } else if (notes->state == QL_BEFORE_CAUSE) {
        notes->cause.evidence = QL_OWN_ERROR;
        notes->cause.text = ql_utf8_copy(notes->text_bytes, sizeof notes->text_bytes, text);
        notes->cause.position = position;
        notes->state = QL_IN_OTHER_NOTE;
    }
    return true;
}

struct ql_finding ql_cause_by_own_notes(const struct ql_own_notes *notes, struct ql_finding found)
{
    const struct ql_finding *noted = &notes->cause;
    if (!noted->evidence)
        return found;
    /* A scheduler may report an out-of-memory kill only after the run has named its own cause. */
    bool is_better =
        found.evidence == QL_OUTSIDE_CAUSE && found.role != QL_ROLE_STOP && found.position > noted->position;
    if (!is_better && ql_span_find(found.text, noted->text) == QL_NOT_FOUND)
        return *noted;
    found.rank = noted->rank;
    found.is_guess &= noted->is_guess;
    return found;
}

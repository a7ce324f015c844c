/* Tells the role of each line of a log, from its wording, its level, and the report that its writer is printing. */
#ifndef QL_CAUSE_CLUE_H
#define QL_CAUSE_CLUE_H

#include "cause/evidence.h"

enum { QL_NO_RANK = QL_NO_LABEL_RANK, QL_PLACE_BYTES = 120 };

struct ql_clue {
    struct ql_reading reading; /* of the line with its labels, but without a frame that stood before its text */
    enum ql_role role;
    ql_span result; /* the line's frame, or the line if it gives a loop's result, without labels; or empty */

    /* These are set only where the role is evidence. */
    uint64_t report; /* grows with each failure. A clue that restates an earlier one has the same number */
    ql_span place;
    int rank;
    bool is_crash_report;
};

bool ql_has_letters(ql_span text);

struct ql_classifier;

/* It lives in the arena, and is NULL when memory runs out. */
struct ql_classifier *ql_classifier_new(struct ql_wordings *patterns, struct ql_arena *arena);
void ql_classifier_reset(struct ql_classifier *classifier);
/* For each line in order. The clue is valid until the next call, and as long as the line is. */
struct ql_clue *ql_classify(struct ql_classifier *classifier, ql_span visible);

#endif

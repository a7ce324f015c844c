/* Classifies each line of a log by the cause patterns, the line's level, and the report that its writer is printing. */
#ifndef QL_CAUSE_CLASSIFY_H
#define QL_CAUSE_CLASSIFY_H

#include "cause/evidence.h"

enum { QL_NO_RANK = QL_NO_LABEL_RANK, QL_PLACE_BYTES = 120 };

struct ql_classified_line {
    struct ql_reading reading; /* with the labels, but without a frame that preceded the text */
    enum ql_role role;
    ql_span result; /* the frame or loop result in the line, without labels; or empty */

    /* These are set only if the role is evidence. */
    uint64_t report; /* grows with each failure; a line that restates a failure has that failure's number */
    ql_span place;
    int rank;
    bool is_crash_report;
};

bool ql_has_letters(ql_span text);

struct ql_classifier;

/* The classifier lives in the arena. Returns NULL when memory runs out. */
struct ql_classifier *ql_classifier_new(struct ql_cause_patterns *patterns, struct ql_arena *arena);
void ql_classifier_reset(struct ql_classifier *classifier);
/* Call for each line in order. The result is valid until the next call, and only as long as the text is. */
struct ql_classified_line *ql_classify(struct ql_classifier *classifier, ql_span visible);

#endif

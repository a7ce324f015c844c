/* A label is what a launcher puts before a rank's line, such as "[rank0]:", srun's "3: " or Ray's "(f pid=1) ". */
#ifndef QL_READING_LABEL_H
#define QL_READING_LABEL_H

#include "base/span.h"

enum { QL_NO_LABEL_RANK = -1 };

/* All the labels at the start of a line. Launchers nest, so there may be several. */
struct ql_labels {
    size_t length;
    /* Tells writers apart, whatever the time or stream that a label also names. 0 without a label. */
    uint64_t hash;
    /* From the innermost label that names one. torchrun's is a local rank, so only the hash is unique in a job. */
    int rank;
    /* False if all of them could be a program's own numbering: "3: ", "[3] ", "[fold3]:". */
    bool is_certain;
    bool names_worker; /* one of them names a process that is no rank, as Ray's do */
};

void ql_read_labels(struct ql_labels *labels, ql_span text);
/* Only the first, which the last launcher added. */
struct ql_labels ql_outer_label_of(ql_span text);
/* Where the labels that end at `end` begin; `end` if none do. */
size_t ql_labels_start(ql_span text, size_t end);

/* One more form for this process, before it has threads: a text in which this character stands for a number. */
#define QL_RANK_IN_FORM '\1'
void ql_labels_add_form(const char *form);

static inline struct ql_labels ql_labels_of(ql_span text)
{
    struct ql_labels labels;
    ql_read_labels(&labels, text);
    return labels;
}

static inline ql_span ql_without_labels(ql_span text)
{
    return ql_span_from(text, ql_labels_of(text).length);
}

#endif

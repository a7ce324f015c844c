/* Parses labels: what a launcher puts before a rank's line, such as "[rank0]:", srun's "3: " or Ray's "(f pid=1) ". */
#ifndef QL_READING_LABEL_H
#define QL_READING_LABEL_H

#include "base/span.h"

enum { QL_NO_LABEL_RANK = -1 };

/* All the labels at the start of a line. Launchers nest, so there may be several. */
struct ql_labels {
    size_t length;
    /* Identifies the printing process. Ignores a time or a stream name in a label. 0 without a label. */
    uint64_t hash;
    /* The rank in the innermost label that has one. torchrun's is a local rank, so only `hash` is unique in a job. */
    int rank;
    /* False if every label could be a program's own numbering: "3: ", "[3] ", "[fold3]:". */
    bool is_certain;
    bool names_worker; /* a label names a process that is not a rank, as Ray's labels do */
};

void ql_read_labels(struct ql_labels *labels, ql_span text);
/* Parses only the first label, which the outermost launcher added. */
struct ql_labels ql_outer_label_of(ql_span text);
/* Returns the start of the labels that end at offset `end`, or `end` if no label ends there. */
size_t ql_labels_start(ql_span text, size_t end);

/* Sets this process's one custom label form; call before threads exist. QL_RANK_IN_FORM marks the rank in `form`. */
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

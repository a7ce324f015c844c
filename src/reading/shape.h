/* Two ways in which lines are the same. All texts here are without labels. */
#ifndef QL_READING_SHAPE_H
#define QL_READING_SHAPE_H

#include "reading/prefix.h"

enum { QL_SHAPE_FIGURES = 8 };

/* The text with its stamps, numbers and addresses masked, and runs of blanks as one. A status stays. */
struct ql_shape {
    uint64_t hash;
    uint8_t figure_count;
    bool depends_on_digits; /* so the same text with other digits may have another shape */
    /* Where each masked number stands. The last reaches over all further ones. */
    struct ql_figure {
        uint32_t start;
        uint32_t end;
    } figures[QL_SHAPE_FIGURES];
};

struct ql_shape ql_shape_of(ql_span text, const struct ql_prefix *prefix);
/* Tells the values of one of that text's figures apart. */
uint64_t ql_figure_hash(ql_span text, struct ql_figure figure);
/* Without stamps and pids. Other numbers count, and so do dates and times in the message. */
uint64_t ql_stampless_hash(ql_span text, const struct ql_prefix *prefix);
/* Of the words alone. Units are left out, as they change with a number's size. */
uint64_t ql_wording_hash(ql_span text);
/* How much of the start of `text` has the shape of all of `model`; 0 if none has. */
size_t ql_shape_prefix_length(ql_span text, ql_span model);

#endif

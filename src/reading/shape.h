/* A line's shape is its text with numbers and addresses masked, and runs of blanks as one. */
#ifndef QL_READING_SHAPE_H
#define QL_READING_SHAPE_H

#include "base/span.h"

/* The length of the number or address at `offset` (12, -0.5e-3, 0x7f3a, 9f86d081, a UUID), or 0. */
size_t ql_number_length(ql_span text, size_t offset);
uint64_t ql_shape_hash(ql_span text);
/* How much of the start of `text` has the shape of all of `model`; 0 if none has. */
size_t ql_shape_prefix_length(ql_span text, ql_span model);
/* Without dates, times of day and pids. Other numbers count. */
uint64_t ql_timeless_hash(ql_span text);
/* Also without labels, but for those such as "3: ", which may be the line's own numbering. */
uint64_t ql_text_hash(ql_span text);
/* Whether it has a fraction or a percentage, or is a row of numbers. */
bool ql_may_be_result(ql_span text);

#endif

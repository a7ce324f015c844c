/* Lines that differ only in numbers, dates and the length of a bar are one row, and one rule mutes them. */
#ifndef QL_CLI_TOP_SHAPE_H
#define QL_CLI_TOP_SHAPE_H

#include "base/span.h"

/* A bit for each of a line's varying parts, from the first; the last bit stands for all further ones. */
typedef uint64_t ql_part_set;

/* `text` is without labels. Adds the parts that are more than digits to `loose`. */
uint64_t ql_row_key(ql_span text, ql_part_set *loose);
/* A rule that drops the lines with this one's key. From malloc. */
char *ql_muting_rule(ql_span text, bool is_cut, ql_part_set loose);

#endif

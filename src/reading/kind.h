/* Classifies a line by its words and numbers. rules/rule.h lists the kinds. In doubt, a line is a result. */
#ifndef QL_READING_KIND_H
#define QL_READING_KIND_H

#include "reading/prefix.h"

/* Internal kinds, which rules cannot name. */
enum {
    QL_IS_LOGGED = 1 << QL_KIND_COUNT, /* a logger's prefix with a level, followed by a message in words */
    QL_IS_CAPTION = QL_IS_LOGGED << 1, /* a result that only introduces the next line, such as "Results of trial 4:" */
    QL_HAS_NAN = QL_IS_CAPTION << 1,
    QL_HAS_COUNT = QL_HAS_NAN << 1, /* a loop counter, such as "epoch 3" */
};
_Static_assert(QL_HAS_COUNT <= UINT16_MAX, "rules and the reading cache hold the kinds in 16 bits");
enum { QL_TROUBLE_OR_FAILURE = 1 << QL_KIND_TROUBLE | 1 << QL_KIND_FAILURE };

/* Returns a bit for each kind that the text alone shows. `text` has no labels, and `prefix` is the prefix of `text`. */
unsigned ql_kinds_in(ql_span text, const struct ql_prefix *prefix);
/* Whether the number at `offset` is an exit code, signal, errno or HTTP status. `length` is its ql_number_length. */
bool ql_is_status(ql_span text, size_t offset, size_t length);

#endif

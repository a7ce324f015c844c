/* What a line's wording says that it is. rules/rule.h names the kinds, and docs/rules.md explains them. */
#ifndef QL_READING_KIND_H
#define QL_READING_KIND_H

#include "reading/prefix.h"

/* Kinds that rules cannot name. */
enum {
    QL_IS_LOGGED = 1 << QL_KIND_COUNT, /* a logger's prefix with a level, and then a message in words */
    QL_IS_LABEL = QL_IS_LOGGED << 1,   /* a result that only says what the next line is about */
    QL_HAS_NAN = QL_IS_LABEL << 1,
    QL_HAS_COUNT = QL_HAS_NAN << 1, /* such as "epoch 3" */
};
enum { QL_SOUNDS_BAD = 1 << QL_KIND_TROUBLE | 1 << QL_KIND_FAILURE };

/* A bit for each ql_kind that the text shows by itself. It is without labels, and the prefix is its own. */
unsigned ql_kinds_in(ql_span text, const struct ql_prefix *prefix);
/* Whether the number at this offset, as long as ql_number_length says, is an exit code, a signal, an errno or an HTTP
 * status. */
bool ql_is_status(ql_span text, size_t offset, size_t length);

#endif

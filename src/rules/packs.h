/* The files of rules/, built in. */
#ifndef QL_RULES_PACKS_H
#define QL_RULES_PACKS_H

#include "base/span.h"

/* Arrays of these end with a NULL name. */
struct ql_pack {
    const char *name;
    const char *text;
    size_t length;
};

/* As written, with comments and examples. */
extern const struct ql_pack ql_packs[];
/* With examples and all comments but those of auto blanked, so that a host maps and parses only rules. Line numbers
 * stay. */
extern const struct ql_pack ql_lean_packs[];

const struct ql_pack *ql_find_pack(const struct ql_pack *packs, ql_span name);
/* The sentence above a rule of the pack auto, whose patterns tell a reader little. Empty for any other name. */
ql_span ql_what_it_hides(ql_span rule_name);

#endif

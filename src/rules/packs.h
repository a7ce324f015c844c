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
/* With comments and examples blanked, so that a host maps and parses only rules. Line numbers stay. */
extern const struct ql_pack ql_lean_packs[];

#endif

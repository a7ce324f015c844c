/* The packs: the files of the top-level rules/ folder, embedded by scripts/embed-packs. */
#ifndef QL_RULES_PACKS_H
#define QL_RULES_PACKS_H

#include "base/span.h"

/* An array of packs ends with a NULL name. */
struct ql_pack {
    const char *name;
    const char *text;
    size_t length;
};

/* The packs as written, with comments and examples. */
extern const struct ql_pack ql_packs[];
/* The packs for hosts: examples and comments are blanked, but line numbers and the comments of `auto` stay. */
extern const struct ql_pack ql_lean_packs[];

const struct ql_pack *ql_find_pack(const struct ql_pack *packs, ql_span name);
/* Returns the comment above a rule of the pack auto, which says more than its pattern. Empty for other rules. */
ql_span ql_auto_rule_description(ql_span rule_name);

#endif

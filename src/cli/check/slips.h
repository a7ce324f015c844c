/* Patterns that are valid, but hardly what their author meant. */
#ifndef QL_CLI_CHECK_SLIPS_H
#define QL_CLI_CHECK_SLIPS_H

#include "rules/rule.h"

/* Adds to the problems of `warnings`. The built-in packs are left alone. */
void ql_warn_of_mistakes(const struct ql_ruleset *set, struct ql_ruleset *warnings);

#endif

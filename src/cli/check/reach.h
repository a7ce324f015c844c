/* Finds unreachable rules: those whose every line is decided by another rule. */
#ifndef QL_CLI_CHECK_REACH_H
#define QL_CLI_CHECK_REACH_H

#include "rules/rule.h"

/* Adds to the problems of `warnings`, only for rules that are provably unreachable. Skips the packs' rules. */
void ql_warn_of_unreachable(const struct ql_ruleset *set, struct ql_ruleset *warnings);

#endif

/* Rules that no line can reach, because another rule decides all that they match. */
#ifndef QL_CLI_CHECK_REACH_H
#define QL_CLI_CHECK_REACH_H

#include "rules/rule.h"

/* Adds to the problems of `warnings`, only where it is certain. The built-in packs are left alone. */
void ql_warn_of_unreachable(const struct ql_ruleset *set, struct ql_ruleset *warnings);

#endif

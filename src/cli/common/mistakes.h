/* Finds patterns that are valid but probably not what their author meant. */
#ifndef QL_CLI_COMMON_MISTAKES_H
#define QL_CLI_COMMON_MISTAKES_H

#include "rules/rule.h"

/* Adds to the problems of `warnings`. Skips the packs' rules. */
void ql_warn_of_mistakes(const struct ql_ruleset *set, struct ql_ruleset *warnings);
/* Prints those warnings, for a command that is about to use the rules. */
void ql_report_mistakes(const struct ql_ruleset *set);

#endif

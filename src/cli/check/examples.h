/* Runs a ruleset's `expect` examples. */
#ifndef QL_CLI_CHECK_EXAMPLES_H
#define QL_CLI_CHECK_EXAMPLES_H

#include "rules/rule.h"

/* Adds a problem to `findings` for each example that fails, and returns how many it ran. The set must be sound. */
size_t ql_check_examples(const struct ql_ruleset *set, struct ql_ruleset *failures);

#endif

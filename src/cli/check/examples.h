/*
 * Runs a ruleset's `expect` examples, independently of the user's environment. Each example is judged alone, with every
 * limit reached, and a line that is cut or redirected counts as hidden. `expect shown` must hold on both streams, at
 * rank 0, with no variable set, and for a program, thread and library that no rule names. `expect hidden` must hold on
 * either stream, with the conditions of all rules but `keep` taken as met.
 */
#ifndef QL_CLI_CHECK_EXAMPLES_H
#define QL_CLI_CHECK_EXAMPLES_H

#include "rules/rule.h"

/* Adds a problem to `findings` for each example that fails, and returns the number run. `set` must have no errors. */
size_t ql_check_examples(const struct ql_ruleset *set, struct ql_ruleset *failures);

#endif

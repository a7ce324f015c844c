/* `show --counts`: prints a run's counts by rule. */
#ifndef QL_CLI_SHOW_COUNTS_H
#define QL_CLI_SHOW_COUNTS_H

#include "cli/runs/choice.h"

/* Reads a live run's shared memory, or else stats.json. Prints an error and returns false on failure. */
bool ql_show_counts(const struct ql_choice *choice);

#endif

/* A run's counts by rule, as a table. */
#ifndef QL_CLI_SHOW_COUNTS_H
#define QL_CLI_SHOW_COUNTS_H

#include "cli/runs/choice.h"

/* From the run's memory while it lasts, else from its stats.json. False after saying what is wrong. */
bool ql_show_counts(const struct ql_choice *choice);

#endif

/* `wait --silent`. Other machines save their records only periodically, so their silence is detected late. */
#ifndef QL_CLI_WAIT_SILENCE_H
#define QL_CLI_WAIT_SILENCE_H

#include "cause/diagnosis.h"
#include "cli/runs/choice.h"

/* Prints an error and returns false if the run has ranks on other machines, but no folder to see them through. */
bool ql_silence_is_detectable(const struct ql_choice *choice);
/* Prints the ranks that have been silent for `limit_ms`, and returns whether there are any. */
bool ql_silence_report(const struct ql_diagnosis *diagnosis, uint64_t limit_ms, uint64_t waited_ms,
                       struct ql_arena *arena);

#endif

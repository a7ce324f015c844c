/* Waiting for a rank that prints nothing. */
#ifndef QL_CLI_WAIT_SILENCE_H
#define QL_CLI_WAIT_SILENCE_H

#include "cause/diagnosis.h"
#include "cli/runs/choice.h"

/* False after telling the user why silence cannot be told in this run. */
bool ql_silence_is_detectable(const struct ql_choice *choice);
/* Prints who has been silent for `limit_ms`, if anyone has. */
bool ql_silence_report(const struct ql_diagnosis *diagnosis, uint64_t limit_ms, uint64_t waited_ms,
                       struct ql_arena *arena);

#endif

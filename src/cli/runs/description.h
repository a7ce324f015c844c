/* Reads a run's description: the run.json in its folder. */
#ifndef QL_CLI_RUNS_DESCRIPTION_H
#define QL_CLI_RUNS_DESCRIPTION_H

#include "base/arena.h"

/* Empty where there is no folder, or no whole JSON object in its run.json. */
ql_span ql_description_read(const char *folder, struct ql_arena *arena);
/* A string's text, and any other value as it stands. Null is empty. */
ql_span ql_description_text(ql_span value, struct ql_arena *arena);
/* To the second; 0 if it is no time. */
uint64_t ql_description_time_ns(ql_span value);

#endif

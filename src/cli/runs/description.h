/* Reads a run's description: the run.json in its folder. */
#ifndef QL_CLI_RUNS_DESCRIPTION_H
#define QL_CLI_RUNS_DESCRIPTION_H

#include "base/arena.h"

/* Returns the JSON text. It is empty if run.json is missing or malformed. */
ql_span ql_description_read(const char *folder, struct ql_arena *arena);
/* Decodes a JSON string. null gives empty text, and any other value is returned unchanged. */
ql_span ql_description_text(ql_span value, struct ql_arena *arena);
/* Parses a JSON timestamp, to the second. Returns 0 for any other value. */
uint64_t ql_description_time_ns(ql_span value);

#endif

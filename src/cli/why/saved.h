/* Finds the root cause, each rank's last line and the warnings in a saved log, in one pass. */
#ifndef QL_CLI_WHY_SAVED_H
#define QL_CLI_WHY_SAVED_H

#include "cause/diagnosis.h"

/* `path` may be "-". Prints an error and returns false if the file is unreadable, empty or binary. */
bool ql_diagnose_saved_log(const char *path, struct ql_cause_patterns *patterns, struct ql_arena *arena,
                           struct ql_diagnosis *diagnosis);

#endif

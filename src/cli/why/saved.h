#ifndef QL_CLI_WHY_SAVED_H
#define QL_CLI_WHY_SAVED_H

#include "cause/diagnosis.h"

/* `path` may be "-". False after telling the user that the file is unreadable, empty or binary. */
bool ql_diagnose_saved_log(const char *path, struct ql_wordings *patterns, struct ql_arena *arena,
                           struct ql_diagnosis *diagnosis);

#endif

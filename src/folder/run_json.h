/* Writes run.json, which describes a run's command, machine and environment. */
#ifndef QL_FOLDER_RUN_JSON_H
#define QL_FOLDER_RUN_JSON_H

#include "base/span.h"

#define QL_RUN_JSON_FORMAT 1
enum { QL_RUN_JSON_BYTES = 8 * 1024 * 1024 };

/* Needs a large stack. */
void ql_run_json_write(const char *folder);

enum ql_git_state { QL_GIT_UNKNOWN, QL_GIT_CLEAN, QL_GIT_DIRTY };
/* Only `quietlog run` may start git. It stores the result for whichever process creates the folder. */
void ql_run_json_set_git_state(enum ql_git_state state);

#endif

/* Whether the work tree differs from its commit, which only git itself can tell. */
#ifndef QL_CLI_RUN_GIT_STATE_H
#define QL_CLI_RUN_GIT_STATE_H

#include "folder/run_json.h"

/* Of tracked files only. Unknown where git is missing, fails or is slow. It leaves no child and no signal behind. */
enum ql_git_state ql_query_git_state(const char *directory);

#endif

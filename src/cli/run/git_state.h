/* Runs `git status` for the member git.dirty of run.json. Only git itself can compare the work tree. */
#ifndef QL_CLI_RUN_GIT_STATE_H
#define QL_CLI_RUN_GIT_STATE_H

#include "folder/run_json.h"

/* Covers tracked files only. Unknown if git is missing, fails or times out. Leaves no child or pending SIGCHLD. */
enum ql_git_state ql_query_git_state(const char *directory);

#endif

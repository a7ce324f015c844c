/* Reads the checked-out commit from the repository's files, because the library must not start a process. */
#ifndef QL_FOLDER_GIT_H
#define QL_FOLDER_GIT_H

#include "base/arena.h"

/* `commit` is empty before the first commit, and `branch` is empty when HEAD is detached. */
struct ql_git_head {
    ql_span commit;
    ql_span branch;
};

/* False outside a repository. */
bool ql_git_read_head(const char *directory, struct ql_git_head *head, struct ql_arena *arena);

#endif

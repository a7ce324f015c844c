/* A `copy` rule puts a line in a second file. This tells such a copy from a line that was printed again. */
#ifndef QL_CLI_SHOW_COPIES_H
#define QL_CLI_SHOW_COPIES_H

#include "cli/show/source.h"

struct ql_copies;

/* Learns from the folder's rules which files hold copies. */
struct ql_copies *ql_copies_new(const char *folder);

/* Sets the copy_set of a source that has not been read yet. */
void ql_copies_add_log(struct ql_copies *copies, struct ql_log_cursor *cursor);
/* Whether the source's record already came from another file. Memory is fixed: in doubt it is false. */
bool ql_copies_is_repeat(struct ql_copies *copies, const struct ql_log_cursor *cursor);

#endif

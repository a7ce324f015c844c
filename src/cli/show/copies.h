/* Distinguishes the duplicate that a `copy` rule put in a second file from a line that the job printed twice. */
#ifndef QL_CLI_SHOW_COPIES_H
#define QL_CLI_SHOW_COPIES_H

#include "cli/show/cursor.h"

struct ql_copies;

/* Reads the folder's rules to find which files hold copies. */
struct ql_copies *ql_copies_new(const char *folder);

/* Sets the copy_set of a cursor that has not been read yet. */
void ql_copies_add_log(struct ql_copies *copies, struct ql_log_cursor *cursor);
/* Whether the cursor's entry already came from another file. The table is bounded, so a repeat may be missed. */
bool ql_copies_is_repeat(struct ql_copies *copies, const struct ql_log_cursor *cursor);

#endif

/* Leaving the run: each process saves its counts, and the last process also prints the closing summary. */
#ifndef QL_LIFECYCLE_LEAVE_H
#define QL_LIFECYCLE_LEAVE_H

#include <stdbool.h>

/* Refreshes the folder's `rules` and stats.json, if the run has a folder. Inside exclusive work. */
void ql_run_save(void);
/* `has_counted` says that this process added to the counts, so stats.json must be rewritten. */
void ql_run_leave(bool has_counted);

#endif

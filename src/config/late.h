/* Detects a rules file that appears, after the run has started, at one of the paths of discovery.c. */
#ifndef QL_CONFIG_LATE_H
#define QL_CONFIG_LATE_H

#include "base/arena.h"

/* If a new file takes precedence over the one in use, puts its path in the shared memory. Opens no file. */
void ql_late_file_check(void);
/* Adopts the path in the shared memory for this process. Call inside exclusive work. */
void ql_late_file_load(struct ql_arena *arena);
/* The adopted path, or else the file that was found at the start, or "". */
const char *ql_late_file_or_found(void);

#endif

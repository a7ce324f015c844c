/* A rules file that appears, after the start, in a place where the run looked for one. */
#ifndef QL_CONFIG_LATE_H
#define QL_CONFIG_LATE_H

#include "base/arena.h"

/* Tells the run's other processes of one that comes before the file in use. Opens nothing. */
void ql_late_file_look(void);
/* Makes what the run was told this process's file. Inside exclusive work. */
void ql_late_file_take_up(struct ql_arena *arena);
/* That file, or else the one that was found at the start, or "". */
const char *ql_late_file_or_found(void);

#endif

/* A process's end goes into its record. No silent death: a note repeats its last lines where they went to a file. */
#ifndef QL_LIFECYCLE_DEATH_H
#define QL_LIFECYCLE_DEATH_H

#include "cause/record.h"

/* A main process has its record, and a place in the folder, before it prints. */
void ql_record_start(void);
/* The program that this process becomes may not have the library. */
void ql_record_exec(bool has_failed);
/* Of this process, or in the relay of its program. */
void ql_record_end(struct ql_exit exit);
/* abort() may end the process where no hook sees it, and the host may also survive it. */
void ql_record_abort(void);
/* Whether a death now might bring a note. */
bool ql_may_note_death(void);

#endif

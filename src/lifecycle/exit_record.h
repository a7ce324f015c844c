/*
 * Records a process's start and end. If a failed process's last lines were moved to a file, the failure note repeats
 * them on stderr. SIGKILL runs no handler, so only the relay can print a note for that signal.
 */
#ifndef QL_LIFECYCLE_EXIT_RECORD_H
#define QL_LIFECYCLE_EXIT_RECORD_H

#include "cause/record.h"

/* Gives a main process its record, also in the folder, before the process prints. */
void ql_record_start(void);
/* Call around exec. The new program may not load the library, so its end may go unrecorded. */
void ql_record_exec(bool has_failed);
/* Records the end of this process or, in the relay, of the relayed program. */
void ql_record_end(struct ql_exit exit);
/* Prints the note but records no end: abort() may kill the process past every hook, or the host may survive it. */
void ql_record_abort(void);

#endif

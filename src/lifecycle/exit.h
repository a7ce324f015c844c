/* Flushes and cleans up as a thread or the process ends. */
#ifndef QL_LIFECYCLE_EXIT_H
#define QL_LIFECYCLE_EXIT_H

#include "lifecycle/exit_record.h"

void ql_thread_end(void *unused);
/* Waits only briefly for the reader, since a watchdog may be aborting because the stream is stuck. */
void ql_flush_before_abort(void);
/* Flushes, stops holding text, and leaves the run. Safe to call more than once. */
void ql_process_end(struct ql_exit exit);

#endif

/* What is done as a thread or the process ends. */
#ifndef QL_LIFECYCLE_END_H
#define QL_LIFECYCLE_END_H

#include "lifecycle/death.h"

void ql_thread_end(void *unused);
/* Without waiting long: a watchdog may abort because the stream is stuck. */
void ql_flush_before_abort(void);
/* Flushes, stops holding, and leaves the run. More than once does no harm. */
void ql_process_end(struct ql_exit exit);

#endif

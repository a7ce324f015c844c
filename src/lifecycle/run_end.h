/* Reports how a run ended: in run.json and, under --auto, at the end of its log. Inside exclusive work. */
#ifndef QL_LIFECYCLE_RUN_END_H
#define QL_LIFECYCLE_RUN_END_H

#include "shm/members.h"

/* True once if this is the run's first process and has failed. It must report, as the others may never exit. */
bool ql_first_process_has_failed(void);
/* Called by each process that leaves the run. */
void ql_save_records_at_end(enum ql_leaving leaving);
/* Called by the process that ends the run, or that ends a command of a script under `quietlog env`. */
void ql_report_run_end(enum ql_leaving leaving);

/* Updates the folder of a killed run that ql_shared_sweep has found. */
void ql_recover_killed_run(void);

#endif

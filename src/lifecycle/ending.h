/* What a run says of its own end: in run.json, and under --auto as the last lines of its log. Inside exclusive work. */
#ifndef QL_LIFECYCLE_ENDING_H
#define QL_LIFECYCLE_ENDING_H

#include "shm/members.h"

/* Whether this process, as it leaves, is the first to make the run a failure. The others may never end. */
bool ql_fails_run_first(void);
/* For each process that leaves. */
void ql_save_records_at_end(enum ql_leaving leaving);
/* For one that ends the run, or a command of its script. */
void ql_tell_ending(enum ql_leaving leaving);

/* For a run that was killed, as ql_shared_sweep finds it: brings its folder up to date. */
void ql_rescue_run(void);

#endif

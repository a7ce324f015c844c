/* What a process does as it leaves the run, and the last one as the run ends. */
#ifndef QL_LIFECYCLE_CLOSING_H
#define QL_LIFECYCLE_CLOSING_H

#include "shm/counters.h"

/* Brings the folder, if there is one, up to date. Inside exclusive work. */
void ql_run_save(void);
/* Renews the counts in the folder if this process added to them; the last to leave also gives the closing notes. */
void ql_run_leave(bool has_counted);

#endif

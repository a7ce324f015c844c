#ifndef QL_PRELOAD_END_H
#define QL_PRELOAD_END_H

void ql_end_with_status(int status);
/* At start-up: looks for runtimes that write and end the process where no hook sees it. */
void ql_detect_unhooked_runtimes(void);

#endif

/* What other hooks need of the hooks that end a process. */
#ifndef QL_PRELOAD_END_H
#define QL_PRELOAD_END_H

void ql_end_with_status(int status);
/* Call at start-up. Nothing is held under a runtime that writes and exits where no hook sees it. */
void ql_detect_unhooked_runtimes(void);

#endif

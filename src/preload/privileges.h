#ifndef QL_PRELOAD_PRIVILEGES_H
#define QL_PRELOAD_PRIVILEGES_H

#include <stdbool.h>

/* Whether this system call changes a thread's privileges or namespaces, or asks that there be only one thread. */
bool ql_needs_timer_pause(long number, long first_argument);
/* Around such a call. The second follows only if the first returned true. */
bool ql_before_privileged_call(void);
void ql_after_privileged_call(long number, long first_argument, long result);

#endif

/* Pauses the timer around a system call that changes privileges or namespaces. */
#ifndef QL_PRELOAD_PRIVILEGES_H
#define QL_PRELOAD_PRIVILEGES_H

#include <stdbool.h>

/* Whether this system call changes a thread's privileges or namespaces, or requires a single thread. */
bool ql_needs_timer_pause(long number, long first_argument);
/* Call these around such a call, the second only if the first returned true. */
bool ql_before_privileged_call(void);
void ql_after_privileged_call(long number, long first_argument, long result);

#endif

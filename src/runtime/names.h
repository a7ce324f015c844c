/* Threads' names, for thread=, {thread} and jsonl. */
#ifndef QL_RUNTIME_NAMES_H
#define QL_RUNTIME_NAMES_H

#include "runtime/lane.h"

/* With the calling thread's lane locked. It asks the kernel each time: a name can change in ways that no hook sees. */
void ql_learn_thread_name(struct ql_lane *lane);
/* In place of the kernel's; empty or NULL goes back to that. */
void ql_name_thread(const char *name);

#endif

/*
 * Shows unfinished lines while the host computes or sleeps. A signal would interrupt the host's calls, so this is a
 * thread: started at first need, deaf to every signal, and gone when idle and across fork.
 */
#ifndef QL_RUNTIME_TIMER_H
#define QL_RUNTIME_TIMER_H

#include "runtime/lane.h"

/* With the lane locked, after giving a channel a deadline. False if nobody will keep it: release the text at once. */
bool ql_timer_watch(struct ql_lane *lane);

/*
 * Before calls that a second thread would upset: fork, unshare, setns. If other threads still need it, it stays: the
 * host has threads anyway then, and starting it again inside a fork handler could deadlock in the host's allocator.
 */
void ql_timer_dismiss(void);
void ql_timer_after_fork(void);
/* The process is ending, so nothing may be held any more. */
void ql_timer_retire(void);
bool ql_timer_is_retired(void);

#endif

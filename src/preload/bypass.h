/* The flush before a process stops itself, for the hook on syscall(2). */
#ifndef QL_PRELOAD_BYPASS_H
#define QL_PRELOAD_BYPASS_H

/* `target` is as for kill(2). */
void ql_before_signal(long target, long signal);

#endif

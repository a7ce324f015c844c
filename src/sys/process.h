/* What the kernel says of processes and threads. Without /proc, answers are "no" or empty. */
#ifndef QL_SYS_PROCESS_H
#define QL_SYS_PROCESS_H

#include "base/span.h"
#include "sys/kernel.h"

static inline int ql_pid(void)
{
    return (int)QL_SYSCALL(getpid, 0);
}

static inline int ql_tid(void)
{
    return (int)QL_SYSCALL(gettid, 0);
}

struct ql_process {
    char name[16];
    char state; /* R, S, Z and so on */
    int parent;
    uint64_t start_ticks;
};

bool ql_process_read(int pid, struct ql_process *process);
/* Whether the process that had this number at `ticks` since boot still runs. */
bool ql_process_lives(int pid, uint64_t ticks);
/* Whether it has the reading end of this pipe open. */
bool ql_process_reads_pipe(int pid, uint64_t pipe_inode);

/* Whether one of the nearest processes above this one has a file of this name mapped. */
bool ql_ancestor_maps(ql_span path);

struct ql_thread_wait {
    bool is_runnable;
    uintptr_t futex; /* the word that it sleeps on, or 0 */
};

struct ql_thread_wait ql_thread_wait_of(int tid);

#endif

/* What the kernel says of processes and threads. Without /proc, answers are "no" or empty. */
#ifndef QL_SYS_PROCESS_H
#define QL_SYS_PROCESS_H

#include "base/arena.h"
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
    char state;        /* R, S, Z and so on */
    bool has_terminal; /* a controlling one */
    int parent;
    unsigned thread_count;
    uint64_t start_ticks;
};

bool ql_process_read(int pid, struct ql_process *process);
/* Replaces `*pid` by its parent, and reads that. False above the first process that can be seen. */
bool ql_process_go_up(int *pid, struct ql_process *process);
/* One of its files in /proc, such as "cmdline". */
ql_span ql_process_file(int pid, const char *name, struct ql_arena *arena);
/* The strings of its "cmdline" or "environ", NULL-ended. NULL if that cannot be read. */
const char *const *ql_process_strings(int pid, const char *name, struct ql_arena *arena);
/* Whether the process that had this number at `ticks` since boot still runs. */
bool ql_process_lives(int pid, uint64_t ticks);
/* Whether it has the reading end of this pipe open. */
bool ql_process_reads_pipe(int pid, uint64_t pipe_inode);

/* Whether any process above this one has a file of this name mapped. */
bool ql_ancestor_maps(ql_span path);

/* Of this process, those that libc does not know included. 0 if that cannot be told. */
unsigned ql_thread_count(void);

struct ql_thread_wait {
    bool is_runnable;
    uintptr_t futex; /* the word that it sleeps on, or 0 */
};

struct ql_thread_wait ql_thread_wait_of(int tid);

#endif

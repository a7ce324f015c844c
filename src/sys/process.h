/* Reads the state of processes and threads from /proc. Without /proc, results are false or empty. */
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
    bool has_terminal; /* a controlling terminal */
    int parent;
    unsigned thread_count;
    uint64_t start_ticks;
};

bool ql_process_read(int pid, struct ql_process *process);
/* Replaces `*pid` by its parent, and reads the parent. False above the topmost visible process. */
bool ql_process_to_parent(int *pid, struct ql_process *process);
/* Reads /proc/PID/NAME. */
ql_span ql_process_file(int pid, const char *name, struct ql_arena *arena);
/* The strings of "cmdline" or "environ", as a NULL-terminated array. NULL on failure. */
const char *const *ql_process_strings(int pid, const char *name, struct ql_arena *arena);
/* Whether the process that had this number at `ticks` since boot still runs. */
bool ql_process_is_alive(int pid, uint64_t ticks);
/* Whether the process has the read end of this pipe open. */
bool ql_process_reads_pipe(int pid, uint64_t pipe_inode);

/* Whether any ancestor of this process has a file with this path mapped. */
bool ql_ancestor_maps(ql_span path);

/* The number of threads in this process, hidden ones included. 0 if unknown. */
unsigned ql_thread_count(void);

struct ql_thread_wait {
    bool is_runnable;
    uintptr_t futex; /* the address that the thread sleeps on, or 0 */
};

struct ql_thread_wait ql_thread_wait_of(int tid);

#endif

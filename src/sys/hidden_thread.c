#include "sys/hidden_thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

#include "sys/clock.h"
#include "sys/process.h"

enum { STACK_BYTES = 64 * 1024, CONTROL_BLOCK_BYTES = 8 * 1024, PAGE_MASK = 4095 };

/* In clone.S. Returns the new thread's id, or -errno. */
long ql_clone(long flags, void *stack_top, atomic_int *tid, void *tls, void *(*work)(void *), void *argument);

QL_THREAD_LOCAL bool ql_has_private_descriptors;
static size_t tls_bytes; /* on each side of the thread pointer: x86-64 has TLS below it, aarch64 above */

static char *thread_pointer(void)
{
    char *pointer;
#if defined(__x86_64__)
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}

void ql_hidden_threads_begin(void)
{
    intptr_t own = (char *)&ql_has_private_descriptors - thread_pointer();
    intptr_t errno_offset = (char *)&errno - thread_pointer();
    size_t reach = (size_t)(own < 0 ? -own : own) + (size_t)(errno_offset < 0 ? -errno_offset : errno_offset);
    tls_bytes = (reach + CONTROL_BLOCK_BYTES + PAGE_MASK) & ~(size_t)PAGE_MASK;
}

/*
 * On x86-64 the thread control block must hold its own address, the stack canary, and the pointer guard that demangles
 * libc's function pointers. Old glibc's clock_gettime needs the pointer guard.
 */
static void *fresh_tls(char *memory)
{
    char *pointer = memory + tls_bytes;
    /* Unlike memset, madvise zeroes the pages without faulting them in. */
    QL_SYSCALL(madvise, memory, 2 * tls_bytes, MADV_DONTNEED);
#if defined(__x86_64__)
    enum { SELF = 0, SELF_AGAIN = 2, STACK_GUARD = 5, POINTER_GUARD = 6 };
    const uintptr_t *own = (const uintptr_t *)(void *)thread_pointer();
    uintptr_t *words = (uintptr_t *)(void *)pointer;
    words[SELF] = words[SELF_AGAIN] = (uintptr_t)pointer;
    words[STACK_GUARD] = own[STACK_GUARD];
    words[POINTER_GUARD] = own[POINTER_GUARD];
#endif
    return pointer;
}

static void wait_for_exit(atomic_int *tid)
{
    for (int seen; (seen = *tid);) {
        QL_SYSCALL(futex, tid, FUTEX_WAIT, seen);
        /* The kernel wakes only one waiter, so wake the others. */
        if (*tid != seen)
            QL_SYSCALL(futex, tid, FUTEX_WAKE, INT_MAX);
    }
}

/* Uses the flags of pthread_create, because Valgrind and qemu accept no others. */
static long clone_thread(char *stack_top, atomic_int *tid, void *tls, void *(*work)(void *), void *argument)
{
    long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS |
                 CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    return ql_clone(flags, stack_top, tid, tls, work, argument);
}

static void *run_hidden(void *argument)
{
    const struct ql_hidden_thread *thread = argument;
    /* libc keeps pointers to the locale's tables in TLS, and such functions as tolower follow them. */
    uselocale(LC_GLOBAL_LOCALE);
    thread->work();
    return NULL;
}

bool ql_hidden_thread_start(struct ql_hidden_thread *thread)
{
    unsigned long mask = ql_mask_signals(SIG_SETMASK, ~0UL);
    long tid = -ENOMEM;
#if QL_IS_INSTRUMENTED
    pthread_t known;
    tid = pthread_create(&known, NULL, run_hidden, thread) ? -EAGAIN : pthread_detach(known);
    (void)fresh_tls;
#else
    wait_for_exit(&thread->tid);
    if (thread->memory || (thread->memory = ql_map(STACK_BYTES + 2 * tls_bytes))) {
        char *stack_top = thread->memory + STACK_BYTES;
        tid = clone_thread(stack_top, &thread->tid, fresh_tls(stack_top), run_hidden, thread);
    }
#endif
    if (tid > 0)
        thread->last_tid = (int)tid;
    ql_mask_signals(SIG_SETMASK, mask);
    return tid >= 0;
}

static void wait_until_gone(int tid)
{
    /* A debugger may keep the exited thread listed, so the wait is bounded. */
    enum { STEP_US = 20, MAX_STEPS = 5000 };
    for (int step = 0; step < MAX_STEPS && tid && QL_SYSCALL(tgkill, ql_pid(), tid, 0) == 0; step++)
        ql_sleep_us(STEP_US);
}

void ql_hidden_thread_join(struct ql_hidden_thread *thread)
{
    wait_for_exit(&thread->tid);
    wait_until_gone(atomic_exchange(&thread->last_tid, 0));
}

struct private_fd_work {
    int highest_fd;
    void (*work)(void *);
    void *argument;
};

static void *run_with_private_fds(void *argument)
{
    enum { UNSHARE_FIRST = 2 }; /* CLOSE_RANGE_UNSHARE (Linux 5.9) copies only the descriptors that stay open */
    const struct private_fd_work *call = argument;
    if (QL_SYSCALL(close_range, call->highest_fd + 1, ~0U, UNSHARE_FIRST) < 0)
        QL_SYSCALL(unshare, CLONE_FILES);
    ql_has_private_descriptors = true;
    call->work(call->argument);
    ql_has_private_descriptors = false;
    return NULL;
}

void ql_with_private_descriptors(int highest_fd, void (*work)(void *), void *argument)
{
    struct private_fd_work call = {highest_fd, work, argument};
    atomic_int running = 0;
    char *stack = QL_IS_INSTRUMENTED ? NULL : ql_map(STACK_BYTES);
    /* A handler on the calling thread would share its TLS with the work. */
    unsigned long mask = ql_mask_signals(SIG_SETMASK, ~0UL);
    long tid =
        stack ? clone_thread(stack + STACK_BYTES, &running, thread_pointer(), run_with_private_fds, &call) : -ENOMEM;
    wait_for_exit(&running);
    ql_mask_signals(SIG_SETMASK, mask);
    if (tid > 0)
        wait_until_gone((int)tid);
    else
        work(argument);
    if (stack)
        ql_unmap(stack, STACK_BYTES);
}

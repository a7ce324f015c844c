#include "sys/os.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#include "base/span.h"
#include "sys/clock.h"
#include "sys/kernel.h"

enum { STACK_BYTES = 1024 * 1024, GUARD_BYTES = 64 * 1024, LAST_ERRNO = 4095, RETRY_NS = 50 * 1000 * 1000 };
enum { FREE, TAKEN, CONTENDED };

/* In stack.S. */
void ql_call_on_stack(void *argument, void (*work)(void *), void *stack_top);

static atomic_int lock;
static unsigned long mask_before;
static char *stack;
static bool is_on_own_stack;
static QL_THREAD_LOCAL unsigned depth;

/* The kernel's struct sigaction, on x86-64 and aarch64. */
struct kernel_action {
    uintptr_t handler; /* 0 for the default */
    unsigned long rest[3];
};

static const int termination_signals[] = {SIGTERM, SIGINT, SIGHUP};
static _Atomic uintptr_t own_fatal_handler;
static struct {
    unsigned depth;
    unsigned long unblocked;
    unsigned long replaced;
    struct kernel_action actions[QL_COUNT(termination_signals)];
} killable;

static bool swap_action(int signal, const struct kernel_action *action, struct kernel_action *before)
{
    if (before)
        *before = (struct kernel_action){0};
    return QL_SYSCALL(rt_sigaction, signal, action, before, QL_SIGNAL_SET_BYTES) == 0;
}

void *ql_map(size_t bytes)
{
    enum { ACCESS = PROT_READ | PROT_WRITE, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };
    long address = QL_IS_INSTRUMENTED ? (long)mmap(NULL, bytes, ACCESS, FLAGS, -1, 0)
                                      : QL_SYSCALL(mmap, NULL, bytes, ACCESS, FLAGS, -1);
    return address < 0 && address >= -LAST_ERRNO ? NULL : (void *)address;
}

void ql_unmap(void *memory, size_t bytes)
{
    QL_SYSCALL(munmap, memory, bytes);
}

void ql_exclusive_enter(void)
{
    if (depth) {
        depth++;
        return;
    }
    /* A fault with its signal blocked would kill the host without running the host's crash handler. */
    unsigned long blocked = ~(QL_SIGNAL_BIT(SIGSEGV) | QL_SIGNAL_BIT(SIGBUS) | QL_SIGNAL_BIT(SIGSYS));
    unsigned long before = ql_mask_signals(SIG_BLOCK, blocked);
    int state = FREE;
    if (!atomic_compare_exchange_strong(&lock, &state, TAKEN)) {
        while (atomic_exchange(&lock, CONTENDED) != FREE) {
            /*
             * The holder may stall, so allow signals. Time out, as a woken waiter may longjmp without waking the next.
             */
            struct timespec timeout = {.tv_nsec = RETRY_NS};
            ql_mask_signals(SIG_SETMASK, before);
            QL_SYSCALL(futex, &lock, FUTEX_WAIT_PRIVATE, CONTENDED, &timeout);
            before = ql_mask_signals(SIG_BLOCK, blocked);
        }
    }
    mask_before = before;
    depth = 1;
}

void ql_exclusive_leave(void)
{
    if (--depth)
        return;
    unsigned long before = mask_before;
    if (atomic_exchange(&lock, FREE) == CONTENDED)
        QL_SYSCALL(futex, &lock, FUTEX_WAKE_PRIVATE, 1);
    ql_mask_signals(SIG_SETMASK, before);
}

bool ql_exclusive_after_fork(void)
{
    if (depth || atomic_exchange(&lock, FREE) == FREE)
        return false;
    is_on_own_stack = false;
    killable.depth = 0;
    return true;
}

bool ql_is_exclusive(void)
{
    return depth > 0;
}

bool ql_exclusive_is_taken(void)
{
    return lock != FREE;
}

void ql_exclusively(void (*work)(void *), void *argument)
{
    ql_exclusive_enter();
    if (!stack && (stack = ql_map(STACK_BYTES)))
        QL_SYSCALL(mprotect, stack, GUARD_BYTES, PROT_NONE);
    if (stack && !is_on_own_stack) {
        is_on_own_stack = true;
        ql_call_on_stack(argument, work, stack + STACK_BYTES);
        is_on_own_stack = false;
    } else {
        work(argument);
    }
    ql_exclusive_leave();
}

void ql_killable_set_fatal_handler(void (*fatal_handler)(int, siginfo_t *, void *))
{
    own_fatal_handler = (uintptr_t)fatal_handler;
}

void ql_killable_begin(void)
{
    if (!depth || killable.depth++)
        return;
    killable.unblocked = killable.replaced = 0;
    for (size_t i = 0; i < QL_COUNT(termination_signals); i++) {
        int signal = termination_signals[i];
        struct kernel_action *action = &killable.actions[i];
        if ((mask_before & QL_SIGNAL_BIT(signal)) || !swap_action(signal, NULL, action))
            continue;
        if (action->handler && action->handler == own_fatal_handler) {
            swap_action(signal, &(struct kernel_action){0}, action);
            killable.replaced |= QL_SIGNAL_BIT(signal);
        } else if (action->handler) {
            continue;
        }
        killable.unblocked |= QL_SIGNAL_BIT(signal);
    }
    ql_mask_signals(SIG_UNBLOCK, killable.unblocked);
}

void ql_killable_end(void)
{
    if (!depth || --killable.depth)
        return;
    ql_mask_signals(SIG_BLOCK, killable.unblocked);
    for (size_t i = 0; i < QL_COUNT(termination_signals); i++) {
        struct kernel_action meanwhile;
        /* Another thread may have installed a handler in between. */
        if ((killable.replaced & QL_SIGNAL_BIT(termination_signals[i])) &&
            swap_action(termination_signals[i], &killable.actions[i], &meanwhile) && meanwhile.handler)
            swap_action(termination_signals[i], &meanwhile, NULL);
    }
}

void ql_on_fresh_stack(void (*work)(void *), void *argument)
{
    enum { FRESH_BYTES = 128 * 1024 };
    char *fresh = ql_map(FRESH_BYTES);
    if (!fresh) {
        work(argument);
        return;
    }
    ql_call_on_stack(argument, work, fresh + FRESH_BYTES);
    ql_unmap(fresh, FRESH_BYTES);
}

static uint64_t own_cpu_ns(void)
{
    return ql_thread_cpu_ns(0);
}

const struct ql_platform ql_os = {ql_map, ql_unmap, ql_exclusively, own_cpu_ns};

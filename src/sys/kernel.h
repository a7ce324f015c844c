/*
 * Raw system calls. They return -errno and leave the host's errno alone, are not cancellation points, bypass all
 * interposed hooks, and do not depend on the version of glibc.
 */
#ifndef QL_SYS_KERNEL_H
#define QL_SYS_KERNEL_H

#include <errno.h>
#include <sys/syscall.h>

/* These calls are newer than the kernel headers that go with glibc 2.17. */
#if defined(__x86_64__)
#define QL_NUMBER(on_x86_64, on_aarch64) (on_x86_64)
#else
#define QL_NUMBER(on_x86_64, on_aarch64) (on_aarch64)
#endif
#ifndef SYS_execveat
#define SYS_execveat QL_NUMBER(322, 281)
#endif
#ifndef SYS_copy_file_range
#define SYS_copy_file_range QL_NUMBER(326, 285)
#endif
#ifndef SYS_pwritev2
#define SYS_pwritev2 QL_NUMBER(328, 287)
#endif
#ifndef SYS_statx
#define SYS_statx QL_NUMBER(332, 291)
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

static inline long ql_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#endif
}

/* QL_SYSCALL(write, fd, bytes, length); missing arguments are 0. */
#define QL_SYSCALL(name, ...) QL_SYSCALL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define QL_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    ql_syscall6((number), (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* The kernel's own signal set: bit n - 1 is signal n. */
#define QL_SIGNAL_BIT(signal) (1UL << ((signal)-1))
#define QL_SIGNAL_SET_BYTES 8

/* `how` is as for sigprocmask. Returns the mask that the thread had. */
static inline unsigned long ql_mask_signals(int how, unsigned long signals)
{
    unsigned long before = 0;
    QL_SYSCALL(rt_sigprocmask, how, &signals, &before, QL_SIGNAL_SET_BYTES);
    return before;
}

#endif

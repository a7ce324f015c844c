/* Clocks and sleeping. */
#ifndef QL_SYS_CLOCK_H
#define QL_SYS_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { QL_TICKS_PER_SECOND = 100 };

uint64_t ql_timespec_ns(struct timespec time);
/* CLOCK_MONOTONIC_COARSE: the same in all processes of a machine, and accurate to a few milliseconds. */
uint64_t ql_steady_ms(void);
/* CLOCK_MONOTONIC by system call, so that a timeout expires even if the host has frozen libc's clocks. */
uint64_t ql_kernel_clock_us(void);
uint64_t ql_wall_ns(void);
/* In the unit of a process's start time in /proc. */
uint64_t ql_ticks_since_boot(void);
/* `tid` is any thread of this process, or 0 for the caller. */
uint64_t ql_thread_cpu_ns(int tid);
/* A signal may end the sleep early. */
void ql_sleep_us(uint64_t microseconds);

#endif

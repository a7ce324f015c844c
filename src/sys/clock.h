#ifndef QL_SYS_CLOCK_H
#define QL_SYS_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { QL_TICKS_PER_SECOND = 100 };

uint64_t ql_timespec_ns(struct timespec time);
/* Steady, the same in all processes of a machine, and good to a few milliseconds. */
uint64_t ql_steady_ms(void);
/* Asked of the kernel, as a wait must end even where the host has stopped libc's clocks. */
uint64_t ql_true_us(void);
uint64_t ql_wall_ns(void);
/* In the unit of a process's start time in /proc. */
uint64_t ql_ticks_since_boot(void);
/* Of any thread of this process; 0 means the caller. */
uint64_t ql_thread_cpu_ns(int tid);
/* A signal may cut it short. */
void ql_sleep_us(uint64_t microseconds);

#endif

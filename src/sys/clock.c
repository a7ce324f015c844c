#include "sys/clock.h"

#include "base/calendar.h"
#include "sys/kernel.h"

uint64_t ql_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * QL_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return ql_timespec_ns(time);
}

uint64_t ql_steady_ms(void)
{
    return read_clock(CLOCK_MONOTONIC_COARSE) / QL_NS_PER_MS;
}

uint64_t ql_kernel_clock_us(void)
{
    struct timespec time = {0};
    QL_SYSCALL(clock_gettime, CLOCK_MONOTONIC, &time);
    return ql_timespec_ns(time) / 1000;
}

uint64_t ql_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t ql_ticks_since_boot(void)
{
    return read_clock(CLOCK_BOOTTIME) / (QL_NS_PER_SECOND / QL_TICKS_PER_SECOND);
}

uint64_t ql_thread_cpu_ns(int tid)
{
    /* The kernel's encoding of a thread's clock; pthread_getcpuclockid needs a pthread_t that may be gone. */
    enum { SCHEDULED_TIME_OF_THREAD = 6 };
    struct timespec time = {0};
    QL_SYSCALL(clock_gettime, (clockid_t)(~(unsigned)tid << 3 | SCHEDULED_TIME_OF_THREAD), &time);
    return ql_timespec_ns(time);
}

void ql_sleep_us(uint64_t microseconds)
{
    struct timespec time = {(time_t)(microseconds / 1000000), (long)(microseconds % 1000000 * 1000)};
    QL_SYSCALL(nanosleep, &time);
}

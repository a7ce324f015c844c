#include "shm/appends.h"

#include "job/run.h"
#include "shm/file.h"
#include "shm/memory.h"
#include "sys/clock.h"
#include "sys/kernel.h"

/* A slot holds the upper half of the file's identity and the writer's pid, or 0. */
enum { SLOTS = QL_APPEND_TABLE_BYTES / sizeof(uint64_t), SLOTS_PER_CACHE_LINE = 8, MAX_WAIT_MS = 1000 };
#define PID_MASK 0xFFFFFFFFUL

_Atomic uint64_t *ql_append_begin(uint64_t file)
{
    _Atomic uint64_t *slots = ql_shared_table(QL_APPEND_TABLE);
    uint64_t pid = (uint64_t)ql_run.pid;
    for (size_t i = 0; slots && i < SLOTS; i++) {
        _Atomic uint64_t *slot = &slots[(pid * SLOTS_PER_CACHE_LINE + i) % SLOTS];
        uint64_t vacant = 0;
        if (atomic_compare_exchange_strong(slot, &vacant, (file & ~PID_MASK) | pid))
            return slot;
    }
    return NULL;
}

void ql_append_end(_Atomic uint64_t *append)
{
    if (append)
        atomic_store_explicit(append, 0, memory_order_release);
}

void ql_appends_await(uint64_t file)
{
    _Atomic uint64_t *slots = ql_shared_table(QL_APPEND_TABLE);
    uint64_t deadline_ms = ql_steady_ms() + MAX_WAIT_MS;
    for (size_t i = 0; slots && i < SLOTS; i++) {
        for (uint64_t entry; (entry = slots[i]);) {
            bool is_this_file = (entry & ~PID_MASK) == (file & ~PID_MASK);
            if (QL_SYSCALL(kill, entry & PID_MASK, 0) == -ESRCH || (is_this_file && ql_steady_ms() > deadline_ms))
                atomic_compare_exchange_strong(&slots[i], &entry, 0);
            else if (is_this_file)
                ql_sleep_us(200);
            else
                break;
        }
    }
}

int ql_appends_open_lock(void)
{
    return ql_shared_reopen();
}

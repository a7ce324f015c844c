#include "runtime/private_fds.h"

#include <signal.h>
#include <sys/resource.h>

#include "run/shared.h"
#include "run/streams.h"
#include "runtime/thread.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum {
    MAX_SLOTS = 64,
    HOST_FDS_PER_SLOT = 16,
    HIGHEST_FD = 1024, /* higher numbers would only grow the kernel's table */
    RECHECK_MS = 1000,
    MAX_WAIT_FOR_USERS_MS = 2000,
};

struct slot {
    _Alignas(QL_CACHE_LINE_BYTES) atomic_uint users;
    int fd; /* 0 when the slot is free; changed only inside exclusive work, with no key and no users */
    _Atomic uint64_t checked_ms;
};

QL_BULKY static _Atomic uint64_t keys[MAX_SLOTS];
QL_BULKY static struct slot slots[MAX_SLOTS];
static atomic_bool has_any;

int ql_append_unnoticed(int fd, ql_span bytes)
{
    ql_thread.writes_own_file = true;
    atomic_signal_fence(memory_order_seq_cst);
    int result = ql_write_all(fd, bytes);
    atomic_signal_fence(memory_order_seq_cst);
    ql_thread.writes_own_file = false;
    if (result == -EFBIG)
        ql_discard_pending_signal(SIGXFSZ);
    return result;
}

/* Lines appended to a deleted file would be lost without a word. */
static bool still_has_name(struct slot *slot)
{
    uint64_t now_ms = ql_steady_ms();
    struct stat status;
    if (now_ms - atomic_load_explicit(&slot->checked_ms, memory_order_relaxed) < RECHECK_MS)
        return true;
    if (ql_fstat(slot->fd, &status) < 0 || !status.st_nlink)
        return false;
    slot->checked_ms = now_ms;
    return true;
}

QL_SHALLOW int ql_private_append(uint64_t key, ql_span bytes)
{
    for (size_t i = 0; i < MAX_SLOTS; i++) {
        if (atomic_load_explicit(&keys[i], memory_order_relaxed) != key)
            continue;
        struct slot *slot = &slots[i];
        slot->users++;
        int result = keys[i] == key && still_has_name(slot) ? ql_append_unnoticed(slot->fd, bytes) : -EBADF;
        slot->users--;
        return result;
    }
    return -EBADF;
}

static void vacate(size_t index)
{
    struct slot *slot = &slots[index];
    keys[index] = 0;
    for (int waited_ms = 0; slot->users && waited_ms < MAX_WAIT_FOR_USERS_MS; waited_ms++)
        ql_sleep_us(1000);
    ql_fd_set_private(slot->fd, false);
    ql_close(slot->fd);
    slot->fd = 0;
}

/* A free one, else the one that has been idle longest; `count` if all are in use this instant. */
static size_t choose_slot(size_t count)
{
    size_t best = count;
    for (size_t i = 0; i < count; i++) {
        if (!slots[i].fd)
            return i;
        if (!slots[i].users && (best == count || slots[i].checked_ms < slots[best].checked_ms))
            best = i;
    }
    return best;
}

void ql_private_keep(uint64_t key, int fd)
{
    struct rlimit limit = {0};
    QL_SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    size_t highest = ql_min(limit.rlim_cur, HIGHEST_FD);
    size_t count = ql_min(highest / HOST_FDS_PER_SLOT, MAX_SLOTS);
    for (size_t i = 0; i < MAX_SLOTS; i++)
        if (keys[i] == key)
            vacate(i);
    size_t index = choose_slot(count);
    if (index < count && slots[index].fd)
        vacate(index);
    long high = index < count ? QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, highest - count) : -1;
    ql_close(fd);
    if (high < 0 || high >= QL_TRACKED_FDS) {
        ql_close((int)high);
        return;
    }
    ql_fd_set_private((int)high, true);
    slots[index].fd = (int)high;
    slots[index].checked_ms = ql_steady_ms();
    keys[index] = key;
    has_any = true;
}

void ql_private_give_way(unsigned first, unsigned last)
{
    if (!has_any)
        return;
    ql_exclusive_enter();
    for (size_t i = 0; i < MAX_SLOTS; i++)
        if (slots[i].fd && (unsigned)slots[i].fd >= first && (unsigned)slots[i].fd <= last)
            vacate(i);
    ql_exclusive_leave();
}

void ql_private_after_fork(void)
{
    for (size_t i = 0; has_any && i < MAX_SLOTS; i++) {
        slots[i].users = 0;
        if (slots[i].fd)
            vacate(i);
    }
}

#include "process/private_fds.h"

#include <signal.h>
#include <sys/resource.h>

#include "base/hash.h"
#include "job/destination.h"
#include "process/streams.h"
#include "process/thread.h"
#include "shm/appends.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/hidden_thread.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum {
    MAX_SLOTS = 64,
    HOST_FDS_PER_SLOT = 16,
    HIGHEST_FD = 1024, /* higher numbers would only grow the kernel's table */
    MAX_PINS = 512,
    RECHECK_MS = 1000,
    MAX_WAIT_FOR_USERS_MS = 2000,
};

struct slot {
    struct ql_open_log log; /* fd is 0 in a free slot; changed only in exclusive work, while unpinned */
    _Atomic uint64_t checked_ms;
    char *path; /* PATH_MAX bytes, mapped at the slot's first use */
};

QL_LARGE_BSS static _Atomic uint64_t keys[MAX_SLOTS];
QL_LARGE_BSS static struct slot slots[MAX_SLOTS];
/* A pin keeps a slot open during an append: &ql_thread * MAX_SLOTS + slot, or 0. A jump cannot tear one word. */
QL_LARGE_BSS static _Atomic uint64_t pins[MAX_PINS];
static atomic_bool has_any;

struct ql_open_log ql_log_open(const char *path, int access, mode_t mode)
{
    int flags = access | O_APPEND | O_CREAT | O_NOFOLLOW;
    int fd = ql_open(path, flags, mode);
    if (fd == -ENOENT && ql_make_parents(path) == 0)
        fd = ql_open(path, flags, mode);
    struct stat status = {0};
    if (fd >= 0 && (ql_fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))) {
        ql_close(fd);
        fd = -ENXIO;
    }
    /* The host's next open expects this low number, so free it before any slow work. */
    long moved = fd >= 0 ? QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, QL_FIRST_SPARE_FD) : -1;
    if (moved >= 0) {
        ql_close(fd);
        fd = (int)moved;
    }
    return (struct ql_open_log){.fd = fd, .path = path, .identity = ql_identity_of(&status)};
}

static int append_without_signal(int fd, ql_span bytes)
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

static bool is_full(struct ql_open_log log)
{
    return QL_SYSCALL(lseek, log.fd, 0, SEEK_END) >= (long)log.full_bytes;
}

int ql_log_append(struct ql_open_log log, ql_span bytes)
{
    if (log.on_full_append) {
        int result = append_without_signal(log.fd, bytes);
        return result == 0 && is_full(log) ? log.on_full_append(log, bytes) : result;
    }
    if (!log.full_bytes)
        return append_without_signal(log.fd, bytes);
    _Atomic uint64_t *interrupted = ql_thread.append;
    _Atomic uint64_t *append = ql_thread.append = ql_append_begin(log.identity);
    int result = is_full(log) ? QL_LOG_IS_FULL : append_without_signal(log.fd, bytes);
    ql_thread.append = interrupted;
    ql_append_end(append);
    return result;
}

/* Lines appended to a deleted file would be lost silently, and logrotate expects a new file. */
static bool still_has_name(struct slot *slot)
{
    uint64_t now_ms = ql_steady_ms();
    struct stat status;
    if (now_ms - atomic_load_explicit(&slot->checked_ms, memory_order_relaxed) < RECHECK_MS)
        return true;
    if (ql_lstat(slot->path, &status) < 0 || ql_identity_of(&status) != slot->log.identity)
        return false;
    slot->checked_ms = now_ms;
    return true;
}

static bool is_own(uint64_t pin)
{
    return pin / MAX_SLOTS == (uintptr_t)&ql_thread;
}

/* NULL if all pins are in use. */
static _Atomic uint64_t *pin_slot(size_t index)
{
    uint64_t pin = (uintptr_t)&ql_thread * MAX_SLOTS + index;
    for (size_t i = 0, first = ql_hash_number(0, pin); i < MAX_PINS; i++) {
        uint64_t vacant = 0;
        if (atomic_compare_exchange_strong(&pins[(first + i) % MAX_PINS], &vacant, pin))
            return &pins[(first + i) % MAX_PINS];
    }
    return NULL;
}

/* Returns a bit for each pinned slot. This thread's own pins belong to code that a signal interrupted. */
static uint64_t pinned_slots(bool counts_own)
{
    uint64_t pinned = 0;
    for (size_t i = 0; i < MAX_PINS; i++) {
        uint64_t pin = pins[i];
        pinned |= (uint64_t)(pin && (counts_own || !is_own(pin))) << pin % MAX_SLOTS;
    }
    return pinned;
}

static void drop_pins(bool own)
{
    for (size_t i = 0; has_any && i < MAX_PINS; i++)
        if (pins[i] && is_own(pins[i]) == own)
            pins[i] = 0;
}

static int append_to_slot(size_t index, uint64_t key, ql_span bytes)
{
    struct slot *slot = &slots[index];
    _Atomic uint64_t *pin = pin_slot(index);
    int result = -EBADF;
    if (pin && keys[index] == key && still_has_name(slot)) {
        struct ql_open_log log = slot->log;
        /* A signal handler must not rotate the log, because rotation would wait for the interrupted append. */
        if (ql_thread.append && !log.on_full_append)
            log.full_bytes = 0;
        result = ql_log_append(log, bytes);
    }
    if (pin)
        atomic_store_explicit(pin, 0, memory_order_release);
    return result;
}

/* Flattened: the kernel clears the return predictor, so each frame above the write costs a misprediction. */
__attribute__((flatten)) int ql_private_append(uint64_t key, ql_span bytes)
{
    for (size_t i = 0; i < MAX_SLOTS && !ql_has_private_descriptors; i++)
        if (atomic_load_explicit(&keys[i], memory_order_relaxed) == key)
            return append_to_slot(i, key, bytes);
    return -EBADF;
}

void ql_private_recover(void)
{
    ql_append_end(ql_thread.append);
    ql_thread.append = NULL;
    drop_pins(true);
}

static void close_slot(size_t index)
{
    struct slot *slot = &slots[index];
    keys[index] = 0;
    for (int waited_ms = 0; pinned_slots(false) >> index & 1 && waited_ms < MAX_WAIT_FOR_USERS_MS; waited_ms++)
        ql_sleep_us(1000);
    ql_fd_set_private(slot->log.fd, false);
    ql_close(slot->log.fd);
    slot->log.fd = 0;
}

/* Returns a free slot, or else the least recently used. Returns `count` if all are pinned. */
static size_t choose_slot(size_t count)
{
    size_t best = count;
    uint64_t pinned = pinned_slots(true);
    for (size_t i = 0; i < count; i++) {
        if (pinned >> i & 1)
            continue;
        if (!slots[i].log.fd)
            return i;
        if (best == count || slots[i].checked_ms < slots[best].checked_ms)
            best = i;
    }
    return best;
}

void ql_private_keep(uint64_t key, struct ql_open_log log)
{
    int fd = log.fd;
    if (ql_has_private_descriptors) {
        ql_close(fd);
        return;
    }
    struct rlimit limit = {0};
    QL_SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    size_t highest = ql_min(limit.rlim_cur, HIGHEST_FD);
    size_t count = ql_min(highest / HOST_FDS_PER_SLOT, MAX_SLOTS);
    /* A file that was replaced while a thread was appending to it is closed by a later call. */
    for (size_t i = 0; i < MAX_SLOTS; i++) {
        if (keys[i] == key)
            keys[i] = 0;
        if (slots[i].log.fd && !keys[i] && !(pinned_slots(true) >> i & 1))
            close_slot(i);
    }
    size_t index = choose_slot(count);
    if (index < count && slots[index].log.fd)
        close_slot(index);
    if (index < count && !slots[index].path)
        slots[index].path = ql_map(PATH_MAX);
    long high = index < count && slots[index].path ? QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, highest - count) : -1;
    ql_close(fd);
    if (high < 0 || high >= QL_TRACKED_FDS) {
        ql_close((int)high);
        return;
    }
    ql_fd_set_private((int)high, true);
    log.fd = (int)high;
    log.path = memcpy(slots[index].path, log.path, strlen(log.path) + 1);
    slots[index].log = log;
    slots[index].checked_ms = ql_steady_ms();
    keys[index] = key;
    has_any = true;
}

void ql_private_release_fds(unsigned first, unsigned last)
{
    if (!has_any)
        return;
    ql_exclusive_enter();
    for (size_t i = 0; i < MAX_SLOTS; i++)
        if (slots[i].log.fd && (unsigned)slots[i].log.fd >= first && (unsigned)slots[i].log.fd <= last)
            close_slot(i);
    ql_exclusive_leave();
}

void ql_private_after_fork(void)
{
    drop_pins(false);
    for (size_t i = 0; has_any && i < MAX_SLOTS; i++)
        if (slots[i].log.fd)
            close_slot(i);
}

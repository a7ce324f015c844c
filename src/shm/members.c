#include "shm/members.h"

#include <sys/file.h>

#include "shm/file.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/process.h"

enum {
    PID_BITS = 24,
    RECENT_TICKS = 5 * QL_TICKS_PER_SECOND,
    OVERFLOW_TICKS = 60 * QL_TICKS_PER_SECOND,
    ID_DIGITS = 16
};

static uint64_t pid_and_time(int pid)
{
    return ql_ticks_since_boot() << PID_BITS | (uint64_t)pid;
}

static int pid_in(uint64_t entry)
{
    return (int)(entry & ((1U << PID_BITS) - 1));
}

static bool still_runs(uint64_t entry)
{
    return entry && ql_process_is_alive(pid_in(entry), entry >> PID_BITS);
}

static bool take_arrival_slot(struct ql_shared_header *header, int pid, bool may_evict_dead)
{
    for (size_t i = 0; i < QL_MAX_ARRIVALS; i++) {
        _Atomic uint64_t *slot = &header->arrivals[((size_t)pid + i) % QL_MAX_ARRIVALS];
        uint64_t entry = *slot;
        bool is_free =
            !entry || pid_in(entry) == pid || (may_evict_dead && QL_SYSCALL(kill, pid_in(entry), 0) == -ESRCH);
        if (is_free && atomic_compare_exchange_strong(slot, &entry, pid_and_time(pid)))
            return true;
    }
    return false;
}

/* Without this, the process could find its run ended, start another, and treat a captured stdout as a log. */
void ql_shared_expect(int pid)
{
    struct ql_shared_header *header = ql_header;
    if (header && !take_arrival_slot(header, pid, false) && !take_arrival_slot(header, pid, true))
        header->arrivals_overflowed_ticks = ql_ticks_since_boot();
}

void ql_run_expect(int pid)
{
    if (ql_shared_ensure())
        ql_shared_expect(pid);
}

void ql_shared_arrived(int pid)
{
    struct ql_shared_header *header = ql_header;
    for (size_t i = 0; header && i < QL_MAX_ARRIVALS; i++) {
        uint64_t entry = atomic_load_explicit(&header->arrivals[i], memory_order_relaxed);
        if (entry && pid_in(entry) == pid)
            atomic_compare_exchange_strong(&header->arrivals[i], &entry, 0);
    }
}

void ql_shared_set_external_owner(int pid)
{
    if (ql_header)
        ql_header->external_owner = pid_and_time(pid);
}

int ql_shared_external_owner(void)
{
    return ql_header ? pid_in(ql_header->external_owner) : 0;
}

/* A non-member may be in another pid namespace than the run, so it also trusts any recent entry. */
static bool expects_someone(const struct ql_shared_header *header, bool is_non_member)
{
    for (size_t i = 0; i < QL_MAX_ARRIVALS; i++) {
        uint64_t entry = header->arrivals[i];
        if (still_runs(entry) || (entry && is_non_member && ql_ticks_since_boot() - (entry >> PID_BITS) < RECENT_TICKS))
            return true;
    }
    return false;
}

static bool has_overflowed_lately(const struct ql_shared_header *header)
{
    uint64_t ticks = header->arrivals_overflowed_ticks;
    return ticks && ql_ticks_since_boot() - ticks < OVERFLOW_TICKS;
}

enum ql_leaving ql_shared_leave(void)
{
    int fd;
    if (!ql_shared_drop_membership(&fd))
        return QL_OTHERS_REMAIN;
    if (ql_shared_is_fallback())
        return QL_WAS_LAST;
    ql_shared_arrived(ql_pid());
    enum ql_leaving result = QL_OTHERS_REMAIN;
    /* The kernel makes the shared lock exclusive, or drops it, in one step. */
    if (fd >= 0 && QL_SYSCALL(flock, fd, LOCK_EX | LOCK_NB) == 0) {
        if (!expects_someone(ql_header, false) && !has_overflowed_lately(ql_header))
            result = still_runs(ql_header->external_owner) ? QL_ONLY_OWNER_REMAINS : QL_WAS_LAST;
        if (result == QL_WAS_LAST)
            ql_shared_remove(fd, NULL);
        QL_SYSCALL(flock, fd, LOCK_UN);
    }
    ql_close(fd);
    return result;
}

void ql_shared_detach(void)
{
    ql_shared_leave();
    ql_shared_unmap();
}

bool ql_shared_parse_name(ql_span name, uint64_t *id)
{
    *id = 0;
    for (size_t i = name.length - ql_min(name.length, ID_DIGITS); i < name.length; i++)
        *id = *id << 4 | ((uint64_t)ql_hex_value(name.bytes[i]) & 15);
    char path[QL_SHARED_PATH_BYTES];
    return ql_span_equal(name, ql_span_base_name(ql_shared_path(*id, path)));
}

static bool has_header(const struct stat *status)
{
    return status->st_size >= (off_t)sizeof(struct ql_shared_header);
}

bool ql_shared_visit(uint64_t id)
{
    char path[QL_SHARED_PATH_BYTES];
    struct stat status;
    int fd = ql_shared_open(ql_shared_path(id, path).bytes, 0, &status);
    if (fd >= 0 && has_header(&status) && ql_shared_map(fd, path) && ql_header->id != id)
        ql_shared_unmap();
    ql_close(fd);
    return ql_header;
}

static bool is_awaited(void)
{
    const struct ql_shared_header *header = ql_header;
    return expects_someone(header, true) || still_runs(header->external_owner) || has_overflowed_lately(header);
}

bool ql_shared_has_ended(void)
{
    int fd = ql_shared_reopen();
    bool has_ended = fd < 0 || (QL_SYSCALL(flock, fd, LOCK_EX | LOCK_NB) == 0 && !is_awaited());
    ql_close(fd);
    return has_ended;
}

struct scan {
    bool (*visit)(void *context);
    void *context;
    void (*save)(void);
};

/* A file whose header has another id is not quietlog's. An id of 0 means that its creator was killed early. */
static bool is_abandoned(int fd, uint64_t id, const char *path)
{
    struct stat status;
    if (QL_SYSCALL(flock, fd, LOCK_EX | LOCK_NB) < 0 || ql_fstat(fd, &status) < 0 || !status.st_nlink)
        return false;
    if (!has_header(&status) || !ql_shared_map(fd, path))
        return !status.st_size;
    return (ql_header->id == id || !ql_header->id) && !is_awaited();
}

static bool sweep_file(const char *name, void *context)
{
    const struct scan *scan = context;
    uint64_t id;
    if (!ql_shared_parse_name(ql_span_of(name), &id))
        return true;
    char path[QL_SHARED_PATH_BYTES];
    struct stat status;
    int fd = ql_shared_open(ql_shared_path(id, path).bytes, 0, &status);
    if (fd >= 0 && is_abandoned(fd, id, path)) {
        /* Remove and unlock before saving, so that a joining process does not wait for a slow folder. */
        ql_shared_remove(fd, path);
        QL_SYSCALL(flock, fd, LOCK_UN);
        if (ql_header && scan->save)
            scan->save();
    }
    ql_shared_unmap();
    ql_close(fd);
    return true;
}

void ql_shared_sweep(void (*save)(void))
{
    ql_each_entry(QL_SHARED_DIRECTORY, sweep_file, &(struct scan){.save = save});
}

static bool visit_file(const char *name, void *context)
{
    const struct scan *scan = context;
    uint64_t id;
    bool keep_going =
        !ql_shared_parse_name(ql_span_of(name), &id) || !ql_shared_visit(id) || scan->visit(scan->context);
    ql_shared_unmap();
    return keep_going;
}

void ql_shared_each(bool (*visit)(void *context), void *context)
{
    ql_each_entry(QL_SHARED_DIRECTORY, visit_file, &(struct scan){visit, context, NULL});
}

#include "run/shared.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"
#include "sys/process.h"

#define DIRECTORY "/dev/shm"
#define NAME_PREFIX "quietlog-1-" /* The number is the layout's. */

enum { PATH_BYTES = 64, MAX_WAIT_MS = 2000, PID_BITS = 24, YOUNG_TICKS = 500 };
_Static_assert(sizeof(struct ql_shared_header) <= 4096, "the header is one page");

_Atomic(struct ql_shared *) ql_shared;
static char path[PATH_BYTES]; /* empty for memory of our own */
static uint64_t inode;
static bool has_left;

static struct ql_shared *map_file(int fd, void *where, int protection)
{
    long address =
        QL_SYSCALL(mmap, where, sizeof(struct ql_shared), protection, MAP_SHARED | (where ? MAP_FIXED : 0), fd);
    return address < 0 ? NULL : (struct ql_shared *)address;
}

static bool allocate(int fd, size_t offset, size_t bytes)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    QL_SYSCALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    /* Going over the limit would raise SIGXFSZ. */
    return offset + bytes <= limit.rlim_cur && QL_SYSCALL(fallocate, fd, 0, offset, bytes) == 0;
}

static bool is_ours(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == (uid_t)QL_SYSCALL(geteuid, 0);
}

/* Whoever holds it exclusively is about to remove it, or to let go. */
static bool lock_as_member(int fd)
{
    long result;
    for (int waited_ms = 0; (result = QL_SYSCALL(flock, fd, LOCK_SH | LOCK_NB)) == -EAGAIN; waited_ms++) {
        if (waited_ms == MAX_WAIT_MS)
            break;
        ql_sleep_us(1000);
    }
    return result == 0;
}

static enum ql_joining try_to_join(const char *name, bool may_create)
{
    int fd = ql_open(name, O_RDWR | O_NOFOLLOW | (may_create ? O_CREAT : 0), 0600);
    if (fd < 0)
        return fd == -ENOENT && !may_create ? QL_NOT_THERE : QL_UNAVAILABLE;
    struct stat status;
    struct ql_shared *shared = NULL;
    bool is_locked = lock_as_member(fd) && ql_fstat(fd, &status) == 0 && is_ours(&status);
    bool was_removed = is_locked && status.st_nlink == 0;
    if (is_locked && (status.st_mode & 0777) != 0600)
        QL_SYSCALL(fchmod, fd, 0600);
    if (is_locked && !was_removed && (status.st_size || allocate(fd, 0, sizeof(struct ql_shared_header))))
        shared = map_file(fd, NULL, PROT_READ | PROT_WRITE);
    if (is_locked && !was_removed && !shared && !status.st_size)
        ql_remove_file(name);
    ql_close(fd);
    if (!shared)
        return was_removed ? QL_NOT_THERE : QL_UNAVAILABLE;
    memcpy(path, name, sizeof path);
    inode = status.st_ino;
    has_left = false;
    atomic_store(&ql_shared, shared);
    return QL_JOINED;
}

static ql_span path_for(uint64_t id, char name[PATH_BYTES])
{
    struct ql_text text = ql_text_in(name, PATH_BYTES);
    ql_text_format(&text, DIRECTORY "/" NAME_PREFIX "%016lx", id);
    return ql_text_span(&text);
}

bool ql_shared_lives_unnamed(uint64_t id)
{
    char name[PATH_BYTES];
    return ql_ancestor_maps(path_for(id, name));
}

enum ql_joining ql_shared_join(uint64_t id, bool may_create)
{
    char name[PATH_BYTES] = "";
    path_for(id, name);
    enum ql_joining result = try_to_join(name, may_create);
    for (int attempt = 0; may_create && result == QL_NOT_THERE; attempt++)
        result = attempt < 100 ? try_to_join(name, true) : QL_UNAVAILABLE;
    return result;
}

void ql_shared_use_own_memory(void)
{
    path[0] = '\0';
    atomic_store(&ql_shared, ql_map(sizeof(struct ql_shared)));
}

bool ql_shared_is_own_memory(void)
{
    return !path[0];
}

void ql_shared_after_fork(void)
{
    struct ql_shared *shared = ql_shared;
    if (!shared || path[0])
        return;
    size_t used = atomic_load(&shared->header.accounts_backed);
    for (struct ql_account *account = shared->accounts; account < shared->accounts + used && account->identity;
         account++) {
        memset(account->shards, 0, sizeof account->shards);
        account->hidden_when_last_noted = 0;
    }
}

/* A descriptor for the very file that is mapped, or -1. */
static int reopen(void)
{
    struct stat status;
    int fd = path[0] ? ql_open(path, O_RDWR | O_NOFOLLOW, 0) : -1;
    if (fd >= 0 && (ql_fstat(fd, &status) < 0 || status.st_ino != inode)) {
        ql_close(fd);
        return -1;
    }
    return fd;
}

bool ql_shared_back(const volatile void *start, size_t bytes)
{
    enum { POPULATE_WRITE = 23, PAGE_MASK = 4095 };
    if (!path[0] || !bytes)
        return true;
    size_t offset = (size_t)((const volatile char *)start - (const volatile char *)ql_shared);
    int fd = reopen();
    bool is_backed = fd >= 0 && allocate(fd, offset, bytes);
    ql_close(fd);
    /* The name may be gone (systemd removes a user's at logout). Since Linux 5.14 this fails instead of SIGBUS. */
    return is_backed || (fd < 0 && QL_SYSCALL(madvise, (uintptr_t)start & ~(uintptr_t)PAGE_MASK,
                                              bytes + (offset & PAGE_MASK), POPULATE_WRITE) == 0);
}

static long set_lock(int fd, short type)
{
    enum { SET_LOCK_ON_DESCRIPTION = 37 }; /* F_OFD_SETLK, which closing another descriptor of the file leaves alone */
    struct flock first_byte = {.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
    long result = QL_SYSCALL(fcntl, fd, SET_LOCK_ON_DESCRIPTION, &first_byte);
    return result == -EINVAL ? QL_SYSCALL(fcntl, fd, F_SETLK, &first_byte) : result;
}

int ql_shared_lock(void)
{
    int fd = reopen();
    for (int waited_ms = 0; fd >= 0 && waited_ms < MAX_WAIT_MS && set_lock(fd, F_WRLCK) == -EAGAIN; waited_ms++)
        ql_sleep_us(1000);
    return fd;
}

void ql_shared_unlock(int lock)
{
    /* Closing is not enough: a fork meanwhile has copied the descriptor. */
    if (lock >= 0)
        set_lock(lock, F_UNLCK);
    ql_close(lock);
}

static uint64_t pid_and_time(int pid)
{
    return ql_ticks_since_boot() << PID_BITS | (uint64_t)pid;
}

static int pid_in(uint64_t entry)
{
    return (int)(entry & ((1U << PID_BITS) - 1));
}

void ql_shared_expect(int pid)
{
    if (ql_shared)
        atomic_store(&ql_shared->header.arrivals[pid % QL_MAX_ARRIVALS], pid_and_time(pid));
}

void ql_shared_arrived(int pid)
{
    _Atomic uint64_t *place = ql_shared ? &ql_shared->header.arrivals[pid % QL_MAX_ARRIVALS] : NULL;
    uint64_t entry = place ? atomic_load(place) : 0;
    if (entry && pid_in(entry) == pid)
        atomic_compare_exchange_strong(place, &entry, 0);
}

void ql_shared_outlive_with(int pid)
{
    if (ql_shared)
        atomic_store(&ql_shared->header.outside_founder, pid_and_time(pid));
}

static bool still_runs(uint64_t entry)
{
    return entry && ql_process_lives(pid_in(entry), entry >> PID_BITS);
}

/* Another container's pids mean nothing here, so a stranger also trusts any recent entry. */
static bool expects_someone(const struct ql_shared_header *header, bool is_stranger)
{
    for (size_t i = 0; i < QL_MAX_ARRIVALS; i++) {
        uint64_t entry = atomic_load(&header->arrivals[i]);
        if (still_runs(entry) || (entry && is_stranger && ql_ticks_since_boot() - (entry >> PID_BITS) < YOUNG_TICKS))
            return true;
    }
    return false;
}

enum ql_leaving ql_shared_leave(void)
{
    struct ql_shared *shared = ql_shared;
    if (!shared || has_left)
        return QL_OTHERS_REMAIN;
    has_left = true;
    if (!path[0])
        return QL_WAS_LAST;
    ql_shared_arrived(ql_pid());
    int fd = reopen();
    enum ql_leaving result = QL_OTHERS_REMAIN;
    /* Mapping it anew drops our lock, while other threads go on using the same addresses. */
    if (fd >= 0 && map_file(fd, shared, PROT_READ | PROT_WRITE) && QL_SYSCALL(flock, fd, LOCK_EX | LOCK_NB) == 0) {
        if (!expects_someone(&shared->header, false))
            result = still_runs(shared->header.outside_founder) ? QL_ONLY_OUTSIDER_REMAINS : QL_WAS_LAST;
        if (result == QL_WAS_LAST)
            ql_remove_file(path);
        QL_SYSCALL(flock, fd, LOCK_UN);
    }
    ql_close(fd);
    return result;
}

void ql_shared_abandon(void)
{
    ql_shared_leave();
    struct ql_shared *shared = atomic_exchange(&ql_shared, NULL);
    if (shared)
        ql_unmap(shared, sizeof *shared);
    path[0] = '\0';
}

struct tour {
    bool (*visit)(const struct ql_shared *shared, void *context); /* NULL to sweep */
    void *context;
};

static bool visit_file(const char *name, void *context)
{
    const struct tour *tour = context;
    char file[PATH_BYTES];
    struct ql_text text = QL_TEXT(file);
    if (!ql_span_starts(ql_span_of(name), tour->visit ? NAME_PREFIX : "quietlog-"))
        return true;
    ql_text_format(&text, DIRECTORY "/%s", name);
    struct stat status;
    int fd = text.overflowed ? -1 : ql_open(file, O_RDONLY | O_NOFOLLOW, 0);
    bool goes_on = true;
    if (fd >= 0 && (tour->visit || QL_SYSCALL(flock, fd, LOCK_EX | LOCK_NB) == 0) && ql_fstat(fd, &status) == 0 &&
        is_ours(&status) && status.st_nlink && (status.st_mode & 0777) == 0600) {
        bool is_readable = status.st_size >= (off_t)sizeof(struct ql_shared_header);
        struct ql_shared *shared = is_readable ? map_file(fd, NULL, PROT_READ) : NULL;
        if (tour->visit)
            goes_on = !shared || tour->visit(shared, tour->context);
        else if (!shared || !(expects_someone(&shared->header, true) || still_runs(shared->header.outside_founder)))
            ql_remove_file(file);
        if (shared)
            ql_unmap(shared, sizeof *shared);
    }
    ql_close(fd);
    return goes_on;
}

void ql_shared_sweep(void)
{
    ql_each_entry(DIRECTORY, visit_file, &(struct tour){0});
}

void ql_shared_each(bool (*visit)(const struct ql_shared *shared, void *context), void *context)
{
    ql_each_entry(DIRECTORY, visit_file, &(struct tour){visit, context});
}

static uint64_t mark_of(enum ql_mark kind, uint64_t subject)
{
    return ql_hash_number(ql_hash_number(0, kind), subject);
}

void ql_shared_mark(enum ql_mark kind, uint64_t subject)
{
    if (!ql_shared || ql_shared_has_mark(kind, subject))
        return;
    struct ql_shared_header *header = &ql_shared->header;
    atomic_store(&header->marks[atomic_fetch_add(&header->next_mark, 1) % QL_MAX_MARKS], mark_of(kind, subject));
    atomic_fetch_add(&header->mark_count, 1);
}

bool ql_shared_has_mark(enum ql_mark kind, uint64_t subject)
{
    uint64_t mark = mark_of(kind, subject);
    for (size_t i = 0; ql_shared_mark_count() && i < QL_MAX_MARKS; i++)
        if (atomic_load(&ql_shared->header.marks[i]) == mark)
            return true;
    return false;
}

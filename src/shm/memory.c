#include "shm/memory.h"

#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "job/file_work.h"
#include "job/run.h"
#include "shm/file.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/os.h"
#include "sys/process.h"

enum { MAX_WAIT_MS = 2000, MAX_ATTEMPTS = 100, SMALLEST_PAGE_BYTES = 4096, RECORD_VIEWS = 6 };

/* The file holds the header, the tables, the texts, and the counters, in that order. It is sparse. */
enum { FIRST_TEXT = QL_TABLE_COUNT, COUNTERS = FIRST_TEXT + QL_TEXT_COUNT, END };
static const size_t section_bytes[END] = {
#define TABLE(name, bytes) [name] = name##_BYTES,
#define TEXT(name, bytes) [FIRST_TEXT + (name)] = name##_BYTES,
#include "shm/sections.def"
    [COUNTERS] = (size_t)QL_COUNTER_BLOCKS * QL_SECTION_ALIGNMENT,
};

_Atomic(struct ql_shared_header *) ql_header;
static char own_path[QL_SHARED_PATH_BYTES]; /* empty for process-local memory */
static uint64_t inode;
static int removed_fd = -1;
/* This mapping keeps the shared flock alive without a descriptor; see members.h. */
static _Atomic(void *) membership;
static atomic_bool is_member;
static _Atomic(void *) tables[QL_TABLE_COUNT];
static _Atomic(void *) record_views[RECORD_VIEWS];
static char *own_texts[QL_TEXT_COUNT];
QL_LARGE_BSS static _Atomic(void *) counter_blocks[QL_COUNTER_BLOCKS];

static size_t offset_of(size_t section)
{
    size_t offset = QL_SECTION_ALIGNMENT;
    for (size_t i = 0; i < section; i++)
        offset += (section_bytes[i] + QL_SECTION_ALIGNMENT - 1) / QL_SECTION_ALIGNMENT * QL_SECTION_ALIGNMENT;
    return offset;
}

static size_t bytes_of_view(size_t view)
{
    return QL_RECORD_TABLE_BYTES >> (RECORD_VIEWS - 1 - view);
}

static void *map_file(int fd, size_t offset, size_t bytes, int protection)
{
    long address = QL_SYSCALL(mmap, NULL, bytes, protection, MAP_SHARED, fd, offset);
    return address < 0 ? NULL : (void *)address;
}

ql_span ql_shared_path(uint64_t id, char path[QL_SHARED_PATH_BYTES])
{
    struct ql_text text = ql_text_in(path, QL_SHARED_PATH_BYTES);
    ql_text_format(&text, QL_SHARED_DIRECTORY "/" QL_SHARED_PREFIX "%d-%016lx", QL_SHARED_LAYOUT, id);
    return ql_text_span(&text);
}

int ql_shared_open(const char *path, int flags, struct stat *status)
{
    int fd = ql_open(path, O_RDWR | O_NOFOLLOW | flags, 0600);
    if (fd < 0 ||
        (ql_fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_uid == (uid_t)QL_SYSCALL(geteuid, 0)))
        return fd;
    ql_close(fd);
    return -EPERM;
}

int ql_shared_reopen(void)
{
    struct stat status;
    int fd = -1;
    if (removed_fd >= 0)
        fd = (int)QL_SYSCALL(fcntl, removed_fd, F_DUPFD_CLOEXEC, 0);
    else if (own_path[0])
        fd = ql_open(own_path, O_RDWR | O_NOFOLLOW, 0);
    if (fd >= 0 && ql_fstat(fd, &status) == 0 && status.st_ino == inode)
        return fd;
    ql_close(fd);
    return -1;
}

bool ql_shared_map(int fd, const char *path)
{
    struct stat status;
    struct ql_shared_header *header = map_file(fd, 0, sizeof *header, PROT_READ | PROT_WRITE);
    if (!header)
        return false;
    ql_fstat(fd, &status);
    inode = status.st_ino;
    memcpy(own_path, path, strlen(path) + 1);
    ql_header = header;
    return true;
}

static void unmap_if_any(_Atomic(void *) *mapping, size_t bytes)
{
    if (*mapping)
        ql_unmap(atomic_exchange(mapping, NULL), bytes);
}

void ql_shared_unmap(void)
{
    ql_shared_close_removed();
    struct ql_shared_header *header = atomic_exchange(&ql_header, NULL);
    if (!header)
        return;
    for (size_t i = 0; i < QL_TABLE_COUNT; i++)
        unmap_if_any(&tables[i], section_bytes[i]);
    for (size_t i = 0; i < RECORD_VIEWS; i++)
        unmap_if_any(&record_views[i], bytes_of_view(i));
    for (size_t i = 0; i < QL_COUNTER_BLOCKS; i++)
        unmap_if_any(&counter_blocks[i], QL_SECTION_ALIGNMENT);
    ql_unmap(header, sizeof *header);
    own_path[0] = '\0';
}

bool ql_shared_drop_membership(int *fd)
{
    if (!atomic_exchange(&is_member, false))
        return false;
    *fd = ql_shared_reopen();
    /* Lock first: a file that is unlocked for a moment would look like a killed run's to another run's sweep. */
    if (*fd >= 0)
        QL_SYSCALL(flock, *fd, LOCK_SH | LOCK_NB);
    unmap_if_any(&membership, 1);
    return true;
}

void ql_shared_remove(int fd, const char *path)
{
    ql_remove_file(path ? path : own_path);
    removed_fd = (int)QL_SYSCALL(fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

void ql_shared_close_removed(void)
{
    ql_close(removed_fd);
    removed_fd = -1;
}

/* Retries, because an exclusive holder is about to remove the file or to unlock it. */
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

/* Unlike ftruncate, fallocate never shrinks what a process with a higher file size limit has made. */
static bool allocate_file(int fd)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    QL_SYSCALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    /* Going over the limit would raise SIGXFSZ. */
    size_t size = ql_min(offset_of(END), limit.rlim_cur);
    return size >= sizeof *ql_header && QL_SYSCALL(fallocate, fd, 0, 0, sizeof *ql_header) == 0 &&
           QL_SYSCALL(fallocate, fd, 0, size - 1, 1) == 0;
}

static enum ql_joining try_to_join(const char *path, bool may_create)
{
    struct stat status;
    int fd = ql_shared_open(path, may_create ? O_CREAT : 0, &status);
    if (fd < 0)
        return fd == -ENOENT && !may_create ? QL_NOT_THERE : QL_UNAVAILABLE;
    if ((status.st_mode & 0777) != 0600)
        QL_SYSCALL(fchmod, fd, 0600);
    membership = lock_as_member(fd) ? map_file(fd, 0, 1, PROT_NONE) : NULL;
    ql_close(fd);
    if (!membership)
        return QL_UNAVAILABLE;
    /* Map the header from a second open, so it can outlive the flock. The last member may have removed the file. */
    uint64_t locked = status.st_ino;
    fd = ql_shared_open(path, 0, &status);
    enum ql_joining result = fd == -ENOENT || (fd >= 0 && status.st_ino != locked) ? QL_NOT_THERE : QL_UNAVAILABLE;
    if (fd >= 0 && result != QL_NOT_THERE) {
        bool has_size = status.st_size > (off_t)sizeof *ql_header || allocate_file(fd);
        if (has_size && ql_shared_map(fd, path))
            result = QL_JOINED;
        else if (!status.st_size)
            ql_remove_file(path);
    }
    ql_close(fd);
    is_member = result == QL_JOINED;
    if (!is_member)
        unmap_if_any(&membership, 1);
    return result;
}

enum ql_joining ql_shared_join(uint64_t id, bool may_create)
{
    char path[QL_SHARED_PATH_BYTES];
    ql_shared_path(id, path);
    enum ql_joining result = try_to_join(path, may_create);
    for (int attempt = 0; may_create && result == QL_NOT_THERE; attempt++)
        result = attempt < MAX_ATTEMPTS ? try_to_join(path, true) : QL_UNAVAILABLE;
    return result;
}

bool ql_shared_is_unlinked_in_use(uint64_t id)
{
    char path[QL_SHARED_PATH_BYTES];
    return ql_ancestor_maps(ql_shared_path(id, path));
}

static void describe_run(struct ql_shared_header *header)
{
    const struct ql_inherited_numbers *numbers = &ql_run.inherited.numbers;
    uint64_t undescribed = 0;
    if (!atomic_compare_exchange_strong(&header->started_ns, &undescribed, numbers->started_ns))
        return;
    header->id = numbers->id;
    header->first_pid = numbers->first_pid;
    header->words[QL_RUN_IS_SHELL] = ql_run_has(QL_IS_INTERACTIVE_SHELL) && numbers->first_pid == (uint64_t)ql_run.pid;
    header->words[QL_RUN_BEGAN_HERE] = !ql_run_has(QL_STARTED_APART);
    memcpy(header->host, ql_run.host, sizeof header->host);
    header->words[QL_HOME_HASH] = ql_home_hash(ql_run.environment);
    char *buffer = ql_map(QL_COMMAND_TEXT_BYTES);
    if (!buffer)
        return;
    struct ql_text command = ql_text_in(buffer, QL_COMMAND_TEXT_BYTES);
    for (const char **word = ql_run.arguments; word && *word; word++)
        ql_text_add(&command, (ql_span){*word, strlen(*word) + 1});
    ql_shared_put(QL_COMMAND_TEXT, ql_text_span(&command));
    ql_unmap(buffer, QL_COMMAND_TEXT_BYTES);
}

static void make_shared(void *unused)
{
    (void)unused;
    if (ql_header)
        return;
    if (ql_run_has(QL_HAS_NO_SHARED_MEMORY) || ql_shared_join(ql_run.inherited.numbers.id, true) != QL_JOINED)
        ql_header = ql_map(sizeof *ql_header);
    is_member = ql_header != NULL;
    if (is_member)
        describe_run(ql_header);
}

bool ql_shared_ensure(void)
{
    if (!atomic_load_explicit(&ql_header, memory_order_acquire))
        ql_do_file_work(make_shared, NULL);
    return ql_header;
}

bool ql_shared_is_mapped(void)
{
    return ql_header;
}

bool ql_shared_is_fallback(void)
{
    return !own_path[0];
}

/*
 * With an old size of 0, mremap maps the header's file again without a descriptor. Valgrind and qemu refuse that. After
 * mlockall the new mapping would inherit the header's lock and count against the host's limit, hence munlock.
 */
static void *map_section(size_t offset, size_t bytes)
{
    if (!own_path[0])
        return ql_map(bytes);
    QL_SYSCALL(munlock, ql_header, sizeof *ql_header);
    long start = QL_SYSCALL(mremap, ql_header, 0, offset + bytes, MREMAP_MAYMOVE);
    if (start >= 0) {
        ql_unmap((void *)start, offset);
        return (char *)start + offset;
    }
    int fd = ql_shared_reopen();
    void *section = fd < 0 ? NULL : map_file(fd, offset, bytes, PROT_READ | PROT_WRITE);
    ql_close(fd);
    return section;
}

/* FUTEX_WAKE_OP adds 0 to a word of each page, and returns EFAULT where a direct access would raise SIGBUS. */
bool ql_shared_prefault(void *start, size_t bytes)
{
    int nobody = 0;
    for (size_t offset = 0; own_path[0] && offset < bytes; offset += SMALLEST_PAGE_BYTES)
        if (QL_SYSCALL(futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, (char *)start + offset,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) < 0)
            return false;
    return true;
}

static void *map_backed(size_t section, size_t bytes)
{
    void *start = map_section(offset_of(section), bytes);
    if (!start || ql_shared_prefault(start, bytes))
        return start;
    ql_unmap(start, bytes);
    return NULL;
}

/* If two threads map the same section, the loser unmaps its copy. */
static void *cache_mapping(_Atomic(void *) *cache, void *mapping, size_t bytes)
{
    void *earlier = NULL;
    if (mapping && !atomic_compare_exchange_strong(cache, &earlier, mapping))
        ql_unmap(mapping, bytes);
    return *cache;
}

__attribute__((noinline)) static void *map_table(enum ql_shared_table table)
{
    if (!ql_shared_ensure())
        return NULL;
    void *start = map_backed(table, section_bytes[table]);
    return cache_mapping(&tables[table], start ? start : ql_map(section_bytes[table]), section_bytes[table]);
}

inline void *ql_shared_table(enum ql_shared_table table)
{
    void *start = atomic_load_explicit(&tables[table], memory_order_acquire);
    return start ? start : map_table(table);
}

/* A host may call mlockall under a small limit, so map only the part in use. Smaller views stay mapped. */
void *ql_shared_records(size_t bytes)
{
    size_t view = 0;
    while (view + 1 < RECORD_VIEWS && bytes_of_view(view) < bytes)
        view++;
    /* Process-local memory cannot be mapped twice. */
    if (!ql_shared_ensure() || (view && !own_path[0]))
        return NULL;
    void *start = record_views[view];
    return start ? start
                 : cache_mapping(&record_views[view], map_section(offset_of(QL_RECORD_TABLE), bytes_of_view(view)),
                                 bytes_of_view(view));
}

bool ql_shared_has_room_for(enum ql_shared_table table)
{
    return cache_mapping(&tables[table], map_backed(table, section_bytes[table]), section_bytes[table]);
}

void *ql_shared_counter_block(size_t index)
{
    void *block = counter_blocks[index];
    size_t offset = offset_of(COUNTERS) + index * QL_SECTION_ALIGNMENT;
    return block
               ? block
               : cache_mapping(&counter_blocks[index], map_section(offset, QL_SECTION_ALIGNMENT), QL_SECTION_ALIGNMENT);
}

/* In process-local memory a text stays mapped. */
static char *map_text(enum ql_shared_text text, size_t length)
{
    return own_path[0] ? map_backed(FIRST_TEXT + (size_t)text, length) : own_texts[text];
}

static void unmap_text(char *start, size_t length)
{
    if (start && own_path[0])
        ql_unmap(start, length);
}

bool ql_shared_put(enum ql_shared_text text, ql_span contents)
{
    if (!ql_shared_ensure() || contents.length > section_bytes[FIRST_TEXT + (size_t)text])
        return false;
    struct ql_shared_header *header = ql_header;
    if (!own_path[0]) {
        if (own_texts[text])
            ql_unmap(own_texts[text], header->texts[text].length);
        own_texts[text] = ql_map(contents.length);
    }
    char *buffer = map_text(text, contents.length);
    if (!buffer && contents.length)
        return false;
    if (buffer)
        memcpy(buffer, contents.bytes, contents.length);
    header->texts[text].length = contents.length;
    header->texts[text].hash = ql_hash_span(0, contents);
    unmap_text(buffer, contents.length);
    return true;
}

ql_span ql_shared_get(enum ql_shared_text text, struct ql_arena *arena)
{
    struct ql_shared_header *header = ql_header;
    size_t length = header ? ql_min(header->texts[text].length, section_bytes[FIRST_TEXT + (size_t)text]) : 0;
    char *buffer = length ? map_text(text, length) : NULL;
    ql_span copy = {buffer ? ql_arena_copy(arena, (ql_span){buffer, length}) : NULL, length};
    unmap_text(buffer, length);
    return copy.bytes && ql_hash_span(0, copy) == header->texts[text].hash ? copy : QL_SPAN("");
}

uint64_t ql_shared_hash(enum ql_shared_text text)
{
    return ql_header ? ql_header->texts[text].hash : 0;
}

static long set_lock(int fd, short type)
{
    enum { SET_LOCK_ON_DESCRIPTION = 37 }; /* F_OFD_SETLK, which survives closing other descriptors of the file */
    struct flock first_byte = {.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
    long result = QL_SYSCALL(fcntl, fd, SET_LOCK_ON_DESCRIPTION, &first_byte);
    return result == -EINVAL ? QL_SYSCALL(fcntl, fd, F_SETLK, &first_byte) : result;
}

/* Succeeds at once without a file, since no other process can then hold the lock. */
static bool lock_within(int *lock, int max_wait_ms)
{
    *lock = ql_shared_reopen();
    for (int waited_ms = 0; *lock >= 0 && set_lock(*lock, F_WRLCK) == -EAGAIN; waited_ms++) {
        if (waited_ms == max_wait_ms) {
            ql_close(*lock);
            *lock = -1;
            return false;
        }
        ql_sleep_us(1000);
    }
    return true;
}

bool ql_shared_lock(int *lock)
{
    return lock_within(lock, MAX_WAIT_MS);
}

bool ql_shared_try_lock(int *lock)
{
    return lock_within(lock, 0);
}

void ql_shared_unlock(int lock)
{
    /* Closing is not enough, because a fork may have copied the descriptor. */
    if (lock >= 0)
        set_lock(lock, F_UNLCK);
    ql_close(lock);
}

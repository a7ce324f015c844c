#include "folder/hidden.h"

#include "folder/folder.h"
#include "folder/format.h"
#include "folder/gap.h"
#include "job/destination.h"
#include "job/file_work.h"
#include "job/run.h"
#include "process/notes.h"
#include "shm/appends.h"
#include "shm/header.h"
#include "sys/clock.h"
#include "sys/files.h"
#include "sys/gzip.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum {
    SEGMENT_BYTES = 32 * 1024, /* small, or uncompressed lines would take most of a moderate flood's space */
    PART_BYTES = 2 * 1024 * 1024,
    MEMBER_TEXT_BYTES = 512 * 1024,        /* the most that one host write packs, besides its own line */
    HARD_LIMIT_BYTES = 1024 * 1024 * 1024, /* applies without a size bound, or when packing fails */
    LOCK_TIMEOUT_MS = 500,                 /* after that the log grows uncompressed until the lock is free */
    RETRY_MS = 100,
};

static _Atomic uint64_t *full_flag(void)
{
    static _Atomic uint64_t own;
    _Atomic uint64_t *shared = ql_shared_table(QL_HIDDEN_TABLE);
    return shared ? shared : &own;
}

bool ql_hidden_is_full(void)
{
    return atomic_load_explicit(full_flag(), memory_order_relaxed);
}

static uint64_t capped_by_bound(uint64_t bytes)
{
    return ql_run.settings.max_size ? ql_min(bytes, ql_part_bytes(ql_run.settings.max_size)) : bytes;
}

void ql_hidden_path(struct ql_text *path)
{
    ql_folder_path_for_appending(ql_shared_folder(), QL_SPAN(QL_HIDDEN_LOG), path);
}

uint64_t ql_hidden_removed_lines(void)
{
    if (!ql_run.settings.hidden || !ql_run.settings.max_size || !ql_shared_folder())
        return 0;
    char log[PATH_MAX];
    struct ql_text path = QL_TEXT(log);
    struct ql_packed_files files;
    ql_hidden_path(&path);
    ql_packed_scan(&files, log);
    return files.gap.removed_lines;
}

static int open_private(const char *path)
{
    return ql_open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW, 0600);
}

/* A file is sealed only after it was renamed, so an append to the file that is still hidden.log is never late. */
static int judge_append(struct ql_open_log log, ql_span record)
{
    struct stat status;
    bool is_current_log = ql_lstat(log.path, &status) == 0 && ql_identity_of(&status) == log.identity;
    int is_late = is_current_log ? 0 : ql_is_after_seal(log.fd, record);
    return is_late < 0 ? is_late : (is_late ? QL_LOG_IS_FULL : QL_LOG_HAS_FILLED);
}

struct ql_open_log ql_hidden_open(const char *path)
{
    static bool has_lock_file;
    if (!has_lock_file) {
        char lock[PATH_MAX];
        ql_killable_begin();
        int fd = ql_log_open(ql_packed_lock_path(lock, path), O_RDWR, 0600).fd;
        ql_killable_end();
        ql_close(fd);
        has_lock_file = fd >= 0;
    }
    struct ql_open_log log = ql_log_open(path, O_RDWR, 0600);
    log.full_bytes = capped_by_bound(SEGMENT_BYTES);
    log.on_full_append = judge_append;
    return log;
}

int ql_hidden_mark_mixed(const char *path)
{
    char lock[PATH_MAX];
    if (ql_file_size(ql_packed_lock_path(lock, path)))
        return 0;
    int fd = ql_log_open(lock, O_RDWR, 0600).fd;
    int result = fd < 0 ? fd : ql_write_nosignal(fd, QL_SPAN("\n"));
    ql_close(fd);
    return result;
}

static bool has_filled(const char *log)
{
    return ql_file_size(log) >= capped_by_bound(SEGMENT_BYTES);
}

static void enforce_hard_limit(const char *log, uint64_t bytes)
{
    if (bytes >= HARD_LIMIT_BYTES && !atomic_exchange(full_flag(), 1))
        ql_note(QL_NOTE_ERROR,
                "%s and its parts have reached 1 GiB, so lines show again; set QUIETLOG_MAX_SIZE (--max-size) to "
                "discard older hidden lines instead",
                log);
}

/* Makes room for a new part, the member that overfills that part, the segment and the log. */
static void make_room(struct ql_packed_files *files)
{
    uint64_t needed = capped_by_bound(PART_BYTES) + 3 * capped_by_bound(SEGMENT_BYTES);
    uint64_t bound = ql_run.settings.max_size;
    uint64_t bytes;
    do
        bytes = ql_gap_remove_replaced(files) + needed;
    while (bound && bytes > bound && ql_gap_extend(files, bound));
    if (!bound)
        enforce_hard_limit(files->log, bytes);
}

/* If the log has filled, renames it to a segment and creates a new log. */
static int start_segment(struct ql_packed_files *files)
{
    char path[PATH_MAX];
    if (!has_filled(files->log))
        return 0;
    struct ql_log_part newest = {.number = files->newest};
    struct ql_segment segment = {newest.number, ql_file_size(ql_packed_part_path(path, files->log, newest)), 0};
    if (!segment.part_bytes || segment.part_bytes >= capped_by_bound(PART_BYTES)) {
        make_room(files);
        segment = (struct ql_segment){.part = newest.number + 1};
    }
    int result = ql_rename(files->log, ql_packed_segment_path(path, files->log, segment));
    if (result == 0) {
        files->segment = segment;
        ql_close(open_private(files->log));
    }
    return result;
}

/*
 * Returns the segment's length before the seal, or -errno. A writer searches for the seal only if the file is full by
 * that writer's own size bound, which may be larger than ours. So a small segment is padded with zeros.
 */
static long seal(int fd, bool is_new, struct ql_arena *arena)
{
    long length = is_new ? -ENODATA : ql_sealed_length(fd);
    for (; length == -ENODATA; length = ql_sealed_length(fd)) {
        size_t count =
            strlen(QL_SEAL "\n") + SEGMENT_BYTES - ql_min(SEGMENT_BYTES, (size_t)QL_SYSCALL(lseek, fd, 0, SEEK_END));
        char *bytes = QL_NEW(arena, char, count);
        if (!bytes)
            return -ENOMEM;
        bytes[0] = QL_SEAL[0];
        bytes[1] = '\n';
        int result = ql_write_nosignal(fd, (ql_span){bytes, count});
        if (result < 0)
            return result;
    }
    return length;
}

/* Any bytes after `start` are an uncommitted member from a process that was killed, and are truncated away. */
static int write_member(const char *part, uint64_t start, ql_span member)
{
    int fd = open_private(part);
    if (fd < 0)
        return fd;
    int result = ql_file_size(part) > start ? (int)QL_SYSCALL(ftruncate, fd, start) : 0;
    if (result == 0 && (result = ql_write_nosignal(fd, member)) < 0)
        QL_SYSCALL(ftruncate, fd, start);
    /* A file server may report a full disk only at close. */
    int closed = (int)QL_SYSCALL(close, fd);
    return result < 0 ? result : closed;
}

/* Packs up to `max_bytes`. A segment that grew while packing was stuck is renamed to record the progress. */
static int pack_member(const char *log, struct ql_segment segment, int fd, uint64_t length, size_t max_bytes,
                       struct ql_arena *arena)
{
    size_t count = ql_min(length - segment.packed_bytes, max_bytes);
    char *text = ql_arena_alloc(arena, count);
    if (!text || ql_read_at(fd, text, count, segment.packed_bytes) != (long)count)
        return -EIO;
    ql_span member = ql_gzip((ql_span){text, count}, arena);
    char path[PATH_MAX];
    ql_packed_part_path(path, log, (struct ql_log_part){.number = segment.part});
    int result = member.length ? write_member(path, segment.part_bytes, member) : -ENOMEM;
    if (result < 0)
        return result;
    char next_path[PATH_MAX];
    struct ql_segment next = {segment.part, segment.part_bytes + member.length, segment.packed_bytes + count};
    ql_packed_segment_path(path, log, segment);
    return next.packed_bytes == length ? ql_remove_file(path)
                                       : ql_rename(path, ql_packed_segment_path(next_path, log, next));
}

static int pack_locked(const char *log, size_t max_bytes)
{
    struct ql_packed_files files;
    int result = ql_packed_scan(&files, log);
    bool is_new = !files.segment.part;
    if (result == 0 && is_new)
        result = start_segment(&files);
    if (result < 0 || !files.segment.part)
        return result;
    char path[PATH_MAX];
    struct ql_arena arena = ql_arena_on(&ql_os);
    int fd = ql_open(ql_packed_segment_path(path, log, files.segment), O_RDWR | O_APPEND | O_NOFOLLOW, 0);
    long length = fd < 0 ? fd : seal(fd, is_new, &arena);
    result = length < 0 ? (int)length : pack_member(log, files.segment, fd, (uint64_t)length, max_bytes, &arena);
    ql_close(fd);
    ql_arena_release(&arena);
    return result;
}

/*
 * Returns 1 if the lock was taken, 0 once its holder has started a new log, or -errno. This is an fcntl lock because a
 * child would inherit a flock. It locks byte 1, so as not to collide with ql_shared_lock in the same file.
 */
static int lock(int fd, const char *log, int timeout_ms)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = 1, .l_len = 1};
    uint64_t deadline_ms = ql_steady_ms() + (uint64_t)timeout_ms;
    long result;
    while ((result = QL_SYSCALL(fcntl, fd, F_SETLK, &range)) == -EAGAIN && ql_steady_ms() < deadline_ms) {
        if (!has_filled(log))
            return 0;
        ql_sleep_us(200);
    }
    return result < 0 ? (int)result : 1;
}

/* Nonzero after a failed attempt, as on a full disk or while a stopped process holds the lock. Retries do not wait. */
static _Atomic uint64_t next_retry_ms;

/* Not killable: a flood spends much of its time here, so a fatal signal would often skip the last flush. */
static void pack(void *line_length)
{
    char log[PATH_MAX];
    char lock_path[PATH_MAX];
    struct ql_text path = QL_TEXT(log);
    int timeout_ms = next_retry_ms ? 0 : LOCK_TIMEOUT_MS;
    ql_hidden_path(&path);
    /* A seccomp filter may kill the host for any unexpected system call, so leave packing to other processes. */
    int fd = ql_has_seccomp_filter() ? -EPERM : open_private(ql_packed_lock_path(lock_path, log));
    int result = fd < 0 ? fd : lock(fd, log, timeout_ms);
    /* Some cluster file systems have no locks. Only one machine writes a log, so lock the shared memory's file. */
    if (fd >= 0 && result < 0 && result != -EAGAIN) {
        ql_close(fd);
        fd = ql_appends_open_lock();
        result = lock(fd, log, timeout_ms);
    }
    if (result > 0)
        result = pack_locked(log, MEMBER_TEXT_BYTES + ql_format_capacity(*(const size_t *)line_length));
    ql_close(fd);
    if (result < 0)
        enforce_hard_limit(log, ql_file_size(log));
    next_retry_ms = result < 0 ? ql_steady_ms() + RETRY_MS : 0;
}

void ql_hidden_pack(size_t line_length)
{
    if (ql_steady_ms() >= next_retry_ms)
        ql_do_file_work(pack, &line_length);
}

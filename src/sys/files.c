#include "sys/files.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <time.h>

#include "base/hash.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/kernel.h"

int ql_open(const char *path, int flags, mode_t mode)
{
    return (int)QL_SYSCALL(openat, AT_FDCWD, path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode);
}

void ql_close(int fd)
{
    if (fd >= 0)
        QL_SYSCALL(close, fd);
}

/* On x86-64 and aarch64, glibc's struct stat is the kernel's. */
int ql_stat(const char *path, struct stat *status)
{
    *status = (struct stat){0};
    return (int)QL_SYSCALL(newfstatat, AT_FDCWD, path, status, 0);
}

int ql_lstat(const char *path, struct stat *status)
{
    *status = (struct stat){0};
    return (int)QL_SYSCALL(newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int ql_fstat(int fd, struct stat *status)
{
    *status = (struct stat){0};
    return (int)QL_SYSCALL(fstat, fd, status);
}

uint64_t ql_file_size(const char *path)
{
    struct stat status;
    ql_lstat(path, &status);
    return (uint64_t)status.st_size;
}

static bool is_other_users(const struct stat *status)
{
    return status->st_uid != 0 && status->st_uid != (uid_t)QL_SYSCALL(geteuid, 0);
}

bool ql_is_owned_by_other_user(const char *path)
{
    struct stat status;
    return (ql_lstat(path, &status) == 0 && is_other_users(&status)) ||
           (ql_stat(path, &status) == 0 && is_other_users(&status));
}

bool ql_is_terminal(int fd)
{
    char modes[64];
    return QL_SYSCALL(ioctl, fd, TCGETS, modes) == 0;
}

int ql_poll_one(int fd, short events, int timeout_ms)
{
    struct pollfd wanted = {.fd = fd, .events = events};
    uint64_t began_us = timeout_ms > 0 ? ql_kernel_clock_us() : 0;
    /* Linux counts the timeout down for a retry, but qemu does not. */
    for (long left_us = timeout_ms * 1000L;;) {
        struct timespec timeout = {left_us / 1000000, left_us % 1000000 * 1000};
        if (QL_SYSCALL(ppoll, &wanted, 1, timeout_ms < 0 ? NULL : &timeout) != -EINTR ||
            (timeout_ms > 0 && (left_us = timeout_ms * 1000L - (long)(ql_kernel_clock_us() - began_us)) <= 0))
            break;
    }
    return wanted.revents;
}

bool ql_is_blocking(int fd)
{
    return !(QL_SYSCALL(fcntl, fd, F_GETFL) & O_NONBLOCK);
}

bool ql_would_refuse(int fd)
{
    return !ql_is_blocking(fd) && !ql_poll_one(fd, POLLOUT, 0);
}

void ql_discard_pending_signal(int signal)
{
    unsigned long set = QL_SIGNAL_BIT(signal);
    struct timespec no_wait = {0};
    QL_SYSCALL(rt_sigtimedwait, &set, NULL, &no_wait, QL_SIGNAL_SET_BYTES);
}

long ql_writev_nosignal(int fd, const struct iovec *buffers, int count)
{
    unsigned long before = ql_mask_signals(SIG_BLOCK, QL_SIGNAL_BIT(SIGPIPE) | QL_SIGNAL_BIT(SIGXFSZ));
    long result = QL_SYSCALL(writev, fd, buffers, count);
    if (result == -EPIPE || result == -EFBIG)
        ql_discard_pending_signal(result == -EPIPE ? SIGPIPE : SIGXFSZ);
    ql_mask_signals(SIG_SETMASK, before);
    return result;
}

static int write_all(int fd, ql_span bytes, bool without_signal)
{
    while (bytes.length) {
        long written = without_signal ? ql_writev_nosignal(fd, &(struct iovec){(void *)bytes.bytes, bytes.length}, 1)
                                      : QL_SYSCALL(write, fd, bytes.bytes, bytes.length);
        if (written <= 0 && written != -EINTR)
            return written ? (int)written : -ENOSPC;
        bytes = ql_span_from(bytes, written > 0 ? (size_t)written : 0);
    }
    return 0;
}

int ql_write_all(int fd, ql_span bytes)
{
    return write_all(fd, bytes, false);
}

int ql_write_nosignal(int fd, ql_span bytes)
{
    return write_all(fd, bytes, true);
}

static long read_fully(int fd, char *buffer, size_t capacity, const uint64_t *offset)
{
    size_t length = 0;
    while (length < capacity) {
        long got = offset ? QL_SYSCALL(pread64, fd, buffer + length, capacity - length, *offset + length)
                          : QL_SYSCALL(read, fd, buffer + length, capacity - length);
        if (got == 0)
            break;
        if (got < 0 && got != -EINTR)
            return got;
        length += got > 0 ? (size_t)got : 0;
    }
    return (long)length;
}

long ql_read_at(int fd, char *buffer, size_t capacity, uint64_t offset)
{
    return read_fully(fd, buffer, capacity, &offset);
}

ql_span ql_read_into(const char *path, char *buffer, size_t capacity)
{
    int fd = ql_open(path, O_RDONLY, 0);
    long length = fd < 0 ? 0 : read_fully(fd, buffer, capacity, NULL);
    ql_close(fd);
    return (ql_span){buffer, length > 0 ? (size_t)length : 0};
}

int ql_read_all(int fd, size_t max_bytes, struct ql_arena *arena, ql_span *contents)
{
    struct stat status;
    ql_fstat(fd, &status);
    *contents = QL_SPAN("");
    /* Files in /proc report a size of 0, and any file may grow during the read. */
    for (size_t capacity = status.st_size ? (size_t)status.st_size + 1 : 4096;; capacity *= 4) {
        capacity = ql_min(capacity, max_bytes);
        char *buffer = ql_arena_alloc(arena, capacity);
        if (!buffer)
            return -ENOMEM;
        memcpy(buffer, contents->bytes, contents->length);
        long got = read_fully(fd, buffer + contents->length, capacity - contents->length, NULL);
        if (got < 0)
            return (int)got;
        *contents = (ql_span){buffer, contents->length + (size_t)got};
        if (contents->length < capacity || capacity == max_bytes)
            return 0;
    }
}

ql_span ql_read_file(const char *path, size_t max_bytes, struct ql_arena *arena)
{
    ql_span contents;
    int fd = ql_open(path, O_RDONLY, 0);
    bool was_read = fd >= 0 && ql_read_all(fd, max_bytes, arena, &contents) == 0;
    ql_close(fd);
    return was_read ? contents : QL_SPAN("");
}

ql_span ql_read_link(const char *path, char *buffer, size_t capacity)
{
    long result = QL_SYSCALL(readlinkat, AT_FDCWD, path, buffer, capacity - 1);
    size_t length = result > 0 ? (size_t)result : 0;
    buffer[length] = '\0';
    return (ql_span){buffer, length};
}

int ql_remove_file(const char *path)
{
    return (int)QL_SYSCALL(unlinkat, AT_FDCWD, path, 0);
}

int ql_rename(const char *from, const char *to)
{
    return (int)QL_SYSCALL(renameat, AT_FDCWD, from, AT_FDCWD, to);
}

int ql_make_link(const char *path, const char *target)
{
    return (int)QL_SYSCALL(symlinkat, target, AT_FDCWD, path);
}

static bool name_temporary(const char *path, char name[PATH_MAX])
{
    struct ql_text text = ql_text_in(name, PATH_MAX);
    uint64_t unique = ql_hash_number(ql_wall_ns(), (uint64_t)QL_SYSCALL(gettid, 0));
    ql_text_format(&text, "%.*s.new-%lx", QL_SPAN_ARGS(ql_span_directory(ql_span_of(path))), unique);
    return !text.overflowed;
}

static int move_into_place(const char *temporary, const char *path, int result)
{
    if (result == 0)
        result = ql_rename(temporary, path);
    if (result < 0)
        ql_remove_file(temporary);
    return result;
}

static int replace_file(const char *path, ql_span contents, mode_t mode)
{
    char temporary[PATH_MAX];
    int fd = name_temporary(path, temporary) ? ql_open(temporary, O_WRONLY | O_CREAT | O_EXCL, mode) : -ENAMETOOLONG;
    if (fd < 0)
        return fd;
    int result = ql_write_nosignal(fd, contents);
    ql_close(fd);
    return move_into_place(temporary, path, result);
}

int ql_replace_file(const char *path, ql_span contents)
{
    return replace_file(path, contents, 0666);
}

int ql_replace_private_file(const char *path, ql_span contents)
{
    return replace_file(path, contents, 0600);
}

int ql_replace_link(const char *path, const char *target)
{
    char temporary[PATH_MAX];
    if (!name_temporary(path, temporary))
        return -ENAMETOOLONG;
    return move_into_place(temporary, path, ql_make_link(temporary, target));
}

int ql_make_directory(const char *path, mode_t mode)
{
    return (int)QL_SYSCALL(mkdirat, AT_FDCWD, path, mode);
}

int ql_make_parents(const char *path)
{
    char buffer[PATH_MAX];
    struct ql_text parent = QL_TEXT(buffer);
    int result = 0;
    for (const char *c = path; *c && !parent.overflowed; ql_text_add_char(&parent, *c++))
        if (*c == '/' && c > path && result != -ENOTDIR) {
            int made = ql_make_directory(buffer, 0777);
            /* Report the first failure. The directories below it fail only with ENOENT. */
            result = made == -EEXIST || made == 0 ? 0 : (result ? result : made);
        }
    return parent.overflowed ? -ENAMETOOLONG : result;
}

int ql_each_entry(const char *directory, bool (*visit)(const char *name, void *context), void *context)
{
    enum { RECORD_LENGTH_OFFSET = 16, NAME_OFFSET = 19 }; /* in struct linux_dirent64 */
    int fd = ql_open(directory, O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0)
        return fd;
    _Alignas(8) char records[4096];
    bool keep_going = true;
    for (long length; keep_going && (length = QL_SYSCALL(getdents64, fd, records, sizeof records)) > 0;) {
        uint16_t record_length;
        for (long offset = 0; keep_going && offset < length; offset += record_length) {
            const char *name = records + offset + NAME_OFFSET;
            memcpy(&record_length, records + offset + RECORD_LENGTH_OFFSET, sizeof record_length);
            keep_going = strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || visit(name, context);
        }
    }
    ql_close(fd);
    return 0;
}

const char *ql_error_text(int error)
{
    static const struct {
        int number;
        char text[36];
    } known[] = {
        {EPERM, "operation not permitted"},
        {ENOENT, "no such file or directory"},
        {EIO, "input/output error"},
        {ENXIO, "not a regular file"},
        {ENOMEM, "out of memory"},
        {EACCES, "permission denied"},
        {EBUSY, "it is locked by a stalled process"},
        {EEXIST, "it already exists"},
        {ENOTDIR, "part of the path is not a directory"},
        {EISDIR, "it is a directory"},
        {ENFILE, "too many open files in the system"},
        {EMFILE, "too many open files"},
        {EFBIG, "over the file size limit"},
        {ENOSPC, "no space left on the device"},
        {EROFS, "read-only file system"},
        {ENAMETOOLONG, "the name is too long"},
        {ELOOP, "a symbolic link is in the way"},
        {ENODATA, "its gzip data is truncated"},
        {EBADMSG, "its gzip data is corrupt"},
        {ESTALE, "stale file handle"},
        {EDQUOT, "disk quota exceeded"},
    };
    for (size_t i = 0; i < QL_COUNT(known); i++)
        if (known[i].number == error || known[i].number == -error)
            return known[i].text;
    return "unexpected system error";
}

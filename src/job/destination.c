#include "job/destination.h"

#include <sys/ioctl.h>

#include "base/hash.h"
#include "base/text.h"
#include "sys/files.h"
#include "sys/kernel.h"

enum { DEV_NULL = 1 << 8 | 3, DEV_TTY = 5 << 8, CONSOLE_MAJOR = 4, PTY_MAJOR = 136 };

uint64_t ql_identity_of(const struct stat *status)
{
    if (S_ISCHR(status->st_mode))
        return ql_hash_number(0, status->st_rdev) | 1;
    return ql_hash_number(ql_hash_number(1, status->st_dev), status->st_ino) | 1;
}

bool ql_destination_of(int fd, struct ql_destination *destination)
{
    struct stat status;
    if (ql_fstat(fd, &status) < 0)
        return false;
    bool is_device = S_ISCHR(status.st_mode);
    bool is_terminal = is_device && ql_is_terminal(fd);
    unsigned real_terminal = 0;
    if (is_terminal && status.st_rdev == DEV_TTY && QL_SYSCALL(ioctl, fd, TIOCGDEV, &real_terminal) == 0)
        status.st_rdev = real_terminal;
    *destination = (struct ql_destination){
        .identity = ql_identity_of(&status),
        .size = (uint64_t)status.st_size,
        .fd = fd,
        .is_terminal = is_terminal,
        .is_other_device = is_device && !is_terminal,
        .is_null = is_device && ql_is_null_device(status.st_rdev),
        .is_pipe = S_ISFIFO(status.st_mode),
        .is_regular = S_ISREG(status.st_mode),
        .has_name = status.st_nlink > 0,
    };
    return true;
}

uint64_t ql_identity_of_fd(int fd)
{
    struct stat status;
    return ql_fstat(fd, &status) == 0 ? ql_identity_of(&status) : 0;
}

static bool stat_process_fd(int pid, int fd, struct stat *status)
{
    char path[48];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/%d/fd/%d", pid, fd);
    return ql_stat(path, status) == 0;
}

uint64_t ql_identity_of_pid_fd(int pid, int fd)
{
    struct stat status;
    return stat_process_fd(pid, fd, &status) ? ql_identity_of(&status) : 0;
}

uint64_t ql_device_of_pid_fd(int pid, int fd)
{
    struct stat status;
    return stat_process_fd(pid, fd, &status) && S_ISCHR(status.st_mode) ? status.st_rdev : 0;
}

bool ql_is_null_device(uint64_t device)
{
    return device == DEV_NULL;
}

bool ql_is_terminal_device(uint64_t device)
{
    return (device >> 8 & 0xFFF) == CONSOLE_MAJOR || (device >> 8 & 0xFFF) == PTY_MAJOR;
}

bool ql_is_capture_file(const struct ql_destination *destination)
{
    return destination->is_regular && (QL_SYSCALL(fcntl, destination->fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

/* Old headers lack struct statx, so it is read as words. A pty has no birth time, but writes do not touch its ctime. */
uint64_t ql_birth_time_of(const struct ql_destination *destination)
{
    enum { WANTS_CTIME = 0x80, WANTS_BIRTH = 0x800, BIRTH_WORD = 10, CTIME_WORD = 12 };
    uint64_t words[32] = {0};
    if (destination->is_regular || destination->is_terminal)
        QL_SYSCALL(statx, destination->fd, "", AT_EMPTY_PATH, WANTS_CTIME | WANTS_BIRTH, words);
    const uint64_t *time = &words[destination->is_terminal ? CTIME_WORD : BIRTH_WORD];
    return time[0] << 32 | (uint32_t)time[1];
}

#include "job/destination.h"

#include <sys/ioctl.h>

#include "base/calendar.h"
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
        .made_ns =
            is_terminal ? (uint64_t)status.st_ctim.tv_sec * QL_NS_PER_SECOND + (uint64_t)status.st_ctim.tv_nsec : 0,
        .is_terminal = is_terminal,
        .is_other_device = is_device && !is_terminal,
        .is_null = is_device && status.st_rdev == DEV_NULL,
        .is_pipe = S_ISFIFO(status.st_mode),
        .is_regular = S_ISREG(status.st_mode),
        .is_empty_file = S_ISREG(status.st_mode) && !status.st_size,
        .has_name = status.st_nlink > 0,
    };
    return true;
}

uint64_t ql_identity_of_fd(int fd)
{
    struct stat status;
    return ql_fstat(fd, &status) == 0 ? ql_identity_of(&status) : 0;
}

static bool stat_in(int pid, int fd, struct stat *status)
{
    char path[48];
    struct ql_text text = QL_TEXT(path);
    ql_text_format(&text, "/proc/%d/fd/%d", pid, fd);
    return ql_stat(path, status) == 0;
}

uint64_t ql_identity_in(int pid, int fd)
{
    struct stat status;
    return stat_in(pid, fd, &status) ? ql_identity_of(&status) : 0;
}

bool ql_is_capture_file(int fd, const struct ql_destination *destination)
{
    return destination->is_regular && (QL_SYSCALL(fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

/* By its device number, since opening a device may have effects. */
bool ql_is_terminal_in(int pid, int fd)
{
    struct stat status;
    uint64_t major = stat_in(pid, fd, &status) && S_ISCHR(status.st_mode) ? status.st_rdev >> 8 & 0xFFF : 0;
    return major == CONSOLE_MAJOR || major == PTY_MAJOR;
}

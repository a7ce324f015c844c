#include "job/destination.h"

#include <sys/ioctl.h>

#include "base/hash.h"
#include "sys/files.h"
#include "sys/kernel.h"

enum { DEV_TTY = 5 << 8 };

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
        .is_terminal = is_terminal,
        .is_other_device = is_device && !is_terminal,
        .is_pipe = S_ISFIFO(status.st_mode),
        .is_regular = S_ISREG(status.st_mode),
        .has_name = status.st_nlink > 0,
    };
    return true;
}

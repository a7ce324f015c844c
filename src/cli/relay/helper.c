#include "cli/relay/helper.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sys/files.h"

int ql_move_above_stderr(int fd)
{
    if (fd < 0)
        return -1;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ql_close(fd);
    return moved;
}

bool ql_helper_fork(struct ql_helper *helper)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || (ends[0] = ql_move_above_stderr(ends[0])) < 0 ||
        (ends[1] = ql_move_above_stderr(ends[1])) < 0 || (helper->pid = fork()) < 0)
        return false;
    helper->channel = ends[helper->pid == 0];
    close(ends[helper->pid != 0]);
    return true;
}

void ql_helper_send(int channel, int byte)
{
    send(channel, &(unsigned char){(unsigned char)byte}, 1, MSG_NOSIGNAL);
}

int ql_helper_receive(int channel, int timeout_ms)
{
    unsigned char byte;
    bool may_read = timeout_ms < 0 || ql_poll_one(channel, POLLIN, timeout_ms);
    return may_read && TEMP_FAILURE_RETRY(read(channel, &byte, 1)) == 1 ? byte : QL_NO_ANSWER;
}

void ql_point_to_null(int standard_fd)
{
    int null_fd = open("/dev/null", O_RDWR);
    if (null_fd < 0 || null_fd == standard_fd)
        return;
    dup2(null_fd, standard_fd);
    close(null_fd);
}

static bool close_if_inherited(const char *name, void *unused)
{
    (void)unused;
    int fd = (int)strtol(name, NULL, 10);
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
        close(fd);
    return true;
}

void ql_close_inherited_fds(void)
{
    ql_each_entry("/proc/self/fd", close_if_inherited, NULL);
}

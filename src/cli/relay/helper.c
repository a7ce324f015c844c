#include "cli/relay/helper.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sys/files.h"

int ql_set_aside(int fd)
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
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || (ends[0] = ql_set_aside(ends[0])) < 0 ||
        (ends[1] = ql_set_aside(ends[1])) < 0 || (helper->pid = fork()) < 0)
        return false;
    helper->line = ends[helper->pid == 0];
    close(ends[helper->pid != 0]);
    return true;
}

void ql_helper_say(int line, int byte)
{
    send(line, &(unsigned char){(unsigned char)byte}, 1, MSG_NOSIGNAL);
}

int ql_helper_listen(int line, int timeout_ms)
{
    unsigned char byte;
    bool may_read = timeout_ms < 0 || ql_poll_one(line, POLLIN, timeout_ms);
    return may_read && TEMP_FAILURE_RETRY(read(line, &byte, 1)) == 1 ? byte : QL_NO_ANSWER;
}

void ql_let_go(int standard_fd)
{
    int nothing = open("/dev/null", O_RDWR);
    if (nothing < 0 || nothing == standard_fd)
        return;
    dup2(nothing, standard_fd);
    close(nothing);
}

static bool close_if_inherited(const char *name, void *unused)
{
    (void)unused;
    int fd = (int)strtol(name, NULL, 10);
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
        close(fd);
    return true;
}

void ql_let_go_of_other_descriptors(void)
{
    ql_each_entry("/proc/self/fd", close_if_inherited, NULL);
}

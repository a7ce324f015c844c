#include "cli/relay/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/relay/helper.h"
#include "sys/files.h"

enum { TERMINAL_NAME_BYTES = 128 };

static bool adds_cr(const struct termios *modes)
{
    return (modes->c_oflag & OPOST) && (modes->c_oflag & ONLCR);
}

int ql_pty_open(struct ql_pty *pty, int real)
{
    *pty = (struct ql_pty){.real = real, .master = ql_move_above_stderr(posix_openpt(O_RDWR | O_NOCTTY))};
    if (pty->master < 0 || grantpt(pty->master) != 0 || unlockpt(pty->master) != 0)
        return -1;
    const char *name = ptsname(pty->master);
    int slave = name ? ql_move_above_stderr(open(name, O_RDWR | O_NOCTTY)) : -1;
    if (slave < 0)
        return -1;
    if (tcgetattr(real, &pty->modes) == 0)
        tcsetattr(slave, TCSANOW, &pty->modes);
    tcgetattr(slave, &pty->modes);
    pty->real_added_cr = adds_cr(&pty->modes);
    ql_pty_copy_size(pty);
    return slave;
}

bool ql_pty_copy_size(const struct ql_pty *pty)
{
    struct winsize wanted;
    struct winsize size;
    return ioctl(pty->real, TIOCGWINSZ, &wanted) == 0 && ioctl(pty->master, TIOCGWINSZ, &size) == 0 &&
           memcmp(&wanted, &size, sizeof size) != 0 && ioctl(pty->master, TIOCSWINSZ, &wanted) == 0;
}

static bool is_in_background(const struct ql_pty *pty)
{
    pid_t foreground = tcgetpgrp(pty->real);
    return foreground > 0 && foreground != getpgrp();
}

static bool same_modes(const struct termios *a, const struct termios *b)
{
    return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag &&
           memcmp(a->c_cc, b->c_cc, sizeof a->c_cc) == 0;
}

void ql_pty_copy_modes(struct ql_pty *pty)
{
    struct termios wanted = {0};
    struct termios real;
    if (tcgetattr(pty->master, &wanted) != 0 || same_modes(&wanted, &pty->modes) || is_in_background(pty) ||
        tcgetattr(pty->real, &real) != 0)
        return;
    pty->modes = wanted;
    wanted.c_cflag = real.c_cflag; /* A pty knows nothing of a serial line's speed and parity. */
    tcsetattr(pty->real, TCSANOW, &wanted);
}

size_t ql_pty_strip_added_cr(struct ql_pty *pty, char *bytes, size_t length)
{
    struct termios real = pty->modes;
    tcgetattr(pty->real, &real);
    /* Lines that were printed just before a switch to raw mode would come out as a staircase. */
    bool real_has_just_stopped = pty->real_added_cr && !adds_cr(&real);
    pty->real_added_cr = adds_cr(&real);
    if (!adds_cr(&pty->modes))
        return length;
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        bool was_added = bytes[i] == '\r' && i + 1 < length && bytes[i + 1] == '\n';
        if (!was_added || (real_has_just_stopped && (!kept || bytes[kept - 1] != '\r')))
            bytes[kept++] = bytes[i];
    }
    return kept;
}

bool ql_pty_is_noncanonical(const struct ql_pty *pty)
{
    struct termios real;
    return tcgetattr(pty->real, &real) == 0 && !(real.c_lflag & ICANON) && !is_in_background(pty);
}

/* A blocked reader holds the terminal's read lock, so a non-blocking read of 0 bytes fails with EAGAIN. */
static bool has_reader(const char *name)
{
    char unused;
    int fd = ql_open(name, O_RDONLY | O_NONBLOCK, 0);
    bool would_wait = fd >= 0 && read(fd, &unused, 0) < 0 && errno == EAGAIN;
    ql_close(fd);
    return would_wait;
}

bool ql_pty_real_has_reader(const struct ql_pty *pty)
{
    char name[TERMINAL_NAME_BYTES];
    return !is_in_background(pty) && ttyname_r(pty->real, name, sizeof name) == 0 && has_reader(name);
}

bool ql_pty_has_reader(const struct ql_pty *pty)
{
    char name[TERMINAL_NAME_BYTES];
    return !is_in_background(pty) && ptsname_r(pty->master, name, sizeof name) == 0 && has_reader(name);
}

void ql_pty_forward_input(const struct ql_pty *pty)
{
    char name[TERMINAL_NAME_BYTES];
    char keys[256];
    int fd = ttyname_r(pty->real, name, sizeof name) == 0 ? ql_open(name, O_RDONLY | O_NONBLOCK, 0) : -1;
    ssize_t count = fd >= 0 ? read(fd, keys, sizeof keys) : -1;
    if (count > 0)
        ql_write_all(pty->master, (ql_span){keys, (size_t)count});
    ql_close(fd);
}

/* Steps that open, move and close descriptors. */

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "act.h"

static void move_fd(int from, int to)
{
    CHECK(from >= 0);
    if (from != to)
        CHECK(dup2(from, to) == to && close(from) == 0);
}

static void do_open(struct step *step)
{
    int fd = take_number(step);
    int appends = take_word(step, "seekable") ? 0 : O_APPEND;
    const char *path = take_word(step, "terminal") ? ttyname(STDIN_FILENO) : step->text;
    CHECK(path);
    move_fd(open(path, O_WRONLY | O_CREAT | appends | O_NOCTTY, 0644), fd);
}

static void do_lowest(struct step *step)
{
    int expected = take_word(step, "any") ? -1 : take_number(step);
    int fd = open(step->text, O_WRONLY | O_CREAT | O_APPEND, 0644);
    CHECK(expected < 0 ? fd >= 0 : fd == expected);
}

static void do_unnamed(struct step *step)
{
    FILE *file = tmpfile();
    CHECK(file);
    int fd = take_number(step);
    CHECK(dup2(fileno(file), fd) == fd && fclose(file) == 0);
}

static void do_pipe(struct step *step)
{
    int ends[2];
    CHECK(take_word(step, "socket") ? !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : !pipe(ends));
    move_fd(ends[0], take_number(step));
    move_fd(ends[1], take_number(step));
}

static void do_dup(struct step *step)
{
    int from = take_number(step);
    int to = take_number(step);
    if (take_word(step, "dup"))
        CHECK(dup(from) == to);
    else if (take_word(step, "dup3"))
        CHECK(dup3(from, to, O_CLOEXEC) == to);
    else if (take_word(step, "fcntl"))
        CHECK(fcntl(from, F_DUPFD_CLOEXEC, to) == to);
    else if (take_word(step, "syscall"))
        CHECK(syscall(SYS_dup3, from, to, 0) == to);
    else
        CHECK(dup2(from, to) == to);
}

static void do_close(struct step *step)
{
    int fd = take_number(step);
    if (take_word(step, "close_range"))
        require(!((int (*)(int, int, int))newer_function("close_range"))(fd, fd, 0), "close_range");
    else if (take_word(step, "closefrom"))
        ((void (*)(int))newer_function("closefrom"))(fd);
    else if (take_word(step, "upwards"))
        for (; fd < FD_SETSIZE; fd++)
            close(fd);
    else if (take_word(step, "syscall"))
        CHECK(syscall(SYS_close, fd) == 0);
    else if (take_word(step, "fclose"))
        CHECK(fclose(fd == STDOUT_FILENO ? stdout : (fd == STDERR_FILENO ? stderr : fdopen(fd, "w"))) == 0);
    else
        CHECK(close(fd) == 0);
}

static void do_freopen(struct step *step)
{
    CHECK(freopen(step->text, "a", stdout));
}

static void do_drain(struct step *step)
{
    char chunk[512];
    int from = take_number(step);
    int to = take_number(step);
    lseek(from, 0, SEEK_SET);
    for (ssize_t length; (length = read(from, chunk, sizeof chunk));)
        CHECK(length > 0 && write(to, chunk, (size_t)length) == length);
}

static void do_isatty(struct step *step)
{
    CHECK(isatty(take_number(step)));
}

const struct verb descriptor_verbs[] = {
    {"open", do_open},       /* FD [seekable] PATH|terminal */
    {"lowest", do_lowest},   /* FD|any PATH: a plain open, which must give that number */
    {"unnamed", do_unnamed}, /* FD: a file with no name */
    {"pipe", do_pipe},       /* [socket] READ_FD WRITE_FD */
    {"dup", do_dup},         /* FROM TO [dup|dup3|fcntl|syscall] */
    {"close", do_close},     /* FD [close_range|closefrom|upwards|syscall|fclose] */
    {"freopen", do_freopen}, /* PATH: as stdout */
    {"drain", do_drain},     /* FROM TO: copies all of it */
    {"isatty", do_isatty},   /* FD: it must be one */
    {0},
};

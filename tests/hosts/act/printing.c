/* Steps that print, or wait for input. */

#include <assert.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <wchar.h>

#include "act.h"

enum { FILL_BYTES = 64 * 1024, INSISTED_BYTES = 2 * 1024 * 1024, FILE_COUNT = 40 };

/* Every write that works must also leave errno alone. */
static void write_whole(int fd, const char *bytes, size_t length)
{
    errno = EDOM;
    CHECK(write(fd, bytes, length) == (ssize_t)length);
    CHECK(errno == EDOM);
}

static void do_out(struct step *step)
{
    write_whole(STDOUT_FILENO, step->text, step->length);
}

static void do_err(struct step *step)
{
    write_whole(STDERR_FILENO, step->text, step->length);
}

static void do_write(struct step *step)
{
    int fd = take_number(step);
    write_whole(fd, step->text, step->length);
}

static void do_buffer(struct step *step)
{
    static char buffer[FILL_BYTES];
    CHECK(step->length <= sizeof buffer);
    write_whole(STDOUT_FILENO, memcpy(buffer, step->text, step->length), step->length);
}

static void do_refused(struct step *step)
{
    int error = take_number(step);
    int fd = take_number(step);
    CHECK(write(fd, step->text, step->length) == -1 && errno == error);
}

static void make_room_on_disk(void)
{
    struct rlimit limit;
    CHECK(!getrlimit(RLIMIT_FSIZE, &limit));
    limit.rlim_cur = limit.rlim_max;
    CHECK(!setrlimit(RLIMIT_FSIZE, &limit));
}

static void do_insist(struct step *step)
{
    static char text[INSISTED_BYTES];
    size_t length = 0;
    for (int times = take_number(step); times > 0; times--, length += step->length) {
        CHECK(length + step->length <= sizeof text);
        memcpy(text + length, step->text, step->length);
    }
    for (size_t done = 0; done < length;) {
        ssize_t written = write(STDOUT_FILENO, text + done, length - done);
        done += written > 0 ? (size_t)written : 0;
        if (done == length)
            break;
        if (written < 0 && errno == EFBIG)
            make_room_on_disk();
        dprintf(STDERR_FILENO, "took %zu\n", done);
        poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
    }
}

static void do_writable(struct step *step)
{
    CHECK(poll(&(struct pollfd){take_number(step), POLLOUT, 0}, 1, -1) == 1);
}

static void do_fill(struct step *step)
{
    static char filler[FILL_BYTES];
    int fd = take_number(step);
    size_t rest = (size_t)take_number(step);
    memset(filler, 'x', sizeof filler);
    for (size_t length; (length = rest < sizeof filler ? rest : sizeof filler); rest -= length)
        write_whole(fd, filler, length);
}

static void do_printf(struct step *step)
{
    CHECK(printf("%s", step->text) == (int)step->length);
}

/* In every glibc, a buffer's worth of this goes past an unused buffer. */
static void do_fputs(struct step *step)
{
    CHECK(fputs(step->text, stdout) >= 0);
}

static FILE *files[FILE_COUNT];

static FILE *take_file(struct step *step)
{
    int number = take_number(step);
    CHECK(number < FILE_COUNT);
    if (!files[number])
        files[number] = number == STDERR_FILENO ? stderr : fdopen(dup(STDOUT_FILENO), "w");
    return files[number];
}

static void do_file(struct step *step)
{
    FILE *file = take_file(step);
    CHECK(step->length ? fputs(step->text, file) >= 0 : !fflush(file));
}

static void do_wide(struct step *step)
{
    CHECK(fwprintf(stderr, L"%s", step->text) >= 0);
}

static void do_fwrite(struct step *step)
{
    dprintf(STDERR_FILENO, "%zu\n", fwrite(step->text, 1, step->length, stdout));
}

static void do_assert(struct step *step)
{
    assert_perror(step->length ? take_number(step) : 0);
    assert(!step);
}

static void do_fflush(struct step *step)
{
    int (*flush)(FILE *) = take_word(step, "unlocked") ? fflush_unlocked : fflush;
    /* As ctypes does, which finds libc's own function and not the hook. */
    if (take_word(step, "libc"))
        flush = dlsym(dlopen("libc.so.6", RTLD_NOW), "fflush");
    CHECK((take_word(step, "fcloseall") ? fcloseall() : flush(take_word(step, "all") ? NULL : stdout)) == 0);
}

static void do_putc(struct step *step)
{
    flockfile(stdout);
    for (size_t i = 0; i < step->length; i++)
        CHECK(putc_unlocked(step->text[i], stdout) != EOF);
    funlockfile(stdout);
}

static void do_ownlock(struct step *step)
{
    (void)step;
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    flockfile(stdout);
}

static void do_backtrace(struct step *step)
{
    void *frame = (void *)do_backtrace;
    backtrace_symbols_fd(&frame, 1, take_number(step));
}

static void do_nonblocking(struct step *step)
{
    CHECK(!fcntl(take_number(step), F_SETFL, O_NONBLOCK));
}

static void do_unflushable(struct step *step)
{
    CHECK(fflush(stdout) == EOF && errno == take_number(step) && ferror(stdout));
}

static void do_rewind(struct step *step)
{
    CHECK(ftell(stdout) == take_number(step) && fseek(stdout, 0, SEEK_SET) == 0);
}

static void await_input_by_epoll(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event) && epoll_wait(set, &event, 1, -1) == 1);
}

static void do_getpass(struct step *step)
{
    CHECK(getpass(step->text));
}

static void do_setvbuf(struct step *step)
{
    static char buffer[BUFSIZ];
    CHECK(setvbuf(stdout, buffer, take_word(step, "line") ? _IOLBF : _IOFBF, sizeof buffer) == 0);
}

static void do_read(struct step *step)
{
    fd_set input = {0};
    FD_SET(STDIN_FILENO, &input);
    if (take_word(step, "poll"))
        CHECK(poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) == 1);
    else if (take_word(step, "select"))
        CHECK(select(1, &input, NULL, NULL, NULL) == 1);
    else if (take_word(step, "epoll"))
        await_input_by_epoll();
    bool uses_stdio = take_word(step, "stdio");
    for (char byte = 0; byte != '\n';)
        CHECK(uses_stdio ? fread(&byte, 1, 1, stdin) == 1 : read(STDIN_FILENO, &byte, 1) == 1);
}

static void do_library(struct step *step)
{
    void *library = dlopen("libchatty.so", RTLD_NOW);
    CHECK(library);
    bool uses_stdio = take_word(step, "printf");
    void (*say)(const char *) = dlsym(library, uses_stdio ? "chatty_printf" : "chatty_write");
    CHECK(say);
    say(step->text);
}

const struct verb printing_verbs[] = {
    {"out", do_out},           /* TEXT */
    {"err", do_err},           /* TEXT */
    {"write", do_write},       /* FD TEXT */
    {"buffer", do_buffer},     /* TEXT: to stdout, as from a buffer of the host's own */
    {"refused", do_refused},   /* ERRNO FD TEXT: a write that must fail so */
    {"insist", do_insist},     /* COUNT TEXT: so many to stdout, retrying; tells of each short write */
    {"writable", do_writable}, /* FD: waits until it has room */
    {"fill", do_fill},         /* FD COUNT: that many x */
    {"printf", do_printf},     /* TEXT */
    {"fputs", do_fputs},       /* TEXT */
    {"file", do_file}, /* NUMBER [TEXT]: prints or flushes; 2 is stderr, and any other a FILE of its own on stdout */
    {"wide", do_wide}, /* TEXT: to stderr, by a call that no hook sees */
    {"fwrite", do_fwrite},           /* TEXT: tells its count on stderr */
    {"assert", do_assert},           /* [ERRNO]: one that fails */
    {"fflush", do_fflush},           /* [unlocked|libc] [all], or fcloseall */
    {"putc", do_putc},               /* TEXT: inline, where no hook sees it */
    {"ownlock", do_ownlock},         /* holds stdout's lock, and tells stdio not to take it */
    {"backtrace", do_backtrace},     /* FD: one frame */
    {"nonblocking", do_nonblocking}, /* FD */
    {"unflushable", do_unflushable}, /* ERRNO: an fflush that must fail so */
    {"rewind", do_rewind},           /* POSITION: where stdout must be before it */
    {"getpass", do_getpass},         /* PROMPT */
    {"setvbuf", do_setvbuf},         /* line|full */
    {"read", do_read},               /* [poll|select|epoll|stdio]: a line from stdin */
    {"library", do_library},         /* [printf] TEXT: libchatty.so prints it to stdout */
    {0},
};

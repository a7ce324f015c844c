#include "support/process.h"

#include "support/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_BYTES = 65536, POLL_MS = 2, SETTLE_MS = 30, INHERITED_FDS = 1024 };

static process *started;

static void open_pty(process *p, int child_fds[3])
{
    int terminal;
    struct termios modes;
    if (openpty(&p->input_fd, &terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 80}))
        skip_because("no pty: %s", strerror(errno));
    tcgetattr(terminal, &modes);
    modes.c_lflag &= ~(tcflag_t)ECHO;
    modes.c_oflag &= ~(tcflag_t)ONLCR;
    tcsetattr(terminal, TCSANOW, &modes);
    p->on_pty = true;
    p->captures[0].fd = dup(p->input_fd);
    for (int fd = 0; fd < 3; fd++)
        child_fds[fd] = fd ? dup(terminal) : terminal;
}

/* Returns the end to write to. */
static int open_capture(capture *into, bool is_file)
{
    int ends[2];
    into->is_file = is_file;
    if (is_file) {
        char *path = (char *)home_path("output-XXXXXX");
        ends[1] = mkstemp(path);
        ends[0] = open(path, O_RDONLY);
        assert_true(ends[0] >= 0);
    } else {
        assert_return_code(pipe(ends), errno);
    }
    into->fd = ends[0];
    return ends[1];
}

static void open_streams(process *p, wiring kind, int child_fds[3])
{
    if (kind == ON_PTY) {
        open_pty(p, child_fds);
        return;
    }
    int input[2];
    assert_return_code(pipe(input), errno);
    child_fds[0] = input[0];
    p->input_fd = input[1];
    bool in_files = kind == IN_ONE_FILE || kind == IN_FILES, apart = kind == ON_PIPES || kind == IN_FILES;
    child_fds[1] = open_capture(&p->captures[0], in_files);
    child_fds[2] = apart ? open_capture(&p->captures[1], in_files) : dup(child_fds[1]);
}

__attribute__((noreturn)) static void become(const launch *how, const int fds[3], const char *const *argv,
                                             const char *const *env)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setsid();
    if (how->wiring == ON_PTY)
        ioctl(fds[0], TIOCSCTTY, 0);
    for (int fd = 0; fd < 3; fd++)
        dup2(fds[fd], fd);
    for (int fd = 3; fd < INHERITED_FDS; fd++)
        close(fd);
    if (!how->cwd || !chdir(how->cwd)) {
        if (how->prepare)
            how->prepare();
        execvpe(argv[0], (char *const *)argv, (char *const *)env);
    }
    dprintf(2, "the test cannot run %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

process *start_process(const launch *how)
{
    const char *const *argv = launch_arguments(how);
    const char *const *env = launch_environment(how);
    if (how->rules)
        replace_file(rules_path(), how->rules);
    signal(SIGPIPE, SIG_IGN);

    process *p = scratch_memory(sizeof *p);
    p->name = how->argv[0];
    p->out = p->err = bytes_of("");
    p->unsent = how->input;
    p->timeout_seconds = how->timeout_seconds ? how->timeout_seconds : PATIENCE_SECONDS;
    p->captures[0].fd = p->captures[1].fd = -1;
    int child_fds[3];
    open_streams(p, how->wiring, child_fds);
    fcntl(p->input_fd, F_SETFL, O_NONBLOCK);

    p->pid = fork();
    assert_return_code(p->pid, errno);
    if (!p->pid)
        become(how, child_fds, argv, env);
    for (int fd = 0; fd < 3; fd++)
        close(child_fds[fd]);
    p->next = started;
    started = p;
    return p;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static bool read_more(capture *from, bytes *view)
{
    if (from->capacity - from->length <= READ_BYTES) {
        from->capacity = 2 * from->capacity + READ_BYTES + 1;
        char *larger = realloc(from->data, from->capacity);
        if (!larger)
            FAIL("no memory for %zu bytes of output", from->capacity);
        from->data = larger;
    }
    ssize_t count = read(from->fd, from->data + from->length, READ_BYTES);
    if (count > 0)
        from->length += (size_t)count;
    else if (!from->is_file && (count == 0 || errno != EAGAIN))
        close_once(&from->fd);
    from->data[from->length] = '\0';
    *view = (bytes){from->data, from->length};
    return count > 0;
}

static void feed_input(process *p)
{
    if (p->unsent.length) {
        ssize_t count = write(p->input_fd, p->unsent.data, p->unsent.length);
        if (count >= 0)
            p->unsent = (bytes){p->unsent.data + count, p->unsent.length - (size_t)count};
        else if (errno != EAGAIN)
            p->unsent.length = 0;
    }
    if (!p->unsent.length && p->closes_input && !p->on_pty)
        close_once(&p->input_fd);
}

/* The process stays a zombie until the test ends, so that nobody else can be given its group's id. */
static void notice_exit(process *p)
{
    siginfo_t info = {0};
    if (p->ended || waitid(P_PID, (id_t)p->pid, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
        return;
    p->ended = true;
    p->status = info.si_code == CLD_EXITED ? info.si_status : -info.si_status;
}

static void exchange(process *p)
{
    feed_input(p);
    struct pollfd waits[3] = {[2] = {.fd = p->unsent.length ? p->input_fd : -1, .events = POLLOUT}};
    for (int i = 0; i < 2; i++) {
        const capture *stream = &p->captures[i];
        waits[i] = (struct pollfd){.fd = stream->is_file || stream->is_neglected ? -1 : stream->fd, .events = POLLIN};
    }
    poll(waits, 3, POLL_MS);
    notice_exit(p);
    for (int i = 0; i < 2; i++)
        if (waits[i].revents || p->captures[i].is_file)
            while (read_more(&p->captures[i], i ? &p->err : &p->out) && p->captures[i].is_file)
                continue;
}

static const char *account_of(const process *p)
{
    const char *state = !p->ended       ? "still runs"
                        : p->status < 0 ? formatted("died of signal %d (%s)", -p->status, strsignal(-p->status))
                                        : formatted("exited with %d", p->status);
    return formatted("%s %s\n  stdout %s\n  stderr %s", p->name, state, quoted(p->out), quoted(p->err));
}

/* A host says so, and exits, where the machine lacks what it was to try. */
static void skip_if_unsupported(const process *p)
{
    const char *pattern = "^unsupported here: (.*)$";
    if (matches(p->out, pattern) || matches(p->err, pattern))
        skip_because("unsupported here: %s", captured(matches(p->out, pattern) ? p->out : p->err, pattern));
}

static void exchange_before(process *p, double start, const char *awaited)
{
    if (seconds_now() > start + p->timeout_seconds)
        FAIL("waited %d s for %s: %s", p->timeout_seconds, awaited, account_of(p));
    exchange(p);
}

static bool is_open_pipe(const capture *stream)
{
    return stream->fd >= 0 && !stream->is_file;
}

void await_exit(process *p)
{
    for (double start = seconds_now(); !p->ended;)
        exchange_before(p, start, "the exit");
}

process *finish(process *p)
{
    double start = seconds_now();
    p->closes_input = true;
    do
        exchange_before(p, start, "the end");
    while (!p->ended || is_open_pipe(&p->captures[0]) || is_open_pipe(&p->captures[1]));
    return p;
}

static void await_text(process *p, capture *stream, const char *text)
{
    const char *awaited = quoted(bytes_of(text));
    for (double start = seconds_now();; exchange_before(p, start, awaited)) {
        size_t fresh = stream->length - stream->awaited;
        const char *found = fresh ? memmem(stream->data + stream->awaited, fresh, text, strlen(text)) : NULL;
        if (found) {
            stream->awaited = (size_t)(found - stream->data) + strlen(text);
            return;
        }
        if (stream->fd < 0) {
            neglect_out(p, false);
            skip_if_unsupported(finish(p));
            FAIL("the stream ended without %s: %s", awaited, account_of(p));
        }
    }
}

void await_out(process *p, const char *text)
{
    await_text(p, &p->captures[0], text);
}

void await_err(process *p, const char *text)
{
    await_text(p, &p->captures[1], text);
}

void read_for_ms(process *p, int milliseconds)
{
    double end = seconds_now() + milliseconds / 1e3;
    do
        exchange(p);
    while (seconds_now() < end);
}

void send_text(process *p, const char *text)
{
    double start = seconds_now();
    while (p->unsent.length)
        exchange_before(p, start, "its input to be read");
    p->unsent = bytes_of(text);
    for (feed_input(p); p->unsent.length;)
        exchange_before(p, start, "its input to be read");
}

void send_signal(process *p, int signal_number)
{
    assert_return_code(kill(p->pid, signal_number), errno);
}

void close_out(process *p)
{
    close_once(&p->captures[0].fd);
}

void neglect_out(process *p, bool is_neglected)
{
    p->captures[0].is_neglected = is_neglected;
}

void await_full_pipe(process *p)
{
    int fd = p->captures[0].fd;
    int waiting = 0;
    neglect_out(p, true);
    /* Its pages are seldom filled to the brim, so it is full once it holds a good part and stops growing. */
    double start = seconds_now();
    for (int before = -1; waiting != before || waiting < fcntl(fd, F_GETPIPE_SZ) / 2;) {
        before = waiting;
        sleep_ms(SETTLE_MS);
        exchange_before(p, start, "a full pipe");
        assert_return_code(ioctl(fd, FIONREAD, &waiting), errno);
    }
}

void clog_out(process *p)
{
    int fd = open(formatted("/proc/self/fd/%d", p->captures[0].fd), O_WRONLY | O_NONBLOCK);
    const char *newlines = repeated("\n", PIPE_BUF);
    assert_return_code(fd, errno);
    while (write(fd, newlines, PIPE_BUF) > 0)
        continue;
    close(fd);
    neglect_out(p, true);
}

void end_all_processes(void)
{
    for (; started; started = started->next) {
        /* It may not have made its group yet. */
        kill(started->pid, SIGKILL);
        kill(-started->pid, SIGKILL);
        waitpid(started->pid, NULL, 0);
        close_once(&started->input_fd);
        for (int i = 0; i < 2; i++) {
            close_once(&started->captures[i].fd);
            free(started->captures[i].data);
        }
    }
}

void check_status(test_place place, const process *p, int status)
{
    if (p->ended && p->status == status)
        return;
    skip_if_unsupported(p);
    fail_at(place.file, place.line, "expected %s %d, but %s", status < 0 ? "signal" : "exit status", abs(status),
            account_of(p));
}

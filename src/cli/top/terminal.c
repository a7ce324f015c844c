/* Full-screen mode and key input. The terminal is restored on every exit, and while the command is stopped. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "cli/common/console.h"
#include "cli/top/display.h"
#include "sys/files.h"

/* The alternate screen, no cursor, and no wrapping. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[0m\033[?7h\033[?25h\033[?1049l"
enum { ESCAPE_TIMEOUT_MS = 50 };

static struct termios saved_modes;
static volatile sig_atomic_t is_view_active;
static volatile sig_atomic_t is_on_screen;
static volatile sig_atomic_t needs_redraw;
static volatile sig_atomic_t was_interrupted;
static volatile sig_atomic_t must_stop;

static void enter_screen(void)
{
    struct termios modes = saved_modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    /* In the background, this call stops the command until it is in the foreground again. */
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    is_on_screen = true;
    ql_write_all(STDOUT_FILENO, QL_SPAN(ENTER_SCREEN));
}

static void leave_screen(void)
{
    if (!is_on_screen)
        return;
    is_on_screen = false;
    ql_write_nosignal(STDOUT_FILENO, QL_SPAN(LEAVE_SCREEN));
    tcsetattr(STDIN_FILENO, TCSANOW, &saved_modes);
}

static void on_signal(int number)
{
    int saved_errno = errno;
    if (number == SIGWINCH || number == SIGCONT) {
        needs_redraw = true;
    } else if (number == SIGINT && is_view_active) {
        was_interrupted = true;
    } else if (number == SIGTSTP && is_view_active) {
        /* Defer the stop: if it came in mid-redraw, the rest would be drawn on the shell's screen after the resume. */
        must_stop = true;
    } else {
        leave_screen();
        if (number != SIGTSTP)
            signal(number, SIG_DFL);
        raise(number == SIGTSTP ? SIGSTOP : number);
    }
    errno = saved_errno;
}

void ql_screen_leave(void)
{
    fflush(stdout);
    is_view_active = false;
    leave_screen();
}

bool ql_screen_enter(void)
{
    static const int caught[] = {SIGWINCH, SIGCONT, SIGTSTP, SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                 SIGPIPE,  SIGALRM, SIGUSR1, SIGUSR2, SIGABRT, SIGSEGV, SIGBUS};
    if (!ql_is_ansi_terminal(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &saved_modes) < 0)
        return false;
    for (size_t i = 0; i < QL_COUNT(caught); i++) {
        struct sigaction before;
        if (sigaction(caught[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(caught[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
    /* Send each redraw in one write, to avoid flicker. */
    static char screen_buffer[256 * 1024];
    setvbuf(stdout, screen_buffer, _IOFBF, sizeof screen_buffer);
    atexit(ql_screen_leave);
    is_view_active = true;
    enter_screen();
    return true;
}

static int next_byte(int timeout_ms)
{
    unsigned char byte;
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_ms) <= 0)
        return QL_NO_KEY;
    return read(STDIN_FILENO, &byte, 1) == 1 ? byte : 'q';
}

/* Reads what follows ESC: sequences such as [A, OA or [5~. */
static int read_escape_sequence(void)
{
    int byte = next_byte(ESCAPE_TIMEOUT_MS);
    if (byte != '[' && byte != 'O')
        return QL_NO_KEY;
    int first = byte = next_byte(ESCAPE_TIMEOUT_MS);
    while (byte >= '0' && byte <= '?')
        byte = next_byte(ESCAPE_TIMEOUT_MS);
    /* In the order of QL_KEY_UP and the keys after it. Home and End each have two encodings. */
    static const char *const names[] = {"A", "B", "5", "6", "H1", "F4"};
    for (int i = 0; i < (int)QL_COUNT(names); i++)
        if (byte > 0 && strchr(names[i], byte == '~' ? first : byte))
            return QL_KEY_UP + i;
    return QL_NO_KEY;
}

int ql_screen_key(int timeout_ms)
{
    if (was_interrupted)
        return 'q';
    if (must_stop) {
        must_stop = false;
        leave_screen();
        raise(SIGSTOP);
        enter_screen();
        needs_redraw = true;
    }
    if (needs_redraw) {
        needs_redraw = false;
        return QL_KEY_REDRAW;
    }
    int key = next_byte(timeout_ms);
    return key == '\033' ? read_escape_sequence() : key;
}

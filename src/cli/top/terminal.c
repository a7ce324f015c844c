/* The whole screen, and single keys. The terminal is put back on every way out, and while the command is stopped. */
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
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define GIVE_BACK "\033[0m\033[?7h\033[?25h\033[?1049l"
enum { REST_OF_KEY_MS = 50 };

static struct termios usual_modes;
static volatile sig_atomic_t is_wanted;
static volatile sig_atomic_t is_taken;
static volatile sig_atomic_t needs_redraw;
static volatile sig_atomic_t was_interrupted;
static volatile sig_atomic_t must_stop;

static void take(void)
{
    struct termios modes = usual_modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    /* In the background this stops the command until it is in the foreground again. */
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    is_taken = true;
    ql_write_all(STDOUT_FILENO, QL_SPAN(TAKE));
}

static void give_back(void)
{
    if (!is_taken)
        return;
    is_taken = false;
    ql_write_quietly(STDOUT_FILENO, QL_SPAN(GIVE_BACK));
    tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);
}

static void on_signal(int number)
{
    int saved_errno = errno;
    if (number == SIGWINCH || number == SIGCONT) {
        needs_redraw = true;
    } else if (number == SIGINT && is_wanted) {
        was_interrupted = true;
    } else if (number == SIGTSTP && is_wanted) {
        /* Stopped here, the command would go on to draw on the shell's screen. */
        must_stop = true;
    } else {
        give_back();
        if (number != SIGTSTP)
            signal(number, SIG_DFL);
        raise(number == SIGTSTP ? SIGSTOP : number);
    }
    errno = saved_errno;
}

void ql_screen_give_back(void)
{
    fflush(stdout);
    is_wanted = false;
    give_back();
}

bool ql_screen_take(void)
{
    static const int caught[] = {SIGWINCH, SIGCONT, SIGTSTP, SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                 SIGPIPE,  SIGALRM, SIGUSR1, SIGUSR2, SIGABRT, SIGSEGV, SIGBUS};
    if (!ql_is_capable_terminal(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &usual_modes) < 0)
        return false;
    for (size_t i = 0; i < QL_COUNT(caught); i++) {
        struct sigaction before;
        if (sigaction(caught[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(caught[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
    /* A picture goes out in one write, so that it does not flicker. */
    static char picture[256 * 1024];
    setvbuf(stdout, picture, _IOFBF, sizeof picture);
    atexit(ql_screen_give_back);
    is_wanted = true;
    take();
    return true;
}

static int next_byte(int timeout_ms)
{
    unsigned char byte;
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_ms) <= 0)
        return QL_NO_KEY;
    return read(STDIN_FILENO, &byte, 1) == 1 ? byte : 'q';
}

/* After ESC: [A or OA and their like, or [5~ and its like. */
static int rest_of_key(void)
{
    int byte = next_byte(REST_OF_KEY_MS);
    if (byte != '[' && byte != 'O')
        return QL_NO_KEY;
    int first = byte = next_byte(REST_OF_KEY_MS);
    while (byte >= '0' && byte <= '?')
        byte = next_byte(REST_OF_KEY_MS);
    /* In the order of the keys. Terminals have two names each for home and end. */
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
        give_back();
        raise(SIGSTOP);
        take();
        needs_redraw = true;
    }
    if (needs_redraw) {
        needs_redraw = false;
        return QL_KEY_REDRAW;
    }
    int key = next_byte(timeout_ms);
    return key == '\033' ? rest_of_key() : key;
}

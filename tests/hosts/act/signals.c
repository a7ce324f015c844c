/* Steps that handle and raise signals. */

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "act.h"

/* The classic SIGSTKSZ, which newer headers compute. */
#ifdef __aarch64__
enum { ALTERNATE_STACK_BYTES = 16384 };
#else
enum { ALTERNATE_STACK_BYTES = 8192 };
#endif

static struct block handlers[NSIG];
static sigjmp_buf before_signal;

static int take_signal(struct step *step)
{
    static const char *const names[] = {
        [SIGINT] = "INT",   [SIGILL] = "ILL",   [SIGABRT] = "ABRT", [SIGKILL] = "KILL",
        [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGPIPE] = "PIPE", [SIGTERM] = "TERM",
    };
    for (size_t number = 0; number < COUNT(names); number++)
        if (names[number] && take_word(step, names[number]))
            return (int)number;
    return take_number(step);
}

static void play_handler(int number)
{
    int saved_errno = errno;
    play(handlers[number]);
    errno = saved_errno;
}

/* With a guard below it, so that an overflow cannot go unnoticed. Wide vector registers take their room on top. */
static void use_alternate_stack(size_t size)
{
    enum { GUARD_BYTES = 65536, SC_MINSIGSTKSZ = 249 };
    long frame_bytes = sysconf(SC_MINSIGSTKSZ);
    size += frame_bytes > ALTERNATE_STACK_BYTES / 2 ? (size_t)frame_bytes : 0;
    char *guard = mmap(NULL, GUARD_BYTES + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED && !mprotect(guard + GUARD_BYTES, size, PROT_READ | PROT_WRITE));
    require(!sigaltstack(&(stack_t){.ss_sp = guard + GUARD_BYTES, .ss_size = size}, NULL), "so small a stack");
}

static void do_handle(struct step *step)
{
    int number = take_signal(step);
    struct sigaction action = {.sa_handler = play_handler, .sa_flags = SA_RESTART};
    handlers[number] = step->block;
    if (take_word(step, "once"))
        action.sa_flags |= (int)SA_RESETHAND;
    if (take_word(step, "interrupting"))
        action.sa_flags &= ~SA_RESTART;
    if (take_word(step, "altstack")) {
        use_alternate_stack(ALTERNATE_STACK_BYTES);
        action.sa_flags |= SA_ONSTACK;
    }
    CHECK(!sigaction(number, &action, NULL));
}

static void do_altstack(struct step *step)
{
    (void)step;
    use_alternate_stack(ALTERNATE_STACK_BYTES / 2);
}

static void jump_back(int number)
{
    siglongjmp(before_signal, number);
}

static void do_hop(struct step *step)
{
    jmp_buf here;
    (void)step;
    if (!setjmp(here))
        longjmp(here, 1);
}

static void do_storm(struct step *step)
{
    (void)step;
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL));
}

static void do_escape(struct step *step)
{
    int number = take_signal(step);
    CHECK(signal(number, jump_back) != SIG_ERR);
    if (!sigsetjmp(before_signal, 1))
        raise(number);
}

static void do_signal(struct step *step)
{
    int number = take_signal(step);
    CHECK(signal(number, take_word(step, "ignore") ? SIG_IGN : SIG_DFL) != SIG_ERR);
}

static void do_untouched(struct step *step)
{
    sigset_t blocked;
    sigset_t pending;
    (void)step;
    CHECK(!sigprocmask(SIG_BLOCK, NULL, &blocked) && !sigpending(&pending));
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        CHECK(!sigaction(number, NULL, &action));
        CHECK(action.sa_handler == (handlers[number].steps ? play_handler : SIG_DFL));
        CHECK(!(action.sa_flags & SA_SIGINFO));
        CHECK(!sigismember(&blocked, number) && !sigismember(&pending, number));
    }
}

static void do_raise(struct step *step)
{
    CHECK(!raise(take_signal(step)));
}

static void do_sigwait(struct step *step)
{
    sigset_t set;
    int number = take_signal(step);
    int received;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK(!sigprocmask(SIG_BLOCK, &set, NULL) && !kill(getpid(), number));
    nap_us(20000); /* time for a thread that does not block it to take it */
    CHECK(!sigwait(&set, &received) && received == number);
}

static void do_abort(struct step *step)
{
    (void)step;
    abort();
}

static void do_crash(struct step *step)
{
    (void)step;
    volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *forbidden = 1;
}

static int descend(volatile const char *above) // NOLINT(misc-no-recursion)
{
    volatile char frame[1024] = {*above};
    return *above ? descend(frame) + frame[1] : 0;
}

static void do_deep(struct step *step)
{
    volatile char frame[32768] = {0};
    play(step->block);
    CHECK(!frame[0]);
}

static void do_overflow(struct step *step)
{
    (void)step;
    descend("deep");
}

const struct verb signal_verbs[] = {
    {"handle", do_handle},       /* SIGNAL [once] [interrupting] [altstack] { */
    {"altstack", do_altstack},   /* half the usual size, and used by no handler */
    {"escape", do_escape},       /* SIGNAL: raises it, and leaves its handler by a jump */
    {"hop", do_hop},             /* a longjmp that stays where it is */
    {"storm", do_storm},         /* of SIGALRM */
    {"signal", do_signal},       /* SIGNAL default|ignore */
    {"untouched", do_untouched}, /* each signal must be reported as this host left it */
    {"raise", do_raise},         /* SIGNAL */
    {"sigwait", do_sigwait},     /* SIGNAL: blocks it, sends it to the process and takes it */
    {"abort", do_abort},
    {"crash", do_crash},
    {"deep", do_deep},         /* {: further down the stack than a handler was */
    {"overflow", do_overflow}, /* of the stack */
    {0},
};

/* storm SCENE: prints numbered lines while something keeps breaking in. Each scene is a function below. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "host.h"

enum { SIGNALS = 300, FORKS = 40, SETTLING_LINES = 100, CANCELLATIONS = 60, TICK_US = 200, RACE_SECONDS = 3 };

static volatile sig_atomic_t ticks, is_done;
static sigjmp_buf escape;

/* One tick at a time, so that a slow machine still gets on between them. */
static void tick_soon(void)
{
    CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, TICK_US}}, NULL));
}

static void print_numbered(const char *word, long number)
{
    char line[64];
    snprintf(line, sizeof line, "%s %ld\n", word, number);
    put(STDOUT_FILENO, line);
}

static void print_from_handler(int number)
{
    (void)number;
    put(STDOUT_FILENO, "noise in a handler\n");
    put(STDOUT_FILENO, "handler\n");
    if (++ticks < SIGNALS)
        tick_soon();
}

static void handlers(void)
{
    signal(SIGALRM, print_from_handler);
    tick_soon();
    for (long line = 0; ticks < SIGNALS; line++) {
        print_numbered("main", line);
        print_numbered("noise", line);
    }
}

static void jump_from_handler(int number)
{
    (void)number;
    siglongjmp(escape, 1);
}

static void jumps(void)
{
    static volatile long line;
    signal(SIGALRM, jump_from_handler);
    sigsetjmp(escape, 1);
    if (++ticks < SIGNALS)
        for (tick_soon();;) {
            print_numbered("noise", line);
            print_numbered("main", line++);
        }
    put(STDOUT_FILENO, "noise at the end\n");
    put(STDOUT_FILENO, "end\n");
}

/* Jumps out of whatever a frame's write is doing, and then draws on in peace. */
static void jumps_from_bars(void)
{
    static volatile long frame;
    char text[64];
    signal(SIGALRM, jump_from_handler);
    sigsetjmp(escape, 1);
    if (++ticks < SIGNALS)
        for (tick_soon();;) {
            snprintf(text, sizeof text, "\rfit: 1%%|#| %ld/99999999 [00:01<00:09, 1it/s]", frame++);
            put(STDOUT_FILENO, text);
        }
    put(STDOUT_FILENO, "\ncalm\n");
    for (int done = 0; done < SIGNALS; done++) {
        snprintf(text, sizeof text, "\rval: 1%%|#| %d/999 [00:01<00:09, 1it/s]", done);
        put(STDOUT_FILENO, text);
    }
}

/* Jumps for long enough to land in a few looks for edited rules. Then it waits for an edit. */
static void jumps_before_edit(void)
{
    static volatile time_t end;
    end = time(NULL) + RACE_SECONDS;
    signal(SIGALRM, jump_from_handler);
    sigsetjmp(escape, 1);
    if (time(NULL) < end) {
        CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, TICK_US / 10}}, NULL));
        for (;;)
            put(STDOUT_FILENO, "noise\n");
    }
    put(STDOUT_FILENO, "ready\n");
    while (access("go", F_OK) != 0)
        nap_us(1000);
    put(STDOUT_FILENO, "late\nend\n");
}

static void begin_line_in_handler(int number)
{
    (void)number;
    put(STDOUT_FILENO, "from a handler");
    is_done = true;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void run_a_thread(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL));
}

/* The handler breaks into malloc or pthread_create, whose locks a new thread would need. */
static void first_fragment(void)
{
    signal(SIGALRM, begin_line_in_handler);
    tick_soon();
    while (!is_done) {
        run_a_thread();
        for (size_t size = 2000; size < 100000; size += 100)
            free(malloc(size));
    }
    for (;;)
        pause();
}

static volatile long lines_printed;

static void exit_from_handler(int number)
{
    (void)number;
    dprintf(STDERR_FILENO, "printed %ld\n", lines_printed);
    exit(0);
}

/* From glibc 2.38, exit takes stdout's lock. It hangs in any program if printf had that lock half taken. */
static void exit_unless_locking(int number)
{
    if (ftrylockfile(stdout) != 0) {
        tick_soon();
        return;
    }
    funlockfile(stdout);
    exit_from_handler(number);
}

static void exit_in_printf(void)
{
    run_a_thread();
    signal(SIGALRM, exit_unless_locking);
    for (;; lines_printed++) {
        printf("main %ld\n", lines_printed);
        if (lines_printed == SIGNALS)
            tick_soon();
    }
}

/* Taking the lock would hang only in the moment when it is half taken, so this reads its first word. */
static void check_lock_from_handler(int number)
{
    (void)number;
    CHECK(*(volatile int *)stdout->_lock == 0);
    if (++ticks < SIGNALS)
        tick_soon();
}

static void locks_in_unlocked_calls(void)
{
    run_a_thread();
    signal(SIGALRM, check_lock_from_handler);
    for (tick_soon(); ticks < SIGNALS;)
        for (const char *fragment = "noise\n"; *fragment; fragment++)
            CHECK(fputs_unlocked((char[]){*fragment, '\0'}, stdout) >= 0);
    puts("end");
}

static void locks_in_lone_putc(void)
{
    newer_function("__libc_single_threaded");
    signal(SIGALRM, check_lock_from_handler);
    for (tick_soon(); ticks < SIGNALS;)
        for (const char *fragment = "noise\n"; *fragment; fragment++)
            CHECK(putc(*fragment, stdout) != EOF);
    puts("end");
}

static void *print_under_lock(void *barrier)
{
    flockfile(stdout);
    fputs("wan", stdout);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    fputs("ted\n", stdout);
    funlockfile(stdout);
    return NULL;
}

/* No hook sees a thread start that libc makes for itself, as for a timer. */
static void unseen_thread(void)
{
    __typeof__(pthread_create) *create_unseen = dlsym(dlopen("libpthread.so.0", RTLD_NOW), "pthread_create");
    pthread_barrier_t barrier;
    pthread_t thread;
    CHECK(!pthread_barrier_init(&barrier, NULL, 2) && !create_unseen(&thread, NULL, print_under_lock, &barrier));
    pthread_barrier_wait(&barrier);
    run_a_thread();
    pthread_barrier_wait(&barrier);
    CHECK(!pthread_join(thread, NULL));
    puts("noise");
}

static void close_stdout(void)
{
    close(STDOUT_FILENO);
}

/* It closes its log on the way out, as GNU's tools do. */
static void exit_in_bar(void)
{
    char text[64];
    CHECK(!atexit(close_stdout));
    signal(SIGALRM, exit_from_handler);
    for (;; lines_printed++) {
        snprintf(text, sizeof text, "\rfit: 1%%|#| %ld/99999999 [00:01<00:09, 1it/s]", lines_printed + 1);
        put(STDOUT_FILENO, text);
        if (lines_printed == SIGNALS)
            tick_soon();
    }
}

static void *print_until_done(void *uses_stdio)
{
    for (long line = 0; !is_done; line++) {
        lines_printed = line;
        if (uses_stdio)
            printf("noise %ld\nthread %ld\n", line, line);
        else
            print_numbered(line % 64 ? "noise" : "thread", line);
    }
    return NULL;
}

static void fork_after_lines(long count)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, print_until_done, NULL));
    while (lines_printed < count)
        nap_us(100);
    for (int child = 0; child < FORKS; child++) {
        int status;
        if (!fork()) {
            print_numbered("noise", child);
            print_numbered("child", child);
            _exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    is_done = true;
    CHECK(!pthread_join(thread, NULL));
}

static void forks(void)
{
    fork_after_lines(0);
}

/* A child that is forked while the first lines set the library up loads the rules again. */
static void forks_once_settled(void)
{
    fork_after_lines(SETTLING_LINES);
}

static void fork_beside(void *(*contender)(void *))
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, contender, NULL));
    for (time_t end = time(NULL) + RACE_SECONDS; time(NULL) < end;) {
        if (!fork())
            _exit(0);
        CHECK(wait(NULL) > 0);
    }
    is_done = true;
    CHECK(!pthread_join(thread, NULL));
    put(STDOUT_FILENO, "end\n");
}

/* fflush(NULL) holds the list of streams, which fork also takes. */
static void *flush_until_done(void *unused)
{
    FILE *copy = fdopen(dup(STDOUT_FILENO), "w");
    while (!is_done)
        CHECK(copy && fputs("noise\n", copy) >= 0 && !fflush(NULL));
    return unused;
}

static void fork_and_flush(void)
{
    fork_beside(flush_until_done);
}

static void *nap_briefly(void *unused)
{
    nap_us(1000);
    return unused;
}

/* An ending thread holds libc's cache of stacks while it waits for an allocator that fork has locked. */
static void *hold_text_and_end_threads(void *unused)
{
    while (!is_done) {
        pthread_t thread;
        put(STDERR_FILENO, "unfinished");
        nap_us(100);
        put(STDERR_FILENO, "\n");
        CHECK(!pthread_create(&thread, NULL, nap_briefly, NULL) && !pthread_detach(thread));
    }
    return unused;
}

static void fork_and_end_threads(void)
{
    fork_beside(hold_text_and_end_threads);
}

static void cancel_printers(void *uses_stdio)
{
    for (long round = 0; round < CANCELLATIONS; round++) {
        pthread_t thread;
        void *result;
        CHECK(!pthread_create(&thread, NULL, print_until_done, uses_stdio));
        nap_us(round * 10);
        CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    }
    printf("\nnoise at the end\nend\n");
}

static void cancel_write(void)
{
    cancel_printers(NULL);
}

static void cancel_printf(void)
{
    cancel_printers(stdout);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"handlers", handlers},
        {"fork_and_flush", fork_and_flush},
        {"fork_and_end_threads", fork_and_end_threads},
        {"exit_in_printf", exit_in_printf},
        {"locks_in_unlocked_calls", locks_in_unlocked_calls},
        {"locks_in_lone_putc", locks_in_lone_putc},
        {"unseen_thread", unseen_thread},
        {"exit_in_bar", exit_in_bar},
        {"jumps", jumps},
        {"jumps_from_bars", jumps_from_bars},
        {"jumps_before_edit", jumps_before_edit},
        {"first_fragment", first_fragment},
        {"forks", forks},
        {"forks_once_settled", forks_once_settled},
        {"cancel_write", cancel_write},
        {"cancel_printf", cancel_printf},
    };
    for (size_t i = 0; count == 2 && i < COUNT(scenes); i++)
        if (strcmp(arguments[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    return EXIT_BROKEN;
}

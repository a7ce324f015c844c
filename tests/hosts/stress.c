/* link: -lrt */
/* stress LINES SEED: many processes and threads print at least LINES lines, and some are killed on the way. */
#include "stress.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "host.h"

static volatile struct ledger *ledger;
static pthread_barrier_t start;
static long lines_per_thread;
static int self;
static struct {
    long line; /* -1 in a survivor */
    long delay_ns;
} doom;

/* A timer's signal lands anywhere, in the middle of a write too. */
static void light_fuse(void)
{
    timer_t timer;
    CHECK(!timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL},
                        &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, doom.delay_ns}}, NULL));
}

static void *print_lines(void *argument)
{
    int thread = *(int *)argument;
    pthread_barrier_wait(&start);
    for (long number = 0; number < lines_per_thread; number++) {
        char line[64];
        int length = snprintf(line, sizeof line, "%s %d %d %ld\n", kind_names[number % KINDS], self, thread, number);
        if (thread == 0 && number == doom.line)
            light_fuse();
        if (thread % 2)
            CHECK(writev(STDOUT_FILENO, (struct iovec[]){{line, 3}, {line + 3, (size_t)length - 3}}, 2) == length);
        else
            put(STDOUT_FILENO, line);
        ledger->processes[self].returned[thread]++;
    }
    return NULL;
}

static void be_child(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        CHECK(!pthread_create(&threads[i], NULL, print_lines, &numbers[i]));
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    while (doom.line >= 0)
        pause();
    exit(0);
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    lines_per_thread = strtol(arguments[1], NULL, 10) / ((long)(PROCESSES - VICTIMS) * THREADS) + 1;
    unsigned seed = (unsigned)strtoul(arguments[2], NULL, 10);
    int fd = open("ledger", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && !ftruncate(fd, sizeof *ledger));
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(ledger != MAP_FAILED);

    pid_t children[PROCESSES];
    for (int victims = VICTIMS; self < PROCESSES; self++) {
        bool is_victim = rand_r(&seed) % (PROCESSES - self) < victims;
        victims -= is_victim;
        doom.line = is_victim ? rand_r(&seed) % lines_per_thread : -1;
        doom.delay_ns = 1 + rand_r(&seed) % 200000;
        children[self] = fork();
        CHECK(children[self] >= 0);
        if (!children[self])
            be_child();
    }
    for (int i = 0; i < PROCESSES; i++) {
        int status;
        CHECK(waitpid(children[i], &status, 0) > 0 && (status == 0 || status == SIGKILL));
        ledger->processes[i].was_killed = status == SIGKILL;
    }
    put(STDERR_FILENO, "all have ended\n");
    return getchar() != EOF;
}

/*
 * A host for ThreadSanitizer: waves of threads print in every way at once, while the main thread flushes, duplicates
 * descriptors and edits the rules. Each thread prints ROUNDS lines that start with "wanted" in each of three ways.
 *
 * crowd RULES        prints; the last wave goes on across an edit of that file
 * crowd --race       misuses the library in a way that the sanitizer must report from inside it
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WAVES = 3, THREADS = 4, ROUNDS = 200, PAST_THE_TIMER_US = 150 * 1000, PAST_A_RELOAD_US = 2500 * 1000 };

static void (*name_thread)(const char *);
static void (*flush)(void);
static FILE *second_file;
/* Relaxed, as ordering here would hide the library's own races. */
static atomic_bool keeps_printing;

static void put(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) != (ssize_t)strlen(text))
        abort();
}

/* Fragments contend for claims, in stdout's buffer and on the log. A second FILE and full buffers come between. */
static void print_fragments(int round)
{
    char full_buffer[1024];
    memset(full_buffer, '.', sizeof full_buffer);
    full_buffer[0] = '\n';
    fputs("a piece ", stdout);
    fputs("of stdout\n", stdout);
    fputs("a piece ", stderr);
    fputs("of stderr\n", stderr);
    fputs("a piece of a FILE", second_file);
    fflush(second_file);
    if (round % 50 == 0 && write(STDERR_FILENO, full_buffer, sizeof full_buffer) < 0)
        abort();
    put("\n");
}

static void print_round(int round)
{
    print_fragments(round);
    printf("wanted %d by printf\n", round);
    fprintf(stderr, "wanted %d by fprintf\n", round);
    dprintf(STDERR_FILENO, "wanted %d by dprintf\n", round);
    put("noise ");
    put("in pieces 7\n");
    dprintf(STDERR_FILENO, "limited %d\nshaped %d\nmoved %d\ncopied %d\n", round % 5, round, round, round);
}

static void *print(void *unused)
{
    name_thread("printer");
    for (int round = 0; round < ROUNDS; round++)
        print_round(round);
    put("a prompt, left to the timer: ");
    usleep(PAST_THE_TIMER_US);
    put("\n");
    for (; atomic_load_explicit(&keeps_printing, memory_order_relaxed); usleep(2000))
        put("until the edit 1\nnoise in one piece 2\n");
    return unused;
}

static void disturb(void)
{
    for (int i = 0; i < 10; i++) {
        close(dup(STDOUT_FILENO));
        fflush(stdout);
        usleep(1000);
    }
    /* With a full buffer's tail waiting, this would tear a line that is counted. */
    flockfile(stdout);
    fflush(stdout);
    flush();
    funlockfile(stdout);
}

static void edit_rules(const char *path)
{
    FILE *rules = fopen(path, "a");
    if (!rules || fputs("drop \"^until the edit \\d\"\n", rules) < 0 || fclose(rules) != 0)
        abort();
    usleep(PAST_A_RELOAD_US);
}

static void run_wave(const char *rules_to_edit)
{
    pthread_t threads[THREADS];
    atomic_store_explicit(&keeps_printing, true, memory_order_relaxed);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, print, NULL) != 0)
            abort();
    disturb();
    if (rules_to_edit)
        edit_rules(rules_to_edit);
    atomic_store_explicit(&keeps_printing, false, memory_order_relaxed);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static char contested_name[] = "name";

static void *take_contested_name(void *unused)
{
    name_thread(contested_name);
    return unused;
}

static void race(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, take_contested_name, NULL) != 0)
        abort();
    usleep(PAST_THE_TIMER_US);
    contested_name[0] = 'N';
    pthread_join(thread, NULL);
}

int main(int count, char **arguments)
{
    name_thread = dlsym(RTLD_DEFAULT, "quietlog_name_thread");
    flush = dlsym(RTLD_DEFAULT, "quietlog_flush");
    if (count != 2 || !name_thread || !flush)
        return 2;
    /* The sanitizer's symbolizer cannot load the instrumented library. It gets the first environment, not environ. */
    *getenv("LD_PRELOAD") = '\0';
    if (strcmp(arguments[1], "--race") == 0) {
        race();
        return 0;
    }
    second_file = fdopen(dup(STDOUT_FILENO), "w");
    for (int wave = 1; wave <= WAVES; wave++)
        run_wave(wave == WAVES ? arguments[1] : NULL);
    return 0;
}

/*
 * footprint THREADS LINES: each thread prints that many lines in fragments, or with 0 those of stdin; then the resident
 * memory goes to stdout.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_barrier_t all_have_printed;
static pthread_barrier_t measured;
static long line_count;

static void print_lines(void)
{
    for (char line[256]; !line_count && fgets(line, sizeof line, stdin);)
        fputs(line, stderr);
    for (long i = 0; i < line_count; i++) {
        fprintf(stderr, "STAGE:2026-03-14 10:00:00 1:1 ActivityProfilerController.cpp:%ld] ", i);
        fputs("Completed Stage: Warm Up\n", stderr);
        fprintf(stderr, "step %ld ", i);
        fputs("loss 0.25\n", stderr);
    }
}

static void *print_and_wait(void *unused)
{
    print_lines();
    pthread_barrier_wait(&all_have_printed);
    pthread_barrier_wait(&measured);
    return unused;
}

/* Summed over the page tables: the totals in /proc/self/status lag behind. */
static long resident_kib(const char *field)
{
    char line[256];
    long total = 0;
    FILE *maps = fopen("/proc/self/smaps", "r");
    while (maps && fgets(line, sizeof line, maps))
        if (strncmp(line, field, strlen(field)) == 0)
            total += strtol(line + strlen(field), NULL, 10);
    if (maps)
        fclose(maps);
    return total;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned thread_count = (unsigned)strtol(argv[1], NULL, 10);
    line_count = strtol(argv[2], NULL, 10);
    pthread_barrier_init(&all_have_printed, NULL, thread_count + 1);
    pthread_barrier_init(&measured, NULL, thread_count + 1);
    for (unsigned i = 0; i < thread_count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, print_and_wait, NULL) != 0)
            return 1;
    }
    print_lines();
    pthread_barrier_wait(&all_have_printed);
    printf("%ld %ld\n", resident_kib("Rss:"), resident_kib("Anonymous:"));
    pthread_barrier_wait(&measured);
    return 0;
}

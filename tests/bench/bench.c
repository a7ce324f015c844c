/*
 * bench [WORD]: counts instructions, times pairs of shell commands, and measures memory. WORD is "instructions",
 * "memory", or part of some pairs' names. The two sides run alternately, every
 * run's output is checked, and the ratio is the median of the turns' ratios, which a drifting machine affects least.
 */
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "rows.h"

enum { LINES_PER_ROUND = 4096, COMMAND_BYTES = 1024 };
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static void fail(const char *what, const char *detail)
{
    fprintf(stderr, "bench: %s: %s\n", what, detail);
    exit(1);
}

static bool run_shell(const char *command)
{
    int status = 1;
    pid_t pid = fork();
    if (pid == 0) {
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static double timed_shell(const char *command)
{
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (!run_shell(command))
        fail("this failed", command);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

/* The same for any order of the lines. With `skipped`, every such line from the first on is left out. */
static uint64_t sum_of_line_hashes(const char *path, unsigned skipped)
{
    FILE *file = fopen(path, "r");
    char line[512];
    uint64_t sum = 0;
    if (!file)
        fail("cannot read", path);
    for (unsigned number = 0; fgets(line, sizeof line, file); number++) {
        uint64_t hash = 1;
        for (const char *c = line; *c; c++)
            hash = (hash ^ (unsigned char)*c) * 0x100000001B3U;
        sum += skipped && number % skipped == 0 ? 0 : hash;
    }
    fclose(file);
    return sum;
}

static void read_start_of(const char *path, char *text, size_t capacity)
{
    FILE *file = fopen(path, "r");
    if (!file)
        fail("cannot read", path);
    text[fread(text, 1, capacity - 1, file)] = '\0';
    fclose(file);
}

static bool output_is_right(enum output output, long rounds)
{
    char text[1024];
    char summary[64];
    read_start_of("out", text, sizeof text);
    if (output == EMPTY)
        return !text[0];
    if (output == DONE)
        return run_shell("[ \"$(tail -n 1 out)\" = done ]");
    if (output == FOLDED)
        return run_shell(
            "shown=$(grep -c WARNING out) && [ \"$shown\" -lt 20 ] && "
            "[ $((shown + $(gzip -dcf quietlog-logs/latest/hidden.log* | grep -c WARNING))) = $((N * 4096)) ]");
    if (output == EACH_SHOWN_LINE)
        return run_shell("sort -u out >distinct && sort -u shown.txt | cmp -s - distinct");
    if (output == SHOWN_LINES || output == MIXED_LINES_LEFT)
        return sum_of_line_hashes("out", 0) ==
               (uint64_t)rounds * sum_of_line_hashes("shown.txt", output == SHOWN_LINES ? 0 : 4);
    snprintf(summary, sizeof summary, "quietlog: hid %ld lines",
             rounds * LINES_PER_ROUND - (output == ALL_BUT_ONE_COUNTED));
    return strstr(text, summary) != NULL;
}

static double run_side(const struct side *side, long rounds)
{
    timed_shell("rm -rf out quietlog-logs");
    double seconds = timed_shell(side->command);
    if (!output_is_right(side->output, rounds))
        fail("wrong output from", side->command);
    return seconds;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof numbers[0], compare_numbers);
    return numbers[count / 2];
}

static void set_rounds(long rounds)
{
    char text[32];
    snprintf(text, sizeof text, "%ld", rounds);
    setenv("N", text, 1);
}

static void run_pair(const struct pair *pair)
{
    char text[COMMAND_BYTES];
    double ours[MANY];
    double theirs[MANY];
    double ratios[MANY];
    size_t turns = pair->turns ? pair->turns : MANY;
    snprintf(text, sizeof text, "%s >/dev/null", pair->needs ? pair->needs : "true");
    if (!run_shell(text)) {
        printf("%-72s SKIPPED, as this fails: %s\n", pair->name, pair->needs);
        return;
    }
    set_rounds(pair->rounds);
    for (size_t i = 0; i < turns; i++) {
        ours[i] = run_side(&pair->ours, pair->rounds);
        theirs[i] = run_side(&pair->theirs, pair->rounds);
        ratios[i] = ours[i] / theirs[i];
    }
    double items = (double)(pair->items ? pair->items : pair->rounds * LINES_PER_ROUND);
    printf("%-72s %11.1f %11.1f %6.2f\n", pair->name, median(ours, turns) / items * 1e9,
           median(theirs, turns) / items * 1e9, median(ratios, turns));
    fflush(stdout);
}

static double instructions_of(const char *settings, const struct side *side, long rounds)
{
    char command[COMMAND_BYTES];
    char text[64];
    snprintf(command, sizeof command, "%s valgrind -q --tool=callgrind --callgrind-out-file=profile %s", settings,
             side->command);
    set_rounds(rounds);
    if (*settings)
        run_side(&(struct side){command, side->output}, rounds);
    else
        timed_shell(command);
    timed_shell("sed -n 's/^totals: //p' profile | grep . >total");
    read_start_of("total", text, sizeof text);
    return strtod(text, NULL);
}

/* The difference of two runs leaves out the start, and the first lines, from which the prefilter learns. */
static double instructions_per_line(const char *settings, const struct side *side)
{
    enum { SHORT_ROUNDS = 16, LONG_ROUNDS = 32 };
    return (instructions_of(settings, side, LONG_ROUNDS) - instructions_of(settings, side, SHORT_ROUNDS)) /
           ((LONG_ROUNDS - SHORT_ROUNDS) * LINES_PER_ROUND);
}

static void report_instructions(void)
{
    printf("%-72s %11s\n", "instructions that the library adds to a line, default pack", "added");
    for (const struct count *count = counts; count < counts + COUNT(counts); count++) {
        printf("%-72s %11.0f\n", count->name,
               instructions_per_line(count->settings, &count->side) - instructions_per_line("", &count->side));
        fflush(stdout);
    }
}

struct footprint {
    long resident_kib;
    long anonymous_kib;
};

static struct footprint footprint_of(const char *settings, const char *arguments)
{
    char command[COMMAND_BYTES];
    char text[64];
    char *rest;
    snprintf(command, sizeof command, "%s $BENCH_DIR/footprint %s >out 2>/dev/null", settings, arguments);
    timed_shell(command);
    read_start_of("out", text, sizeof text);
    long resident_kib = strtol(text, &rest, 10);
    if (!resident_kib)
        fail("no figures from", command);
    return (struct footprint){resident_kib, strtol(rest, NULL, 10)};
}

static void report_memory(void)
{
    static const char *const rows[][3] = {
        {"default pack, 20,000 lines", DEFAULT_PACK, "0 10000"},
        {"default pack, 200,000 lines", DEFAULT_PACK, "0 100000"},
        {"default pack, 101 threads of 200 lines", DEFAULT_PACK, "100 100"},
        {"default pack, 1,001 threads of 200 lines", DEFAULT_PACK, "1000 100"},
        {"fold, 4,096 shapes", WITH("fold.rules"), "0 0 <4096.shapes"},
        {"fold, 40,960 shapes", WITH("fold.rules"), "0 0 <40960.shapes"},
        {"merge, one rank of 64",
         WITH("figures.rules:merge.rules") "sh -c 'for r in $(seq 64); do PMI_RANK=$r $0 0 0 <shown.txt >out; done'",
         ""},
        {"merge, one rank of 640",
         WITH("figures.rules:merge.rules") "sh -c 'for r in $(seq 640); do PMI_RANK=$r $0 0 0 <shown.txt >out; done'",
         ""},
    };
    printf("\n%-72s %9s %9s\n", "memory that the library adds, in KiB", "resident", "private");
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct footprint with = footprint_of(rows[i][1], rows[i][2]);
        struct footprint without = footprint_of("", rows[i][2][0] ? rows[i][2] : "0 0 <shown.txt");
        printf("%-72s %9ld %9ld\n", rows[i][0], with.resident_kib - without.resident_kib,
               with.anonymous_kib - without.anonymous_kib);
    }
}

int main(int argc, char **argv)
{
    const char *wanted = argc > 1 ? argv[1] : "";
    char folder[PATH_MAX];
    if (!getenv("BENCH_DIR") || !getenv("TEST_LIBRARY") || !getenv("TEST_COMMAND"))
        fail("BENCH_DIR, TEST_LIBRARY or TEST_COMMAND is unset", "run `make bench`");
    snprintf(folder, sizeof folder, "%s/quietlog-bench-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) != 0)
        fail("cannot make", folder);
    setenv("BENCH_FOLDER", folder, 1);
    setenv("XDG_CONFIG_HOME", folder, 1);
    setenv("LC_ALL", "C", 1); /* grep is at its fastest there */
    timed_shell(setup);

    if (strstr("instructions", wanted))
        report_instructions();
    printf("\n%-72s %11s %11s %6s\n", "nanoseconds for each line, unless said", "quietlog", "other", "ratio");
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (strstr(pairs[i].name, wanted))
            run_pair(&pairs[i]);
    if (strstr("memory", wanted))
        report_memory();
    timed_shell("rm -rf \"$BENCH_FOLDER\"");
    return 0;
}

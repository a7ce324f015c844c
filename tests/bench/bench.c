/*
 * bench [WORD]: times pairs of shell commands, or those whose name holds WORD. The two sides run alternately, every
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

enum { REPEATS = 25, LINES_PER_ROUND = 4096, COMMAND_BYTES = 1024 };
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* What a side must leave in the file "out". */
enum output {
    EMPTY,
    SHOWN_LINES,      /* shown.txt, $N times, in any order */
    MIXED_LINES_LEFT, /* three in four of shown.txt's, $N times */
    ALL_COUNTED,      /* the closing summary, with every line as hidden */
    ALL_BUT_ONE_COUNTED,
};

struct side {
    const char *command;
    enum output output;
};

struct pair {
    const char *name;
    double goal; /* 0: reported only */
    long rounds; /* $N */
    struct side ours;
    struct side theirs;
};

#define WITH(rules) "LD_PRELOAD=$TEST_LIBRARY QUIETLOG_RULES=" rules " "
#define USUAL WITH("100.rules")
#define COUNTING "QUIETLOG_NOTES=1 "
#define PRINTER "$BENCH_DIR/printer "
#define SHOW_BY_WRITE PRINTER "write shown.txt $N >out"
#define HIDE_BY_WRITE(workers) PRINTER "write hidden.txt $N " workers " >/dev/null 2>out"

static const struct pair pairs[] = {
    {"hidden line by write, against /dev/null",
     0.30,
     128,
     {COUNTING USUAL HIDE_BY_WRITE(""), ALL_COUNTED},
     {HIDE_BY_WRITE(""), EMPTY}},
    {"hidden flood of one message, against /dev/null",
     0,
     128,
     {COUNTING USUAL PRINTER "write flood.txt $N >/dev/null 2>out", ALL_COUNTED},
     {PRINTER "write flood.txt $N >/dev/null 2>out", EMPTY}},
    {"hidden line into a pipe, against grep -v",
     0.10,
     4,
     {USUAL PRINTER "write hidden.txt $N | cat >out", EMPTY},
     {PRINTER "write hidden.txt $N | { grep -vEf 100.extended >out; [ $? = 1 ]; }", EMPTY}},
    {"shown line by write, to a file", 1.10, 32, {USUAL SHOW_BY_WRITE, SHOWN_LINES}, {SHOW_BY_WRITE, SHOWN_LINES}},
    {"shown std::cerr line in 11 pieces",
     0.30,
     8,
     {USUAL PRINTER "pieces shown.txt $N 2>out", SHOWN_LINES},
     {PRINTER "pieces shown.txt $N 2>out", SHOWN_LINES}},
    {"buffered printf to a file",
     1.30,
     64,
     {USUAL PRINTER "printf shown.txt $N >out", SHOWN_LINES},
     {PRINTER "printf shown.txt $N >out", SHOWN_LINES}},
    {"buffered printf from two threads",
     1.50,
     64,
     {USUAL PRINTER "printf shown.txt $N 2 >out", SHOWN_LINES},
     {PRINTER "printf shown.txt $N 2 >out", SHOWN_LINES}},
    {"write to a descriptor that is no log",
     1.03,
     32,
     {USUAL PRINTER "own-file shown.txt $N && mv own.log out", SHOWN_LINES},
     {PRINTER "own-file shown.txt $N && mv own.log out", SHOWN_LINES}},
    {"redirected line, against the program's own file",
     1.15,
     32,
     {"QUIETLOG_NOTES=0 " WITH("100.rules:redirect.rules") PRINTER
      "write shown.txt $N && mv quietlog-logs/latest/*.log out",
      SHOWN_LINES},
     {PRINTER "own-file shown.txt $N && mv own.log out", SHOWN_LINES}},
    {"1,000 rules against 10, by write to a file",
     1.50,
     32,
     {WITH("1000.rules") SHOW_BY_WRITE, SHOWN_LINES},
     {WITH("10.rules") SHOW_BY_WRITE, SHOWN_LINES}},
    {"1,000 rules against 10, by buffered printf",
     0,
     64,
     {WITH("1000.rules") PRINTER "printf shown.txt $N >out", SHOWN_LINES},
     {WITH("10.rules") PRINTER "printf shown.txt $N >out", SHOWN_LINES}},
    {"starting /bin/true, against an empty library",
     1.25,
     200,
     {PRINTER "start $TEST_LIBRARY $N >out 2>&1", EMPTY},
     {PRINTER "start $BENCH_DIR/libempty.so $N >out 2>&1", EMPTY}},
    {"quietlog filter on 100 MB, against rg -v -f",
     0.50,
     240,
     {"$TEST_COMMAND filter --rules 100.rules big.log >out", MIXED_LINES_LEFT},
     {"rg -v -f 100.patterns big.log >out", MIXED_LINES_LEFT}},
    {"floor: a hook that passes writes on, to /dev/null",
     0,
     128,
     {"LD_PRELOAD=$BENCH_DIR/libpass.so " HIDE_BY_WRITE(""), EMPTY},
     {HIDE_BY_WRITE(""), EMPTY}},
    {"from= asked of every shown line, against no such rule",
     0,
     16,
     {WITH("100.rules:from.rules") SHOW_BY_WRITE, SHOWN_LINES},
     {USUAL SHOW_BY_WRITE, SHOWN_LINES}},
    {"hidden lines from two threads, against one",
     0,
     256,
     {COUNTING USUAL HIDE_BY_WRITE("2"), ALL_COUNTED},
     {COUNTING USUAL HIDE_BY_WRITE("1"), ALL_COUNTED}},
    {"64 processes on one limit, against one",
     0,
     1024,
     {COUNTING WITH("once.rules") HIDE_BY_WRITE("1 64"), ALL_BUT_ONE_COUNTED},
     {COUNTING WITH("once.rules") HIDE_BY_WRITE("1 1"), ALL_BUT_ONE_COUNTED}},
};

static const char setup[] = "$BENCH_DIR/corpus && sed 's/\\\\d/[0-9]/g' 100.patterns >100.extended && "
                            "echo 'redirect *' >redirect.rules && echo 'drop * from=libabsent.so' >from.rules && "
                            "echo 'once INFO' >once.rules && for i in $(seq 240); do cat mixed.txt; done >big.log";

static void fail(const char *what, const char *detail)
{
    fprintf(stderr, "bench: %s: %s\n", what, detail);
    exit(1);
}

static double timed_shell(const char *command)
{
    struct timespec start;
    struct timespec end;
    int status = 1;
    clock_gettime(CLOCK_MONOTONIC, &start);
    pid_t pid = fork();
    if (pid == 0) {
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0)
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

static double median(double numbers[REPEATS])
{
    qsort(numbers, REPEATS, sizeof numbers[0], compare_numbers);
    return numbers[REPEATS / 2];
}

static void run_pair(const struct pair *pair)
{
    char rounds[24];
    double ours[REPEATS];
    double theirs[REPEATS];
    double ratios[REPEATS];
    snprintf(rounds, sizeof rounds, "%ld", pair->rounds);
    setenv("N", rounds, 1);
    for (int i = 0; i < REPEATS; i++) {
        ours[i] = run_side(&pair->ours, pair->rounds);
        theirs[i] = run_side(&pair->theirs, pair->rounds);
        ratios[i] = ours[i] / theirs[i];
    }
    double ratio = median(ratios);
    double items = (double)pair->rounds * (strstr(pair->name, "starting") ? 1 : LINES_PER_ROUND);
    printf("%-54s %9.0f %9.0f %6.2f", pair->name, median(ours) / items * 1e9, median(theirs) / items * 1e9, ratio);
    if (pair->goal > 0)
        printf(" %6.2f  %s", pair->goal, ratio <= pair->goal ? "met" : "MISSED");
    printf("\n");
    fflush(stdout);
}

struct footprint {
    long resident_kib;
    long anonymous_kib;
};

static struct footprint footprint_of(const char *preload, int threads, int lines)
{
    char command[COMMAND_BYTES];
    char text[64];
    char *rest;
    snprintf(command, sizeof command, "LD_PRELOAD=%s $BENCH_DIR/footprint %d %d >out 2>/dev/null", preload, threads,
             lines);
    timed_shell(command);
    read_start_of("out", text, sizeof text);
    long resident_kib = strtol(text, &rest, 10);
    return (struct footprint){resident_kib, strtol(rest, NULL, 10)};
}

static void report_memory(void)
{
    static const int sizes[][2] = {{0, 10000}, {0, 100000}, {100, 100}, {1000, 100}};
    printf("\n%-54s %9s %9s\n", "memory that the default pack adds, in KiB", "resident", "private");
    for (size_t i = 0; i < COUNT(sizes); i++) {
        struct footprint with = footprint_of("$TEST_LIBRARY", sizes[i][0], sizes[i][1]);
        struct footprint without = footprint_of("", sizes[i][0], sizes[i][1]);
        printf("%4d more threads, each thread printing %6d lines    %9ld %9ld\n", sizes[i][0], 2 * sizes[i][1],
               with.resident_kib - without.resident_kib, with.anonymous_kib - without.anonymous_kib);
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

    printf("%-54s %9s %9s %6s %6s\n", "nanoseconds for each line or start", "quietlog", "other", "ratio", "goal");
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (strstr(pairs[i].name, wanted))
            run_pair(&pairs[i]);
    if (strstr("memory", wanted))
        report_memory();
    timed_shell("rm -rf \"$BENCH_FOLDER\"");
    return 0;
}

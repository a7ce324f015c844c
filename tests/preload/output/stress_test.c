/* Every line is accounted for, with processes killed at random. STRESS_LINES and STRESS_SEED change the run. */
#include "preload/common.h"

#include "hosts/stress.h"

/* For each thread and kind, how many lines were found. */
static uint64_t found[PROCESSES][THREADS][KINDS];

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

/* Each thread's lines must come in order, with none missing or doubled. */
static void tally(bytes content, enum kind kind)
{
    for (bytes line; next_line(&content, &line);) {
        if (line.data[line.length - 1] != '\n')
            return; /* a kill may cut the write that was in flight to a file */
        char *rest = (char *)line.data + strlen(kind_names[kind]);
        char expected[64];
        unsigned long number = strtoul(rest, &rest, 10);
        unsigned long thread = strtoul(rest, &rest, 10);
        if (number >= PROCESSES || thread >= THREADS)
            FAIL("nobody printed %s", quoted(line));
        unsigned long long next = found[number][thread][kind]++ * KINDS + kind;
        snprintf(expected, sizeof expected, "%s %lu %lu %llu\n", kind_names[kind], number, thread, next);
        expect_text(line, expected);
    }
}

typedef struct {
    uint64_t returned[KINDS], in_flight[KINDS], found[KINDS], killed;
} totals;

static totals compare_with(const struct ledger *ledger)
{
    totals all = {0};
    for (int number = 0; number < PROCESSES; number++) {
        bool was_killed = ledger->processes[number].was_killed;
        all.killed += was_killed;
        for (int thread = 0; thread < THREADS; thread++) {
            uint64_t writes = ledger->processes[number].returned[thread];
            for (unsigned kind = 0; kind < KINDS; kind++) {
                uint64_t returned = (writes + KINDS - 1 - kind) / KINDS;
                bool in_flight = was_killed && writes % KINDS == kind;
                if (kind != HIDDEN)
                    assert_in_range(found[number][thread][kind], returned, returned + in_flight);
                all.returned[kind] += returned;
                all.in_flight[kind] += in_flight;
                all.found[kind] += found[number][thread][kind];
            }
        }
    }
    return all;
}

static void every_line_whose_write_returned_is_accounted_for(void **state)
{
    const char *lines = setting("STRESS_LINES", "200000");
    const char *seed = setting("STRESS_SEED", "1");
    double start = seconds_now();
    process *p = START_PRELOADED(.argv = HOST("stress", lines, seed), .rules = NOISE "redirect \"^moved\"",
                                 .timeout_seconds = 60 + (int)(strtol(lines, NULL, 10) / 20000));
    await_err(p, "all have ended\n");
    const char *shared_memory = shared_memory_of(p);
    expect_exit(finish(p), 0);
    double seconds = seconds_now() - start;
    assert_false(exists(shared_memory));

    tally(p->out, SHOWN);
    listing files = list_files(THREAD_FILES);
    for (size_t i = 0; i < files.count; i++)
        tally(read_file(files.paths[i]), MOVED);
    totals all = compare_with((const struct ledger *)read_file("ledger").data);
    uint64_t hidden = (uint64_t)counted("noise", "hidden");
    uint64_t returned = all.returned[SHOWN] + all.returned[MOVED] + all.returned[HIDDEN];
    assert_in_range(hidden, all.returned[HIDDEN], all.returned[HIDDEN] + all.in_flight[HIDDEN]);
    assert_int_equal(all.killed, VICTIMS);
    assert_true(returned >= strtoull(lines, NULL, 10));
    print_message("seed %s, %.1f s, %lu killed: %lu writes returned; %lu shown, %lu in %zu files, %lu hidden\n", seed,
                  seconds, all.killed, returned, all.found[SHOWN], all.found[MOVED], files.count, hidden);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_line_whose_write_returned_is_accounted_for),
    };
    return RUN_TESTS(tests);
}

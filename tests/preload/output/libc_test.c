/* What glibc's releases do in different ways. `make test-glibc test-newest-glibc` runs this on several. */
#include "preload/common.h"

static void a_failed_assert_keeps_its_place_and_its_words(void **state)
{
    const char *const *host = ACT("file 2 checking shard 7: ", *state);
    process *bare = RUN(.argv = host);
    process *p = RUN_IN_NO_TIME(.argv = host);
    expect_match(bare->err, "^checking shard 7: act: .*do_assert: (Assertion|Unexpected error)");
    expect_signal(p, SIGABRT);
    expect_bytes(p->err, bare->err);
}

static void a_failed_assert_reaches_the_ranks_file(void **state)
{
    expect_signal(RUN_PRELOADED(.argv = ACT("assert"), .env = ENV("QUIETLOG_SPLIT=rank")), SIGABRT);
    expect_contains(read_file(FOLDER "rank0.log"), "Assertion `!step' failed.\n");
}

static void print_into_a_file(void)
{
    if (!freopen("out", "w", stdout))
        abort();
}

static void fwrite_counts_a_short_write_as_it_does_alone(void **state)
{
    need_native("it serves /proc/self/maps from a file, which is over the limit");
    const char *const *steps = ARGS(formatted("signal %d ignore", SIGXFSZ), "setvbuf line", "printf a\n", "rlimit 32",
                                    "fwrite a line that is longer than the room that is left\n", "end 0 _exit");
    const char *const *host = acting(joined(*state, steps));
    process *bare = RUN(.argv = host, .prepare = print_into_a_file);
    process *p = RUN_PRELOADED(.argv = host, .prepare = print_into_a_file, .rules = NOISE);
    expect_match(bare->err, "^[0-9]+$");
    expect_bytes(p->err, bare->err);
    expect_file("out", "a\na line that is longer than the");
}

static void a_retry_after_a_full_disk_skips_nothing(void **state)
{
    need_native("it serves /proc/self/maps from a file, which is over the limit");
    RUN_PRELOADED(.argv = ACT(formatted("signal %d ignore", SIGXFSZ), "out first\n", "rlimit 10",
                              formatted("insist 1 %s", ((const char *const *)*state)[0])),
                  .prepare = print_into_a_file, .rules = NOISE);
    expect_file("out", ((const char *const *)*state)[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_failed_assert_keeps_its_place_and_its_words, "assert", "assert"),
        CASE(a_failed_assert_keeps_its_place_and_its_words, "assert_perror", "assert 2"),
        TEST(a_failed_assert_reaches_the_ranks_file),
        CASE(fwrite_counts_a_short_write_as_it_does_alone, "one thread", ARGS("sleep 0")),
        CASE(fwrite_counts_a_short_write_as_it_does_alone, "threads", ARGS(THREADED)),
        CASE(a_retry_after_a_full_disk_skips_nothing, "noise before",
             ARGS("noise\nresult one\ntwo\n", "first\nresult one\ntwo\n")),
        CASE(a_retry_after_a_full_disk_skips_nothing, "noise behind",
             ARGS("result 1\nnoise\ntwo\n", "first\nresuresult 1\ntwo\n")),
    };
    return RUN_TESTS(tests);
}

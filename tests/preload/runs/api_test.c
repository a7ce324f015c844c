/* The filters and added logs of quietlog.h. */
#include "preload/common.h"

#define NOTEBOOK(...) HOST("notebook", __VA_ARGS__)

static void fragments_are_joined_and_what_shows_comes_back(void **state)
{
    const char *large = repeated("a long result\n", 5000);
    process *p = RUN_PRELOADED(.argv = NOTEBOOK("stdout", "no", "ise\nloss", " 1\nnoise\n", large), .rules = NOISE);
    expect_run(p, "", "");
    expect_text(read_file("page"), formatted("[][][loss 1\n][%s]", large));
}

static void only_the_host_flushes_a_filter(void **state)
{
    process *p = RUN_PRELOADED(.argv = NOTEBOOK("stdout", "a", "flush-all", "flush", "\nnoise", "flush", " wanted\n",
                                                "noise", "final", "b\n", "closed", "stdout", "c\n"),
                               .rules = "keep \"wanted\"\n" NOISE);
    expect_run(p, "", "");
    expect_text(read_file("page"), "[][a][\n][][noise wanted\n][][][b\n][][c\n]");
}

static void limits_counts_and_files_are_the_runs(void **state)
{
    process *p = RUN_PRELOADED(.argv = NOTEBOOK("stderr", "retry 1\n", "print", "retry 2\nretry 3\n", "retry 4\n",
                                                "name", "cell", "step\n", "stdout", "step\n"),
                               .rules = "limit 2 \"retry\" name=retry\nredirect * stream=stderr to={thread}.log\n");
    expect_run(p, "", "retry 2\n");
    expect_text(read_file("page"), "[retry 1\n][][][step\n]");
    expect_file(FOLDER "cell.log", "step\n");
    expect_match(read_file(FOLDER "stats.json"), "\"retry\",.*\"matched\": 4, \"hidden\": 2");
}

static void with_wrong_rules_all_shows_and_switched_off_there_is_no_filter(void **state)
{
    expect_run(RUN_PRELOADED(.argv = NOTEBOOK("stdout", "noise\n"), .rules = NOISE "nonsense\n"), "", "");
    expect_text(read_file("page"), "[noise\n]");
    expect_exit(RUN_PRELOADED(.argv = NOTEBOOK("stdout"), .env = ENV("QUIETLOG=0")), 1);
}

static void an_added_log_is_filtered_for_children_too(void **state)
{
    need_native("it starts another program");
    process *p = RUN_PRELOADED(.argv = NOTEBOOK("capture", "1", "echo noise; echo out; x=$(echo noise); echo ${#x}",
                                                "capture", "2", "echo noise >&2; echo out >&2; echo err >&2"),
                               .rules = NOISE "drop \"out\" stream=stderr\n");
    expect_run(p, "", "");
    expect_text(read_file("page"), "noise before\nout\n5\nnoise before\nerr\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(fragments_are_joined_and_what_shows_comes_back),
        TEST(only_the_host_flushes_a_filter),
        TEST(limits_counts_and_files_are_the_runs),
        TEST(with_wrong_rules_all_shows_and_switched_off_there_is_no_filter),
        TEST(an_added_log_is_filtered_for_children_too),
    };
    return RUN_TESTS(tests);
}

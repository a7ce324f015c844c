/* quietlog packs, quietlog init, and the packs' messages of several lines, which `expect` cannot state */
#include <string.h>

#include "support/support.h"

static void the_list_has_every_pack_and_marks_the_default_ones(void **state)
{
    process *p = RUN(.argv = QUIETLOG("packs"));
    expect_exit(p, 0);
    expect_times(p->out, "\n", list_files(source_path("rules/*.rules")).count);
    expect_match(p->out, "^pytorch +\\* PyTorch");
    expect_match(p->out, "^nccl +NCCL");
}

static void a_pack_is_printed_as_it_was_written(void **state)
{
    expect_bytes(RUN(.argv = QUIETLOG("packs", "mxnet"))->out, read_file(source_path("rules/mxnet.rules")));
}

static void an_unknown_pack_gets_a_suggestion(void **state)
{
    process *p = RUN(.argv = QUIETLOG("packs", "pytroch"));
    expect_exit(p, 1);
    expect_contains(p->err, "did you mean pytorch?");
}

static void the_starter_uses_the_default_pack(void **state)
{
    expect_exit(RUN(.argv = QUIETLOG("init")), 0);
    expect_match(read_file("quietlog.rules"), "^use default$");
    expect_bytes(RUN(.argv = QUIETLOG("init", "-"))->out, read_file("quietlog.rules"));
    expect_exit(RUN(.argv = QUIETLOG("check", "quietlog.rules")), 0);
}

static void the_starters_examples_work_once_uncommented(void **state)
{
    RUN(.argv = ARGS("sh", "-c", "\"$0\" init - | sed '3,12s/^# //' > all.rules", command_path()));
    expect_match(read_file("all.rules"), "^expect ");
    expect_exit(RUN(.argv = QUIETLOG("check", "all.rules")), 0);
}

static void init_makes_the_folders_on_the_way(void **state)
{
    expect_exit(RUN(.argv = QUIETLOG("init", "config/quietlog/rules")), 0);
    assert_true(exists("config/quietlog/rules"));
}

static void init_never_replaces_a_file(void **state)
{
    write_file("quietlog.rules", "drop mine\n");
    process *p = RUN(.argv = QUIETLOG("init"));
    expect_exit(p, 1);
    expect_contains(p->err, "quietlog.rules already exists");
    expect_text(read_file("quietlog.rules"), "drop mine\n");
}

static const char *const labels[] = {"", "[rank1]: ", "[default0]:", "[1,2]<stderr>:", " 3: ", "(Worker pid=812) "};

static const char *labelled(const char *label, const char *lines)
{
    const char *all = "";
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        all = formatted("%s%s%.*s\n", all, label, (int)(end - lines), lines);
    return all;
}

/* Of five such messages, the first `shown` arrive whole. The indented line behind each is the program's own. */
static void expect_shown_times(unsigned shown, const char *message)
{
    for (size_t i = 0; i < sizeof labels / sizeof labels[0]; i++) {
        const char *wanted = labelled(labels[i], "  loss: 0.25\n");
        const char *both = formatted("%s%s", labelled(labels[i], message), wanted);
        write_file("log", repeated(both, 5));
        expect_text(RUN(.argv = QUIETLOG("filter", "log"))->out,
                    formatted("%s%s", repeated(both, shown), repeated(wanted, 5 - shown)));
    }
}

static void a_banner_goes_whole_behind_any_label(void **state)
{
    expect_shown_times(0, "[swscaler @ 0x1f00] deprecated pixel format used, make sure you did set range correctly\n"
                          "    Last message repeated 3 times\n");
    expect_shown_times(0, "===================================BUG REPORT===================================\n"
                          "Welcome to bitsandbytes. For bug reports, please run\n\npython -m bitsandbytes\n\n");
    expect_shown_times(0, "[09:14:03] Running LargestFragmentChooser\n[09:14:03] Fragment: CCO\n"
                          "[09:14:03] New largest fragment: CCO (9)\n");
}

static void a_limited_message_shows_whole_behind_any_label(void **state)
{
    expect_shown_times(1, "WARNING: There was an error initializing an OpenFabrics device.\n\n  Local host: gpu04\n");
    expect_shown_times(1, "The following values were not passed to `accelerate launch` and had defaults used instead:\n"
                          "\t`--num_machines` was set to a value of `1`\n"
                          "To avoid this warning pass in values for each of the problematic parameters\n");
    expect_shown_times(3, "AUTOTUNE mm(64x64, 64x64)\nstrides: [64, 1], [64, 1]\n  triton_mm_3 0.0061 ms 100.0% \n"
                          "SingleProcess AUTOTUNE benchmarking takes 0.3 seconds\n");
}

static void a_python_warning_goes_with_its_source_line(void **state)
{
    expect_shown_times(1, "/venv/sklearn/svm/_base.py:12: ConvergenceWarning: Solver terminated early\n"
                          "  warnings.warn(\n");
    expect_shown_times(1, "/venv/sklearn/_logistic.py:59: ConvergenceWarning: lbfgs failed to converge (status=1):\n"
                          "STOP: TOTAL NO. OF ITERATIONS REACHED LIMIT\n\nSee:\n    https://scikit-learn.org/\n"
                          "  n_iter_i = _check_optimize_result(\n");
    /* Lightning prints none. */
    expect_shown_times(1, "/venv/lightning/loop.py:12: The 'val_dataloader' does not have many workers\n");
}

static void a_load_report_shows_each_time_as_its_rows_may_be_new(void **state)
{
    expect_shown_times(5, "[transformers] BertModel LOAD REPORT from: acme/base\nKey      | Status     | \n"
                          "---------+------------+-\ncls.bias | UNEXPECTED | \n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_list_has_every_pack_and_marks_the_default_ones),
        TEST(a_pack_is_printed_as_it_was_written),
        TEST(an_unknown_pack_gets_a_suggestion),
        TEST(the_starter_uses_the_default_pack),
        TEST(the_starters_examples_work_once_uncommented),
        TEST(init_makes_the_folders_on_the_way),
        TEST(init_never_replaces_a_file),
        TEST(a_banner_goes_whole_behind_any_label),
        TEST(a_limited_message_shows_whole_behind_any_label),
        TEST(a_python_warning_goes_with_its_source_line),
        TEST(a_load_report_shows_each_time_as_its_rows_may_be_new),
    };
    return RUN_TESTS(tests);
}

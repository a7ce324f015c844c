/* quietlog packs and quietlog init */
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
    expect_contains(p->err, "quietlog.rules is there already");
    expect_text(read_file("quietlog.rules"), "drop mine\n");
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
    };
    return RUN_TESTS(tests);
}

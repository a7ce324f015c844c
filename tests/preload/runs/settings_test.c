/* The QUIETLOG_ variables, and where rules are found. */
#include "preload/common.h"

#define ALLOCATION "[10:11:12] src/operator/nn/mkldnn/mkldnn_base.cc:74: Allocate 64 bytes with malloc directly\n"

static const char *const *abc(void)
{
    return ACT("out a\n", "out b\n", "out c\n");
}

static void rules_files_are_listed_with_colons(void **state)
{
    write_file("a.rules", "drop \"a\"");
    write_file("b.rules", "drop \"b\"");
    process *p = RUN_PRELOADED(.argv = abc(), .env = ENV("QUIETLOG_RULES=a.rules:b.rules"));
    expect_run(p, "c\n", "");
}

static void the_working_directorys_rules_come_before_the_users(void **state)
{
    const char *const *env = ENV(formatted("XDG_CONFIG_HOME=%s", home_path("config")));
    write_file(home_path("config/quietlog/rules"), "drop \"a\"");
    process *p = RUN_PRELOADED(.argv = abc(), .env = env);
    expect_run(p, "b\nc\n", "");
    write_file("quietlog.rules", "drop \"b\"");
    p = RUN_PRELOADED(.argv = abc(), .env = env);
    expect_run(p, "a\nc\n", "");
}

static void a_strangers_rules_in_the_working_directory_are_ignored(void **state)
{
    need_root();
    write_file("quietlog.rules", "drop \"b\"");
    assert_return_code(chown("quietlog.rules", 54321, 54321), errno);
    process *p = RUN_PRELOADED(.argv = abc());
    expect_run(p, "a\nb\nc\n", "");
}

static void a_file_replaces_the_default_pack_unless_it_uses_it(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out " ALLOCATION), .rules = NOISE);
    expect_run(p, ALLOCATION, "");
    p = RUN_PRELOADED(.argv = ACT("out " ALLOCATION), .rules = NOISE "use default");
    expect_run(p, "", "");
    p = RUN_PRELOADED(.argv = ACT("out " ALLOCATION), .env = ENV("QUIETLOG_RULES=/dev/null"));
    expect_run(p, ALLOCATION, "");
}

static void the_allocation_line_returns_when_asked_for(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out " ALLOCATION), .env = ENV("MXNET_MKLDNN_DEBUG=1"));
    expect_run(p, ALLOCATION, "");
}

static void inline_rules_come_ahead_of_the_others(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise 1\n", "out noise 2\n", "out b\n"),
                               .env = ENV("QUIETLOG_INLINE=once \"noise\"\ndrop \"b\""), .rules = NOISE);
    expect_run(p, "noise 1\n", "");
}

static void inline_rules_leave_the_default_pack_on(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "out " ALLOCATION), .env = ENV("QUIETLOG_INLINE=" NOISE));
    expect_run(p, "", "");
}

static void show_switches_off_packs_and_named_rules(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "out " ALLOCATION, "out b\n"),
                               .env = ENV("QUIETLOG_SHOW=mxnet,noise"), .rules = NOISE "use default\ndrop \"^b\"");
    expect_run(p, "noise\n" ALLOCATION, "");
}

static void a_missing_rules_file_is_named_and_nothing_is_hidden(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out " ALLOCATION), .env = ENV("QUIETLOG_RULES=absent.rules"));
    expect_run(p, ALLOCATION, "");
    expect_contains(notes_in(p->err), "absent.rules");
}

static void a_fifo_as_the_rules_file_is_refused_without_a_hang(void **state)
{
    assert_return_code(mkfifo("fifo.rules", 0600), errno);
    process *p = RUN_PRELOADED(.argv = abc(), .env = ENV("QUIETLOG_RULES=fifo.rules"));
    expect_run(p, "a\nb\nc\n", "");
    expect_contains(notes_in(p->err), "fifo.rules");
}

static void a_mistyped_setting_is_named_and_loses_nothing(void **state)
{
    process *p = RUN_PRELOADED(.argv = abc(), .env = ENV("QUIETLOG_SPLIT=threds"));
    expect_run(p, "a\nb\nc\n", "");
    expect_contains(notes_in(p->err), "QUIETLOG_SPLIT");
}

static void zero_switches_the_library_off(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("out noise\n", "out part", "status Threads"),
                      .env = ENV("QUIETLOG=0", "QUIETLOG_DIR=logs"), .rules = NOISE "nonsense", .wiring = ON_PTY);
    expect_exit(p, 0);
    expect_match(p->out, "^noise\npartThreads:.[0-9]+\n$");
    expect_lacks(p->out, "quietlog");
    expect_files("*", 0);
}

static void a_dir_of_one_or_a_dash_leaves_redirected_lines_on_their_stream(void **state)
{
    for (const char *value = "1-"; *value; value++) {
        process *p = RUN_PRELOADED(.argv = abc(), .env = ENV(formatted("QUIETLOG_DIR=%c", *value)),
                                   .rules = "redirect \"a\"\ncopy \"b\"");
        expect_run(p, "a\nb\nc\n", "");
        expect_files("*", 0);
    }
}

static void a_dir_of_zero_only_counts_redirected_lines(void **state)
{
    process *p = RUN_PRELOADED(.argv = abc(), .env = ENV("QUIETLOG_DIR=0", "QUIETLOG_NOTES=1"),
                               .rules = "redirect \"[ab]\" name=moved");
    expect_run(p, "c\n", "");
    expect_match(p->err, "^quietlog: .* 2 .*moved");
    expect_files("*", 0);
}

static void split_by_thread_takes_every_line_that_no_rule_took(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out main\n", "out noise\n", "threads 2 {", "err worker\n", "}", "join"),
                               .env = ENV("QUIETLOG_SPLIT=thread"), .rules = NOISE);
    expect_run(p, "", "");
    expect_files(THREAD_FILES, 3);
    expect_file(formatted(FOLDER "*.%d.%d.log", p->pid, p->pid), "main\n");
    expect_times(read_files(THREAD_FILES), "worker\n", 2);
}

static void split_by_process_leaves_out_the_thread(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out main\n", "threads 1 {", "err worker\n", "}", "join", "fork {",
                                           "out child\n", "}", "wait"),
                               .env = ENV("QUIETLOG_SPLIT=process"));
    expect_run(p, "", "");
    expect_files(FOLDER "*.log", 2);
    expect_file(formatted(FOLDER "*.%d.log", p->pid), "main\nworker\n");
}

static void split_by_rank_gives_one_file_for_the_rank(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out main\n", "fork {", "out child\n", "}", "wait"),
                               .env = ENV("QUIETLOG_SPLIT=rank", "RANK=3"));
    expect_run(p, "", "");
    expect_file(FOLDER "rank3.log", "main\nchild\n");
}

static void under_split_kept_lines_and_errors_go_to_both(void **state)
{
    const char *traceback = "Traceback (most recent call last):\n  File \"x.py\", line 1\nValueError: no\n";
    process *p = RUN_PRELOADED(.argv = ACT("out plain\n", "out NaN\n", formatted("err %s", traceback), "err after\n"),
                               .env = ENV("QUIETLOG_SPLIT=process"), .rules = "keep \"NaN\"");
    expect_run(p, "NaN\n", traceback);
    expect_file(FOLDER "*.log", formatted("plain\nNaN\n%safter\n", traceback));
}

static void python_is_told_not_to_buffer_only_when_threads_matter(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("getenv PYTHONUNBUFFERED"), .rules = NOISE);
    expect_run(p, "(unset)\n", "");
    p = RUN_PRELOADED(.argv = ACT("getenv PYTHONUNBUFFERED"), .env = ENV("QUIETLOG_SPLIT=thread"));
    expect_exit(p, 0);
    expect_file(THREAD_FILES, "1\n");
}

static process *capture_both_streams(const char *streams)
{
    return RUN_PRELOADED(.argv =
                             ACT("open 1 out", "unnamed 2", "out noise\n", "err noise\n", "open 9 err", "drain 2 9"),
                         .env = ENV(formatted("QUIETLOG_STREAMS=%s", streams)), .rules = NOISE);
}

static void streams_stderr_filters_whatever_descriptor_two_is(void **state)
{
    expect_exit(capture_both_streams("stderr"), 0);
    expect_file("out", "noise\n");
    expect_file("err", "");
}

static void streams_all_filters_whatever_descriptors_one_and_two_are(void **state)
{
    expect_exit(capture_both_streams("all"), 0);
    expect_file("out", "");
    expect_file("err", "");
}

static void relative_paths_still_work_in_a_child_that_changed_directory(void **state)
{
    write_file("my.rules", NOISE "redirect \"moved\" to=moved.log");
    make_folder("elsewhere");
    assert_return_code(symlink(library_path(), "libquietlog.so"), errno);
    process *p =
        RUN(.argv = ACT("chdir elsewhere", "spawn {", "out noise\n", "out moved\n", "out shown\n", "}", "wait"),
            .preload = "./libquietlog.so", .env = ENV("QUIETLOG_RULES=my.rules", "QUIETLOG_DIR=logs"));
    expect_run(p, "shown\n", "");
    expect_file("logs/latest/moved.log", "moved\n");
    expect_files("elsewhere/*", 0);
}

static void found_rules_and_the_default_folder_stay_with_the_runs_start(void **state)
{
    write_file("quietlog.rules", "redirect \"a\" to=a.log");
    write_file("elsewhere/quietlog.rules", "drop \"b\"");
    process *p = RUN_PRELOADED(.argv = ACT("chdir elsewhere", "exec {", "out a\n", "out b\n", "}"));
    expect_run(p, "b\n", "");
    expect_file(FOLDER "a.log", "a\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(rules_files_are_listed_with_colons),
        TEST(the_working_directorys_rules_come_before_the_users),
        TEST(a_strangers_rules_in_the_working_directory_are_ignored),
        TEST(a_file_replaces_the_default_pack_unless_it_uses_it),
        TEST(the_allocation_line_returns_when_asked_for),
        TEST(inline_rules_come_ahead_of_the_others),
        TEST(inline_rules_leave_the_default_pack_on),
        TEST(show_switches_off_packs_and_named_rules),
        TEST(a_missing_rules_file_is_named_and_nothing_is_hidden),
        TEST(a_fifo_as_the_rules_file_is_refused_without_a_hang),
        TEST(a_mistyped_setting_is_named_and_loses_nothing),
        TEST(zero_switches_the_library_off),
        TEST(a_dir_of_one_or_a_dash_leaves_redirected_lines_on_their_stream),
        TEST(a_dir_of_zero_only_counts_redirected_lines),
        TEST(split_by_thread_takes_every_line_that_no_rule_took),
        TEST(split_by_process_leaves_out_the_thread),
        TEST(split_by_rank_gives_one_file_for_the_rank),
        TEST(under_split_kept_lines_and_errors_go_to_both),
        TEST(python_is_told_not_to_buffer_only_when_threads_matter),
        TEST(streams_stderr_filters_whatever_descriptor_two_is),
        TEST(streams_all_filters_whatever_descriptors_one_and_two_are),
        TEST(relative_paths_still_work_in_a_child_that_changed_directory),
        TEST(found_rules_and_the_default_folder_stay_with_the_runs_start),
    };
    return RUN_TESTS(tests);
}

/* The main job: each action and condition of a rule, on a real process. */
#include "preload/common.h"

static void known_noise_goes_with_no_set_up(void **state)
{
    process *p = RUN_PRELOADED(
            .argv = ACT(
                "err STAGE:2025-01-02 03:04:05 77:77 ActivityProfilerController.cpp:320] Completed Stage: Collection",
                "err \n", "out loss 0.5\n", "err a real error\n"));
    expect_exit(p, 0);
    expect_text(p->out, "loss 0.5\n");
    expect_text(p->err, "a real error\n");
    expect_files("*", 0);
}

static void the_exit_status_is_the_hosts(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "end 42"), .rules = NOISE);
    expect_exit(p, 42);
    expect_text(p->out, "");
}

static void a_terminal_stays_a_terminal(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "isatty 0", "isatty 1", "isatty 2", "out fine\n"),
                               .rules = NOISE, .wiring = ON_PTY);
    expect_run(p, "fine\n", "");
}

static void shown_lines_arrive_byte_for_byte(void **state)
{
    const char *odd = "\xff\xfe invalid\n\n\ttabs \r\n\x1b[31mred\x1b[0m\n\xc3\xa9\x7f\b\n";
    process *p = RUN_PRELOADED(.argv = ACT(formatted("out noise \xff\n%snoise\n", odd)), .rules = NOISE);
    expect_run(p, odd, "");
}

static void cut_leaves_the_text_before_the_match(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out 50 of 100 STAGE done\n", "out next\n"), .rules = "cut \"STAGE\"");
    expect_run(p, "50 of 100 next\n", "");
}

static void keep_wins_wherever_it_stands(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "out noise NaN\n"), .rules = NOISE "keep \"NaN\"");
    expect_run(p, "noise NaN\n", "");
}

static void the_first_matching_rule_decides(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 3 {", "out noise %i\n", "}"), .rules = "once \"noise\"\n" NOISE);
    expect_run(p, "noise 0\n", "");
}

static void every_shows_the_first_and_each_nth_after_it(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 8 {", "out step %i\n", "}"), .rules = "every 3 \"^step\"");
    expect_run(p, "step 0\nstep 3\nstep 6\n", "");
}

static void a_redirect_goes_to_each_threads_own_file(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 3 {", "repeat 50 {", "printf attn %t line %i\n", "}", "}", "join",
                                           "out done\n"),
                               .rules = "redirect \"^attn\"");
    expect_run(p, "done\n", "");
    listing files = list_files(THREAD_FILES);
    assert_int_equal(files.count, 3);
    for (size_t i = 0; i < files.count; i++) {
        bytes content = read_file(files.paths[i]);
        expect_text(content, numbered(formatted("attn %s line ", captured(content, "^attn (.)")), 50, "\n"));
    }
}

static void a_copy_is_made_and_the_other_rules_still_apply(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("out a noise\n", "out a result\n", "out other\n"), .rules = "copy \"^a \"\n" NOISE);
    expect_run(p, "a result\nother\n", "");
    expect_file(FOLDER "summary.log", "a noise\na result\n");
}

static void a_kept_line_is_also_copied_to_a_matching_redirect(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out plain\n", "out NaN\n"), .rules = "redirect * to=all.log\nkeep \"NaN\"");
    expect_run(p, "NaN\n", "");
    expect_file(FOLDER "all.log", "plain\nNaN\n");
}

static void a_limits_excess_goes_to_its_file(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("repeat 4 {", "out flood %i\n", "}"), .rules = "limit 2 \"flood\" to=excess.log");
    expect_run(p, "flood 0\nflood 1\n", "");
    expect_file(FOLDER "excess.log", "flood 2\nflood 3\n");
}

static void a_block_covers_only_its_own_threads_next_lines(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err warning\n", "threads 1 {", "err other thread\n", "}", "join",
                                           "err   its source\n", "err after\n"),
                               .rules = "drop \"warning\" lines=1");
    expect_run(p, "", "other thread\nafter\n");
}

static void a_kept_block_shows_whole(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err Traceback\n", "err   noise\n", "err Error: noise\n", "err noise\n"),
                               .rules = NOISE "keep \"^Traceback\" until=\"^\\S\"");
    expect_run(p, "", "Traceback\n  noise\nError: noise\n");
}

static void a_stream_condition_distinguishes_the_streams(void **state)
{
    const char *const *host = ACT("out a 1\n", "err a 2\n", "out b 1\n", "err b 2\n");
    const char *rules = "drop \"a\" stream=stderr\ndrop \"b\" stream!=stderr";
    process *p = RUN_PRELOADED(.argv = host, .rules = rules);
    expect_run(p, "a 1\n", "b 2\n");
    p = RUN_PRELOADED(.argv = host, .rules = rules, .wiring = ON_ONE_PIPE);
    expect_run(p, "a 1\nb 2\n", "");
}

static void a_program_condition_goes_by_base_name(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("out a\n", "out b\n"), .rules = "drop \"a\" program=a?t\ndrop \"b\" program=python*");
    expect_run(p, "b\n", "");
}

static void a_thread_condition_follows_a_renamed_thread(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "out before\n", "name loader-1", "out during\n", "name other",
                                           "out after\n", "}", "join"),
                               .rules = "drop * thread=loader*");
    expect_run(p, "before\nafter\n", "");
}

static void an_environment_condition_takes_zero_for_unset(void **state)
{
    process *p = RUN_PRELOADED(
            .argv = ACT("setenv LATE=1", "out a\n", "out b\n", "out c\n", "out d\n"), .env = ENV("ON=yes", "ZERO=0"),
            .rules =
                "drop \"a\" if-env=ON\ndrop \"b\" if-env=ZERO\ndrop \"c\" unless-env=ZERO\ndrop \"d\" if-env=LATE");
    expect_run(p, "b\nd\n", "");
}

static void a_level_is_read_from_the_prefix(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err INFO:root:a\n", "err WARNING:root:b\n",
                                           "err E0102 03:04:05.678901 77 x.cc:1] c\n", "err d\n"),
                               .rules = "drop * level<=info");
    expect_run(p, "", "WARNING:root:b\nE0102 03:04:05.678901 77 x.cc:1] c\n");
}

static void a_rules_error_is_reported_once_and_turns_filtering_off(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "spawn {", "out noise too\n", "}", "wait", "fork {",
                                           "out more noise\n", "}", "wait"),
                               .rules = NOISE "kepe \"NaN\"\n");
    expect_run(p, "noise\nnoise too\nmore noise\n", "");
    expect_match(p->err, "^quietlog: .*test.rules:2:1: .*keep");
    expect_times(p->err, "test.rules:2:1", 1);
}

static void a_runaway_pattern_shows_the_line_and_lets_the_host_on(void **state)
{
    const char *line = formatted("%s!b\n", repeated("a", 5000));
    process *p = RUN_PRELOADED(.argv = ACT("repeat 300 {", formatted("out %s", line), "}", "out noise\n"),
                               .rules = "drop \"^(a|aa)+(a+)+b\"\n" NOISE);
    expect_run(p, repeated(line, 300), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(known_noise_goes_with_no_set_up),
        TEST(the_exit_status_is_the_hosts),
        TEST(a_terminal_stays_a_terminal),
        TEST(shown_lines_arrive_byte_for_byte),
        TEST(cut_leaves_the_text_before_the_match),
        TEST(keep_wins_wherever_it_stands),
        TEST(the_first_matching_rule_decides),
        TEST(every_shows_the_first_and_each_nth_after_it),
        TEST(a_redirect_goes_to_each_threads_own_file),
        TEST(a_copy_is_made_and_the_other_rules_still_apply),
        TEST(a_kept_line_is_also_copied_to_a_matching_redirect),
        TEST(a_limits_excess_goes_to_its_file),
        TEST(a_block_covers_only_its_own_threads_next_lines),
        TEST(a_kept_block_shows_whole),
        TEST(a_stream_condition_distinguishes_the_streams),
        TEST(a_program_condition_goes_by_base_name),
        TEST(a_thread_condition_follows_a_renamed_thread),
        TEST(an_environment_condition_takes_zero_for_unset),
        TEST(a_level_is_read_from_the_prefix),
        TEST(a_rules_error_is_reported_once_and_turns_filtering_off),
        TEST(a_runaway_pattern_shows_the_line_and_lets_the_host_on),
    };
    return RUN_TESTS(tests);
}

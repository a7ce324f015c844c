/* quietlog filter */
#include "support/support.h"

#include <signal.h>

#define BINARY(text) ((bytes){text, sizeof(text) - 1})

static process *in_shell(const char *script)
{
    return RUN(.argv = ARGS("sh", "-c", script, command_path()));
}

static void kinds_stand_before_the_text_and_behind_a_verdict(void **state)
{
    bytes log = BINARY("WARNING:root:loss 0.5\nhello\n");
    expect_text(RUN(.argv = QUIETLOG("filter", "--kinds"), .input = log)->out,
                "warning\tresult\tWARNING:root:loss 0.5\ninfo\t-\thello\n");
    process *p =
        RUN(.argv = QUIETLOG("filter", "--kinds", "--explain", "--inline", "drop * kind!=result"), .input = log);
    expect_contains(p->out, "hidden\tQUIETLOG_INLINE:1\tinfo\t-\thello\n");
    p = RUN(.argv = QUIETLOG("filter", "--inline", "drop * kind=result,metric"), .input = log);
    expect_exit(p, 2);
    expect_contains(p->err, "unknown kind \"metric\"; use one of: bar, result,");
}

static void a_limits_period_goes_by_the_logs_own_times(void **state)
{
    process *p = RUN(.argv = QUIETLOG("filter", "--notes", "0", "--inline", "limit 1/1h 'late'"),
                     .input = BINARY("23:00:00 late 1\n23:30:00 late 2\n00:10:00 tick\nlate 3\nlate 4\n"));
    expect_text(p->out, "23:00:00 late 1\n00:10:00 tick\nlate 3\n");
}

static void nul_bytes_and_screen_switches_are_only_text(void **state)
{
    process *p =
        RUN(.argv = QUIETLOG("filter", "--drop", "noise"), .input = BINARY("a\0\nnoise\n\033[?1049hb\nnoise\nc"));
    expect_exit(p, 0);
    expect_bytes(p->out, BINARY("a\0\n\033[?1049hb\nc"));
}

static void lines_that_straddle_reads_are_judged_whole(void **state)
{
    write_file("log", repeated("this is noise, all of it\nwanted\n", 60000));
    process *p = RUN(.argv = QUIETLOG("filter", "--drop", "^this is noise, all of it$", "log"));
    expect_text(p->out, repeated("wanted\n", 60000));
}

static void a_very_long_line_shares_one_verdict(void **state)
{
    const char *filler = repeated("x", 700000);
    write_file("log", formatted("noise %s\nwanted %s\n", filler, filler));
    expect_text(RUN(.argv = QUIETLOG("filter", "--drop", "noise", "log"))->out, formatted("wanted %s\n", filler));
}

static void a_files_last_line_is_not_joined_to_the_next_file(void **state)
{
    write_file("a", "wanted");
    write_file("b", "noise\nmore\n");
    process *p = RUN(.argv = QUIETLOG("filter", "--drop", "^noise", "a", "b"));
    expect_text(p->out, "wanted\nmore\n");
}

static void a_limit_spans_the_files_and_says_what_it_hid(void **state)
{
    write_file("a", "w1\nw2\n");
    process *p = RUN(.argv = QUIETLOG("filter", "--inline", "once 'w' name=ws", "a", "-"), .input = bytes_of("w3\n"));
    expect_text(p->out, "w1\n");
    expect_text(p->err, "quietlog: the limit ws hid 2 lines\n");
}

static void redirected_and_copied_lines_reach_their_files(void **state)
{
    process *p = RUN(.argv = QUIETLOG("filter", "--dir", "logs"), .rules = "redirect 'a' to=a.log\ncopy 'b'",
                     .input = bytes_of("a\nb\nc\n"));
    expect_text(p->out, "b\nc\n");
    expect_text(read_file("logs/latest/a.log"), "a\n");
    expect_text(read_file("logs/latest/summary.log"), "b\n");
}

static void a_pipes_lines_and_prompts_show_as_they_come(void **state)
{
    process *p = START(.argv = QUIETLOG("filter", "--drop", "noise"));
    send_text(p, "noise\none\n");
    await_out(p, "one\n");
    send_text(p, "more? ");
    await_out(p, "more? ");
    expect_text(finish(p)->out, "one\nmore? ");
}

static void the_torn_end_of_a_block_waits_for_its_rest(void **state)
{
    process *p = START(.argv = QUIETLOG("filter", "--drop", "noise"));
    const char *lines = repeated("wanted\n", 300);
    send_text(p, formatted("%snoi", lines));
    await_out(p, lines);
    read_for_ms(p, 300);
    send_text(p, "se\n");
    expect_text(finish(p)->out, lines);
}

static void an_unreadable_file_is_reported_and_the_others_are_read(void **state)
{
    write_file("good", "a\n");
    make_folder("folder");
    process *p = RUN(.argv = QUIETLOG("filter", "missing", "folder", "good"));
    expect_exit(p, 1);
    expect_text(p->out, "a\n");
    expect_contains(p->err, "cannot read missing: No such file");
    expect_contains(p->err, "cannot read folder: Is a directory");
}

static void a_wrong_rule_is_refused(void **state)
{
    process *p = RUN(.argv = QUIETLOG("filter"), .rules = "drop 'a'\nkeep '('", .input = bytes_of("a\n"));
    expect_exit(p, 2);
    expect_contains(p->err, "test.rules:2:");
}

static void a_failed_write_is_an_error(void **state)
{
    const char *const *scripts = ARGS("echo a | \"$0\" filter > /dev/full", "printf a | \"$0\" filter > /dev/full",
                                      "echo a | \"$0\" filter --explain > /dev/full", "echo a | \"$0\" filter >&-");
    for (; *scripts; scripts++) {
        process *p = in_shell(*scripts);
        expect_exit(p, 1);
        expect_contains(p->err, "cannot write to stdout");
    }
}

static void a_closed_reader_ends_it(void **state)
{
    write_file("log", repeated("wanted\n", 200000));
    process *p = START(.argv = QUIETLOG("filter", "log"));
    close_out(p);
    expect_signal(finish(p), SIGPIPE);
}

static void appending_to_its_own_input_is_refused(void **state)
{
    write_file("log", "a\n");
    expect_exit(in_shell("\"$0\" filter log >> log"), 1);
    expect_text(read_file("log"), "a\n");
}

static void switched_off_it_only_copies(void **state)
{
    const char *const *off = ENV("QUIETLOG=0");
    expect_text(RUN(.argv = QUIETLOG("filter"), .rules = "drop *", .env = off, .input = bytes_of("a\n"))->out, "a\n");
    expect_text(
        RUN(.argv = QUIETLOG("filter", "--explain"), .rules = "drop *", .env = off, .input = bytes_of("a\n"))->out,
        "shown\t-\ta\n");
}

static void stream_options_see_the_stream_that_was_named(void **state)
{
    const char *rules = "drop * stream=stderr";
    expect_text(RUN(.argv = QUIETLOG("filter"), .rules = rules, .input = bytes_of("a\n"))->out, "a\n");
    expect_text(RUN(.argv = QUIETLOG("filter", "--as-stderr"), .rules = rules, .input = bytes_of("a\n"))->out, "");
}

static void explain_gives_each_verdict_and_writes_no_file(void **state)
{
    process *p = RUN(.argv = QUIETLOG("filter", "--explain", "--dir", "logs"),
                     .rules = "once 'w' name=ws\ncut 'noise'\nredirect 'far'\ncopy 'both'",
                     .input = bytes_of("w1\nw2\n\nbar noise\n\033[31mfar\033[0m\nboth"));
    expect_exit(p, 0);
    expect_text(p->out, "shown\tws (test.rules:1)\tw1\n"
                        "hidden\tws (test.rules:1)\tw2\n"
                        "shown\t-\t\n"
                        "cut\ttest.rules:2\tbar noise\n"
                        "moved\ttest.rules:3\tfar\n"
                        "shown\t-, copied by test.rules:4\tboth\n");
    assert_false(exists("logs"));
}

static void explain_keeps_up_with_a_pipe(void **state)
{
    process *p = START(.argv = QUIETLOG("filter", "--explain"));
    send_text(p, "one\n");
    await_out(p, "shown\t-\tone\n");
    expect_exit(finish(p), 0);
}

static void any_text_survives_as_a_pattern(void **state)
{
    static const struct {
        const char *pattern, *hidden, *shown;
    } cases[] = {
        {"say \"hi\" #1 name=x", "say \"hi\" #1 name=x", "say hi"},
        {"a\\\"b", "a\"b", "a\\b"},
        {"a\\\\\"b", "a\\\"b", "a\"b"},
        {"C:\\", "C:\\", "C:"},
        {"\\Qa\\\"b\\", "a\\\"b\\", "a\"b"},
        {"\\Q[x]\\E\\d", "[x]1", "x1"},
        {"it's \u201Cso\u201D", "it's \u201Cso\u201D", "it's so"},
        {"^gone$|a\ndrop b", "gone", "b"},
        {"^gone$|a\\\rdrop b", "gone", "b"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        process *p = RUN(.argv = QUIETLOG("filter", "--drop", cases[i].pattern),
                         .input = bytes_of(formatted("%s\n%s\n", cases[i].hidden, cases[i].shown)));
        expect_text(p->err, "");
        expect_text(p->out, formatted("%s\n", cases[i].shown));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(nul_bytes_and_screen_switches_are_only_text),
        TEST(kinds_stand_before_the_text_and_behind_a_verdict),
        TEST(a_limits_period_goes_by_the_logs_own_times),
        TEST(lines_that_straddle_reads_are_judged_whole),
        TEST(a_very_long_line_shares_one_verdict),
        TEST(a_files_last_line_is_not_joined_to_the_next_file),
        TEST(a_limit_spans_the_files_and_says_what_it_hid),
        TEST(redirected_and_copied_lines_reach_their_files),
        TEST(a_pipes_lines_and_prompts_show_as_they_come),
        TEST(the_torn_end_of_a_block_waits_for_its_rest),
        TEST(an_unreadable_file_is_reported_and_the_others_are_read),
        TEST(a_wrong_rule_is_refused),
        TEST(a_failed_write_is_an_error),
        TEST(a_closed_reader_ends_it),
        TEST(appending_to_its_own_input_is_refused),
        TEST(switched_off_it_only_copies),
        TEST(stream_options_see_the_stream_that_was_named),
        TEST(explain_gives_each_verdict_and_writes_no_file),
        TEST(explain_keeps_up_with_a_pipe),
        TEST(any_text_survives_as_a_pattern),
    };
    return RUN_TESTS(tests);
}

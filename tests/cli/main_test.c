/* The frame that all commands share: help, options and errors. */
#include "support/support.h"

#include <string.h>

#include "base/version.h"

static void every_command_has_help_with_examples(void **state)
{
    const char *const *commands =
        ARGS("run", "env", "filter", "check", "suggest", "runs", "diff", "wait", "show", "packs", "init");
    process *overview = RUN(.argv = QUIETLOG("--help"));
    expect_exit(overview, 0);
    for (; *commands; commands++) {
        expect_match(overview->out, formatted("^  %s +[a-z]", *commands));
        process *p = RUN(.argv = QUIETLOG(*commands, "--help"));
        expect_exit(p, 0);
        expect_match(p->out, formatted("^Usage: quietlog %s ", *commands));
        expect_match(p->out, formatted("^Examples:\n  .*quietlog %s", *commands));
        expect_bytes(RUN(.argv = QUIETLOG("help", *commands))->out, p->out);
    }
}

static void no_help_overwrites_a_rules_file(void **state)
{
    const char *script =
        "{ \"$0\" --help; \"$0\" --help | sed -nE 's/^  ([a-z]+)  .*/\\1/p' | xargs -n 1 \"$0\" help; } |"
        "grep -E '[^>]> *[^ >]*rules'";
    expect_text(RUN(.argv = ARGS("sh", "-c", script, command_path()))->out, "");
}

static void a_shared_flag_is_described_as_each_command_treats_it(void **state)
{
    expect_match(RUN(.argv = QUIETLOG("run", "--help"))->out, "^  --hidden +save hidden lines in hidden.log");
    bytes help = RUN(.argv = QUIETLOG("filter", "--help"))->out;
    expect_lacks(help, "hidden.log");
    expect_lacks(help, "implies --hidden");
    for (const char *const *flag = ARGS("--hidden", "--blame", "--streams WHICH"); *flag; flag++)
        expect_match(help, formatted("^  %s +ignored", *flag));
    process *p =
        RUN(.argv = QUIETLOG("filter", "--auto", "--hidden", "--blame", "--drop=a"), .input = bytes_of("a\nb\n"));
    expect_text(p->out, "b\n");
    assert_false(exists("quietlog-logs"));
}

static void a_likely_mistake_is_reported_before_the_rules_are_used(void **state)
{
    const char *class = "warning: [audio.io] is a character class";
    process *p = RUN(.argv = QUIETLOG("run", "--drop", "[audio.io]", "true"));
    expect_exit(p, 0);
    expect_contains(p->err, class);
    expect_contains(RUN(.argv = QUIETLOG("filter", "--drop", "[audio.io]", "/dev/null"))->err, class);
    expect_text(RUN(.argv = QUIETLOG("run", "--notes", "0", "--drop", "[audio.io]", "true"))->err, "");
    expect_text(RUN(.argv = QUIETLOG("run", "--drop", "^[IWEF][0-9]+ ", "true"))->err, "");
    expect_contains(RUN(.argv = QUIETLOG("run", "--tee", "0", "true"))->err, "--tee has no effect without --split");
    write_file("quietlog.rules", "");
    expect_contains(RUN(.argv = QUIETLOG("run", "true"))->err, "quietlog.rules is empty");
    expect_text(RUN(.argv = QUIETLOG("run", "--rules", "quietlog.rules", "true"))->err, "");
}

static void the_version_is_given_anywhere(void **state)
{
    expect_text(RUN(.argv = QUIETLOG("--version"))->out, "quietlog " QL_VERSION "\n");
    expect_text(RUN(.argv = QUIETLOG("filter", "--version"))->out, "quietlog " QL_VERSION "\n");
}

static void expect_refusal(const char *const *argv, int status, const char *message)
{
    process *p = RUN(.argv = argv);
    expect_exit(p, status);
    expect_text(p->out, "");
    expect_contains(p->err, message);
}

static void a_mistake_is_named_with_its_fix(void **state)
{
    expect_refusal(ARGS(command_path()), 2, "Usage: quietlog COMMAND");
    expect_refusal(QUIETLOG("fitler"), 2, "quietlog: unknown command \"fitler\"; did you mean filter?");
    expect_refusal(QUIETLOG("python", "train.py"), 2, "quietlog run python");
    expect_refusal(QUIETLOG("filter", "--dorp=x"), 2, "unknown option --dorp; did you mean --drop?");
    expect_refusal(QUIETLOG("filter", "--expl"), 2, "did you mean --explain?");
    expect_refusal(QUIETLOG("filter", "--drop"), 2, "--drop needs a value");
    expect_refusal(QUIETLOG("filter", "--explain=yes"), 2, "--explain takes no value");
    expect_refusal(QUIETLOG("run", "--relya", "true"), 125, "did you mean --relay?");
    expect_refusal(QUIETLOG("run"), 125, "which program?");
}

static bytes errors_of(const char *command, const char *const *flags, const char *const *env)
{
    const char *const *argv = joined(QUIETLOG(command), flags);
    return RUN(.argv = strcmp(command, "run") == 0 ? joined(argv, ARGS("true")) : argv, .env = env)->err;
}

static void a_wrong_rule_flag_is_reported_as_that_flag(void **state)
{
    const char *const cases[][3] = {
        {"--drop", "a(", "--drop \"a(\", at the end: missing closing parenthesis"},
        {"--keep", "\"\u00E9\" a)b", "--keep \"\"\u00E9\" a)b\", character 6: unmatched"},
        {"--once", "", "--once \"\": the pattern is empty"},
        {"--drop", "a\n(", "--drop \"a?(\": missing"},
        {"--use", "pytroch", "--use \"pytroch\": unknown pack"},
        {"--inline", "limit x", "--inline \"limit x\", character 7: "},
        {"--inline", "drop a\r\nlimit x", "--inline, line 2, character 7: "},
    };
    for (const char *const *command = ARGS("run", "env", "filter", "check", "add"); *command; command++)
        for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
            expect_contains(errors_of(*command, ARGS("--inline=drop x\rdrop y\r", cases[i][0], cases[i][1]), NULL),
                            formatted("quietlog: %s", cases[i][2]));
}

static void a_wrong_setting_flag_is_reported_as_that_flag(void **state)
{
    for (const char *const *command = ARGS("run", "env", "filter"); *command; command++) {
        for (const char *const *flag = ARGS("--split", "--tee", "--format", "--max-size", "--streams", "--notes");
             *flag; flag++)
            expect_contains(errors_of(*command, ARGS(*flag, "x"), NULL),
                            formatted("quietlog: %s cannot be \"x\"", *flag));
        expect_contains(errors_of(*command, ARGS("--show", "zz"), NULL), "quietlog: --show: \"zz\" is not a pack");
    }
}

static void a_wrong_variable_is_reported_as_that_variable(void **state)
{
    const char *const cases[][2] = {{"QUIETLOG_INLINE=drop b\ndrop 'a('", " QUIETLOG_INLINE:2:9: "},
                                    {"QUIETLOG_SPLIT=x", " QUIETLOG_SPLIT cannot be"},
                                    {"QUIETLOG_SHOW=zz", " QUIETLOG_SHOW: \"zz\""}};
    for (const char *const *command = ARGS("run", "env", "filter", "check"); *command; command++)
        for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
            expect_contains(errors_of(*command, ARGS("--drop", "x"), ENV(cases[i][0])), cases[i][1]);
}

static void an_error_cannot_steer_the_terminal(void **state)
{
    expect_refusal(QUIETLOG("filter", "a\033[2J\nb"), 1, "cannot read a?[2J?b");
}

static void options_may_follow_operands_until_two_dashes(void **state)
{
    write_file("log", "a\nb\n");
    write_file("--drop", "c\n");
    expect_text(RUN(.argv = QUIETLOG("filter", "log", "--drop=a", "--", "--drop"))->out, "b\nc\n");
}

static void colour_is_for_terminals_that_want_it(void **state)
{
    expect_contains(RUN(.argv = QUIETLOG("packs"), .wiring = ON_PTY)->out, "\033[");
    expect_lacks(RUN(.argv = QUIETLOG("packs"), .wiring = ON_PTY, .env = ENV("NO_COLOR=1"))->out, "\033[");
    expect_lacks(RUN(.argv = QUIETLOG("packs"))->out, "\033[");
}

static void a_full_disk_is_an_error(void **state)
{
    expect_refusal(ARGS("sh", "-c", "\"$0\" packs > /dev/full", command_path()), 1, "cannot write to stdout");
}

static void the_commands_own_output_is_never_filtered(void **state)
{
    expect_contains(RUN_PRELOADED(.argv = QUIETLOG("packs"), .rules = "drop *")->out, "pytorch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_command_has_help_with_examples),
        TEST(no_help_overwrites_a_rules_file),
        TEST(a_shared_flag_is_described_as_each_command_treats_it),
        TEST(a_likely_mistake_is_reported_before_the_rules_are_used),
        TEST(the_version_is_given_anywhere),
        TEST(a_mistake_is_named_with_its_fix),
        TEST(a_wrong_rule_flag_is_reported_as_that_flag),
        TEST(a_wrong_setting_flag_is_reported_as_that_flag),
        TEST(a_wrong_variable_is_reported_as_that_variable),
        TEST(an_error_cannot_steer_the_terminal),
        TEST(options_may_follow_operands_until_two_dashes),
        TEST(colour_is_for_terminals_that_want_it),
        TEST(a_full_disk_is_an_error),
        TEST(the_commands_own_output_is_never_filtered),
    };
    return RUN_TESTS(tests);
}

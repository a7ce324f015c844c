#include "support/support.h"

#include <unistd.h>

static process *check(const char *rules)
{
    write_file("a.rules", rules);
    return RUN(.argv = QUIETLOG("check", "a.rules"));
}

static void expect_clean(const char *rules)
{
    process *p = check(rules);
    expect_text(p->err, "");
    expect_exit(p, 0);
}

static void expect_warning(const char *rules, const char *warning)
{
    process *p = check(rules);
    expect_contains(p->err, warning);
    expect_exit(p, 0);
}

static void every_error_is_reported_with_its_place(void **state)
{
    process *p = check("dorp \"a\"\ndrop \"b\"\ndrop \"(c\"\n");
    expect_exit(p, 1);
    expect_match(p->err, "^quietlog: a.rules:1:1: .*did you mean drop");
    expect_match(p->err, "^quietlog: a.rules:3:9: ");
    expect_contains(p->out, "2 errors");
}

static void errors_that_are_not_listed_are_counted(void **state)
{
    expect_contains(check(repeated("dorp x\n", 60))->err, "10 more errors");
}

static void a_missing_file_fails_and_the_next_is_still_checked(void **state)
{
    write_file("odd:name", "drop a\n");
    process *p = RUN(.argv = QUIETLOG("check", "missing", "odd:name"));
    expect_exit(p, 1);
    expect_match(p->err, "missing: .*no such file");
    expect_contains(p->out, "odd:name: ok: 1 rule,");
}

static void each_file_is_checked_on_its_own(void **state)
{
    write_file("a", "drop x\nexpect hidden x\n");
    write_file("b", "keep x\nexpect shown x\n");
    expect_exit(RUN(.argv = QUIETLOG("check", "a", "b")), 0);
}

static void a_failed_example_names_the_rule_that_decided(void **state)
{
    process *p = check("drop \"a\"\nkeep \"k\"\nexpect shown \"ab\"\nexpect hidden \"ak\"\nexpect hidden \"z\"\n");
    expect_exit(p, 1);
    expect_match(p->err, "a.rules:3:1: .*a.rules:1 hides it: drop \"a\"");
    expect_match(p->err, "a.rules:4:1: .*a.rules:2 keeps it");
    expect_match(p->err, "a.rules:5:1: .*no rule hides it");
}

static void examples_are_judged_with_limits_used_up(void **state)
{
    expect_clean("limit 9999999/h \"a\" key=line\nevery 2 b\nevery 1 c\n"
                 "expect hidden a\nexpect hidden b\nexpect shown c\n");
}

static void one_example_opens_no_block_for_the_next(void **state)
{
    expect_clean("drop \"a\" lines=5\nexpect hidden a\nexpect shown b\n");
}

static void examples_are_matched_as_lines_are(void **state)
{
    expect_clean("drop \"^ab$\"\nexpect hidden \"a\x1b[31mb\"\n");
    expect_clean(formatted("drop z\nexpect shown %sz\n", repeated("a", 9000)));
}

static void the_environment_plays_no_part_in_examples(void **state)
{
    write_file("a", "drop \"a\" unless-env=SET\ndrop \"b\" if-env=SET\ndrop \"c\" rank=3\n"
                    "expect hidden a\nexpect shown b\nexpect shown c\n");
    expect_exit(RUN(.argv = QUIETLOG("check", "a"), .env = ENV("SET=1", "RANK=3", "QUIETLOG_SHOW=a:1")), 0);
}

static void a_conditional_rule_can_have_an_example(void **state)
{
    expect_clean(
        "drop \"a\" stream=stdout\ndrop \"b\" from=libx.so rank!=0 if-env=X\nexpect hidden a\nexpect hidden b\n");
    expect_exit(check("drop \"a\" stream=stdout\nexpect shown a\n"), 1);
}

static void an_amount_does_not_pass_for_a_pattern(void **state)
{
    const char *const refused[] = {"merge 3 *", "merge 3/1h slow", "merge all *", "fold 3 1h *", "thin 10s 5 *"};
    for (size_t i = 0; i < sizeof refused / sizeof refused[0]; i++) {
        process *p = check(refused[i]);
        expect_exit(p, 1);
        expect_contains(p->err, "quote the pattern");
    }
    expect_contains(check("merge 3 *")->err, "a.rules:1:7: merge takes no amount");
    expect_warning("once 3 *", "a.rules:1:6: warning: the pattern is \"3 *\" here");
    expect_warning("limit 5 10s *", "the pattern is \"10s *\" here");
    expect_clean("merge \"3 *\"\nmerge 404\nfold 3 disk is slow\ndrop 3 workers\n");
}

static void pasted_text_is_warned_of(void **state)
{
    expect_warning("once FutureWarning whole", "a.rules:1:20: warning: whole is part of the pattern");
    expect_clean("once \"read it whole\" whole\nthin *\nmerge *\nfold 3 *\ndrop x\n");
    expect_warning("use qt\noff qt ffmpeg ffmpg", "a.rules:2:15: warning: \"ffmpg\" is not a pack or rule name");
    expect_warning("drop \"x [Warning] y\"", "a.rules:1:9: warning: [Warning] is a character class");
    expect_warning("drop \"(?i)x(?!z) [Warning] y\"", "character class");
    expect_warning("drop \"[INFO] y\"", "character class");
    expect_warning("drop \"[rank0]: y\"", "character class");
    expect_warning("drop \"a\" while=\"[LightGBM]\"", "character class");
    expect_warning("drop \"calling f(x) now\"", "(x) is a group");
    expect_warning("drop \"INFO | loading\"", "| means \"or\"");
    expect_warning("drop \"in $HOME\"", "$ is the end");
    expect_warning("drop \"C++ frames\"", "++ repeats");
}

static void characters_that_cannot_be_seen_are_warned_of(void **state)
{
    expect_warning("keep \"a\u00A0b c\"", "a.rules:1:8: warning: this is a no-break space");
    expect_warning("keep \"a\u200Bb\" literal", "zero-width space");
    expect_warning("keep \"cafe\u0301\"", "an accent");
    expect_clean("keep \"caf\u00E9 [-[:xdigit:]]\"");
}

static void ordinary_patterns_get_no_warning(void **state)
{
    expect_clean("drop \"^[IWEF]\\d+ [a-z]+ [[:alpha:]_] [^]] [Ww]arn [kMG]B [smhd] [aeiou] [abcdef]\"\n"
                 "drop \"one|two\"\ndrop \"(three | four) (five)? (?:six)\"\ndrop \"(seven) \\1\"\n"
                 "once \"(eight) x\" key=groups\ndrop \"[Warning] f(x) | y\" literal\ndrop \"\\[Warning\\]\"\n"
                 "drop \"\\Q[Warning]\\E\"\ndrop \"^$\"\ndrop \"^\\s*$\"\n");
}

static void a_pattern_that_matches_every_line_is_warned_of(void **state)
{
    expect_warning("drop \"noise|\"", "matches every line");
    expect_warning("keep \"x*\"", "matches every line");
}

static void counting_by_groups_needs_a_group(void **state)
{
    expect_warning("once \"(?:a|b)+\" key=groups", "key=groups");
    expect_clean("once \"(?<name>a|b)\" key=groups");
}

static void a_rule_that_is_never_reached_is_warned_of(void **state)
{
    const char *warning = "a.rules:2:1: warning: this rule is never reached, as the rule at a.rules:";
    expect_warning("limit 5 *\ndrop a\n", warning);
    expect_warning("once \"^a+$\"\ndrop \"^a+$\"\n", warning);
    expect_warning("drop Stage\nonce \"^\\d+ Completed Stage: \\w+\"\n", warning);
    expect_warning("drop \"stage \\d\" nocase\nonce \"Stage 1 done\" rank=1\n", warning);
    expect_warning("#\ndrop \"loss is NaN\"\nkeep NaN\n", warning);
}

static void a_rule_that_some_line_reaches_gets_no_warning(void **state)
{
    expect_clean("redirect * rank!=0\ndrop * level<=debug\ncopy *\ndrop a\n");
    expect_clean("drop \"^abcd\"\ndrop \"abcd$\"\ndrop \"abcd\\b\"\ndrop \"abcd\"\n");
    expect_clean("drop abcd\ndrop \"abcd|efgh\"\ndrop \"abcd?\"\ndrop \"abcde\" nocase\ndrop \"x(abcd)*\"\n");
    expect_clean("keep abcd\nredirect abcd\n");
    expect_clean("drop abcd\ndrop \"(?i)abcd\"\n");
    expect_clean("drop \"abcd(?!e)\"\ndrop \"abcd\"\n");
    expect_clean("drop \"a.c\" literal\ndrop \"a.c\"\n");
}

static void strict_fails_on_a_warning(void **state)
{
    write_file("a", "drop \"[Warning]\"\n");
    expect_exit(RUN(.argv = QUIETLOG("check", "--strict", "a")), 1);
}

static void a_file_may_overrule_the_packs_that_it_uses(void **state)
{
    expect_clean("keep *\nuse default\n");
}

static void the_packs_pass_without_a_warning(void **state)
{
    listing packs = list_files(source_path("rules/*.rules"));
    assert_true(packs.count > 20);
    for (size_t i = 0; i < packs.count; i++)
        expect_exit(RUN(.argv = QUIETLOG("check", "--strict", packs.paths[i])), 0);
}

static void with_no_file_it_says_which_rules_apply(void **state)
{
    write_file("quietlog.rules", "drop a\nuse mxnet\n");
    process *p = RUN(.argv = QUIETLOG("check"));
    expect_exit(p, 0);
    expect_contains(p->out, "/quietlog.rules: applies");
    expect_contains(p->out, "from the pack mxnet");

    p = RUN(.argv = QUIETLOG("check"), .rules = "dorp a");
    expect_exit(p, 1);
    expect_contains(p->out, "QUIETLOG_RULES names");
}

static void flags_are_named_in_the_list_and_in_warnings(void **state)
{
    process *p = RUN(.argv = QUIETLOG("check", "--drop=ab", "--once=abc", "--show=zz", "--auto"),
                     .env = ENV("QUIETLOG_INLINE=drop x"));
    expect_contains(p->out, "2 rules from the command line\n     1 rule  from QUIETLOG_INLINE\n");
    expect_contains(p->out, "--auto adds the pack auto at the end.\n--show switches off: zz\n");
    expect_contains(p->err, "--once \"abc\": warning: this rule is never reached, as the rule at --drop \"ab\"");
    expect_lacks(p->err, "QUIETLOG_");
}

static void a_file_of_another_user_is_said_to_be_ignored(void **state)
{
    need_root();
    write_file("quietlog.rules", "drop a\n");
    assert_int_equal(chown("quietlog.rules", 12345, 12345), 0);
    expect_contains(RUN(.argv = QUIETLOG("check"))->out, "/quietlog.rules: ignored");
}

static void a_wrong_setting_fails(void **state)
{
    process *p = RUN(.argv = QUIETLOG("check"), .env = ENV("QUIETLOG_SPLIT=threads"));
    expect_exit(p, 1);
    expect_contains(p->err, "QUIETLOG_SPLIT cannot be");
}

static void it_says_whether_a_program_can_be_filtered(void **state)
{
    expect_contains(RUN(.argv = QUIETLOG("check", "--program", "sh"))->out, "It can be filtered");
    process *p = RUN(.argv = QUIETLOG("check", "--program", "no-such-program"));
    expect_exit(p, 1);
    expect_contains(p->err, "no-such-program");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_error_is_reported_with_its_place),
        TEST(errors_that_are_not_listed_are_counted),
        TEST(a_missing_file_fails_and_the_next_is_still_checked),
        TEST(each_file_is_checked_on_its_own),
        TEST(a_failed_example_names_the_rule_that_decided),
        TEST(examples_are_judged_with_limits_used_up),
        TEST(one_example_opens_no_block_for_the_next),
        TEST(examples_are_matched_as_lines_are),
        TEST(the_environment_plays_no_part_in_examples),
        TEST(a_conditional_rule_can_have_an_example),
        TEST(an_amount_does_not_pass_for_a_pattern),
        TEST(pasted_text_is_warned_of),
        TEST(characters_that_cannot_be_seen_are_warned_of),
        TEST(ordinary_patterns_get_no_warning),
        TEST(a_pattern_that_matches_every_line_is_warned_of),
        TEST(counting_by_groups_needs_a_group),
        TEST(a_rule_that_is_never_reached_is_warned_of),
        TEST(a_rule_that_some_line_reaches_gets_no_warning),
        TEST(strict_fails_on_a_warning),
        TEST(a_file_may_overrule_the_packs_that_it_uses),
        TEST(the_packs_pass_without_a_warning),
        TEST(with_no_file_it_says_which_rules_apply),
        TEST(flags_are_named_in_the_list_and_in_warnings),
        TEST(a_file_of_another_user_is_said_to_be_ignored),
        TEST(a_wrong_setting_fails),
        TEST(it_says_whether_a_program_can_be_filtered),
    };
    return RUN_TESTS(tests);
}

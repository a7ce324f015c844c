#include "unit/support/rig.h"
#include "unit/support/unit.h"

#define assert_judged(line, verdict) assert_string_equal(rig_judge(rig, line), verdict)

static void assert_fates_given(struct ql_process_facts facts, const char *rules, const char *lines, const char *fates)
{
    struct rig *rig = rig_on(parse_string(rules), facts);
    const char *actual = rig_fates(rig, lines);
    assert_that(strcmp(actual, fates) == 0, "%s, not %s, under:\n%s", actual, fates, rules);
    rig_close(rig);
}

static void assert_fates(const char *rules, const char *lines, const char *fates)
{
    assert_fates_given((struct ql_process_facts){0}, rules, lines, fates);
}

TEST(a_pattern_is_searched_for_in_the_line)
{
    assert_fates("drop 'Warm Up'", "a Warm Up b\nwarm up\nWarm", "HSS");
    assert_fates("drop '^step \\d+$'", "step 12\n step 12\nstep 12 ", "HSS");
    assert_fates("drop 'warm up' nocase", "WARM UP\nwarm_up", "HS");
    assert_fates("drop '[Warn] a.b' literal", "[Warn] a.b\nW a.b\n[Warn] axb\n[warn] a.b", "HSSS");
    assert_fates("drop '[Warn] a.b' literal nocase", "[WARN] A.B\n{WARN} A.B", "HS");
    assert_fates("drop '^$'", "\n \na", "HSS");
    assert_fates("drop *", "\na", "HH");
}

TEST(matching_is_on_bytes)
{
    assert_fates("drop '^a.b$'",
                 "a\xff"
                 "b\na\u00e9b",
                 "HS");
    assert_fates("drop 'caf\\xe9!'", "caf\xe9!\ncaf\xc9!", "HS");
    struct rig *rig = rig_open("drop 'noise$' name=n");
    assert_string_equal(rig_ask(rig, (struct ql_line){.subject.text = QL_SPAN("a\0noise")}), "hide n");
    rig_close(rig);
}

TEST(the_first_rule_that_matches_decides)
{
    assert_fates("redirect a\ndrop b", "ab\nb\nc", "MHS");
    assert_fates("drop b\nredirect a", "ab\na", "HM");
    assert_fates("once a\ndrop a", "a\na", "SH");
    assert_fates("drop b\nonce a", "ab\na\na", "HSH");
}

TEST(keep_wins_wherever_it_stands_and_uses_up_no_limit)
{
    assert_fates("keep NaN\ndrop loss", "loss NaN\nloss 1", "SH");
    assert_fates("drop *\ncut loss\nkeep NaN", "loss NaN\nloss 1", "SH");
    assert_fates("once loss\nkeep NaN", "loss NaN\nloss NaN\nloss 1\nloss 2\nloss NaN", "SSSHS");
}

TEST(a_redirect_gets_a_copy_of_a_kept_line)
{
    struct rig *rig = rig_open("drop 'x' name=d\nredirect 'attn' name=r\nkeep 'NaN' name=k");
    assert_judged("attn NaN", "show k +r");
    assert_judged("x attn NaN", "show k +r");
    assert_judged("NaN", "show k");
    assert_judged("attn", "move r");
    rig_close(rig);
}

TEST(a_copy_leaves_the_other_rules_active)
{
    struct rig *rig = rig_open("copy 'a' name=c1\ndrop 'b' name=d\ncopy 'c' name=c2 to=x\nkeep 'k' name=k");
    assert_judged("a", "show +c1");
    assert_judged("abc", "hide d +c1 +c2");
    assert_judged("bck", "show k +c2");
    rig_close(rig);
}

TEST(a_cut_keeps_what_stands_before_its_match)
{
    struct rig *rig = rig_open("cut 'STAGE:\\d' name=c\ncut 'plain' name=p");
    assert_judged("50% STAGE:1 x", "hide c");
    assert_int_equal(rig->verdict.kept_length, 4);
    assert_judged("ppplain plain", "hide p");
    assert_int_equal(rig->verdict.kept_length, 2);
    rig_close(rig);
}

TEST(limits_show_their_amount)
{
    assert_fates("limit 2 a", "a\na\nb\na\na", "SSSHH");
    assert_fates("every 3 a", "a\na\na\na\na\na\na", "SHHSHHS");
    assert_fates("every 1 a", "a\na\na", "SSS");
    assert_fates("once 'a' to=rest.log", "a\na", "SM");
    assert_fates("once a\nonce b", "a\nb\na\nb", "SSHH");
}

TEST(a_limit_says_when_it_shows_again)
{
    struct rig *rig = rig_open("limit 1/s a");
    assert_string_equal(rig_fates(rig, "a\na"), "SH");
    rig->context.now_ms = 1000;
    assert_string_equal(rig_fates(rig, "a"), "S");
    assert_true(rig->verdict.limit_reopened);
    rig_close(rig);
}

TEST(a_key_says_what_is_counted_apart)
{
    assert_fates("once 'op (\\w+)'", "op a\nop b", "SH");
    assert_fates("once 'op (\\w+)' key=groups", "op a 1\nop b\nop a 2", "SSH");
    assert_fates("once '(\\d*),(\\d*)' key=groups", "1,23\n12,3\n1,23", "SSH");
    assert_fates("once '(a)|(b)' key=groups", "a\nb\nb", "SSH");
    assert_fates("once 'op (\\w+)' key=groups\nkeep '(z)z'", "op a z\nop b z\nop a", "SSH");
    assert_fates("once * key=line", "a 1\na 2\na 1", "SSH");
    assert_fates("once * key=shape", "a 1 at 0x7f\na 22 at 0xab0\nb 1 at 0x7f", "SHS");
}

TEST(a_full_table_shows_the_line)
{
    struct rig *rig = rig_open("once * key=line");
    size_t shown_again = 0;
    for (int i = 0; i < 2 * RIG_LIMIT_ENTRIES; i++) {
        char line[16];
        (void)snprintf(line, sizeof line, "%d", i);
        assert_string_equal(rig_fates(rig, line), "S");
        shown_again += rig_fates(rig, line)[0] == 'S';
    }
    assert_in_range(shown_again, RIG_LIMIT_ENTRIES, RIG_LIMIT_ENTRIES * 3 / 2);
    rig_close(rig);
}

TEST(following_lines_share_the_verdict)
{
    assert_fates("drop 'a' lines=2", "a\nx\ny\nz", "HHHS");
    assert_fates("drop 'a' lines=0", "a\nx", "HS");
    assert_fates("drop 'a' lines=1", "a\n\nx", "HHS");
    assert_fates("drop 'a' while='^ '", "a\n x\n y\nz\n x", "HHHSS");
    assert_fates("drop 'a' while='^ '", "a\n x\na\n y\nz", "HHHHS");
    assert_fates("drop 'a' until='end'", "a end\nx\nend\ny", "HHHS");
    assert_fates("redirect 'a' lines=1", "a\nx\ny", "MMS");
    assert_fates("copy 'a' lines=1\ndrop y", "a\nx\nx", "CCS");
    assert_fates("once 'a' lines=1\ndrop x", "a\nx\na\ny\ny\nx", "SSHHSH");
    assert_fates("keep '^T' until='^\\S'\ndrop *", "T\n a\nE\nx", "SSSH");
}

TEST(keep_wins_inside_a_block_which_goes_on)
{
    assert_fates("drop 'a' lines=3\nkeep NaN", "a\nx\nNaN\ny\nz", "HHSHS");
    assert_fates("redirect 'a' lines=2\nkeep NaN", "a\nNaN\ny", "MCM");
    assert_fates("drop 'a' lines=1\nkeep NaN", "a NaN\nx", "SS");
    assert_fates("keep 'T' lines=1\ndrop *", "T\nT\nx\ny", "SSSH");
}

TEST(a_block_ends_after_200_lines)
{
    const char *const rules[] = {"drop 'a' until='never'", "drop 'a' while='x'", "drop 'a' lines=200"};
    struct buffer lines = {0};
    struct buffer fates = {0};
    buffer_repeat(&lines, "a\n", 1);
    buffer_repeat(&lines, "x\n", 201);
    buffer_repeat(&fates, "H", 201);
    buffer_repeat(&fates, "S", 1);
    for (size_t i = 0; i < QL_COUNT(rules); i++)
        assert_fates(rules[i], lines.bytes, fates.bytes);
    buffer_release(&lines);
    buffer_release(&fates);
}

TEST(conditions_on_the_process_must_all_hold)
{
    struct ql_process_facts facts = {
        .program = QL_SPAN("python3.11"), .rank = 3, .environment = STRINGS("ON=1", "OFF=0", "EMPTY=", "WORD=no")};
    const char *const holding[] = {
        "rank=3",      "rank=0,2-3",     "rank!=0",          "program=python*",  "program!=bash",    "if-env=ON",
        "if-env=WORD", "unless-env=OFF", "unless-env=EMPTY", "unless-env=UNSET", "rank=3 if-env=ON",
    };
    const char *const failing[] = {
        "rank=0",     "rank=4-9",     "rank!=1-3",    "program=python", "program!=py*",
        "if-env=OFF", "if-env=EMPTY", "if-env=UNSET", "unless-env=ON",  "rank=3 if-env=OFF",
    };
    for (size_t i = 0; i < QL_COUNT(holding) + QL_COUNT(failing); i++) {
        bool holds = i < QL_COUNT(holding);
        struct buffer rule = {0};
        buffer_print(&rule, "drop 'a' %s", holds ? holding[i] : failing[i - QL_COUNT(holding)]);
        assert_fates_given(facts, rule.bytes, "a", holds ? "H" : "S");
        buffer_release(&rule);
    }
}

TEST(conditions_on_the_line_must_all_hold)
{
    struct rig *rig = rig_open("drop 'a' stream=stdout\ndrop 'b' stream!=stdout\ndrop 'c' thread=io-?\n"
                               "drop 'd' thread!=io-*\ndrop 'e' stream=stdout thread=main");
    assert_string_equal(rig_fates(rig, "a\nb\nc\nd\ne"), "SHSHS");
    rig->context.stream = QL_STDOUT;
    rig->context.thread_name = QL_SPAN("io-1");
    assert_string_equal(rig_fates(rig, "a\nb\nc\nd\ne"), "HSHSS");
    rig_close(rig);

    const char *levels = "DEBUG:a:\nplain\nWARNING:a:\nERROR:a:\nCRITICAL:a:";
    assert_fates("drop * level>=warning", levels, "SSHHH");
    assert_fates("drop * level<=info", levels, "HHSSS");
    assert_fates("drop * level=error", levels, "SSSHS");
    assert_fates("drop * level>=info level<=warning", levels, "SHHSS");
}

TEST(the_origin_is_sought_only_when_all_else_matches)
{
    struct rig *rig = rig_open("drop 'a' from=libck*.so\ndrop 'b' from!=libck*.so");
    rig->origin = "libck2.so";
    assert_string_equal(rig_fates(rig, "x"), "S");
    assert_int_equal(rig->origin_questions, 0);
    assert_string_equal(rig_fates(rig, "a\nb"), "HS");
    rig->origin = "python3";
    assert_string_equal(rig_fates(rig, "a\nb"), "SH");
    rig_close(rig);
}

TEST(an_unknown_origin_shows_the_line)
{
    assert_fates("drop * from=lib*\ndrop * from!=lib*", "a", "S");
    assert_fates("keep * from=libx.so\ndrop *", "a", "S");
}

TEST(a_split_takes_what_no_rule_took_and_copies_errors_and_kept_lines)
{
    struct ql_process_facts split = {.split = QL_SPLIT_THREAD};
    assert_fates_given(split, "drop d\nkeep k\nonce o", "x\nd\nk\no\no\nWARNING:a:\nERROR:a:", "MHCSHMC");
    assert_fates_given(split, "", "Traceback (most recent call last):\n  File\nKeyError\nx", "CCCM");
}

static void assert_fates_when_forwarded(const char *rules, const char *lines, const char *fates)
{
    struct ql_process_facts facts = {.split = QL_SPLIT_RANK};
    struct rig *rig = rig_on(parse_string(rules), facts);
    rig->context.is_forwarded = true;
    assert_string_equal(rig_fates(rig, lines), fates);
    rig_close(rig);
}

TEST(to_a_forwarded_line_only_drop_and_cut_with_a_pattern_apply)
{
    assert_fates_when_forwarded("drop d\ncut c\nonce o\nevery 2 e\nredirect r\ncopy y", "d\nc\no\no\ne\ne\nr\ny\nx",
                                "HHSSSSSSS");
    assert_fates_when_forwarded("drop *", "x", "S");
    assert_fates_when_forwarded("drop 'd' lines=1", "d\nx\nx", "HHS");
}

TEST(a_line_that_showed_once_is_not_hidden_when_forwarded)
{
    assert_fates_when_forwarded("drop loss\nkeep NaN", "loss NaN", "S");
    assert_fates_when_forwarded("once loss\ndrop loss", "loss", "S");
    assert_fates_when_forwarded("keep 'loss' rank=1\ndrop loss", "loss", "S");
    assert_fates_when_forwarded("drop 'loss' rank!=1", "loss", "S");
}

TEST(only_a_rules_own_pattern_hides_a_prompt)
{
    struct ql_process_facts split = {.split = QL_SPLIT_THREAD};
    struct rig *rig = rig_on(parse_string("drop 'secret' name=s\ndrop 'a' lines=5\ndrop *"), split);
    struct ql_line prompt = {.subject.text = QL_SPAN("(Pdb) "), .is_prompt = true};
    assert_string_equal(rig_ask(rig, prompt), "show");
    assert_string_equal(rig_fates(rig, "a"), "H");
    assert_string_equal(rig_ask(rig, prompt), "show");
    rig_close(rig);
}

TEST(wildcards_exempt_a_shells_substitution)
{
    struct rig *rig = rig_on(parse_string("drop d\ncopy *\ndrop *"), (struct ql_process_facts){.split = QL_SPLIT_RANK});
    rig->context.exempt_from_wildcards = true;
    assert_string_equal(rig_fates(rig, "x\nd"), "SH");
    rig_close(rig);
}

TEST(a_trial_takes_nothing_from_a_limit)
{
    struct rig *rig = rig_open("once 'a' name=o");
    struct ql_line trial = {.subject.text = QL_SPAN("a"), .is_trial = true};
    assert_string_equal(rig_ask(rig, trial), "show o");
    assert_judged("a", "show o");
    assert_string_equal(rig_ask(rig, trial), "hide o");
    rig_close(rig);
}

static uint64_t identity_of_rule(const char *rules, size_t index)
{
    struct rig *rig = rig_open(rules);
    uint64_t identity = rig->engine->rules[index].identity;
    rig_close(rig);
    return identity;
}

TEST(a_rule_keeps_its_identity_when_other_lines_are_edited)
{
    assert_true(identity_of_rule("once a", 0) == identity_of_rule("# new\ndrop b\nonce a", 1));
    assert_true(identity_of_rule("once a", 0) != identity_of_rule("once b", 0));
    assert_true(identity_of_rule("once a\nonce a", 0) != identity_of_rule("once a\nonce a", 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_is_searched_for_in_the_line),
        cmocka_unit_test(matching_is_on_bytes),
        cmocka_unit_test(the_first_rule_that_matches_decides),
        cmocka_unit_test(keep_wins_wherever_it_stands_and_uses_up_no_limit),
        cmocka_unit_test(a_redirect_gets_a_copy_of_a_kept_line),
        cmocka_unit_test(a_copy_leaves_the_other_rules_active),
        cmocka_unit_test(a_cut_keeps_what_stands_before_its_match),
        cmocka_unit_test(limits_show_their_amount),
        cmocka_unit_test(a_limit_says_when_it_shows_again),
        cmocka_unit_test(a_key_says_what_is_counted_apart),
        cmocka_unit_test(a_full_table_shows_the_line),
        cmocka_unit_test(following_lines_share_the_verdict),
        cmocka_unit_test(keep_wins_inside_a_block_which_goes_on),
        cmocka_unit_test(a_block_ends_after_200_lines),
        cmocka_unit_test(conditions_on_the_process_must_all_hold),
        cmocka_unit_test(conditions_on_the_line_must_all_hold),
        cmocka_unit_test(the_origin_is_sought_only_when_all_else_matches),
        cmocka_unit_test(an_unknown_origin_shows_the_line),
        cmocka_unit_test(a_split_takes_what_no_rule_took_and_copies_errors_and_kept_lines),
        cmocka_unit_test(to_a_forwarded_line_only_drop_and_cut_with_a_pattern_apply),
        cmocka_unit_test(a_line_that_showed_once_is_not_hidden_when_forwarded),
        cmocka_unit_test(only_a_rules_own_pattern_hides_a_prompt),
        cmocka_unit_test(wildcards_exempt_a_shells_substitution),
        cmocka_unit_test(a_trial_takes_nothing_from_a_limit),
        cmocka_unit_test(a_rule_keeps_its_identity_when_other_lines_are_edited),
    };
    return cmocka_run_group_tests_name("judge", tests, NULL, NULL);
}

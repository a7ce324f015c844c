/* Patterns that run out of steps: in doubt the line shows, with and without JIT. */
#include "unit/support/rig.h"
#include "unit/support/unit.h"

#define RUNAWAY "'^(a|aa)+$'"
#define HARD_LINE "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"

static struct rig *open_rules(const char *rules, bool without_jit)
{
    struct rig *rig = rig_open(rules);
    rig->engine->compiler.without_jit = without_jit;
    return rig;
}

static void assert_fates(const char *rules, const char *lines, const char *fates)
{
    for (int without_jit = 0; without_jit < 2; without_jit++) {
        struct rig *rig = open_rules(rules, without_jit);
        assert_string_equal(rig_fates(rig, lines), fates);
        rig_close(rig);
    }
}

static void wear_out(struct rig *rig, const char *lines)
{
    for (int tries = 0; !rig->retirements; tries++) {
        assert_true(tries < 100);
        rig_fates(rig, lines);
    }
}

TEST(an_undecided_match_shows_the_line_whatever_later_rules_say)
{
    assert_fates("drop " RUNAWAY "\ndrop '!'", HARD_LINE "\naaa\nb!", "SHH");
    assert_fates("redirect " RUNAWAY, HARD_LINE "\naaa", "SM");
}

TEST(an_undecided_keep_keeps)
{
    assert_fates("drop *\nkeep " RUNAWAY, HARD_LINE "\nb", "SH");
}

TEST(an_undecided_line_ends_a_hidden_block_and_stays_in_a_kept_one)
{
    assert_fates("drop 'x' while=" RUNAWAY, "x\naaa\n" HARD_LINE "\naaa", "HHSS");
    assert_fates("drop 'x' until=" RUNAWAY, "x\nb\n" HARD_LINE "\nb", "HHSS");
    assert_fates("keep 'x' while=" RUNAWAY "\ndrop *", "x\n" HARD_LINE "\nb", "SSH");
}

TEST(a_pattern_that_keeps_running_out_is_retired_with_one_note)
{
    for (int without_jit = 0; without_jit < 2; without_jit++) {
        struct rig *rig = open_rules("drop " RUNAWAY "\ndrop noise", without_jit);
        wear_out(rig, HARD_LINE);
        assert_string_equal(rig_fates(rig, "aaa\nnoise\n" HARD_LINE), "SHS");
        assert_int_equal(rig->retirements, 1);
        rig_close(rig);
    }
}

TEST(a_retired_keep_hides_nothing_that_it_would_have_saved)
{
    struct rig *rig = open_rules("keep " RUNAWAY "\ndrop a", false);
    wear_out(rig, HARD_LINE);
    assert_string_equal(rig_fates(rig, "aaa"), "S");
    rig_close(rig);
}

TEST(a_retired_until_does_not_hide_the_lines_behind_its_end)
{
    struct rig *rig = open_rules("drop 'x' until=" RUNAWAY, false);
    wear_out(rig, "x\n" HARD_LINE);
    assert_int_equal(rig_fates(rig, "x\naaa\nwanted")[2], 'S');
    rig_close(rig);
}

TEST(a_rare_hard_line_retires_nothing)
{
    struct rig *rig = open_rules("drop " RUNAWAY, false);
    for (int i = 0; i < 3000; i++)
        assert_string_equal(rig_fates(rig, i % 200 ? "aaa" : HARD_LINE), i % 200 ? "H" : "S");
    rig_close(rig);
}

TEST(ordinary_patterns_are_decided_on_the_longest_lines)
{
    struct buffer line = {0};
    buffer_repeat(&line, "word 12 ", 1020);
    buffer_repeat(&line, "done", 1);
    assert_fates("drop 'word.*\\d+ done'", line.bytes, "H");
    assert_fates("drop '^(?:\\w+ )+done$'", line.bytes, "H");
    assert_fates("keep '^word.* 13 done'\ndrop *", line.bytes, "H");
    buffer_release(&line);
}

TEST(a_pattern_that_cannot_get_memory_shows_the_line)
{
    struct buffer rule = {0};
    buffer_repeat(&rule, "drop ", 1);
    buffer_repeat(&rule, "(x)?", 2000);
    struct rig *rig = open_rules(rule.bytes, true);
    heap_fail_after(0);
    const char *fates = rig_fates(rig, "x");
    heap_fail_after(SIZE_MAX);
    assert_string_equal(fates, "S");
    rig_close(rig);
    buffer_release(&rule);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_undecided_match_shows_the_line_whatever_later_rules_say),
        cmocka_unit_test(an_undecided_keep_keeps),
        cmocka_unit_test(an_undecided_line_ends_a_hidden_block_and_stays_in_a_kept_one),
        cmocka_unit_test(a_pattern_that_keeps_running_out_is_retired_with_one_note),
        cmocka_unit_test(a_retired_keep_hides_nothing_that_it_would_have_saved),
        cmocka_unit_test(a_retired_until_does_not_hide_the_lines_behind_its_end),
        cmocka_unit_test(a_rare_hard_line_retires_nothing),
        cmocka_unit_test(ordinary_patterns_are_decided_on_the_longest_lines),
        cmocka_unit_test(a_pattern_that_cannot_get_memory_shows_the_line),
    };
    return cmocka_run_group_tests_name("runaway", tests, NULL, NULL);
}

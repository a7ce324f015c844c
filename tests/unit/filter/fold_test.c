/* `fold`, and the options that came with it. */
#include "unit/support/rig.h"
#include "unit/support/unit.h"

#define SLOW(n) "fit.py:7: UserWarning: slow after " #n "\n\nScale it.\n  fit(x)\n"
#define OLD "fit.py:9: FutureWarning: old\n  fit(x)\n"
#define HEADING "Traceback (most recent call last):\n"

static void check(const char *rules, const char *log, const char *shown)
{
    struct rig *rig = rig_open(rules);
    rig_write(rig, log);
    assert_buffer(rig->shown, shown);
    rig_close(rig);
}

TEST(a_message_folds_whole_and_by_its_whole_shape)
{
    check("fold 2 *", SLOW(1) SLOW(2) SLOW(3) OLD "end\n", SLOW(1) SLOW(2) OLD "end\n");
    check("fold 1 ^W", "W 1\n  read\nW 2\n  write\nW 3\n  read\n", "W 1\n  read\nW 2\n  write\n");
    check("fold 1 W", "[rank0]: W 1\n[rank0]:   at a\n[rank1]: W 2\n[rank1]:   at a\n[rank2]:   at b\n",
          "[rank0]: W 1\n[rank0]:   at a\n[rank2]:   at b\n");
    check("fold 1 '^W' key=line", "W 1\nW 2\nW 1\n", "W 1\nW 2\n");
    check("fold 1 'W (\\w)' key=groups", "W a 1\nW b\nW a x\n", "W a 1\nW b\n");
}

TEST(results_and_crashes_are_no_part_of_a_folded_message)
{
    const char *logs[] = {
        "W\n  loss 0.5\nW\n  loss 0.4\n",
        "W\n  right: 94%\nW\n  right: 95%\n",
        "W\n  ERROR: shard 1\nW\n  ERROR: shard 2\n",
        "W\n  7 3\nW\n  8 2\n",
        "W\n" HEADING "KeyError: 1\nW\n" HEADING "KeyError: 1\n",
    };
    for (size_t i = 0; i < QL_COUNT(logs); i++)
        check("fold 1 ^W", logs[i], logs[i]);
    check("fold 1 ^W", "W\nnext\n" HEADING "W\n  File \"a.py\", line 3, in f\n    g()\n",
          "W\nnext\n" HEADING "  File \"a.py\", line 3, in f\n    g()\n");
    check("fold 1 ^W", "W\nW\n iteration 5\n", "W\n iteration 5\n");
}

TEST(a_later_line_that_differs_brings_its_message_back)
{
    struct rig *rig = rig_open("fold 1 ^W");
    const char *writes[] = {"W\n",      "  at a\n",     "W\n", "  at a\n", "W\n",
                            "  at a\n", "  loss 0.5\n", "W\n", "  at b\n", "next\n"};
    for (size_t i = 0; i < QL_COUNT(writes); i++)
        rig_write(rig, writes[i]);
    assert_buffer(rig->shown, "W\n  at a\nW\n  at a\n  loss 0.5\nW\n  at b\nnext\n");
    rig_close(rig);
}

TEST(a_line_that_is_not_folded_goes_on_to_later_rules)
{
    check("fold 1 ^W\ndrop 1", "W 1\nW 2\nX 3\n", "X 3\n");
    check("fold 1 ^W\nkeep 1", "W 1\nW 2\nW 3\nW 1\n", "W 1\nW 2\nW 1\n");
}

TEST(a_period_lets_a_message_show_again)
{
    struct rig *rig = rig_open("fold 1/1h *");
    for (; rig->context.now_ms <= 3600000; rig->context.now_ms += 1200000)
        rig_write(rig, OLD);
    assert_buffer(rig->shown, OLD OLD);
    rig_close(rig);
}

TEST(a_full_table_shows_the_message)
{
    struct rig *rig = rig_open("fold 1 *");
    for (int i = 0; i < 4 * RIG_LIMIT_ENTRIES; i++) {
        char line[] = {(char)('g' + i % 20), (char)('g' + i / 20 % 20), (char)('g' + i / 400), '\n', 0};
        rig_write(rig, line);
    }
    rig_write(rig, OLD OLD OLD);
    assert_int_equal(rig->hidden, 0);
    rig_close(rig);
}

TEST(whole_extends_any_verdict)
{
    check("drop 'slow' whole", SLOW(1) "  next\n", "  next\n");
    check("once 'slow' whole", SLOW(1) SLOW(2) "end\n", SLOW(1) "end\n");
    check("keep 'slow' whole\ndrop *", SLOW(1) OLD, SLOW(1));
    check("drop '^table' whole", "table\n  0.5\n\t0.4\nend\n", "end\n");
}

TEST(repeated_asks_for_the_text_of_the_line_before)
{
    check("drop * repeated", "09:00:00 a\n09:00:01 a\nb\n09:00:02 a\n1: c\n2: c\n",
          "09:00:00 a\nb\n09:00:02 a\n1: c\n2: c\n");
    check("once 'a' key=text", "09:00:00 a 1\n09:00:01 a 1\n09:00:02 a 2\n", "09:00:00 a 1\n09:00:02 a 2\n");
}

TEST(a_cached_reading_is_not_used_where_digits_or_a_report_decide)
{
    check("merge *\ndrop * level=info",
          "{\"level\":30,\"msg\":\"a\"}\n{\"level\":30,\"msg\":\"a\"}\n{\"level\":50,\"msg\":\"a\"}\n",
          "{\"level\":50,\"msg\":\"a\"}\n");
    check("merge *\ndrop * level=info", "    g()\n    g()\n" HEADING "    g()\n", HEADING "    g()\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_folds_whole_and_by_its_whole_shape),
        cmocka_unit_test(results_and_crashes_are_no_part_of_a_folded_message),
        cmocka_unit_test(a_later_line_that_differs_brings_its_message_back),
        cmocka_unit_test(a_line_that_is_not_folded_goes_on_to_later_rules),
        cmocka_unit_test(a_period_lets_a_message_show_again),
        cmocka_unit_test(a_full_table_shows_the_message),
        cmocka_unit_test(whole_extends_any_verdict),
        cmocka_unit_test(repeated_asks_for_the_text_of_the_line_before),
        cmocka_unit_test(a_cached_reading_is_not_used_where_digits_or_a_report_decide),
    };
    return cmocka_run_group_tests_name("fold", tests, NULL, NULL);
}

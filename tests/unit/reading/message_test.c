/* Where a message ends, and which lines say the same. */
#include "reading/message.h"
#include "reading/shape.h"
#include "unit/support/unit.h"

#define WARNING "fit.py:7: UserWarning: slow"

static struct ql_message message(const char *first, const char *following, bool ends_write)
{
    struct ql_reading reading;
    ql_read(&reading, ql_span_of(first));
    return ql_message_of(&reading, (struct ql_following){ql_span_of(following), ends_write}, &(struct ql_lookahead){0});
}

static uint64_t text_hash(const char *line)
{
    struct ql_reading reading;
    ql_read(&reading, ql_span_of(line));
    return ql_text_hash(&reading);
}

TEST(a_message_has_its_own_lines_and_no_others)
{
    const struct {
        const char *first, *following;
        unsigned in_saved_log, in_one_write;
    } cases[] = {
        {WARNING, "  warn(text)\n  loss 3\n", 1, 1},
        {WARNING, "\nScale it:\n    see the guide\n  fit(x)\nloss 3\n", 4, 4},
        {WARNING, "\nScale it.\n", 0, 2},
        {WARNING, "Results:\n  accuracy: 93\n", 0, 2},
        {WARNING, "loss 3\n" WARNING "\n  warn(text)\n", 0, 0},
        {WARNING, "Traceback (most recent call last):\n  fit(x)\n", 0, 0},
        {"<string>:1: UserWarning: slow", "loss 3\n  f(x)\nmore", 0, 0},
        {"WARNING:py.warnings:" WARNING, "  warn(text)\n\n\n", 2, 2},
        {"[rank1]: " WARNING, "\x1b[1m[rank1]: \x1b[0m  warn(text)\n[rank2]:   warn(text)\n", 1, 1},
        {"W retrying", "  host a\n\tport b\n iteration 5\n", 2, 2},
        {"  W retrying", "    host a\n  next\n", 1, 1},
        {"W retrying", "  5%|#| 1/20 [00:01<00:19, 1.0it/s]\n", 0, 0},
        {"W retrying", "  5\r  6\n", 0, 0},
    };
    for (size_t i = 0; i < QL_COUNT(cases); i++) {
        assert_that(message(cases[i].first, cases[i].following, false).line_count == cases[i].in_saved_log, "%zu", i);
        assert_that(message(cases[i].first, cases[i].following, true).line_count == cases[i].in_one_write, "%zu", i);
    }
}

TEST(a_message_may_go_on_until_a_line_ends_it)
{
    assert_true(message("W retrying", "  host a\n  po", false).may_continue);
    assert_true(message(WARNING, "", true).may_continue);
    assert_false(message("W retrying", "  host a\nnext\n", false).may_continue);
    assert_false(message(WARNING, "  warn(text)\n", false).may_continue);
    assert_true(message(WARNING, "It failed:\nTraceback (most recent call last):\n", false).introduces_traceback);
    assert_true(message("W retrying", "Traceback (most recent call last):\n", false).introduces_traceback);
}

TEST(a_line_introduces_a_traceback_of_any_form)
{
    const char *java = "java.io.IOException: disk\n\tat Job.main(Job.java:3)\n";
    assert_true(message("WARNING: shard 3 was skipped", java, true).introduces_traceback);
    const char *rich = "         ╭── Traceback (most recent call last) ──╮\n         │ fit.py:5 in <module> │\n";
    assert_true(message("WARNING  shard 3 was skipped", rich, true).introduces_traceback);
    assert_false(message("WARNING: slow", "  host a\nERROR: no such host\n", true).introduces_traceback);
    assert_false(message("java.io.IOException: disk", "\tat Job.main(Job.java:3)\n", true).introduces_traceback);
    assert_false(
        message("Traceback (most recent call last):", "  fit(x)\nValueError: bad\n", true).introduces_traceback);
}

TEST(a_measurement_under_a_message_is_part_of_its_shape)
{
    assert_true(message("W", "  try 1 of v1.2\n", false).rest_shape ==
                message("W", "  try 2 of v1.3\n", false).rest_shape);
    assert_true(message("W", "  loss 0.5\n", false).rest_shape != message("W", "  loss 0.6\n", false).rest_shape);
    assert_true(message("W", "  read\n", false).rest_shape != message("W", "  write\n", false).rest_shape);
}

TEST(times_pids_and_labels_are_no_part_of_the_text)
{
    const struct {
        const char *one, *other;
        bool is_same;
    } cases[] = {
        {"[rank0]: 2026-03-01 23:59:59,981 ready", "[rank7]: 2026-03-02 00:00:00,003 ready", true},
        {"W0301 09:00:00.000120   812 a.cc:6] slow", "W0302 09:00:01.000121 10813 a.cc:6] slow", true},
        {"[W301 09:00:00.000120346 a.cpp:20] slow", "[W301 09:00:07.100120346 a.cpp:20] slow", true},
        {"worker (pid=81) and PID: 7 up", "worker (pid=812) and PID: 9 up", true},
        {"09:00:00 loss 0.5", "09:00:00 loss 0.6", false},
        {"step 5 09:00:00", "step 6 09:00:00", false},
        {"09:00:00 5 left", "09:00:00 6 left", false},
        {"lipid 5 of them all", "lipid 6 of them all", false},
        {"1: done", "2: done", false},
        {"rank 1 of 2", "rank 2 of 2", false},
        {"GPU 0000:17:00.0", "GPU 0000:18:00.0", false},
        {"link 0c:42:a1:20:30:11", "link 0c:42:a1:21:30:11", false},
        {"link 10:22:11:a0:b0:c1", "link 10:22:12:a0:b0:c1", false},
        {"[01/Mar/2026:09:00:00] up", "[01/Mar/2026:10:00:01] up", true},
        {"epoch took 00:09:59", "epoch took 00:00:01", false},
        {"step 5, eta: 00:09:59", "step 5, eta: 00:00:01", false},
        {"[INFO 00:09:59] up", "[INFO 00:10:00] up", true},
        {"started at 09:00:00", "started at 09:00:01", false},
        {"epoch took 01:09:59", "epoch took 01:10:00", false},
        {"09:00:00 no input for 2024-01-10 06:00:00", "09:00:00 no input for 2024-01-11 06:00:00", false},
        {"INFO:root:2024-01-10 06:00:00 is missing", "INFO:root:2024-01-11 06:00:00 is missing", false},
        {"app 2026-03-01 09:00:00 INFO up", "app 2026-03-01 09:00:01 INFO up", true},
        {"{\"time\":\"2026-03-01T09:00:00Z\",\"level\":\"info\"}",
         "{\"time\":\"2026-03-01T09:00:01Z\",\"level\":\"info\"}", true},
        {"09:00:00:120 up", "09:00:01:120 up", true},
    };
    for (size_t i = 0; i < QL_COUNT(cases); i++)
        assert_that((text_hash(cases[i].one) == text_hash(cases[i].other)) == cases[i].is_same, "%s", cases[i].one);
}

TEST(a_shape_may_start_a_longer_text)
{
    assert_int_equal(ql_shape_prefix_length(QL_SPAN("step  10 of 12Killed"), QL_SPAN("step 9 of 12 ")), 14);
    assert_int_equal(ql_shape_prefix_length(QL_SPAN("step ten"), QL_SPAN("step 9")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_has_its_own_lines_and_no_others),
        cmocka_unit_test(a_message_may_go_on_until_a_line_ends_it),
        cmocka_unit_test(a_line_introduces_a_traceback_of_any_form),
        cmocka_unit_test(a_measurement_under_a_message_is_part_of_its_shape),
        cmocka_unit_test(times_pids_and_labels_are_no_part_of_the_text),
        cmocka_unit_test(a_shape_may_start_a_longer_text),
    };
    return cmocka_run_group_tests_name("message", tests, NULL, NULL);
}

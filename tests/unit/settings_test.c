/* Settings, and the formats of files that they choose. */
#include <limits.h>

#include "base/calendar.h"
#include "folder/format.h"
#include "unit/support/dice.h"
#include "unit/support/unit.h"

static struct ql_settings read_settings(const char *const *environment)
{
    struct ql_settings settings;
    ql_settings_read(&settings, environment);
    return settings;
}

#define SETTINGS(...) read_settings(STRINGS(__VA_ARGS__))

TEST(unset_and_empty_variables_give_the_defaults)
{
    const struct ql_settings cases[] = {read_settings(NULL), SETTINGS("QUIETLOG_DIR=", "QUIETLOG_SPLIT=", "QUIETLOG=")};
    for (size_t i = 0; i < QL_COUNT(cases); i++) {
        assert_false(cases[i].off || cases[i].rules || cases[i].directory || cases[i].split || cases[i].problem[0]);
        assert_true(cases[i].files == QL_FILES_IN_FOLDER && cases[i].format == QL_PLAIN);
        assert_true(cases[i].streams == QL_ONLY_LOGS && cases[i].notes == QL_DEFAULT_NOTES);
    }
}

TEST(each_choice_is_read)
{
    assert_int_equal(SETTINGS("QUIETLOG_SPLIT=thread").split, QL_SPLIT_THREAD);
    assert_int_equal(SETTINGS("QUIETLOG_SPLIT=process").split, QL_SPLIT_PROCESS);
    assert_int_equal(SETTINGS("QUIETLOG_SPLIT=Rank\r").split, QL_SPLIT_RANK);
    assert_int_equal(SETTINGS("QUIETLOG_FORMAT=plain").format, QL_PLAIN);
    assert_int_equal(SETTINGS("QUIETLOG_FORMAT=stamped").format, QL_STAMPED);
    assert_int_equal(SETTINGS("QUIETLOG_FORMAT=jsonl").format, QL_JSONL);
    assert_int_equal(SETTINGS("QUIETLOG_STREAMS=stderr").streams, QL_ALSO_STDERR);
    assert_int_equal(SETTINGS("QUIETLOG_STREAMS=all").streams, QL_ALSO_STDOUT_AND_STDERR);
    assert_int_equal(SETTINGS("QUIETLOG_NOTES=0").notes, QL_ONLY_ERRORS);
    assert_int_equal(SETTINGS("QUIETLOG_NOTES=1").notes, QL_ALWAYS_SUMMARY);
    assert_true(SETTINGS("QUIETLOG=0").off);
    assert_false(SETTINGS("QUIETLOG=1").off);
}

TEST(texts_are_taken_as_they_are)
{
    const char *const *environment = STRINGS("QUIETLOG_RULES=a:b", "QUIETLOG_INLINE=drop a=b\nkeep c",
                                             "QUIETLOG_SHOW=qt,xla", "QUIETLOG_NAME=my run", "QUIETLOG_RUN=7");
    struct ql_settings settings = read_settings(environment);
    assert_string_equal(settings.rules, "a:b");
    assert_string_equal(settings.inline_rules, "drop a=b\nkeep c");
    assert_string_equal(settings.show, "qt,xla");
    assert_string_equal(settings.name, "my run");
    assert_string_equal(settings.run, "7");
}

TEST(the_directory_may_ask_for_no_files)
{
    assert_int_equal(SETTINGS("QUIETLOG_DIR=0").files, QL_NO_FILES_LINES_COUNTED);
    assert_int_equal(SETTINGS("QUIETLOG_DIR=1").files, QL_NO_FILES_LINES_STAY);
    assert_int_equal(SETTINGS("QUIETLOG_DIR=-").files, QL_NO_FILES_LINES_STAY);
    assert_null(SETTINGS("QUIETLOG_DIR=0").directory);
    assert_string_equal(SETTINGS("QUIETLOG_DIR=01").directory, "01");
}

TEST(a_wrong_value_is_named_with_the_right_ones)
{
    struct ql_settings settings = SETTINGS("QUIETLOG_SPLIT=threads", "QUIETLOG_FORMAT=plain");
    assert_contains(settings.problem, "QUIETLOG_SPLIT");
    assert_contains(settings.problem, "\"threads\"");
    assert_contains(settings.problem, "thread, process, rank");
}

TEST(only_a_changed_setting_counts_as_a_change)
{
    uint64_t hash = SETTINGS("QUIETLOG_DIR=a", "QUIETLOG_NAME=b").hash;
    assert_true(hash ==
                SETTINGS("X=1", "QUIETLOG_NAME=b", "QUIETLOG_STATE=9", "QUIETLOG_SHOW=", "QUIETLOG_DIR=a").hash);
    assert_true(hash != SETTINGS("QUIETLOG_DIR=b", "QUIETLOG_NAME=a").hash);
    assert_true(hash != SETTINGS("QUIETLOG_DIR=a").hash);
}

static struct ql_entry entry_with(ql_span line)
{
    return (struct ql_entry){.time_ns = 1767607872345678000,
                             .host = QL_SPAN("node"),
                             .rank = 3,
                             .pid = 10,
                             .tid = 11,
                             .thread = QL_SPAN("io \"1\""),
                             .stream = QL_STDERR,
                             .rule = QL_SPAN("a.rules:4"),
                             .line = line};
}

static void assert_formatted(enum ql_format format, const char *expected)
{
    char buffer[300];
    struct ql_text text = QL_TEXT(buffer);
    struct ql_entry entry = entry_with(QL_SPAN("a\t\"%s\xff"));
    ql_format_entry(&text, format, &entry, &(struct ql_stamped_head){0});
    assert_string_equal(buffer, expected);
}

TEST(a_stamped_line_has_time_rank_pid_and_tid)
{
    assert_formatted(QL_STAMPED, "2026-01-05T10:11:12.345678Z 3 10 11 a\t\"%s\xff\n");
}

TEST(a_kept_head_gives_the_same_record_as_a_new_one)
{
    static const uint64_t ranks[] = {0, 3, UINT64_MAX};
    static const int ids[] = {0, 10, INT_MAX};
    struct ql_stamped_head head = {0};
    struct ql_entry entry = {.line = QL_SPAN("text")};
    for (int round = 0; round < 20000; round++) {
        entry.time_ns = roll(50) ? entry.time_ns + roll(QL_NS_PER_SECOND / 5) : roll(2000000000) * QL_NS_PER_SECOND;
        entry.rank = roll(8) ? entry.rank : PICK(ranks);
        entry.pid = roll(8) ? entry.pid : PICK(ids);
        entry.tid = roll(8) ? entry.tid : PICK(ids);
        char buffers[2][100];
        struct ql_text actual = QL_TEXT(buffers[0]);
        struct ql_text expected = QL_TEXT(buffers[1]);
        ql_format_entry(&actual, QL_STAMPED, &entry, &head);
        ql_text_add_timestamp(&expected, entry.time_ns);
        ql_text_format(&expected, " %lu %d %d text\n", entry.rank, entry.pid, entry.tid);
        assert_string_equal(actual.bytes, expected.bytes);
    }
}

TEST(a_json_line_has_every_field)
{
    assert_formatted(QL_JSONL, "{\"time\":\"2026-01-05T10:11:12.345678Z\",\"host\":\"node\",\"rank\":3,\"pid\":10,"
                               "\"tid\":11,\"thread\":\"io \\\"1\\\"\",\"stream\":\"stderr\",\"rule\":\"a.rules:4\","
                               "\"line\":\"a\\t\\\"%s\uFFFD\"}\n");
}

TEST(the_stated_capacity_holds_the_worst_entry)
{
    static char controls[9000];
    memset(controls, 1, sizeof controls);
    struct ql_entry entry = entry_with((ql_span){controls, sizeof controls});
    entry.host = entry.thread = (ql_span){controls, 64};
    entry.rule = (ql_span){controls, QL_MAX_NAME_BYTES};
    entry.rank = UINT64_MAX;
    size_t capacity = ql_format_capacity(entry.line.length);
    struct ql_text text = ql_text_in(must_allocate(capacity), capacity);
    ql_format_entry(&text, QL_JSONL, &entry, &(struct ql_stamped_head){0});
    assert_false(text.overflowed);
    free(text.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unset_and_empty_variables_give_the_defaults),
        cmocka_unit_test(each_choice_is_read),
        cmocka_unit_test(texts_are_taken_as_they_are),
        cmocka_unit_test(the_directory_may_ask_for_no_files),
        cmocka_unit_test(a_wrong_value_is_named_with_the_right_ones),
        cmocka_unit_test(only_a_changed_setting_counts_as_a_change),
        cmocka_unit_test(a_stamped_line_has_time_rank_pid_and_tid),
        cmocka_unit_test(a_kept_head_gives_the_same_record_as_a_new_one),
        cmocka_unit_test(a_json_line_has_every_field),
        cmocka_unit_test(the_stated_capacity_holds_the_worst_entry),
    };
    return cmocka_run_group_tests_name("settings", tests, NULL, NULL);
}

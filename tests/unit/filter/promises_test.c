/* What docs/auto.md promises of the pack auto, on generated text. The oracles know that page, not the code. */
#include "unit/support/dice.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

enum { RANKS = 3, ROWS = 30 };

static const char *const loggers[] = {
    "WARNING:app:",
    "2026-03-01 09:00:00,120 - app - WARNING - ",
    "W0301 09:00:00.000120 812 pool.cc:74] ",
    "[WARN] [1772355600.120] [node]: ",
    "/srv/fit.py:7: UserWarning: ",
    "Warning: ",
    "[rank0]:[W301 09:00:00.000120346 a.cpp:20] ",
    "09:00:00 | WARNING  | app:fit:4 - ",
};

static struct rig *open_auto(uint32_t rank)
{
    struct rig *rig = rig_open("use auto");
    rig_join_ranks(rig, (struct ql_merging){.authors = QL_THIS_RANK, .rank = rank});
    return rig;
}

/* In writes of any size, or line by line. */
static void feed(struct rig *rig, ql_span text)
{
    for (size_t way = roll(3), length; text.length; text = ql_span_from(text, length)) {
        length = way == 0   ? text.length
                 : way == 1 ? 1 + roll(200)
                            : ql_min(ql_span_find_byte(text, '\n'), text.length - 1) + 1;
        rig_feed(rig, ql_span_first(text, length), way == 1);
    }
    rig_release(rig, QL_FLUSH_AT_END);
}

static void assert_shown(const char *log, const char *shown)
{
    rig_forget_ranks();
    struct rig *rig = open_auto(0);
    feed(rig, ql_span_of(log));
    assert_buffer(rig->shown, shown ? shown : log);
    rig_close(rig);
}

static const char *roll_field(void)
{
    static const char *const fields[] = {"WARNING",
                                         "warning",
                                         "ERROR",
                                         "2026-03-01 09:00:00",
                                         "7",
                                         "0.25",
                                         "sensor1",
                                         "disk is nearly full",
                                         "this option is deprecated",
                                         "WARNING: disk is nearly full",
                                         "a\rb",
                                         "50%"};
    return PICK(fields);
}

/* Few different rows, so that they repeat within a rank and between ranks. */
static void write_table(struct buffer *data, const char *const form[4])
{
    enum { START, BETWEEN, END, LAST };
    const char *rows[2][4];
    size_t columns = 3 + roll(2);
    for (size_t i = 0; i < 8; i++)
        rows[i / 4][i % 4] = roll_field();
    for (int row = 0; row < ROWS; row++) {
        const char *const *fields = PICK(rows);
        for (size_t i = 0; i < columns; i++)
            buffer_print(data, "%s%s", i ? form[BETWEEN] : form[START], fields[i]);
        buffer_print(data, "%s", form[END]);
    }
    buffer_print(data, "%s", form[LAST]);
}

static void write_data(struct buffer *data)
{
    static const char *const forms[][4] = {
        {"", ",", "\n", ""},
        {"", ",", "\r\n", ""},
        {"", ",", "\r", ""},
        {"", ";", "\n", ""},
        {"\"", "\",\"", "\"\n", ""},
        {"", "\t", "\n", ""},
        {"| ", " | ", " |\n", ""},
        {"", "    ", "\n", ""},
        {"{\"level\": \"", "\", \"message\": \"", "\"}\n", ""},
        {"  {\n    \"level\": \"", "\",\n    \"message\": \"", "\"\n  },\n", "]"},
        {"- level: ", "\n  message: ", "\n", ""},
        {"---\nwarning: ", "\nlevel: ", "\n", ""},
        {"<row>\n  <level>", "</level>\n  <level>", "</level>\n</row>\n", ""},
    };
    if (roll(8)) {
        write_table(data, PICK(forms));
        return;
    }
    /* An image without a NUL byte, whose values come in runs. */
    for (size_t i = 0, lowest = 1 + roll(200); i < 4000; i++)
        buffer_add(data, (ql_span){(char[]){(char)(lowest + (i % 64 + roll(2)) / 2)}, 1});
}

TEST(data_passes_byte_for_byte_on_a_stdout_that_may_be_data)
{
    for (int round = 0; round < 1500; round++) {
        struct buffer data = {0};
        write_data(&data);
        rig_forget_ranks();
        for (uint32_t rank = 0; rank < RANKS; rank++) {
            struct rig *rig = open_auto(rank);
            rig->context.stream = QL_STDOUT;
            rig->context.may_be_data = true;
            feed(rig, buffer_span(&data));
            assert_that(ql_span_equal(buffer_span(&rig->shown), buffer_span(&data)), "round %d: %.300s", round,
                        data.bytes);
            rig_close(rig);
        }
        buffer_release(&data);
    }
}

TEST(there_known_bars_and_loggers_messages_still_go)
{
    rig_forget_ranks();
    struct rig *rig = open_auto(0);
    rig->context.may_be_data = true;
    for (int i = 0; i < ROWS; i++)
        rig_write(rig, "WARNING:app:disk is nearly full\n\rfit: 1%|#| 1/9 [00:01<00:09, 1it/s]\n");
    assert_in_range(rig->hidden, 2 * ROWS - 6, 2 * ROWS);
    for (size_t i = 0, hidden = rig->hidden; i < ROWS; i++) {
        rig_write(rig, "WARNING: the coverage is low\n   chr4 3005\n");
        assert_int_equal(rig->hidden, hidden);
    }
    assert_false(rig->context.has_exempted_data);
    rig_write(rig, "\rstep 1\rstep 2\n");
    assert_true(rig->context.has_exempted_data);
    rig_close(rig);
}

/* Its values repeat, as those of a series that has settled do. */
static void write_result(struct buffer *log, size_t form, const char *name, int step)
{
    static const char *const values[] = {"0.4100", "0.4100", "0.4100", "1.0000", "3e-08", "-12.5", "94%", "nan"};
    const char *value = PICK(values);
    if (form == 0)
        buffer_print(log, "step %d %s %s", step, name, value);
    else if (form == 1)
        buffer_print(log, "the %s of this model is now %s", name, value);
    else if (form == 2)
        buffer_print(log, "{'%s': %s}", name, value);
    else if (form == 3)
        buffer_print(log, "%s=%zu", name, 90 + roll(2));
    else if (form == 4)
        buffer_print(log, "you should know that %s was therefore set to %zu", name, 7 + roll(2));
    else if (form == 5)
        buffer_print(log, "Saved the %s model to %d.pt", name, step);
    else if (form == 6)
        buffer_print(log, "Results of trial %d:", step);
    else
        buffer_print(log, "the model has been checked again\n%s%s: %s", form == 7 ? "    " : "\t", name, value);
}

TEST(no_result_goes_however_it_is_logged)
{
    static const char *const names[] = {"loss", "val_acc", "psnr", "kappa", "Tm", "yield", "hits", "eval/return"};
    for (int round = 0; round < 1500; round++) {
        struct buffer log = {0};
        const char *logger = roll(5) ? PICK(loggers) : "";
        const char *name = PICK(names);
        size_t form = roll(logger[0] == '[' ? 7 : 9);
        for (int step = 0; step < ROWS; step++) {
            buffer_print(&log, "%s", logger);
            write_result(&log, form, name, step);
            buffer_print(&log, "\n%s", logger[0] == '/' ? "  warnings.warn(text)\n" : "");
        }
        assert_shown(log.bytes, NULL);
        buffer_release(&log);
    }
}

TEST(a_constant_numbers_other_value_and_each_status_are_new)
{
    static const char *const cases[][3] = {
        {"worker %d on card 0 is idle", "worker 7 on card 3 is idle"},
        {"worker %d exited with code 0", "worker 7 exited with code 137"},
        {"request %d got HTTP 429", "request 7 got HTTP 401"},
        {"the exit code was 1 for %d", "the exit code was 137 for 7"},
        {"shard %d gave [Errno 11]", "shard 7 gave [Errno 28]"},
    };
    for (size_t i = 0; i < QL_COUNT(cases) * QL_COUNT(loggers); i++) {
        const char *const *texts = cases[i % QL_COUNT(cases)];
        struct buffer log = {0};
        struct buffer shown = {0};
        for (int step = 0; step < ROWS; step++) {
            size_t start = log.length;
            const char *number = strstr(texts[0], "%d");
            buffer_print(&log, "%s%.*s%d%s\n", loggers[i / QL_COUNT(cases)], (int)(number - texts[0]), texts[0], step,
                         number + 2);
            buffer_add(&shown, ql_span_from(buffer_span(&log), step < 3 ? start : log.length));
        }
        buffer_print(&log, "%s%s\n", loggers[i / QL_COUNT(cases)], texts[1]);
        buffer_print(&shown, "%s%s\n", loggers[i / QL_COUNT(cases)], texts[1]);
        assert_shown(log.bytes, shown.bytes);
        buffer_release(&log);
        buffer_release(&shown);
    }
}

TEST(a_new_value_among_few_is_new_and_a_counter_is_not)
{
    struct rig *rig = rig_open("use auto");
    assert_string_equal(
        rig_fates(
            rig,
            "WARNING: 2 frames lost\nWARNING: 1 frames lost\nWARNING: 1 frames lost\nWARNING: 1 frames lost\n"
            "WARNING: 2 frames lost\nWARNING: 1 frames lost\nWARNING: 9000 frames lost\nWARNING: 9000 frames lost\n"),
        "SSSHHHSH");
    assert_string_equal(
        rig_fates(rig, "WARNING: lost 1\nWARNING: lost 2\nWARNING: lost 3\nWARNING: lost 4\nWARNING: lost 5\n"),
        "SSSHH");
    for (int i = 0; i < 5; i++)
        rig_fates(rig, "WARNING: it was slow\n  and lost 1 frames\n");
    assert_string_equal(
        rig_fates(rig, "WARNING: it was slow\n  and lost 1 frames\nWARNING: it was slow\n  and lost 900 frames\n"),
        "HHHS");
    rig_close(rig);
}

TEST(a_result_in_the_place_of_a_warnings_source_line_stays)
{
    struct rig *rig = rig_open("drop 'Warning' whole");
    rig_write(rig, "a.pyx:3: UserWarning: slow\n  val loss 0.31\na.py:3: UserWarning: slow\n  loss = f(0.5)\n");
    assert_buffer(rig->shown, "  val loss 0.31\n");
    rig_close(rig);
}

TEST(a_ranks_line_under_its_own_label_is_not_merged)
{
    static const char *const logs[] = {"testing shard 0\npassed\nbye\n", "testing shard 1\npassed\nbye\n"};
    rig_forget_ranks();
    for (uint32_t rank = 0; rank < QL_COUNT(logs); rank++) {
        struct rig *rig = open_auto(rank);
        feed(rig, ql_span_of(logs[rank]));
        assert_buffer(rig->shown, rank ? "testing shard 1\npassed\n" : logs[0]);
        rig_close(rig);
    }
}

TEST(a_message_is_folded_whole_or_not_at_all)
{
    static const char *const forms[][2] = {
        {"WARNING:app:the file is not there\n  looked in ", "\n"},
        {"┌ Warning: the step was rejected\n│   reason = ", "\n└ @ Sampler src/step.jl:47\n"},
        {"W0301 09:00:00.000120 812 a.py:7] the graph was rebuilt\nW0301 09:00:00.000120 812 a.py:7] because of ",
         "\n"},
        {"[WARN] [1772355600.120000000] [plan]: it was cut short\n[WARN] [1772355600.120000000] [plan]: goal is ",
         "\n"},
        {"warn: the request was not handled {\n  path: ", "\n}\n"},
        {"[tf-1] Warning: the frame is unknown\n[tf-1]          asked by ", "\n"},
    };
    for (size_t i = 0; i < 10 * QL_COUNT(forms); i++) {
        const char *const *form = forms[i % QL_COUNT(forms)];
        struct buffer log = {0};
        struct buffer shown = {0};
        for (int step = 0; step < ROWS; step++) {
            const char *word = step == 20 ? "north" : "south";
            buffer_print(&log, "%s%s%s", form[0], word, form[1]);
            if (step < 3 || step == 20)
                buffer_print(&shown, "%s%s%s", form[0], word, form[1]);
        }
        rig_forget_ranks();
        struct rig *rig = open_auto(0);
        for (ql_span rest = buffer_span(&log), line; i / QL_COUNT(forms) % 2 && rest.length;
             rest = ql_span_from(rest, line.length))
            rig_feed(rig, line = ql_span_first(rest, ql_span_find_byte(rest, '\n') + 1), false);
        if (!rig->judged.length)
            rig_write(rig, log.bytes);
        assert_buffer(rig->shown, shown.bytes);
        rig_close(rig);
        buffer_release(&log);
        buffer_release(&shown);
    }
}

#define FIVE(text) text text text text text
#define RETRY "WARNING  root:test_a.py:7 retrying the shard\n"

TEST(a_heading_whose_rest_is_unknown_is_not_folded)
{
    assert_shown(FIVE("WARNING: these were skipped:\ncat\n"), NULL);
    assert_shown(FIVE(" check: WARNING -\n the grid has changed\n"), NULL);
}

TEST(a_failed_tests_report_is_evidence)
{
    assert_shown(FIVE("____ test_a ____\n----- Captured log call -----\n" RETRY), NULL);
    assert_shown("____ test_a ____\n===== 1 failed in 2s =====\n" FIVE(RETRY),
                 "____ test_a ____\n===== 1 failed in 2s =====\n" RETRY RETRY RETRY);
}

TEST(a_log_with_returns_for_newlines_has_no_frames)
{
    rig_forget_ranks();
    struct rig *rig = open_auto(0);
    const char *log = "step 1 loss 0.9\rstep 2 loss 0.8\rstep 3 loss 0.7\rsaving\rstep 4 loss 0.6\rstep 5 loss "
                      "0.5\rstep 6 loss 0.4\r";
    rig_write(rig, log);
    rig_release(rig, QL_FLUSH_AT_END);
    assert_buffer(rig->shown, log);
    rig_close(rig);
}

#define STACK "Traceback (most recent call last):\n  File \"t.py\", line 9, in f\n    g()\n"

TEST(ranks_that_fail_with_other_numbers_show_one_stack)
{
    static const char *const ends[] = {"ValueError: 1.5 GiB free\n", "ValueError: 2.5 GiB free\n",
                                       "ValueError: 2.5 GiB free\n", "ValueError: no GiB free\n"};
    static const char *const shown[] = {STACK "ValueError: 1.5 GiB free\n", "ValueError: 2.5 GiB free\n", "",
                                        STACK "ValueError: no GiB free\n"};
    rig_forget_ranks();
    for (uint32_t rank = 0; rank < QL_COUNT(ends); rank++) {
        struct rig *rig = open_auto(rank);
        rig_write(rig, STACK);
        feed(rig, ql_span_of(ends[rank]));
        assert_buffer(rig->shown, shown[rank]);
        rig_close(rig);
    }
}

TEST(a_saved_logs_periods_go_by_its_timestamps)
{
    static const char *const timestamps[][2] = {{"2026-03-01 ", ":00:00,000 WARNING"},
                                                {"W0301 ", ":00:00.000120 812 a.cc:6]"},
                                                {"[", ":00:00] [warning]"},
                                                {"Mar  1 ", ":00:00 WARNING"},
                                                {"03/01/2026 ", ":00:00 - WARNING -"}};
    for (size_t i = 0; i < QL_COUNT(timestamps); i++) {
        struct rig *rig = rig_open("use auto");
        rig->context.is_saved_log = true;
        for (int line = 0; line < 10 * 24; line++) {
            struct buffer text = {0};
            buffer_print(&text, "%s%02d%s the link went down\n", timestamps[i][0], line / 10, timestamps[i][1]);
            rig_write(rig, text.bytes);
            buffer_release(&text);
        }
        assert_int_equal(rig->hidden, 7 * 24);
        rig_close(rig);
    }
}

TEST(a_saved_logs_time_never_goes_back_and_an_older_log_moves_it_on)
{
    struct ql_log_clock clock = {0};
    ql_log_clock_advance(&clock, ql_time_of(QL_SPAN("2026-03-01 09:00:00")));
    uint64_t start = clock.ms;
    assert_false(ql_log_clock_advance(&clock, ql_time_of(QL_SPAN("55:00:00"))));
    for (char timestamp[] = "2026-02-01 09:00:00"; timestamp[18] <= '9'; timestamp[18]++) {
        ql_log_clock_advance(&clock, ql_time_of(ql_span_of(timestamp)));
        assert_in_range(clock.ms, start, start + 9000);
    }
    ql_log_clock_advance(&clock, ql_time_of(QL_SPAN("11:00:09")));
    assert_in_range(clock.ms - start, 2 * 3600 * 1000, 2 * 3600 * 1000 + 9000);
}

TEST(each_rule_is_short_and_has_its_sentence)
{
    struct parsed *parsed = parse_string("use auto");
    assert_int_equal(parsed->set.rule_count, 9);
    for (const struct ql_rule *rule = parsed->set.rules; rule; rule = rule->next) {
        ql_span sentence = ql_auto_rule_description(rule->name);
        assert_that(rule->source.text.length <= 160 && sentence.length < 100 && ql_span_ends(sentence, "."), "%.*s",
                    QL_SPAN_ARGS(rule->name));
    }
    assert_int_equal(ql_auto_rule_description(QL_SPAN("auto")).length, 0);
    parsed_release(parsed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_passes_byte_for_byte_on_a_stdout_that_may_be_data),
        cmocka_unit_test(there_known_bars_and_loggers_messages_still_go),
        cmocka_unit_test(no_result_goes_however_it_is_logged),
        cmocka_unit_test(a_constant_numbers_other_value_and_each_status_are_new),
        cmocka_unit_test(a_new_value_among_few_is_new_and_a_counter_is_not),
        cmocka_unit_test(a_result_in_the_place_of_a_warnings_source_line_stays),
        cmocka_unit_test(a_ranks_line_under_its_own_label_is_not_merged),
        cmocka_unit_test(a_message_is_folded_whole_or_not_at_all),
        cmocka_unit_test(a_heading_whose_rest_is_unknown_is_not_folded),
        cmocka_unit_test(a_failed_tests_report_is_evidence),
        cmocka_unit_test(a_log_with_returns_for_newlines_has_no_frames),
        cmocka_unit_test(ranks_that_fail_with_other_numbers_show_one_stack),
        cmocka_unit_test(a_saved_logs_periods_go_by_its_timestamps),
        cmocka_unit_test(a_saved_logs_time_never_goes_back_and_an_older_log_moves_it_on),
        cmocka_unit_test(each_rule_is_short_and_has_its_sentence),
    };
    return cmocka_run_group_tests_name("promises", tests, NULL, NULL);
}

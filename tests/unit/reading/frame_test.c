/* Frames of progress bars, as their writers format them. */
#include "reading/frame.h"
#include "unit/support/unit.h"

#define RULE "\u2501\u2501\u2501\u2501"
#define DOTS ".......... .......... .......... .......... .........."

static struct ql_frame frame_of(ql_span text)
{
    struct ql_frame frame;
    ql_read_frame(&frame, text);
    return frame;
}

TEST(a_frame_ends_where_a_message_begins)
{
    const struct {
        const char *frame;
        enum ql_bar_kind kind;
        const char *title;
        uint64_t done, total, elapsed_s;
    } cases[] = {
        {" 25%|##5       | 5/20 [00:07<00:21,  1.40s/it]", QL_TQDM, "", 5, 20, 7},
        {"fit [a]: 100%|##| 20/20 [1:00:07<00:00, 2.1it/s, at=[1, 2]]", QL_TQDM, "fit [a]:", 20, 20, 3607},
        {"  0%|          | 0/20 [00:00<?, ?it/s]", QL_TQDM, "", 0, 20, 0},
        {"read: 812it [01:02, 13.0it/s]", QL_TQDM, "read:", 812, 0, 62},
        {"Split: 40 rows [00:02, 20.00 rows/s]", QL_TQDM, "Split:", 40, 0, 2},
        {"w.bin:  50%|#####     | 1.5M/3.00M [00:01<00:01, 1.5MB/s]", QL_TQDM, "w.bin:", 1500000, 3000000, 1},
        {" 10/40 [======>.......................] - ETA: 1:30 - loss: 0.2500", QL_KERAS, "", 10, 40, 30},
        {"40/40 [==============================] - 9s 225ms/step - mae: 1.0000e-04", QL_KERAS, "", 40, 40, 9},
        {"20/40 " RULE " 12s 600ms/step - top 5: nan", QL_KERAS, "", 20, 40, 12},
        {"      7/Unknown - 3s 400ms/step", QL_KERAS, "", 7, 0, 3},
    };
    const char *messages[] = {"", "shard [3] is short", "2026-03-01 W disk", "  indented"};
    for (size_t i = 0; i < QL_COUNT(cases) * QL_COUNT(messages); i++) {
        char text[200];
        size_t c = i / QL_COUNT(messages);
        snprintf(text, sizeof text, "%s%s", cases[c].frame, messages[i % QL_COUNT(messages)]);
        struct ql_frame frame = frame_of(ql_span_of(text));
        assert_that(frame.kind == cases[c].kind && frame.length == strlen(cases[c].frame), "%s", text);
        assert_that(frame.done == cases[c].done * 1000 && frame.total == cases[c].total * 1000, "%s", text);
        assert_that(frame.elapsed_ms == cases[c].elapsed_s * 1000, "%s", text);
        assert_span(frame.title, cases[c].title);
    }
}

TEST(wgets_rows_of_dots_are_frames)
{
    struct ql_frame row = frame_of(QL_SPAN("   150K " DOTS " 12% 1.52M 1m3s"));
    struct ql_frame last = frame_of(QL_SPAN("  1200K .......... ...                        100% 2.01M=0.7s"));
    assert_true(row.kind == QL_WGET && !ql_frame_is_last(&row));
    assert_true(last.kind == QL_WGET && ql_frame_is_last(&last));
    assert_int_equal(frame_of(QL_SPAN("   150K " DOTS " read error")).kind, QL_NO_BAR);
}

TEST(results_that_resemble_bars_are_none)
{
    const char *lines[] = {
        "",
        "epoch 3/10 [00:12, loss 0.4]",
        "step 4 [12:00:01] loss 0.4",
        "accuracy 93% | 930/1000",
        "40/40 - 9s - loss: 0.2500",
        "3/10 [done] loss: 0.2500",
        "4K pages: 12",
        " 25%|##5       | 5/20 [00:07<00:21,  1.40s/it, lo[W a.cc:1] cut short",
    };
    for (size_t i = 0; i < QL_COUNT(lines); i++)
        assert_that(frame_of(ql_span_of(lines[i])).kind == QL_NO_BAR, "%s", lines[i]);
}

static uint64_t identity_of(const char *text)
{
    struct ql_frame frame = ql_plain_frame_of(ql_span_of(text));
    return ql_frame_identity(&frame);
}

TEST(a_newer_state_has_the_same_words_or_the_same_title_and_a_count)
{
    struct ql_frame frame = ql_plain_frame_of(QL_SPAN(" Epoch 2/5, batch 30/80 at 03/04/2026"));
    assert_true(frame.done == 30000 && frame.total == 80000);
    assert_true(identity_of("read 900 KB of a.bin [=>  ]") == identity_of("read 1.2 MB of b.bin [===>]"));
    assert_true(identity_of("sorting 3/10 cat") == identity_of("sorting 4/10 dog"));
    assert_true(identity_of("cat.jpg 12%") == identity_of("dog.jpg 13%"));
    assert_false(identity_of("sorting 3/10") == identity_of("merging 4/10"));
    assert_false(identity_of("File a, line 3, in main") == identity_of("File a, line 9, in step"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_ends_where_a_message_begins),
        cmocka_unit_test(wgets_rows_of_dots_are_frames),
        cmocka_unit_test(results_that_resemble_bars_are_none),
        cmocka_unit_test(a_newer_state_has_the_same_words_or_the_same_title_and_a_count),
    };
    return cmocka_run_group_tests_name("frame", tests, NULL, NULL);
}

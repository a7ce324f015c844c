/* What `thin` leaves of the bytes that bars write. */
#include "unit/support/rig.h"
#include "unit/support/unit.h"

#define UP "\x1b[A"
#define CLEAR "\r\x1b[2K"
#define ERASE "\r                                        \r"
#define AT(title, done, total, clock) title ": 1%|#| " #done "/" #total " [" clock "<00:09, 1it/s]"
#define FIT(done) AT("fit", done, 9, "00:00")
#define VAL(done) AT("val", done, 4, "00:00")
#define KERAS(done, rest) #done "/9 [====>.........] - " rest

struct example {
    const char *writes; /* with ~ between them */
    const char *shown;
    size_t hidden;
};

/* As it was written, and as a saved log in which the writes can no longer be distinguished. */
static void check(const char *rules, struct example example)
{
    for (int is_saved = 0; is_saved < 2; is_saved++) {
        struct rig *rig = rig_open(rules);
        struct buffer all = {0};
        for (ql_span rest = ql_span_of(example.writes); rest.length;) {
            ql_span write = ql_span_split(&rest, '~');
            buffer_add(&all, write);
            if (!is_saved)
                rig_feed(rig, write, false);
        }
        if (is_saved)
            rig_feed(rig, buffer_span(&all), true);
        rig_release(rig, QL_FLUSH_AT_END);
        assert_buffer(rig->shown, example.shown);
        assert_int_equal(rig->hidden, example.hidden);
        buffer_release(&all);
        rig_close(rig);
    }
}

static void check_all(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check("thin *", examples[i]);
}

TEST(a_bar_leaves_its_first_and_last_frame)
{
    const struct example examples[] = {
        {"\r" FIT(0) "~\r" FIT(4) "  ~\r" FIT(9) "~\r" FIT(9) "~\n~end\n", FIT(0) "\n" FIT(9) "\nend\n", 2},
        {"\r" FIT(0) "~\r" FIT(1) "~\r" FIT(2) "~\n~\n~end\n", FIT(0) "\n" FIT(2) "\n\nend\n", 1},
        {FIT(0) "\n~" FIT(1) "\n~news\n~" FIT(2) "\n~" FIT(9) "\n", FIT(0) "\nnews\n" FIT(9) "\n", 2},
        {"\r" KERAS(1, "ETA: 8s") "~\b\b\b~\r~" KERAS(2, "ETA: 7s") "~\b\b\b\r" KERAS(9, "9s 1s/step") "\n",
         KERAS(1, "ETA: 8s") "\n" KERAS(9, "9s 1s/step") "\n", 1},
        {"\rstep~ 1~\rstep~ 2~\rstep~ 3~\rstep~ 4~\n", "step 1\nstep 4\n", 2},
        {"got 1\r~got 2\r~got 3\r~got 4, done.\n", "got 1\ngot 4, done.\n", 2},
        {"got 1\r~got 2\r~got 3\r~finished\n", "got 1\ngot 3\nfinished\n", 1},
        {"at  1%~\b\b\b 2%~\b\b\b50%~\b\b\b99%~\n", "at  1%\nat 99%\n", 2},
        {"\r\x1b[K\x1b[1m10%\x1b[0m~\r\x1b[K20%~\r\x1b[K30%", "10%\n30%\n", 1},
        {"a 0\nb 0\n~\x1b[2Aa 1\nb 1\n~\x1b[2Aa 2\nb 2\n~\x1b[2Aa 3\nb 3\n~end\n",
         "a 0\nb 0\na 1\nb 1\na 3\nb 3\nend\n", 2},
    };
    check_all(examples, QL_COUNT(examples));
}

TEST(each_bar_is_thinned_apart)
{
    const struct example examples[] = {
        {"\r" FIT(0) "~\n~\r" VAL(0) "~" UP "~\n~\r" VAL(1) "~" UP "~\n~\r" VAL(2) "~" UP "~\n~\r      ~" UP
                                                                                   "~\r" FIT(1) "~\r" FIT(9) "~\n",
         FIT(0) "\n" VAL(0) "\n" VAL(2) "\n" FIT(9) "\n", 2},
        {"\r" FIT(0) "~\r" FIT(7) "~\r" FIT(8) "~\r" FIT(0) "~\r" FIT(1) "~\r" FIT(9) "~\n",
         FIT(0) "\n" FIT(8) "\n" FIT(0) "\n" FIT(9) "\n", 2},
        {"\r" AT("a.png", 0, 9, "00:00") "~\r" AT("b.png", 1, 9, "00:00") "~\r" AT("c.png", 9, 9, "00:00") "~\n",
         AT("a.png", 0, 9, "00:00") "\n" AT("c.png", 9, 9, "00:00") "\n", 1},
        {"0: ~\r" FIT(0) "~\r" FIT(1) "~\r" FIT(9) "\n~1: ~\r" FIT(0) "~\r" FIT(9) "\n",
         "0: " FIT(0) "\n0: " FIT(9) "\n1: " FIT(0) "\n1: " FIT(9) "\n", 1},
        {"0: \r" FIT(0) "~1: \r" FIT(0) "~0: \r" FIT(1) "~1: \r" FIT(1) "~0: \r" FIT(9) "~1: \r" FIT(9) "\n",
         "0: " FIT(0) "\n1: " FIT(0) "\n1: " FIT(9) "\n0: " FIT(9) "\n", 2},
        {"\rat 0/3~\rat 2/3~\rval 1~\rat 0/3~\rat 2/3~\rval 2~\rat 0/3",
         "at 0/3\nat 2/3\nval 1\nat 0/3\nat 2/3\nval 2\nat 0/3\n", 0},
        {FIT(9) "\n~" FIT(9) "\n~" FIT(9) "\n", FIT(9) "\n" FIT(9) "\n" FIT(9) "\n", 0},
    };
    check_all(examples, QL_COUNT(examples));
}

TEST(a_message_among_frames_is_a_line_of_its_own)
{
    const struct example examples[] = {
        {"\r" FIT(0) "~\r" FIT(1) "~" ERASE "~saved\n~\r" FIT(1) "~\r" FIT(9) "~\n", FIT(0) "\nsaved\n" FIT(9) "\n", 2},
        {"\r" FIT(0) "~\r" FIT(1) "~skipped~\r" FIT(2) "~skipped~\r" FIT(9), FIT(0) "\nskipped\nskipped\n" FIT(9) "\n",
         2},
        {"\r" FIT(0) "~\r" FIT(1) "~\r" FIT(2) "~ERROR: no\n~\r" FIT(3), FIT(0) "\n" FIT(2) "\nERROR: no\n" FIT(3) "\n",
         1},
        {"\rstep 1~\rstep 2~\rstep 3~ERROR: no\n", "step 1\nstep 3\nERROR: no\n", 1},
        {"\rstep 1~\rstep 2~skipped it~\rstep 3", "step 1\nstep 2skipped it\nstep 3\n", 0},
        {"\rstep 1~\rstep 2~ | best 0.9~\rstep 3~\rstep 4", "step 1\nstep 2 | best 0.9\nstep 4\n", 1},
        {"\rstep 1~\rstep 2~ ERROR: 2 is bad~\rstep 3~ ERROR: 3 is bad~\rstep 4",
         "step 1\nstep 2\nERROR: 2 is bad\nstep 3\nERROR: 3 is bad\nstep 4\n", 0},
        {"\r" FIT(0) "~[rank1]: news\n", FIT(0) "\n[rank1]: news\n", 0},
        {"\r" FIT(0) "\n~loss 1~\r" FIT(1) "\n~loss 2~\r" FIT(2) "\n~loss 3~\r" FIT(9),
         FIT(0) "\nloss 1\nloss 2\nloss 3\n" FIT(9) "\n", 2},
        {"\rERROR: at 1~\rERROR: at 2~\rERROR: at 3", "ERROR: at 1\nERROR: at 2\nERROR: at 3\n", 0},
        {CLEAR "at 1%~" CLEAR "loss 1\nat 1%~" CLEAR "at 2%~" CLEAR "loss 2\nat 2%~" CLEAR "at 9%\n",
         "at 1%\nloss 1\nloss 2\nat 9%\n", 3},
        {"a\r\n~\x1b[1mb\x1b[K\r\n~\r\n", "a\r\n\x1b[1mb\x1b[K\r\n\r\n", 0},
    };
    check_all(examples, QL_COUNT(examples));
}

TEST(a_warning_behind_every_plain_frame_is_folded_without_the_frames)
{
    struct rig *rig = rig_open("thin *\nfold 1 * level=warning");
    const char *frames[] = {"\rat 1/4 dice 0.1", "\rat 2/4 dice 0.2", "\rat 3/4 dice 0.3", "\rat 4/4 dice 0.4"};
    for (size_t i = 0; i < QL_COUNT(frames); i++) {
        rig_write(rig, frames[i]);
        rig_write(rig, "<string>:6: UserWarning: short\n");
    }
    rig_release(rig, QL_FLUSH_AT_END);
    assert_buffer(rig->shown, "at 1/4 dice 0.1\n<string>:6: UserWarning: short\nat 4/4 dice 0.4\n");
    rig_close(rig);
}

TEST(binary_data_is_no_frame_and_no_frame_lands_behind_it)
{
    check("thin *", (struct example){"\x1f\x8b~\b~\n~\r\xff\xfe\n", "\x1f\x8b\b\n\r\xff\xfe\n", 0});
    struct rig *rig = rig_open("thin *");
    rig_write(rig, "\r" FIT(0) "\r" FIT(1));
    rig_write(rig, "RIFF");
    rig_release(rig, QL_FLUSH_UNJUDGED);
    assert_buffer(rig->shown, FIT(0) "\n" FIT(1) "\nRIFF");
    rig_close(rig);
}

TEST(other_rules_see_frames_and_messages_apart)
{
    const char *writes = "\r" FIT(0) "~\r" FIT(1) "~noise\n~\r" FIT(2) "~\r" FIT(9) "~\n";
    check("thin *\ndrop ^noise", (struct example){writes, FIT(0) "\n" FIT(9) "\n", 3});
    check("thin *\nkeep 2/9", (struct example){writes, FIT(0) "\nnoise\n" FIT(2) "\n" FIT(9) "\n", 1});
    check("thin *\ndrop fit", (struct example){writes, "noise\n", 4});
    check("thin ^val", (struct example){writes, "\r" FIT(0) "\r" FIT(1) "noise\n\r" FIT(2) "\r" FIT(9) "\n", 0});
}

TEST(one_frame_shows_in_each_period)
{
    const char *frames[] = {"\r" AT("a", 0, 9, "00:00"), "\r" AT("a", 1, 9, "00:09"), "\r" AT("a", 2, 9, "00:10"),
                            "\r" AT("a", 3, 9, "00:19")};
    const uint64_t times_ms[] = {500, 10500, 10600, 10700};
    for (int is_saved = 0; is_saved < 2; is_saved++) {
        struct rig *rig = rig_open("thin 10s *");
        rig->context.is_saved_log = is_saved;
        for (size_t i = 0; i < QL_COUNT(frames); i++) {
            rig->context.now_ms = times_ms[i];
            rig_write(rig, frames[i]);
        }
        rig_release(rig, QL_FLUSH_NOW);
        assert_buffer(rig->shown, is_saved ? AT("a", 0, 9, "00:00") "\n" AT("a", 2, 9, "00:10") "\n"
                                           : AT("a", 0, 9, "00:00") "\n" AT("a", 1, 9, "00:09") "\n");
        rig_close(rig);
    }
}

TEST(a_first_frame_shows_after_a_wait_and_on_a_line_of_its_own)
{
    struct rig *rig = rig_open("thin *");
    const char *writes[] = {"Loading...", "\rstep 1", "\rstep 2"};
    for (size_t i = 0; i < QL_COUNT(writes); i++) {
        rig_write(rig, writes[i]);
        rig_release(rig, QL_FLUSH_IF_SEEN);
    }
    assert_buffer(rig->shown, "Loading...\nstep 1\n");
    rig_close(rig);
}

TEST(a_message_that_replaces_shown_text_is_on_a_line_of_its_own)
{
    struct rig *rig = rig_open("thin *");
    rig_write(rig, "Loading...");
    rig_release(rig, QL_FLUSH_IF_SEEN);
    rig_write(rig, CLEAR "loss 1\n");
    assert_buffer(rig->shown, "Loading...\nloss 1\n");
    rig_close(rig);
}

TEST(a_display_starts_where_the_cursor_is_hidden)
{
    struct rig *rig = rig_open("thin *");
    const char *writes[] = {QL_HIDE_CURSOR, "at 1%", CLEAR "at 2%", CLEAR "at 9%\n\x1b[?25h\r" UP "\x1b[2K", "end\n"};
    for (size_t i = 0; i < QL_COUNT(writes); i++) {
        rig_write(rig, writes[i]);
        rig_release(rig, QL_FLUSH_IF_SEEN);
    }
    assert_buffer(rig->shown, "at 1%\nat 9%\nend\n");
    rig_close(rig);
}

TEST(without_memory_or_the_screens_lock_frames_stay_as_they_are)
{
    for (int is_locked = 0; is_locked < 2; is_locked++) {
        struct rig *rig = rig_open("thin *");
        rig->context.screen->holder = is_locked ? &(struct ql_context){0} : NULL;
        heap_fail_after(is_locked ? SIZE_MAX : 0);
        rig_write(rig, "\r" FIT(0) "\r" FIT(1) "\r" FIT(2));
        heap_fail_after(SIZE_MAX);
        assert_buffer(rig->shown, "\r" FIT(0) "\r" FIT(1) "\r" FIT(2));
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bar_leaves_its_first_and_last_frame),
        cmocka_unit_test(each_bar_is_thinned_apart),
        cmocka_unit_test(a_message_among_frames_is_a_line_of_its_own),
        cmocka_unit_test(a_warning_behind_every_plain_frame_is_folded_without_the_frames),
        cmocka_unit_test(binary_data_is_no_frame_and_no_frame_lands_behind_it),
        cmocka_unit_test(other_rules_see_frames_and_messages_apart),
        cmocka_unit_test(one_frame_shows_in_each_period),
        cmocka_unit_test(a_first_frame_shows_after_a_wait_and_on_a_line_of_its_own),
        cmocka_unit_test(a_message_that_replaces_shown_text_is_on_a_line_of_its_own),
        cmocka_unit_test(a_display_starts_where_the_cursor_is_hidden),
        cmocka_unit_test(without_memory_or_the_screens_lock_frames_stay_as_they_are),
    };
    return cmocka_run_group_tests_name("thin", tests, NULL, NULL);
}

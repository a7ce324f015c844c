#include "line/visible.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

#define RED "\x1b[31m"
#define RESET "\x1b[0m"

static struct rig *after_writes(const char *rules, const char *const *writes)
{
    struct rig *rig = rig_open(rules);
    for (; *writes; writes++)
        rig_write(rig, *writes);
    return rig;
}

/* Without any release: what shows here did not wait. */
#define assert_shows(rules, expected, ...)                            \
    do {                                                              \
        struct rig *rig_ = after_writes(rules, STRINGS(__VA_ARGS__)); \
        assert_buffer(rig_->shown, expected);                         \
        rig_close(rig_);                                              \
    } while (0)

TEST(fragments_are_joined_and_a_line_leaves_in_one_write)
{
    struct rig *rig =
        after_writes("drop 'Warm Up'", STRINGS("Wa", "rm ", "Up", "\n", "lo", "ss", " 1\nWarm", " Up\nx"));
    assert_buffer(rig->shown, "loss 1\n");
    assert_int_equal(rig->writes, 1);
    assert_int_equal(rig->hidden, 2);
    rig_close(rig);
}

TEST(patterns_see_no_colour_codes_and_no_line_ending)
{
    const char *const cases[][2] = {
        {"a\r\n", "a|"},
        {"a\r\r\n", "a|"},
        {RED "a" RESET "b\x1b[1;38;5;196mc\x1b[K\n", "abc|"},
        {"\x1b]8;;file:x\x1b\\a\x1b]8;;\x1b\\\x1b]0;title\a\x1b(B\n", "a|"},
        {RED "a\r" RESET "\n", "a|"},
        {"a\tb\x1b\n", "a\tb\x1b|"},
        {"\ra\n", "a|"},
        {"\b\b\ba\n", "a|"},
    };
    for (size_t i = 0; i < QL_COUNT(cases); i++) {
        struct rig *rig = after_writes("drop never", STRINGS(cases[i][0]));
        assert_buffer(rig->judged, cases[i][1]);
        assert_buffer(rig->shown, cases[i][0]);
        rig_close(rig);
    }
}

TEST(a_colour_code_may_come_in_fragments)
{
    assert_shows("drop '^noise$'", "", "\x1b", "[3", "1mnoi", "se\x1b[", "0m\n");
}

TEST(a_redraw_is_judged_and_shown_at_once)
{
    assert_shows("drop noise", "\r10%", "\r10%");
    assert_shows("drop noise", "10%\r", "10%\r");
    assert_shows("drop noise", "1\b2", "1", "\b2");
    assert_shows("drop noise", "\x1b[2K\r10%", "\x1b[2K\r10%");
    assert_shows("drop noise", "\x1b[A", "\x1b[A");
    assert_shows("drop noise", "", RED "10%" RESET);
}

TEST(hiding_a_frame_leaves_its_neighbours_apart)
{
    assert_shows("drop noise", "\ra\rb\n", "\ra\rnoise\rb\n");
    assert_shows("drop noise", "a\rb\r", "a\rnoise\rb\r");
    assert_shows("drop noise", "\ra\n", "\ra", "\rnoise", "\n");
}

TEST(a_hidden_bar_leaves_no_empty_line)
{
    assert_shows("drop '%'", "next\n", "\r10%", "\r20%", "\n", "next\n");
    assert_shows("drop noise", "next\r\n", "noise\r", "\n", "next\r\n");
}

TEST(the_newline_of_a_shown_bar_is_no_empty_line)
{
    assert_shows("drop '^$'", "\r10%\n", "\r10%", "\n", "\n");
}

TEST(noise_behind_a_bar_goes_and_the_bar_stays)
{
    assert_shows("drop '^noise'", "\r10%\r20%\n", "\r10%", "noise", "\n", "\r20%", "\n");
    assert_shows("drop '^noise'", "\r10%\r20%", "\r10%", "\x1b[31mnoise\n", RESET, "\r20%");
    assert_shows("cut 'noise'", "\r10%\r20%\n", "\r10%noise 1\n\r20%\n");
    assert_shows("cut 'noise'", "\r" RED "10%" RESET, "\r" RED "10%" RESET RED "noise" RESET "\n");
}

TEST(a_cut_takes_the_newline_and_keeps_what_stood_before)
{
    assert_shows("cut 'noise'", "ab next\n", "ab noise 1\n", "next\n");
    assert_shows("cut 'noise'", "next\n", "noise 1\r\n", "next\n");
    assert_shows("cut 'noise'\nkeep NaN", "NaN noise\n", "NaN noise\n");
}

TEST(hiding_a_line_keeps_the_codes_that_erase_a_live_display)
{
    assert_shows("drop noise", "\r\x1b[2Kbar 25%\r\x1b[2Kbar 50%\n", "\r\x1b[2Kbar 25%", "\r\x1b[2Knoise\nbar 50%\n");
    assert_shows("drop noise", "\r\x1b[2K\x1b[1A\x1b[2K", "\r\x1b[2K\x1b[1A\x1b[2K" RED "noise" RESET "\n");
    assert_shows("redirect noise", "\r\x1b[2K", "\r\x1b[2Knoise\n");
    assert_shows("drop noise", "", "\r\x1b[2Knoise 1%", "\r\x1b[2Knoise 2%");
}

TEST(a_display_that_is_drawn_again_under_a_line_shows_at_once)
{
    assert_shows("drop noise", "\r\x1b[2Kstep 1\nbar 5%", "\r\x1b[2Kstep 1\nbar 5%");
    assert_shows("drop noise", "\r\x1b[2K\x1b[1Arow\nbar 5%", "\r\x1b[2K\x1b[1Anoise\nrow\nbar 5%");
    assert_shows("drop noise", "\r\x1b[2Kbar 100%\n", "\r\x1b[2Kbar 100%\n", "no", "ise\n");
    assert_shows("drop noise", RED "step 1" RESET "\r\n", RED "step 1" RESET "\r\nno", "ise\n");
}

TEST(hiding_never_leaves_the_terminal_coloured)
{
    assert_shows("cut noise", RED "ab " RESET, RED "ab noise" RESET "\n");
    assert_shows("drop noise", RED "ab\n" RESET, RED "ab\n", "noise" RESET "\n");
    assert_shows("drop noise", RED "ab\n" RESET, RED "ab\n" RESET RED "noise\n" RESET "noise\n");
}

TEST(a_reset_behind_the_newline_goes_with_its_line)
{
    const char *const resets[] = {"\x1b[m", RESET, "\x1b[00m", "\x1b[0;0m", "\x1b[39;49;00m", "\x1b[22;39m"};
    for (size_t i = 0; i < QL_COUNT(resets); i++)
        assert_shows("drop noise", "ab\n", RED "noise\n", resets[i], "ab\n");
    assert_int_equal(ql_last_colour_change(QL_SPAN("\x1b[38;5;0m")), QL_COLOUR_SET);
    assert_int_equal(ql_last_colour_change(QL_SPAN("\x1b[48;2;9;0;0m")), QL_COLOUR_SET);
    assert_int_equal(ql_last_colour_change(QL_SPAN("\x1b[0;33m")), QL_COLOUR_SET);
    assert_int_equal(ql_last_colour_change(QL_SPAN("\x1b[31;49m")), QL_COLOUR_SET);
    assert_int_equal(ql_last_colour_change(QL_SPAN("\x1b[0K")), QL_COLOUR_UNCHANGED);
}

TEST(a_partial_line_is_judged_as_it_stands_and_its_rest_apart)
{
    struct rig *rig = after_writes("drop 'loading done'\ndrop '^noise'", STRINGS("loading "));
    rig_release(rig, QL_FLUSH_IF_SEEN);
    assert_buffer(rig->shown, "loading ");
    rig_write(rig, "noise\n");
    rig_write(rig, "done\n");
    rig_release(rig, QL_FLUSH_NOW);
    assert_buffer(rig->shown, "loading done\n");
    rig_close(rig);
}

TEST(a_partial_line_that_would_be_hidden_may_yet_be_kept)
{
    struct rig *rig = after_writes("drop loss\nkeep NaN", STRINGS("loss "));
    rig_release(rig, QL_FLUSH_IF_SEEN);
    rig_write(rig, "NaN\nloss ");
    rig_release(rig, QL_FLUSH_NOW);
    assert_buffer(rig->shown, "loss NaN\n");
    assert_int_equal(rig->hidden, 1);
    rig_close(rig);
}

TEST(the_rest_of_a_partial_line_is_not_one_of_the_lines_after_it)
{
    struct rig *rig = after_writes("keep 'head' lines=1\ndrop *", STRINGS("head "));
    rig_release(rig, QL_FLUSH_IF_SEEN);
    rig_write(rig, "rest\none\ntwo\n");
    assert_buffer(rig->shown, "head rest\none\n");
    rig_close(rig);
}

TEST(a_prompt_shows_once_under_a_wildcard)
{
    const char *const rules[] = {"drop *", "redirect *", "redirect * to=all.log"};
    for (size_t i = 0; i < QL_COUNT(rules); i++) {
        struct rig *rig = after_writes(rules[i], STRINGS("line\n(Pdb) "));
        rig_release(rig, QL_FLUSH_IF_SEEN);
        assert_buffer(rig->shown, "");
        rig_release(rig, QL_FLUSH_AS_PROMPT);
        rig_release(rig, QL_FLUSH_AS_PROMPT);
        assert_buffer(rig->shown, "(Pdb) ");
        rig_close(rig);
    }
}

TEST(a_torn_frame_waits_for_its_other_half)
{
    struct rig *rig = rig_open("drop noise");
    rig_feed(rig, QL_SPAN("\rnoi"), true);
    rig_write(rig, "se\n");
    assert_buffer(rig->shown, "");
    rig_close(rig);
}

TEST(held_text_that_turns_out_to_be_data_is_not_judged)
{
    struct rig *rig = after_writes("drop noise", STRINGS("noise"));
    rig_release(rig, QL_FLUSH_UNJUDGED);
    rig_release(rig, QL_FLUSH_NOW);
    assert_buffer(rig->shown, "noise");
    rig_close(rig);
}

TEST(files_get_lines_as_printed)
{
    struct rig *rig =
        after_writes("redirect moved\ncopy copied\ndrop x", STRINGS(RED "moved\r\n" RESET "copied x\ncopied\n"));
    assert_buffer(rig->filed, RED "moved\r\n" RESET "copied x\ncopied\n");
    assert_buffer(rig->shown, "copied\n");
    rig_close(rig);
}

TEST(a_line_stays_on_its_stream_when_its_file_fails)
{
    struct rig *rig = rig_open("redirect moved\ncopy copied");
    rig->files_fail = true;
    rig_write(rig, "moved\ncopied\n");
    assert_buffer(rig->shown, "moved\ncopied\n");
    rig_close(rig);
}

/* The line is `head`, filler and `tail`; `length` counts all but its ending. */
static bool long_line_shows(const char *rules, const char *head, size_t length, const char *tail, const char *ending)
{
    struct buffer line = {0};
    buffer_repeat(&line, head, 1);
    buffer_repeat(&line, ".", length - strlen(head) - strlen(tail));
    buffer_print(&line, "%s%snext\n", tail, ending);
    struct rig *rig = after_writes(rules, STRINGS(line.bytes));
    bool shows = ql_span_equal(buffer_span(&rig->shown), buffer_span(&line));
    if (!shows)
        assert_buffer(rig->shown, "next\n");
    rig_close(rig);
    buffer_release(&line);
    return shows;
}

TEST(the_first_8_kib_are_matched_and_the_verdict_covers_the_rest)
{
    assert_false(long_line_shows("drop noise", "noise", 1000000, "", "\n"));
    assert_true(long_line_shows("drop noise", "", 1000000, "noise", "\n"));
    assert_false(long_line_shows("drop noise", "", 8192, "noise", "\n"));
    assert_true(long_line_shows("drop noise", "", 8193, "noise", "\n"));
    assert_true(long_line_shows("drop noise\nkeep NaN", "noise NaN", 100000, "", "\n"));
}

TEST(a_dollar_does_not_match_at_the_cut)
{
    for (size_t length = 8190; length < 8200; length++) {
        assert_int_equal(long_line_shows("drop '\\.$'", "", length, "", "\n"), length > 8192);
        assert_int_equal(long_line_shows("drop '\\.$'", "", length, "", "\r\n"), length > 8192);
    }
}

TEST(a_long_line_counts_as_one_line_of_a_block)
{
    assert_false(long_line_shows("drop 'noise' lines=0", "noise", 30000, "", "\n"));
    struct buffer text = {0};
    buffer_repeat(&text, "noise\n", 1);
    buffer_repeat(&text, ".", 30000);
    assert_shows("drop 'noise' lines=2", "c\n", text.bytes, "\nb\nc\n");
    buffer_release(&text);
}

TEST(a_cut_works_in_a_long_line)
{
    struct buffer text = {0};
    buffer_repeat(&text, "noise", 5000);
    assert_shows("cut noise", "ab next\n", "ab ", text.bytes, "\nnext\n");
    buffer_release(&text);
}

TEST(a_blocked_stream_stops_the_feed_behind_a_whole_line)
{
    struct rig *rig = rig_open("once b");
    rig->room = 3;
    assert_int_equal(rig_feed(rig, QL_SPAN("a\nb\nb\nc\n"), false), 4);
    assert_int_equal(rig_feed(rig, QL_SPAN("b\nc\n"), false), 0);
    rig->room = SIZE_MAX;
    rig->is_blocked = false;
    rig_write(rig, "b\nc\n");
    assert_buffer(rig->shown, "a\nb\nc\n");
    rig_close(rig);
}

static void assert_across_seam(const char *rules, const char *first, const char *second, const char *shown)
{
    struct rig *rig = after_writes(rules, STRINGS(first));
    ql_filter_interrupt(rig->filter, &rig->context);
    rig_write(rig, second);
    assert_buffer(rig->shown, shown);
    rig_close(rig);
}

TEST(a_line_with_a_seam_shows_where_a_part_is_no_noise)
{
    assert_across_seam("drop noise", "wanted ", "noise\nnoise\n", "wanted noise\n");
    assert_across_seam("drop noise", "noise ", "wanted\n", "noise wanted\n");
    assert_across_seam("cut noise", "wanted ", "noise\n", "wanted noise\n");
    assert_across_seam("drop 'noise' lines=1", "noise ", "wanted\nnext\n", "noise wanted\nnext\n");
    assert_across_seam("drop 'got .* bytes'", "got 1", "wrote 2 bytes\n", "got 1wrote 2 bytes\n");

    struct rig *rig = rig_open("drop noise");
    for (const char *const *part = STRINGS("noise ", "wanted ", "noise "); *part; part++) {
        rig_write(rig, *part);
        ql_filter_interrupt(rig->filter, &rig->context);
    }
    rig_write(rig, "\n");
    assert_buffer(rig->shown, "noise wanted noise \n");
    rig_close(rig);
}

TEST(a_line_with_a_seam_is_hidden_where_each_part_is_noise)
{
    assert_across_seam("drop noise", "noise ", "noise\n", "");
    assert_across_seam("drop noise", "noise", "\r\nwanted\n", "wanted\n");
}

static void assert_after_edit(const char *edited_rules, const char *shown)
{
    struct rig *before = after_writes("drop 'head' lines=1", STRINGS("head\nbo"));
    struct rig *after = rig_open(edited_rules);
    *after->filter = *before->filter;
    ql_filter_carry_over(after->filter, after->engine);
    rig_close(before);
    rig_write(after, "dy\nnext\n");
    assert_buffer(after->shown, shown);
    rig_close(after);
}

TEST(an_edit_keeps_held_text_and_the_blocks_of_rules_that_remain)
{
    assert_after_edit("drop new\ndrop 'head' lines=1", "next\n");
    assert_after_edit("drop new", "body\nnext\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fragments_are_joined_and_a_line_leaves_in_one_write),
        cmocka_unit_test(patterns_see_no_colour_codes_and_no_line_ending),
        cmocka_unit_test(a_colour_code_may_come_in_fragments),
        cmocka_unit_test(a_redraw_is_judged_and_shown_at_once),
        cmocka_unit_test(hiding_a_frame_leaves_its_neighbours_apart),
        cmocka_unit_test(a_hidden_bar_leaves_no_empty_line),
        cmocka_unit_test(the_newline_of_a_shown_bar_is_no_empty_line),
        cmocka_unit_test(noise_behind_a_bar_goes_and_the_bar_stays),
        cmocka_unit_test(a_cut_takes_the_newline_and_keeps_what_stood_before),
        cmocka_unit_test(hiding_a_line_keeps_the_codes_that_erase_a_live_display),
        cmocka_unit_test(a_display_that_is_drawn_again_under_a_line_shows_at_once),
        cmocka_unit_test(hiding_never_leaves_the_terminal_coloured),
        cmocka_unit_test(a_reset_behind_the_newline_goes_with_its_line),
        cmocka_unit_test(a_partial_line_is_judged_as_it_stands_and_its_rest_apart),
        cmocka_unit_test(a_partial_line_that_would_be_hidden_may_yet_be_kept),
        cmocka_unit_test(the_rest_of_a_partial_line_is_not_one_of_the_lines_after_it),
        cmocka_unit_test(a_prompt_shows_once_under_a_wildcard),
        cmocka_unit_test(a_torn_frame_waits_for_its_other_half),
        cmocka_unit_test(held_text_that_turns_out_to_be_data_is_not_judged),
        cmocka_unit_test(files_get_lines_as_printed),
        cmocka_unit_test(a_line_stays_on_its_stream_when_its_file_fails),
        cmocka_unit_test(the_first_8_kib_are_matched_and_the_verdict_covers_the_rest),
        cmocka_unit_test(a_dollar_does_not_match_at_the_cut),
        cmocka_unit_test(a_long_line_counts_as_one_line_of_a_block),
        cmocka_unit_test(a_cut_works_in_a_long_line),
        cmocka_unit_test(a_blocked_stream_stops_the_feed_behind_a_whole_line),
        cmocka_unit_test(a_line_with_a_seam_shows_where_a_part_is_no_noise),
        cmocka_unit_test(a_line_with_a_seam_is_hidden_where_each_part_is_noise),
        cmocka_unit_test(an_edit_keeps_held_text_and_the_blocks_of_rules_that_remain),
    };
    return cmocka_run_group_tests_name("lines", tests, NULL, NULL);
}

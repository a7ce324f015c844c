/* `merge` among ranks that share a table, and among the labels of one stream. */
#include <pthread.h>

#include "unit/support/dice.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

#define START "Traceback (most recent call last):\n  File \"t.py\", line 9, in f\n    g()\n"
#define LOST START "OSError: peer lost\n"
#define BAD START "KeyError: 3\n"

enum { RANKS = 4 };
static struct rig *ranks[RANKS];

static void open_ranks(const char *rules)
{
    rig_forget_ranks();
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        ranks[rank] = rig_open(rules);
        rig_join_ranks(ranks[rank], (struct ql_merging){.authors = QL_THIS_RANK, .rank = rank});
    }
}

static void expect_and_close(const char *const shown[RANKS])
{
    for (int rank = 0; rank < RANKS; rank++) {
        rig_release(ranks[rank], QL_FLUSH_AT_END);
        assert_buffer(ranks[rank]->shown, shown[rank]);
        rig_close(ranks[rank]);
    }
}

TEST(the_kth_printing_goes_once_another_ranks_has_shown)
{
    open_ranks("merge *");
    rig_write(ranks[0], "09:00:00 saving\n09:00:01 saving\nloss 0.1\n");
    rig_write(ranks[1], "09:00:02 saving\n09:00:03 saving\n09:00:04 saving\nloss 0.2\n");
    rig_write(ranks[0], "09:00:05 saving\n09:00:06 saving\n");
    rig_write(ranks[2], "1: done\nsettings\n  x = 1\n");
    rig_write(ranks[3], "2: done\nother settings\n  x = 1\nsettings\n  x = 1\n");
    expect_and_close(STRINGS("09:00:00 saving\n09:00:01 saving\nloss 0.1\n09:00:06 saving\n",
                             "09:00:04 saving\nloss 0.2\n", "1: done\nsettings\n  x = 1\n",
                             "2: done\nother settings\n  x = 1\n"));
}

TEST(a_line_whose_start_has_shown_keeps_its_end)
{
    open_ranks("merge *");
    for (int rank = 0; rank < 2; rank++) {
        rig_write(ranks[rank], "Loading... ");
        rig_release(ranks[rank], QL_FLUSH_IF_SEEN);
        rig_write(ranks[rank], "done\nready\n");
    }
    expect_and_close(STRINGS("Loading... done\nready\n", "Loading... done\n", "", ""));
}

TEST(a_line_that_a_later_rule_hid_has_not_shown)
{
    open_ranks("merge *\ndrop * thread=quiet");
    ranks[0]->context.thread_name = QL_SPAN("quiet");
    for (int rank = 0; rank < RANKS; rank++)
        rig_write(ranks[rank], "ready\n" LOST);
    expect_and_close(STRINGS("", ("ready\n" LOST), "", ""));
}

TEST(an_error_block_is_merged_whole_or_not_at_all)
{
    open_ranks("merge *");
    rig_write(ranks[0], LOST "see above\n");
    assert_buffer(ranks[0]->shown, LOST "see above\n");
    rig_write(ranks[1], LOST "see above\nbye\n");
    assert_buffer(ranks[1]->notes, "1=0 ");
    rig_write(ranks[2], BAD "see above\n");
    assert_buffer(ranks[2]->shown, BAD "see above\n");
    rig_write(ranks[3], START);
    expect_and_close(STRINGS(LOST "see above\n", "bye\n", BAD "see above\n", START));
}

TEST(the_later_lines_of_an_exceptions_message_are_part_of_its_block)
{
    open_ranks("merge *");
    const char *const ends[RANKS] = {"0x7f00000000a", "0x7f00000000a", "0x7f00000000b", "0x7f00000000b"};
    for (int rank = 0; rank < RANKS; rank++) {
        struct buffer message = {0};
        buffer_print(&message, "cannot load\n\nMissing:\n%s", ends[rank]);
        ranks[rank]->context.writes_whole_messages = true;
        const char *writes[] = {START, "OSError: ", buffer_string(&message), "\n", "bye\n"};
        for (size_t i = 0; i < QL_COUNT(writes); i++)
            rig_write(ranks[rank], writes[i]);
        buffer_release(&message);
    }
    assert_buffer(ranks[3]->notes, "3=2 ");
    expect_and_close(STRINGS((START "OSError: cannot load\n\nMissing:\n0x7f00000000a\nbye\n"), "",
                             "OSError: cannot load\n\nMissing:\n0x7f00000000b\n", ""));
}

#define CRASH "Program received signal SIGSEGV\n#0 in handler\n"

TEST(a_pause_in_a_stack_trace_is_not_its_end)
{
    open_ranks("merge *");
    for (int rank = 0; rank < 2; rank++) {
        rig_write(ranks[rank], CRASH);
        rig_release(ranks[rank], QL_FLUSH_IF_SEEN);
    }
    rig_write(ranks[0], "#1 in f\n");
    rig_write(ranks[1], "#1 in g\n");
    expect_and_close(STRINGS(CRASH "#1 in f\n", CRASH "#1 in g\n", "", ""));
}

TEST(a_long_line_without_text_is_not_held_with_a_merged_block)
{
    struct buffer line = {0};
    buffer_repeat(&line, "\b", 300000);
    buffer_repeat(&line, "\n", 1);
    open_ranks("merge *");
    rig_write(ranks[0], LOST);
    rig_write(ranks[1], LOST);
    rig_release(ranks[1], QL_FLUSH_IF_SEEN);
    rig_write(ranks[1], buffer_string(&line));
    expect_and_close(STRINGS((LOST), buffer_string(&line), "", ""));
    buffer_release(&line);
}

TEST(a_rank_that_overtakes_the_first_waits_for_it)
{
    open_ranks("merge *");
    rig_write(ranks[0], START);
    rig_write(ranks[1], LOST);
    rig_write(ranks[2], BAD);
    rig_write(ranks[3], BAD);
    rig_write(ranks[0], "OSError: peer lost\n");
    rig_release(ranks[2], QL_FLUSH_IF_SEEN);
    rig_release(ranks[3], QL_FLUSH_IF_SEEN);
    assert_buffer(ranks[3]->notes, "3=2 ");
    expect_and_close(STRINGS(LOST, "", BAD, ""));
}

static int pauses;

static void let_the_first_finish(void)
{
    if (++pauses == 3)
        rig_write(ranks[0], "OSError: peer lost\n");
}

TEST(a_dying_rank_waits_100_ms_at_most)
{
    open_ranks("merge *");
    ranks[1]->context.merging.pause = ranks[2]->context.merging.pause = let_the_first_finish;
    rig_write(ranks[0], START);
    rig_write(ranks[1], LOST);
    rig_write(ranks[2], BAD);
    rig_release(ranks[1], QL_FLUSH_AT_END);
    expect_and_close(STRINGS(LOST, "", BAD, ""));
    assert_int_equal(pauses, 3 + 100 / QL_PAUSE_MS);
}

TEST(a_ranks_own_errors_and_kept_ones_all_show)
{
    open_ranks("merge *");
    rig_write(ranks[0], LOST LOST "ERROR: no\nERROR: no\n");
    rig_write(ranks[1], "ERROR: no\n");
    assert_buffer(ranks[1]->notes, "1=0 ");
    expect_and_close(STRINGS(LOST LOST "ERROR: no\nERROR: no\n", "", "", ""));
    open_ranks("merge *\nkeep * level>=error");
    for (int rank = 0; rank < RANKS; rank++)
        rig_write(ranks[rank], LOST);
    expect_and_close(STRINGS(LOST, LOST, LOST, LOST));
}

TEST(a_held_block_shows_once_its_rule_is_gone)
{
    open_ranks("merge *");
    struct rig *edited = rig_open("drop x");
    rig_write(ranks[0], LOST);
    rig_write(ranks[1], START);
    ranks[1]->context.engine = edited->engine;
    rig_write(ranks[1], "OSError: peer lost\n");
    expect_and_close(STRINGS(LOST, LOST, "", ""));
    rig_close(edited);
}

static void check_stream(enum ql_authors authors, const char *log, const char *shown)
{
    struct rig *rig = rig_open("merge *");
    rig_forget_ranks();
    rig_join_ranks(rig, (struct ql_merging){.authors = authors});
    rig_write(rig, log);
    rig_release(rig, QL_FLUSH_AT_END);
    assert_buffer(rig->shown, shown);
    rig_close(rig);
}

TEST(labels_name_the_ranks_of_one_stream)
{
    check_stream(QL_CERTAIN_LABELS, "[rank0]: up\n[rank1]: up\nup\nup\n0: a\n1: a\n",
                 "[rank0]: up\nup\nup\n0: a\n1: a\n");
    check_stream(QL_ALL_LABELS, "list\n0: 5\n1: 5\n", "list\n0: 5\n");
    check_stream(QL_LIKELY_LABELS, "1: up\n0: up\n", "1: up\n");
    check_stream(QL_LIKELY_LABELS, "classes\n0: cat\n1: cat\n", "classes\n0: cat\n1: cat\n");
    check_stream(QL_LIKELY_LABELS, "1: PASS\n2: PASS\n3: PASS\n", "1: PASS\n2: PASS\n3: PASS\n");
    check_stream(QL_LIKELY_LABELS, "job\n0: up\n0: go\n1: go\n", "job\n0: up\n0: go\n");
    check_stream(QL_ALL_LABELS,
                 "0: Traceback (most recent call last):\n1: Traceback (most recent call last):\n"
                 "2: Traceback (most recent call last):\n1:   at 0x7f0000001000\n1: A\n0:   at 0x7f0000002000\n"
                 "2:   at 0x7f0000003000\n0: A\n2: B\n",
                 "0: Traceback (most recent call last):\n0:   at 0x7f0000002000\n0: A\n"
                 "2: Traceback (most recent call last):\n2:   at 0x7f0000003000\n2: B\n");
}

TEST(a_message_stays_with_the_rank_that_showed_its_start)
{
    check_stream(QL_ALL_LABELS, "2: settings\n1: settings\n1:   x = 1\n2:   x = 1\n0: settings\n0:   x = 1\n",
                 "2: settings\n1: settings\n1:   x = 1\n2:   x = 1\n");
    check_stream(QL_ALL_LABELS, "0: settings\n0:   x = 1\n1: settings\n1:   x = 2\n1: settings\n1:   x = 1\n",
                 "0: settings\n0:   x = 1\n1: settings\n1:   x = 2\n1: settings\n1:   x = 1\n");
}

enum { MESSAGE_LINES = 3, PRINTED_LINES = 4 * MESSAGE_LINES };
static const char *const messages[][MESSAGE_LINES] = {
    {"settings\n", "  cache is on\n", "  size is small\n"},
    {"settings\n", "  cache is on\n", "  size is large\n"},
    {"settings\n", "  cache is off\n", "  size is small\n"},
    {"model\n", "  cache is on\n", "  size is small\n"},
};

/* Fails at a torn message. Returns a bit for each of `messages` that the text has. */
static unsigned whole_messages_in(ql_span text)
{
    unsigned found = 0;
    for (size_t i = 0; text.length;) {
        assert_that(i < QL_COUNT(messages), "a torn message: %.*s", (int)text.length, text.bytes);
        ql_span rest = text;
        size_t line = 0;
        while (line < MESSAGE_LINES && ql_span_take(&rest, messages[i][line]))
            line++;
        if (line < MESSAGE_LINES) {
            i++;
            continue;
        }
        found |= 1U << i;
        text = rest;
        i = 0;
    }
    return found;
}

/* Into `log` with labels, or if that is NULL to `ranks`. Returns a bit for each message that was printed. */
static unsigned print_by_turns(struct buffer *log)
{
    size_t lines[RANKS] = {0};
    size_t in_hand[RANKS] = {0};
    unsigned printed = 0;
    for (size_t left = (size_t)RANKS * PRINTED_LINES; left;) {
        size_t rank = roll(RANKS);
        if (lines[rank] == PRINTED_LINES)
            continue;
        if (lines[rank] % MESSAGE_LINES == 0)
            in_hand[rank] = roll(QL_COUNT(messages));
        printed |= 1U << in_hand[rank];
        const char *line = messages[in_hand[rank]][lines[rank]++ % MESSAGE_LINES];
        if (log)
            buffer_print(log, "%zu: %s", rank, line);
        else
            rig_write(ranks[rank], line);
        left--;
    }
    return printed;
}

static unsigned whole_messages_of(int rank, ql_span log)
{
    struct buffer own = {0};
    for (size_t end; log.length; log = ql_span_from(log, end)) {
        end = ql_span_find_byte(log, '\n') + 1;
        if (log.bytes[0] == '0' + rank)
            buffer_add(&own, ql_span_from(ql_span_first(log, end), strlen("0: ")));
    }
    unsigned found = whole_messages_in(buffer_span(&own));
    buffer_release(&own);
    return found;
}

TEST(messages_that_interleave_in_a_saved_log_go_whole_or_not_at_all)
{
    const struct {
        const char *rules;
        unsigned dropped; /* a bit for each of `messages` */
    } cases[] = {{"merge *", 0}, {"fold 1 *", 0}, {"merge *\nfold 2 *", 0}, {"drop \"model\" whole", 1U << 3}};
    for (size_t round = 0; round < 1000; round++) {
        struct rig *rig = rig_open(cases[round % QL_COUNT(cases)].rules);
        rig_forget_ranks();
        rig_join_ranks(rig, (struct ql_merging){.authors = QL_ALL_LABELS});
        rig->context.is_saved_log = true;
        struct buffer log = {0};
        unsigned printed = print_by_turns(&log);
        rig_write(rig, buffer_string(&log));
        unsigned shown = 0;
        for (int rank = 0; rank < RANKS; rank++)
            shown |= whole_messages_of(rank, buffer_span(&rig->shown));
        assert_that(shown == (printed & ~cases[round % QL_COUNT(cases)].dropped), "round %zu:\n%s\nleft\n%s", round,
                    buffer_string(&log), buffer_string(&rig->shown));
        buffer_release(&log);
        rig_close(rig);
    }
}

TEST(ranks_that_print_messages_by_turns_show_each_one_whole)
{
    for (int round = 0; round < 500; round++) {
        open_ranks("merge *");
        unsigned printed = print_by_turns(NULL);
        unsigned shown = 0;
        for (int rank = 0; rank < RANKS; rank++) {
            shown |= whole_messages_in(buffer_span(&ranks[rank]->shown));
            rig_close(ranks[rank]);
        }
        assert_int_equal(shown, printed);
    }
}

TEST(a_launcher_waits_a_while_for_the_rest_of_a_block)
{
    struct rig *rig = rig_open("merge *");
    rig_forget_ranks();
    rig_join_ranks(rig, (struct ql_merging){.authors = QL_ALL_LABELS});
    rig->context.has_labels = true;
    rig_write(rig, "0: Traceback (most recent call last):\n0: A\n1: Traceback (most recent call last):\n");
    rig_release(rig, QL_FLUSH_IF_SEEN);
    assert_buffer(rig->shown, "0: Traceback (most recent call last):\n0: A\n");
    rig->context.now_ms = 400;
    rig_release(rig, QL_FLUSH_IF_SEEN);
    assert_contains(buffer_string(&rig->shown), "1: Traceback");
    rig_close(rig);
}

TEST(a_numbered_ranks_error_stays_whole_in_a_saved_log)
{
    const char *log = "0: Traceback (most recent call last):\n0:   f()\n0:   ^^^\n0:   g()\n0: A\n"
                      "1: Traceback (most recent call last):\nsrun: error: task 0\n1:   f()\n1:   ^^^\n1:   g()\n1: A\n"
                      "2: Traceback (most recent call last):\n2:   f()\n2:   ^^^\n2:   g()\n2: B\n";
    check_stream(QL_LIKELY_LABELS, log,
                 "0: Traceback (most recent call last):\n0:   f()\n0:   ^^^\n0:   g()\n0: A\nsrun: error: task 0\n"
                 "2: Traceback (most recent call last):\n2:   f()\n2:   ^^^\n2:   g()\n2: B\n");
}

TEST(a_line_under_another_counts_with_all_between_them)
{
#define CONFIG(a, b) "{\n  \"a\": {\n    \"frozen\": " a "\n  },\n  \"b\": {\n    \"frozen\": " b "\n  }\n}\n"
#define TABLE(dog) "+-----+\n| cat | 9 |\n| dog | " dog " |\n| owl | 7 |\n[[5 0]\n [0 5]]\n"
    open_ranks("merge *");
    rig_write(ranks[0], CONFIG("1", "0") "rank 0\n" TABLE("8"));
    rig_write(ranks[1], CONFIG("0", "1") "rank 1\n" TABLE("1"));
    rig_write(ranks[2], CONFIG("1", "0") "rank 0\n" TABLE("8"));
    expect_and_close(STRINGS(CONFIG("1", "0") "rank 0\n" TABLE("8"), CONFIG("0", "1") "rank 1\n" TABLE("1"), "", ""));
    open_ranks("merge *");
    rig_write(ranks[0], " I am 0\n done\n");
    rig_write(ranks[1], " I am 1\n done\n");
    expect_and_close(STRINGS(" I am 0\n done\n", " I am 1\n", "", ""));
}

TEST(an_error_line_shows_with_its_traceback_if_that_differs)
{
    open_ranks("merge *");
    rig_write(ranks[0], "ERROR: step failed\n" LOST);
    rig_write(ranks[1], "ERROR: step failed\n" LOST "bye\n");
    rig_write(ranks[2], "ERROR: step failed\n" BAD);
    rig_write(ranks[3], "ERROR: rank 3 failed\n" LOST);
    assert_buffer(ranks[1]->notes, "1=0 ");
    assert_buffer(ranks[2]->notes, "");
    expect_and_close(
        STRINGS("ERROR: step failed\n" LOST, "bye\n", "ERROR: step failed\n" BAD, "ERROR: rank 3 failed\n"));
    const char *log = "0: ERROR: no\n0: Traceback (most recent call last):\n0: A\n"
                      "1: ERROR: no\n1: Traceback (most recent call last):\n1: B\n";
    check_stream(QL_ALL_LABELS, log, log);
}

TEST(the_later_lines_of_a_native_message_are_part_of_its_block)
{
#define THROWN "terminate called after throwing an instance of 'E'\n  what():  cannot load\n"
    open_ranks("merge *");
    for (int rank = 0; rank < 3; rank++) {
        ranks[rank]->context.writes_whole_messages = true;
        rig_write(ranks[rank], rank < 2 ? THROWN "shard a\n" : THROWN "shard b\n");
    }
    assert_buffer(ranks[2]->notes, "");
    expect_and_close(STRINGS(THROWN "shard a\n", "", THROWN "shard b\n", ""));
}

TEST(fortrans_place_and_message_and_backtrace_are_one_error)
{
#define BACKTRACE "\nError termination. Backtrace:\n#0  0x7f41ffc218c2 in p\n"
#define INDEX(n) "At line 5 of file f.f90\nFortran runtime error: Index '" n "' is too large\n" BACKTRACE
    open_ranks("merge *");
    for (int rank = 0; rank < RANKS; rank++) {
        const char *at = "At line 5 of file f.f90\n";
        if (rank < 2) {
            rig_write(ranks[rank], at);
            rig_write(ranks[rank], (rank ? INDEX("6") : INDEX("5")) + strlen(at));
        } else {
            rig_write(ranks[rank], rank == 2 ? "ERROR STOP 2\n" BACKTRACE : "ERROR STOP 3\n" BACKTRACE);
        }
    }
    expect_and_close(STRINGS(INDEX("5"), INDEX("6"), "ERROR STOP 2\n" BACKTRACE, "ERROR STOP 3\n" BACKTRACE));
}

TEST(the_ids_in_a_crash_report_are_no_part_of_it)
{
#define SIGNAL(pid) "[east:" pid "] *** Process received signal ***\n[east:" pid "] *** End of error message ***\n"
#define PANIC(id) "thread 'main' (" id ") panicked at r.rs:2:13:\nno shard\n"
    open_ranks("merge *");
    rig_write(ranks[0], SIGNAL("05444"));
    rig_write(ranks[1], SIGNAL("05445"));
    rig_write(ranks[2], PANIC("812"));
    rig_write(ranks[3], PANIC("813"));
    expect_and_close(STRINGS(SIGNAL("05444"), "", PANIC("812"), ""));
}

TEST(a_full_table_shows_lines_and_then_merges_again)
{
    static struct ql_seen seen;
    size_t merged = 0;
    for (uint64_t text = 1; text <= 10UL * QL_SEEN_ENTRIES; text++) {
        assert_false(ql_seen_before(&seen, text, 1, true));
        assert_false(ql_seen_before(&seen, text % 100, 1, true));
        merged += ql_seen_before(&seen, text, 2, true);
    }
    assert_true(seen.generation > 10);
    assert_in_range(merged, 9UL * QL_SEEN_ENTRIES, 10UL * QL_SEEN_ENTRIES - 1);
}

enum { PRINTINGS = 200000 };
static struct ql_seen raced;
static atomic_uint shown_in_race;

static void *print_as(void *author)
{
    for (int i = 0; i < PRINTINGS; i++)
        shown_in_race += !ql_seen_before(&raced, 7, *(uint64_t *)author, true);
    return NULL;
}

TEST(racing_ranks_never_show_fewer_than_the_busiest_printed)
{
    uint64_t authors[] = {1, 1, 2, 3};
    pthread_t threads[QL_COUNT(authors)];
    for (size_t i = 0; i < QL_COUNT(authors); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, print_as, &authors[i]), 0);
    for (size_t i = 0; i < QL_COUNT(authors); i++)
        pthread_join(threads[i], NULL);
    assert_in_range(shown_in_race, 2 * PRINTINGS, 3 * PRINTINGS);
}

static size_t count_letters(const struct buffer *text)
{
    size_t count = 0;
    for (size_t i = 0; i < text->length; i++)
        count += text->bytes[i] == 'Q';
    return count;
}

/* Whatever the bytes, each letter that was printed is in what shows or in what was hidden. */
TEST(no_text_is_lost_in_any_mix_of_frames_warnings_and_crashes)
{
    static const char *const parts[] = {
        "\r",
        "\n",
        "\n",
        "\n",
        "\b",
        "\x1b[A",
        "\x1b[2K",
        "\x1b[1m",
        "\r\n",
        "  ",
        "Q",
        "Q 1",
        "Q 2/9",
        "[rank1]: ",
        "0: ",
        "Q: 1%|#| 1/9 [00:01<00:09, 1it/s]",
        "Q: 1%|#| 9/9 [02:00<00:00, 1it/s]",
        "a.py:1: UserWarning: Q\n",
        "  f(Q)\n",
        START,
        "QError: 1\n",
        "ERROR: Q\n",
        "\x1b",
    };
    size_t hidden = 0;
    for (int round = 0; round < 300; round++) {
        open_ranks("thin *\nmerge *\nfold 1 * level=warning");
        ranks[0]->context.merging.authors = QL_LIKELY_LABELS;
        size_t printed = 0;
        bool has_backspaces = roll(2);
        for (int count = 0; count < 400; count++) {
            struct buffer write = {0};
            for (size_t fragments = 1 + roll(4); fragments; fragments--) {
                const char *part = PICK(parts);
                if (has_backspaces || (*part != '\b' && strcmp(part, "\x1b") != 0))
                    buffer_repeat(&write, part, roll(300) ? 1 : roll(3000));
            }
            printed += count_letters(&write);
            struct rig *rig = PICK(ranks);
            rig_feed(rig, buffer_span(&write), roll(2));
            if (roll(10) == 0)
                rig_release(rig, (enum ql_urgency)(1 + roll(QL_FLUSH_UNJUDGED)));
            buffer_release(&write);
        }
        size_t found = 0;
        for (int rank = 0; rank < RANKS; rank++) {
            rig_release(ranks[rank], QL_FLUSH_AT_END);
            buffer_add(&ranks[rank]->shown, buffer_span(&ranks[rank]->hidden_text));
            found += count_letters(&ranks[rank]->shown) - count_letters(&ranks[rank]->restored);
            hidden += ranks[rank]->hidden;
            rig_close(ranks[rank]);
        }
        /* Backspaces repeat a line's start and a stray escape takes a letter, so such rounds only must not crash. */
        assert_that(has_backspaces || found == printed, "round %d: %zu of %zu", round, found, printed);
    }
    assert_true(hidden > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kth_printing_goes_once_another_ranks_has_shown),
        cmocka_unit_test(a_line_whose_start_has_shown_keeps_its_end),
        cmocka_unit_test(a_line_that_a_later_rule_hid_has_not_shown),
        cmocka_unit_test(an_error_block_is_merged_whole_or_not_at_all),
        cmocka_unit_test(the_later_lines_of_an_exceptions_message_are_part_of_its_block),
        cmocka_unit_test(a_pause_in_a_stack_trace_is_not_its_end),
        cmocka_unit_test(a_long_line_without_text_is_not_held_with_a_merged_block),
        cmocka_unit_test(a_rank_that_overtakes_the_first_waits_for_it),
        cmocka_unit_test(a_dying_rank_waits_100_ms_at_most),
        cmocka_unit_test(a_ranks_own_errors_and_kept_ones_all_show),
        cmocka_unit_test(a_held_block_shows_once_its_rule_is_gone),
        cmocka_unit_test(labels_name_the_ranks_of_one_stream),
        cmocka_unit_test(a_message_stays_with_the_rank_that_showed_its_start),
        cmocka_unit_test(messages_that_interleave_in_a_saved_log_go_whole_or_not_at_all),
        cmocka_unit_test(ranks_that_print_messages_by_turns_show_each_one_whole),
        cmocka_unit_test(a_launcher_waits_a_while_for_the_rest_of_a_block),
        cmocka_unit_test(a_numbered_ranks_error_stays_whole_in_a_saved_log),
        cmocka_unit_test(a_line_under_another_counts_with_all_between_them),
        cmocka_unit_test(an_error_line_shows_with_its_traceback_if_that_differs),
        cmocka_unit_test(the_later_lines_of_a_native_message_are_part_of_its_block),
        cmocka_unit_test(fortrans_place_and_message_and_backtrace_are_one_error),
        cmocka_unit_test(the_ids_in_a_crash_report_are_no_part_of_it),
        cmocka_unit_test(a_full_table_shows_lines_and_then_merges_again),
        cmocka_unit_test(racing_ranks_never_show_fewer_than_the_busiest_printed),
        cmocka_unit_test(no_text_is_lost_in_any_mix_of_frames_warnings_and_crashes),
    };
    return cmocka_run_group_tests_name("merge", tests, NULL, NULL);
}

/* Tests bounded, renamed and hidden logs, as they are written and as `show` reads them. */
#include "cli/live.h"

#define ALL "redirect * to=all.log\n"
#define GAP "quietlog: removed "

static size_t size_of(const char *pattern)
{
    return read_files(pattern).length;
}

struct line_counts {
    long lines;
    long removed;
};

/* Each line is "[all.log] WRITER NUMBER ...", and a writer's numbers may jump only across a note of removed lines. */
static struct line_counts count_in_order(bytes shown)
{
    enum { MAX_WRITERS = 64 };
    struct line_counts counts = {0};
    long next[MAX_WRITERS] = {0};
    long removed_before[MAX_WRITERS] = {0};
    for (bytes line; next_line(&shown, &line);) {
        char *rest = (char *)line.data + strlen("[all.log] ");
        if (strncmp(rest, GAP, strlen(GAP)) == 0) {
            counts.removed += strtol(rest + strlen(GAP), NULL, 10);
            continue;
        }
        long writer = strtol(rest, &rest, 10);
        long number = strtol(rest, &rest, 10);
        assert_in_range(writer, 0, MAX_WRITERS - 1);
        assert_memory_equal(rest, " of a line\n", strlen(" of a line\n"));
        assert_in_range(number, next[writer], next[writer] + counts.removed - removed_before[writer]);
        next[writer] = number + 1;
        removed_before[writer] = counts.removed;
        counts.lines++;
    }
    return counts;
}

#define WRITERS "repeat 6 {", "fork {", "repeat 20000 {", "out %t %i of a line\n", "}", "}", "}", "wait"

static void each_line_of_many_writers_is_there_or_counted(void **state)
{
    const char *const *steps =
        *state ? ARGS("threads 6 {", "repeat 20000 {", "err %t %i of a line\n", "}", "}", "join") : ARGS(WRITERS);
    process *p =
        RUN_PRELOADED(.argv = acting(joined(joined(ARGS("out 63 0 of a line\n"), steps), ARGS("out 62 0 of a line\n"))),
                      .rules = ALL, .env = ENV("QUIETLOG_MAX_SIZE=64K"));
    expect_run(p, "", "");
    assert_in_range(size_of(FOLDER "all.log*"), 40 * 1024, 64 * 1024);
    bytes shown = said_by(QUIETLOG("show"));
    struct line_counts counts = count_in_order(shown);
    assert_int_equal(counts.lines + counts.removed, 120002);
    expect_times(shown, GAP, 1);
    assert_memory_equal(shown.data, "[all.log] 63 0 ", 15);
    expect_text(bytes_of(shown.data + shown.length - 15), "62 0 of a line\n");
    expect_text(read_files(FOLDER "all.log*.removed-*"),
                formatted(GAP "%ld lines here to bound the log's size\n", counts.removed));
}

/* Lines of 16 bytes never cross a page, where the kernel itself may cut a killed process's write. */
static void killed_writers_leave_the_sum_right(void **state)
{
    enum { ROUNDS = 25, LINES = 1000 };
    const char *const *env = ENV("QUIETLOG_MAX_SIZE=8K", "QUIETLOG_RUN=one", "QUIETLOG_NOTES=0");
    for (int round = 0; round < ROUNDS; round++) {
        process *p =
            START_PRELOADED(.argv = ACT("repeat forever {", "out sixteen bytes .\n", "}"), .rules = ALL, .env = env);
        await_file(FOLDER "all.log.part000001", "sixteen");
        sleep_ms(3 + round % 7);
        send_signal(p, SIGKILL);
        finish(p);
        bytes shown = said_by(QUIETLOG("show"));
        long present = (long)count_of(shown, "[all.log] sixteen bytes .\n");
        assert_int_equal(count_of(shown, "\n"), (size_t)present + count_of(shown, GAP));
        /* The killed writer may have left work undone. A writer that is not killed must still add a known sum. */
        long total = present + (count_of(shown, GAP) ? strtol(captured(shown, GAP "([0-9]+)"), NULL, 10) : 0);
        RUN_PRELOADED(.argv = ACT("repeat 1000 {", "out sixteen bytes .\n", "}"), .rules = ALL, .env = env);
        shown = said_by(QUIETLOG("show"));
        assert_int_equal((long)count_of(shown, "sixteen") + strtol(captured(shown, GAP "([0-9]+)"), NULL, 10),
                         total + LINES);
        assert_in_range(size_of(FOLDER "all.log*"), 4096, 8192);
    }
}

static void a_line_in_fragments_is_not_split_between_parts(void **state)
{
    RUN_PRELOADED(.argv = ACT("repeat 100 {", "fill 2 5000", "fill 2 5000", "fill 2 2000", "err \n", "}"), .rules = ALL,
                  .env = ENV("QUIETLOG_MAX_SIZE=200K"));
    listing parts = list_files(FOLDER "all.log.part??????");
    assert_in_range(parts.count, 3, 10);
    for (size_t i = 0; i < parts.count; i++)
        assert_int_equal(read_file(parts.paths[i]).length % 12001, 0);
}

static void a_progress_bar_without_newlines_is_bounded_too(void **state)
{
    RUN_PRELOADED(.argv = ACT("repeat 20000 {", "err \rstep %i", "}"), .rules = ALL,
                  .env = ENV("QUIETLOG_MAX_SIZE=0.02m"));
    assert_in_range(size_of(FOLDER "all.log*"), 10000, 21000);
}

static void a_wrong_size_is_refused(void **state)
{
    static const char *const sizes[] = {"200", "0", "-5M", "M", "5X", "5Mx", "99999999999999T", "1e9"};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        process *p = RUN(.argv = QUIETLOG("run", "--max-size", sizes[i], "true"));
        expect_exit(p, 125);
        expect_contains(p->err, "--max-size cannot be");
    }
    said_by(QUIETLOG("run", "--max-size", "1.5GiB", "true"));
}

static void a_follower_gets_each_line_once_or_is_told_how_many_it_missed(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out 63 0 of a line\n", "read", WRITERS), .rules = ALL,
                                 .env = ENV(formatted("QUIETLOG_MAX_SIZE=%s", (const char *)*state)));
    await_file(FOLDER "all.log", "63");
    process *show = START(.argv = QUIETLOG("show", "--follow"));
    await_out(show, "63");
    send_text(p, "\n");
    await_exit(show);
    struct line_counts counts = count_in_order(finish(show)->out);
    expect_exit(show, 0);
    assert_int_equal(counts.lines + counts.removed, 120001);
}

static void a_renamed_log_is_recreated_and_followed(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("repeat forever {", "out 0 %i of a line\n", "sleep 5", "}"), .rules = ALL);
    await_file(FOLDER "all.log", "line");
    process *show = START(.argv = QUIETLOG("show", "--follow"));
    await_out(show, "line");
    assert_return_code(rename(FOLDER "all.log", FOLDER "all.log.1"), errno);
    await_out(show, captured(await_file(FOLDER "all.log", "line"), "^([^\n]*)"));
    send_signal(p, SIGKILL);
    struct line_counts counts = count_in_order(finish(show)->out);
    assert_int_equal(counts.lines, count_of(read_files(FOLDER "all.log*"), "\n"));
}

static void hidden_lines_can_be_had_back_after_sigkill(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("err noise 1\n", "err wanted\n", "err moved\n", "err flood\n", "err flood\n",
                                  "err \n", "err 50% tail\tend\n", "raise KILL"),
                      .rules = NOISE "once \"flood\" name=flood\ndrop \"^$\" name=blank\ncut \"tail\" name=tail\n"
                                     "redirect \"moved\" to=hidden.log\n",
                      .env = ENV("QUIETLOG_HIDDEN=1", "RANK=3", *state));
    expect_text(without_notes(p->err), "wanted\nflood\n50% ");
    bytes hidden = said_by(QUIETLOG("show", "--hidden"));
    expect_match(hidden, "^20[^ ]*Z \\[rank3 [^]]*] \\(noise\\) noise 1\n.* \\(flood\\) flood\n.* \\(blank\\) \n"
                         ".* \\(tail\\) tail\tend$");
    expect_times(hidden, "\n", 4);
    expect_text(lines_where(said_by(QUIETLOG("show", "--hidden", "--rule", "flood")), "(flood) flood", false), "");
    expect_times(said_by(QUIETLOG("show", "--hidden", "--grep", "^noise")), "\n", 1);
    bytes others = said_by(QUIETLOG("show"));
    expect_times(others, "\n", 1);
    expect_contains(others, "] moved\n");
}

static void lines_show_where_the_hidden_log_cannot_be_written(void **state)
{
    write_file("quietlog-logs", "in the way");
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n"), .rules = NOISE, .env = ENV("QUIETLOG_HIDDEN=1"));
    expect_run(p, "noise\n", "");
    expect_contains(p->err, "cannot write");
}

static void nothing_is_kept_by_filter_or_without_files(void **state)
{
    expect_text(RUN(.argv = QUIETLOG("filter", "--hidden", "--drop", "a"), .input = bytes_of("a\nb\n"))->out, "b\n");
    expect_text(said_by(QUIETLOG("run", "--hidden", "--dir", "0", "--drop", "a", "echo", "a")), "");
    expect_files("*", 0);
}

static void a_note_says_that_no_files_means_no_hidden_log(void **state)
{
    const char *const *host = ACT("err first\nnoise\n", "fork {", "err noise\n", "}", "wait");
    const char *const settings[][2] = {{"QUIETLOG_AUTO=1", "QUIETLOG_DIR=1"},
                                       {"QUIETLOG_AUTO=1", "QUIETLOG_DIR=0"},
                                       {"QUIETLOG_HIDDEN=1", "QUIETLOG_DIR=0"},
                                       {"QUIETLOG_HIDDEN=1", "QUIETLOG_DIR=-"}};
    for (size_t i = 0; i < COUNT(settings); i++) {
        process *p = RUN_PRELOADED(.argv = host, .rules = NOISE, .env = ENV(settings[i][0], settings[i][1]));
        expect_run(p, "", "first\n");
        expect_contains(p->err, "first\nquietlog: QUIETLOG_DIR (--dir) turns files off");
        expect_times(p->err, "hidden.log", 1);
    }
    const char *const *unasked = ENV("QUIETLOG_AUTO=1", "QUIETLOG_DIR=0", "QUIETLOG_HIDDEN=0");
    expect_lacks(RUN_PRELOADED(.argv = host, .rules = NOISE, .env = unasked)->err, "hidden.log");
}

static void lines_that_show_after_all_are_not_called_folded(void **state)
{
    write_file("quietlog-logs", "in the way");
    process *p = RUN_PRELOADED(.argv = ACT("repeat 20 {", "err WARNING: slow\n", "}"), .env = ENV("QUIETLOG_AUTO=1"));
    expect_run(p, "", repeated("WARNING: slow\n", 20));
    expect_lacks(p->err, "folded");
}

static void show_picks_by_text_and_level(void **state)
{
#define AT "2026-01-05T10:11:00.000000Z "
    write_file("run/a.log", "INFO:root:disk\n\033[33mWARNING\033[0m:root:disk\nERROR:root:net\ndisk\n");
    expect_text(said_by(QUIETLOG("show", "run", "--level", "WARNING", "--grep", "G:root:d|^disk")),
                "[a.log] \033[33mWARNING\033[0m:root:disk\n");
    write_file("run/b.log", AT "0 5 5 Traceback (most recent call last):\n" AT "1 6 6 step 1\n" AT
                               "0 5 5   File \"a.py\", line 1, in f\n" AT "0 5 5 KeyError: 1\n" AT "0 5 5 step 2\n");
    bytes errors = said_by(QUIETLOG("show", "run", "--level", "error"));
    expect_match(errors, "net\n.*Traceback.*\n.*File.*\n.*KeyError: 1$");
    expect_times(errors, "\n", 4);
    expect_text(said_by(QUIETLOG("show", "run", "--grep", "^INFO", "--grep", "net$")),
                "[a.log] INFO:root:disk\n[a.log] ERROR:root:net\n");
    expect_contains(RUN(.argv = QUIETLOG("show", "run", "--rank", "0", "--rank", "1"))->err, "only the last --rank");
    process *wrong = RUN(.argv = QUIETLOG("show", "run", "--grep", "(", "--grep", "a"));
    expect_match(wrong->err, "--grep \"\\(\": missing closing parenthesis; put a backslash");
    expect_lacks(wrong->err, "literal");
    expect_exit(RUN(.argv = QUIETLOG("show", "run", "--level", "loud")), 2);
    expect_exit(RUN(.argv = QUIETLOG("show", "run", "--rule", "a")), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_line_of_many_writers_is_there_or_counted, "processes", NULL),
        CASE(each_line_of_many_writers_is_there_or_counted, "threads", "threads"),
        TEST(killed_writers_leave_the_sum_right),
        TEST(a_line_in_fragments_is_not_split_between_parts),
        TEST(a_progress_bar_without_newlines_is_bounded_too),
        TEST(a_wrong_size_is_refused),
        CASE(a_follower_gets_each_line_once_or_is_told_how_many_it_missed, "small", "64K"),
        CASE(a_follower_gets_each_line_once_or_is_told_how_many_it_missed, "large", "1M"),
        TEST(a_renamed_log_is_recreated_and_followed),
        CASE(hidden_lines_can_be_had_back_after_sigkill, "plain", "QUIETLOG_FORMAT=plain"),
        CASE(hidden_lines_can_be_had_back_after_sigkill, "jsonl", "QUIETLOG_FORMAT=jsonl"),
        TEST(lines_show_where_the_hidden_log_cannot_be_written),
        TEST(nothing_is_kept_by_filter_or_without_files),
        TEST(a_note_says_that_no_files_means_no_hidden_log),
        TEST(lines_that_show_after_all_are_not_called_folded),
        TEST(show_picks_by_text_and_level),
    };
    return RUN_TESTS(tests);
}

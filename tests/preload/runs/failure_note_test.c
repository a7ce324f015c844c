/* The note on a death, where noise, a bar, an exec, a closed stderr or the relay stands in its way. */
#include "preload/common.h"

#define SPLIT "QUIETLOG_SPLIT=rank"
#define LAST_WORDS "err no shard\n"
#define FRAMES "repeat 40 {", "err \rfit: %i%|=  | %i/99 [00:01<00:02, 4.50it/s]", "}"
#define RELAY QUIETLOG("run", "--split", "rank", "--relay")
#define UNSEEN "env", "-u", "LD_PRELOAD"

static void expect_note(bytes shown, const char *cause, const char *lines)
{
    expect_times(shown, "its last lines", 1);
    expect_match(shown,
                 formatted("^quietlog: rank 0 \\(.*, pid [0-9]+\\) %s; its last lines in /.*/rank0.log:$", cause));
    expect_contains(shown, formatted("/rank0.log:\n%s", lines));
}

static void expect_last_words(bytes shown)
{
    expect_note(shown, "ended with status 3", "quietlog:   no shard\n");
}

static void hidden_lines_take_no_place(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(LAST_WORDS, "repeat 30 {", "err WARNING: noise\n", "}", "end 3"),
                               .env = ENV(SPLIT), .rules = *state);
    expect_last_words(p->err);
}

static void what_a_cut_leaves_is_repeated(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("err no shard, noise\n", "end 3"), .env = ENV(SPLIT), .rules = "cut \", n\"");
    expect_last_words(p->err);
}

static void a_bar_takes_one_place(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(LAST_WORDS, FRAMES, "abort"), .env = ENV(SPLIT, *state));
    expect_note(p->err, "died of SIGABRT", "quietlog:   no shard\nquietlog:   fit: 39%");
    expect_times(p->err, "quietlog:   fit", 1);
}

static void the_lines_outlive_exec(void **state)
{
    expect_last_words(RUN_PRELOADED(.argv = ACT(LAST_WORDS, "exec {", "end 3", "}"), .env = ENV(SPLIT))->err);
    process *p = RUN_PRELOADED(.argv = ACT("err a\n", "execl /nowhere", "err b\n", "exec {", "exec {", "err c\n",
                                           "exec {", "abort", "}", "}", "}"),
                               .env = ENV(SPLIT));
    expect_note(p->err, "died of SIGABRT", "quietlog:   a\nquietlog:   b\nquietlog:   c\n");
}

static void lines_from_before_an_exec_are_nobody_elses_and_grow_old(void **state)
{
    const char *const *const quiet[] = {
        ACT(LAST_WORDS, "exec {", "end 0", "}"),
        ACT(LAST_WORDS, "exec {", "fork {", "end 3", "}", "wait 768", "}"),
        ACT(LAST_WORDS, "exec {", "repeat 10 {", "err ERROR: this shows\n", "}", "end 3", "}"),
    };
    for (size_t i = 0; i < COUNT(quiet); i++)
        expect_lacks(RUN_PRELOADED(.argv = quiet[i], .env = ENV(SPLIT))->err, "last lines");
}

static void those_that_ended_well_leave_room_for_others(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 70 {", "fork {", "err fine\n", "exec {", "}", "}", "wait", "}",
                                           LAST_WORDS, "exec {", "end 3", "}"),
                               .env = ENV(SPLIT));
    expect_last_words(p->err);
}

static void the_note_finds_a_stderr_that_is_gone(void **state)
{
    const char *const *host = ACT(LAST_WORDS, *state, "end 3");
    expect_last_words(RUN_PRELOADED(.argv = host, .env = ENV(SPLIT), .wiring = IN_FILES)->err);
    expect_last_words(RUN_PRELOADED(.argv = host, .env = ENV(SPLIT), .wiring = ON_ONE_PIPE)->out);
    expect_last_words(RUN_PRELOADED(.argv = host, .env = ENV(SPLIT), .wiring = ON_PTY)->out);
    need_native("the relay starts the host");
    expect_last_words(RUN(.argv = joined(RELAY, host))->err);
}

static void a_closed_stderr_still_ends_for_its_reader(void **state)
{
    process *p = START_PRELOADED(.argv = ACT(LAST_WORDS, "close 2", "read", "end 3"), .env = ENV(SPLIT));
    for (double deadline = seconds_now() + PATIENCE_SECONDS; p->captures[1].fd >= 0; read_for_ms(p, 10))
        assert_true(seconds_now() < deadline);
    send_text(p, "\n");
    expect_exit(finish(p), 3);
}

static void the_way_back_to_stderr_is_not_in_the_hosts_way(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(LAST_WORDS, "close 2", "lowest 2 /dev/null",
                                           formatted("refused %d 900 text", EBADF), "open 900 data", "end 3"),
                               .env = ENV(SPLIT), .wiring = IN_FILES);
    expect_exit(p, 3);
    expect_file("data", "");
}

/* The held line starts the timer, which takes up the folder's note just as the process ends. */
static void notes_that_the_timer_has_taken_are_not_lost(void **state)
{
    for (int round = 0; round < 15; round++) {
        process *p = RUN_PRELOADED(.argv = ACT("repeat 8 {", "fork {", "err no shard", "end 3", "}", "}", "wait 768"),
                                   .env = ENV("QUIETLOG_SPLIT=process"), .wiring = IN_ONE_FILE);
        expect_times(p->out, "this run's files are in", 1);
        expect_times(p->out, "quietlog:   no shard\n", 8);
    }
}

static void the_relay_gives_the_note_for_its_program(void **state)
{
    need_native("the relay starts the host");
    const char *const *unseen = joined(RELAY, ARGS(UNSEEN));
    const char *const *failing = joined(unseen, ACT(LAST_WORDS, "end 3"));
    expect_last_words(RUN(.argv = failing)->err);
    expect_last_words(RUN(.argv = failing, .wiring = ON_PTY)->out);
    process *p = RUN(.argv = joined(unseen, ACT("out result\n", "err no newline", "raise KILL")));
    expect_signal(p, SIGKILL);
    expect_note(p->err, "died of SIGKILL", "quietlog:   result\nquietlog:   no newline\n");
    expect_lacks(RUN(.argv = joined(unseen, ACT(LAST_WORDS)))->err, "last lines");
    expect_lacks(RUN(.argv = failing, .env = ENV("QUIETLOG_NOTES=0"))->err, "last lines");
}

static void the_relay_shows_the_librarys_notes(void **state)
{
    need_native("the relay starts the host");
    expect_last_words(RUN(.argv = joined(RELAY, ACT(LAST_WORDS, "end 3")))->err);
    expect_file(FOLDER "rank0.log", "no shard\n");
}

static void the_relay_knows_the_lines_from_before_an_exec(void **state)
{
    need_native("the relay starts the host");
    expect_last_words(RUN(.argv = joined(RELAY, ACT(LAST_WORDS, "setenv LD_PRELOAD", "exec {", "end 3", "}")))->err);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(hidden_lines_take_no_place, "dropped", NOISE),
        CASE(hidden_lines_take_no_place, "folded", "fold 3 * level=warning"),
        TEST(what_a_cut_leaves_is_repeated),
        CASE(a_bar_takes_one_place, "thinned", "QUIETLOG_AUTO=1"),
        CASE(a_bar_takes_one_place, "with all its frames", "QUIETLOG_AUTO=0"),
        TEST(the_lines_outlive_exec),
        TEST(lines_from_before_an_exec_are_nobody_elses_and_grow_old),
        TEST(those_that_ended_well_leave_room_for_others),
        CASE(the_note_finds_a_stderr_that_is_gone, "closed", "close 2"),
        CASE(the_note_finds_a_stderr_that_is_gone, "replaced", "open 2 /dev/null"),
        TEST(a_closed_stderr_still_ends_for_its_reader),
        TEST(the_way_back_to_stderr_is_not_in_the_hosts_way),
        TEST(notes_that_the_timer_has_taken_are_not_lost),
        TEST(the_relay_gives_the_note_for_its_program),
        TEST(the_relay_shows_the_librarys_notes),
        TEST(the_relay_knows_the_lines_from_before_an_exec),
    };
    return RUN_TESTS(tests);
}

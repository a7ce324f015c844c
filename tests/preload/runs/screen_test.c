/* What must reach the screen although files or limits would keep it away: a teed rank, a death, a reprinted line. */
#include "preload/common.h"

#define SPLIT "QUIETLOG_SPLIT=rank"

static void a_teed_ranks_lines_show_and_are_in_its_file(void **state)
{
    const char *const shown_under[][2] = {{"1", "a\n"}, {"0,2-3", ""}, {"0-2", "a\n"}, {" All", "a\n"}};
    for (size_t i = 0; i < COUNT(shown_under); i++) {
        process *p = RUN_PRELOADED(.argv = ACT("out a\n", "out noise\n"), .rules = NOISE,
                                   .env = ENV(SPLIT, "RANK=1", formatted("QUIETLOG_TEE=%s", shown_under[i][0])));
        expect_run(p, shown_under[i][1], "");
        expect_file(FOLDER "rank1.log", "a\n");
    }
}

static void a_wrong_tee_is_named_and_nothing_is_filtered(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out a\n"), .env = ENV(SPLIT, "QUIETLOG_TEE=first"));
    expect_run(p, "a\n", "");
    expect_contains(p->err, "QUIETLOG_TEE cannot be \"first\"");
}

typedef struct {
    const char *step;
    const char *cause;
} death;

static void a_death_repeats_the_last_moved_lines(void **state)
{
    const death *how = *state;
    process *p = RUN_PRELOADED(.argv = ACT("repeat 12 {", "err step %i\n", "}", "err no newline", how->step),
                               .env = ENV(SPLIT, "RANK=2"));
    expect_match(
        p->err, formatted("^quietlog: rank 2 \\(act, pid [0-9]+\\) %s; its last lines in /.*/rank2.log:$", how->cause));
    expect_times(p->err, "its last lines", 1);
    expect_contains(p->err, "quietlog:   step 3\n");
    expect_contains(p->err, "quietlog:   step 11\nquietlog:   no newline\n");
    expect_times(p->err, "step 2\n", 0);
}

static void no_note_comes_where_nothing_was_kept_from_the_screen(void **state)
{
    const launch quiet[] = {
        {.argv = ACT("err a\n", "end 0"), .env = ENV(SPLIT)},
        {.argv = ACT("out a\n", "repeat 10 {", "err ERROR: this shows\n", "}", "end 3"), .env = ENV(SPLIT)},
        {.argv = ACT("err a\n", "end 3"), .env = ENV(SPLIT, "QUIETLOG_TEE=0")},
        {.argv = ACT("err a\n", "end 3"), .env = ENV(SPLIT, "QUIETLOG_NOTES=0")},
        {.argv = ACT("err a\n", "end 3"), .rules = "redirect \"a\""},
        {.argv = ACT("err a\n", "repeat 10 {", "err kept\n", "}", "end 3"), .rules = "keep kept\nredirect *"},
        {.argv = ACT("err a\n", "fork {", "end 3", "}", "wait 768"), .env = ENV(SPLIT)},
    };
    for (size_t i = 0; i < COUNT(quiet); i++)
        expect_times(RUN_PRELOADED(.argv = quiet[i].argv, .env = quiet[i].env, .rules = quiet[i].rules)->err,
                     "last lines", 0);
}

static void a_deaths_lines_cannot_steer_the_terminal(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err \x1b[2Ja\ab\n", "end 1"), .rules = "redirect *");
    expect_contains(p->err, "quietlog:   a?b\n");
}

#define WORKER "fork {", "open 2 worker.log", "repeat 3 {", "err a typo\n", "}", "}", "wait"

static void a_parent_that_repeats_a_workers_file_has_a_count_of_its_own(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(WORKER, *state, *state), .rules = "once \"typo\"");
    expect_run(p, "", (const char *)*state + strlen("err "));
    expect_file("worker.log", "a typo\n");
}

static void it_does_so_through_a_parent_whose_stderr_is_a_file_too(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("fork {", "open 2 middle.log", WORKER, "err a typo\n", "err a typo\n", "}",
                                           "wait", "err a typo\n"),
                               .rules = "once \"typo\"");
    expect_run(p, "", "a typo\n");
    expect_file("middle.log", "a typo\n");
}

static void a_parent_that_shares_the_workers_file_does_not_repeat_it(void **state)
{
    RUN_PRELOADED(.argv = ACT("open 2 both.log", "fork {", "err a typo\n", "}", "wait", "err a typo\n"),
                  .rules = "once \"typo\"", .env = ENV("QUIETLOG_NOTES=0"));
    expect_file("both.log", "a typo\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_teed_ranks_lines_show_and_are_in_its_file),
        TEST(a_wrong_tee_is_named_and_nothing_is_filtered),
        CASE(a_death_repeats_the_last_moved_lines, "exit", (&(death){"end 3", "ended with status 3"})),
        CASE(a_death_repeats_the_last_moved_lines, "_exit", (&(death){"end 3 _exit", "ended with status 3"})),
        CASE(a_death_repeats_the_last_moved_lines, "abort", (&(death){"abort", "died of SIGABRT"})),
        CASE(a_death_repeats_the_last_moved_lines, "a fault", (&(death){"crash", "died of SIGSEGV"})),
        CASE(a_death_repeats_the_last_moved_lines, "SIGTERM", (&(death){"raise TERM", "died of SIGTERM"})),
        TEST(no_note_comes_where_nothing_was_kept_from_the_screen),
        TEST(a_deaths_lines_cannot_steer_the_terminal),
        CASE(a_parent_that_repeats_a_workers_file_has_a_count_of_its_own, "as it is", "err a typo\n"),
        CASE(a_parent_that_repeats_a_workers_file_has_a_count_of_its_own, "behind a prefix", "err worker-3 | a typo\n"),
        TEST(it_does_so_through_a_parent_whose_stderr_is_a_file_too),
        TEST(a_parent_that_shares_the_workers_file_does_not_repeat_it),
    };
    return RUN_TESTS(tests);
}

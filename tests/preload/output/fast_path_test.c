/* The fast path changes nothing. A signal handler's writes never take that path, so they show what is right. */
#include "preload/common.h"

enum { SEEDS = 6 };

struct setting {
    const char *rules;
    bool is_auto;
    wiring wiring;
};

#define MIXED NOISE "limit 40 retry\ndrop 'head of' lines=1\nkeep 'of 7,'\n"

static process *run_patter(const struct setting *setting, int seed, const char *place)
{
    /* The summary compares the counts. The notes of --auto come in mid-run, and a handler puts them off. */
    const char *const *env = setting->is_auto ? ENV("QUIETLOG_AUTO=1", "QUIETLOG_NOTES=0") : ENV("QUIETLOG_NOTES=1");
    process *p = RUN_IN_NO_TIME(.argv = HOST("patter", formatted("%d", seed), place), .rules = setting->rules,
                                .env = env, .wiring = setting->wiring);
    expect_exit(p, 0);
    return p;
}

static void the_fast_path_gives_what_the_general_path_gives(void **state)
{
    const struct setting *setting = *state;
    for (int seed = 1; seed <= SEEDS; seed++) {
        process *expected = run_patter(setting, seed, "in-handler");
        process *p = run_patter(setting, seed, NULL);
        assert_true(count_of(expected->out, "step ") > 10 && count_of(expected->out, "noise") < 100);
        expect_bytes(p->out, expected->out);
        expect_bytes(p->err, expected->err);
    }
}

#define SETTLE "repeat 300 {", "err wa", "err rm\n", "}"

static void a_fragment_is_judged_by_the_rank_that_was_just_taken(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("setenv RANK=1", SETTLE, "setenv RANK=0", "err wanted"),
                                .env = ENV("WORLD_SIZE=2"), .rules = "drop 'wanted' rank=1");
    expect_run(p, "", formatted("%swanted", repeated("warm\n", 300)));
}

static void a_rank_that_joins_another_job_is_not_merged_with_its_old_one(void **state)
{
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("setenv WORLD_SIZE=2", "fork {", "setenv RANK=0", "err the same words\n", "}",
                                   "wait", "setenv RANK=1", SETTLE, "setenv WORLD_SIZE=4", "err the same words\n"),
                       .rules = "merge *");
    expect_times(p->err, "the same words\n", 2);
}

static void a_log_that_another_process_empties_is_merged_afresh(void **state)
{
    const char *script = "exec 2>>own; act 'repeat 3 {' 'err warm\n' '}' 'err [rank0]: the same words\n' 'out said\n' "
                         "'until emptied' 'err [rank1]: the same words\n' | "
                         "{ read -r said; act 'err afresh\n' 2>own; : >emptied; }";
    need_native("it starts another program");
    expect_exit(RUN_IN_NO_TIME(.argv = SHELL(script), .env = ENV(path_with_hosts()), .rules = "merge *"), 0);
    expect_text(without_notes(read_file("own")), "afresh\n[rank1]: the same words\n");
}

static void a_flood_shows_on_the_second_screen_that_another_thread_opens(void **state)
{
    /* The timer takes the idle writer off the list, so the flush for the screen passes it by. */
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("threads 1 {", "await 0", "out \x1b[?1049h", "}", "out a", "out b\n", "repeat 200 {",
                                   "err noise\n", "}", "sleep 50", "cue 0", "join", "err noise\n"),
                       .rules = NOISE, .wiring = ON_PTY);
    expect_contains(p->out, "\x1b[?1049hnoise\n");
}

#define ROW(label, ...) CASE(the_fast_path_gives_what_the_general_path_gives, label, (&(struct setting){__VA_ARGS__}))

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_fragment_is_judged_by_the_rank_that_was_just_taken),
        TEST(a_rank_that_joins_another_job_is_not_merged_with_its_old_one),
        TEST(a_log_that_another_process_empties_is_merged_afresh),
        TEST(a_flood_shows_on_the_second_screen_that_another_thread_opens),
        ROW("one drop, in one file", NOISE, false, IN_ONE_FILE),
        ROW("one drop, on two pipes", NOISE, false, ON_PIPES),
        ROW("one drop, on a terminal", NOISE, false, ON_PTY),
        ROW("limits, blocks and a keep", MIXED, false, ON_ONE_PIPE),
        ROW("under --auto, in one file", MIXED, true, IN_ONE_FILE),
        ROW("under --auto, in two files", NOISE, true, IN_FILES),
    };
    return RUN_TESTS(tests);
}

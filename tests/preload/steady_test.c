/* A steady writer's shortcuts change nothing. A signal handler's writes never take one, so they show what is right. */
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

static void the_shortcuts_give_what_all_steps_give(void **state)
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

#define ROW(label, ...) CASE(the_shortcuts_give_what_all_steps_give, label, (&(struct setting){__VA_ARGS__}))

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROW("one drop, in one file", NOISE, false, IN_ONE_FILE),
        ROW("one drop, on two pipes", NOISE, false, ON_PIPES),
        ROW("one drop, on a terminal", NOISE, false, ON_PTY),
        ROW("limits, blocks and a keep", MIXED, false, ON_ONE_PIPE),
        ROW("under --auto, in one file", MIXED, true, IN_ONE_FILE),
        ROW("under --auto, in two files", NOISE, true, IN_FILES),
    };
    return RUN_TESTS(tests);
}

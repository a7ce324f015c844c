/* Memory does not grow with what is printed. Each host reports its size twice: warmed up, and after far more work. */
#include "preload/common.h"

#define RULES NOISE "redirect \"^moved\" to=moved.log\nonce \"^limited\"\n"

enum { SLACK_KIB = 256 };

static void expect_no_growth(const process *p)
{
    expect_exit(p, 0);
    bytes rest = lines_where(p->out, "Anon:", true);
    bytes before;
    bytes after;
    assert_true(next_line(&rest, &before));
    assert_true(next_line(&rest, &after));
    long before_kib = strtol(captured(before, "([0-9]+) kB"), NULL, 10);
    assert_in_range(strtol(captured(after, "([0-9]+) kB"), NULL, 10), 1, before_kib + SLACK_KIB);
}

static void no_line_calls_malloc(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("allocations"), .rules = RULES);
    expect_exit(p, 0);
    expect_match(p->out, "^allocations: 0$");
}

static void memory_does_not_grow_with_the_number_of_lines(void **state)
{
    need_native("the memory is the emulator's");
#define LINES "err noise %i\n", "err shown ", "err %i\n", "err moved %i\n", "err limited %i\n"
    expect_no_growth(RUN_PRELOADED(.argv = ACT("repeat 1000 {", LINES, "}", "status RssAnon", "repeat 100000 {", LINES,
                                               "}", "status RssAnon"),
                                   .rules = RULES, .wiring = IN_FILES));
}

static void memory_does_not_grow_with_the_length_of_a_line(void **state)
{
    need_native("the memory is the emulator's");
    expect_no_growth(RUN_PRELOADED(.argv = ACT("err noise", "fill 2 100000", "err \n", "status RssAnon", "err noise",
                                               "fill 2 200000000", "err \nmoved", "fill 2 5000000", "err \n",
                                               "fill 2 5000000", "status RssAnon"),
                                   .rules = RULES, .wiring = IN_FILES));
}

static void memory_does_not_grow_with_threads_that_have_ended(void **state)
{
    need_native("the memory is the emulator's");
#define THREAD "threads 1 {", "err noise\n", "err moved\n", "err unfinished", "}", "join"
    expect_no_growth(RUN_PRELOADED(.argv = ACT("repeat 20 {", THREAD, "}", "status RssAnon", "repeat 2000 {", THREAD,
                                               "}", "status RssAnon"),
                                   .rules = RULES));
}

static void memory_does_not_grow_with_reloads(void **state)
{
    need_native("the memory is the emulator's");
    /* Large enough that one set of rules left behind would show. */
    const char *bulk = numbered("drop \"unheard \\d+ of ", 3000, "\"\n");
    process *p = START_PRELOADED(.argv = ACT("threads 1 {", "err idle\n", "sleep forever", "}", "repeat forever {",
                                             "err tick\n", "sleep 20", "}"),
                                 .rules = bulk);
    long before_kib = 0;
    long after_kib = 0;
    await_err(p, "tick\n");
    for (int edit = 0; edit < 6; edit++) {
        replace_file(rules_path(), formatted("%scopy \"tick\" to=edit%d.log\n", bulk, edit));
        await_file(formatted(FOLDER "edit%d.log", edit), "tick\ntick\n");
        after_kib =
            strtol(captured(read_file(formatted("/proc/%d/status", p->pid)), "^RssAnon:[^0-9]*([0-9]+)"), NULL, 10);
        before_kib = edit <= 2 ? after_kib : before_kib;
    }
    assert_in_range(after_kib, 1, before_kib + SLACK_KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_line_calls_malloc),
        TEST(memory_does_not_grow_with_the_number_of_lines),
        TEST(memory_does_not_grow_with_the_length_of_a_line),
        TEST(memory_does_not_grow_with_threads_that_have_ended),
        TEST(memory_does_not_grow_with_reloads),
    };
    return RUN_TESTS(tests);
}

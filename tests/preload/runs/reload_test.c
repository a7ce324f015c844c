/* Editing a rules file while the run goes on. The hosts print nothing between the edit and the line that tests it. */
#include "preload/common.h"

enum { RELOAD_MS = 2000 };

static void go_on_after_the_edit(process *p)
{
    read_for_ms(p, RELOAD_MS);
    write_file("go", "");
    finish(p);
}

static void an_edit_reaches_every_process_and_thread(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("repeat 2 {", "fork {", "threads 2 {", "out noise before\n", "until go",
                                             "out noise after\nold\n", "}", "join", "}", "}", "wait"),
                                 .rules = "drop \"old\"");
    for (int thread = 0; thread < 4; thread++)
        await_out(p, "noise before\n");
    replace_file(rules_path(), NOISE);
    go_on_after_the_edit(p);
    expect_run(p, formatted("%s%s", repeated("noise before\n", 4), repeated("old\n", 4)), "");
}

static void an_edit_in_place_to_an_included_file_keeps_other_limits_used_up(void **state)
{
    write_file(home_path("team.rules"), "drop \"a\"\n");
    process *p = START_PRELOADED(.argv = ACT("out a\nb\nflood\n", "until go", "out a\nb\nflood\nmoved\n"),
                                 .rules = "include team.rules\nonce \"flood\"\nredirect \"moved\"");
    await_out(p, "flood\n");
    write_file(home_path("team.rules"), "drop \"b\"\n");
    go_on_after_the_edit(p);
    expect_run(p, "b\nflood\na\n", "");
    expect_contains(read_file(FOLDER "rules"), "drop \"b\"");
}

static void an_edit_reaches_a_host_that_has_jumped_out_of_its_writes(void **state)
{
    process *p = START_PRELOADED(.argv = HOST("storm", "jumps_before_edit"), .rules = NOISE);
    await_out(p, "ready\n");
    replace_file(rules_path(), "drop late");
    go_on_after_the_edit(p);
    expect_run(p, "ready\nend\n", "");
}

static void a_broken_edit_is_reported_once_and_changes_nothing_for_later_processes_either(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out ready\n", "fork {", "until go", "out noise\n", "}", "until go",
                                             "out noise\n", "spawn {", "out noise\nlater\n", "}", "wait"),
                                 .rules = NOISE);
    await_out(p, "ready\n");
    replace_file(rules_path(), "drop \"later\"\ndrop \"(\"\n");
    go_on_after_the_edit(p);
    expect_run(p, "ready\nlater\n", "");
    expect_times(notes_in(p->err), "test.rules:2:", 1);
}

static void a_later_process_gets_the_last_good_rules_though_nobody_has_printed(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("open 9 ready", "write 9 ready", "until go", "spawn {",
                                             "out noise\nlater\n", "}", "wait"),
                                 .rules = NOISE);
    await_file("ready", "ready");
    replace_file(rules_path(), "drop \"(\"\n");
    write_file("go", "");
    finish(p);
    expect_run(p, "later\n", "");
}

static void repairing_rules_that_were_broken_at_the_start_turns_filtering_on(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out noise 1\n", "until go", "out noise 2\n"), .rules = "dorp \"noise\"");
    await_out(p, "noise 1\n");
    replace_file(rules_path(), NOISE);
    go_on_after_the_edit(p);
    expect_run(p, "noise 1\n", "");
}

static void a_deleted_rules_file_leaves_the_last_good_rules(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out ready\n", "until go", "out noise\n"), .rules = NOISE);
    await_out(p, "ready\n");
    assert_return_code(unlink(rules_path()), errno);
    go_on_after_the_edit(p);
    expect_run(p, "ready\n", "");
}

static void edits_under_a_busy_host_lose_no_line(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("threads 2 {", "repeat forever {", "out thread %t: %i\ntick\n", "}", "}",
                                             "until go", "join cancelled"),
                                 .rules = "drop \"tick\"", .wiring = IN_FILES);
    await_out(p, "thread");
    replace_file(rules_path(), "redirect \"tick\" to=ticks");
    await_file(FOLDER "ticks", "tick");
    write_file("go", "");
    expect_exit(finish(p), 0);
    expect_lacks(p->out, "tick");
    for (int thread = 0; thread < 2; thread++) {
        const char *label = formatted("thread %d: ", thread);
        bytes own = lines_where(p->out, label, true);
        expect_text(own, numbered(label, count_of(own, "\n"), "\n"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_edit_reaches_every_process_and_thread),
        TEST(an_edit_in_place_to_an_included_file_keeps_other_limits_used_up),
        TEST(an_edit_reaches_a_host_that_has_jumped_out_of_its_writes),
        TEST(a_broken_edit_is_reported_once_and_changes_nothing_for_later_processes_either),
        TEST(a_later_process_gets_the_last_good_rules_though_nobody_has_printed),
        TEST(repairing_rules_that_were_broken_at_the_start_turns_filtering_on),
        TEST(a_deleted_rules_file_leaves_the_last_good_rules),
        TEST(edits_under_a_busy_host_lose_no_line),
    };
    return RUN_TESTS(tests);
}

/* Limits and counts belong to the run, and notes say what they hid. */
#include "preload/common.h"

#define FOUR_CHILDREN(...) "repeat 4 {", "fork {", __VA_ARGS__, "}", "}", "wait"
#define FLOOD "repeat 10 {", "out flood\n", "}"

static void once_means_once_among_forked_workers(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FOUR_CHILDREN(FLOOD), FOUR_CHILDREN(FLOOD)), .rules = "once \"flood\"");
    expect_run(p, "flood\n", "");
}

static void once_means_once_among_programs_run_in_turn(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 3 {", "spawn {", FLOOD, "}", "wait", "}", "exec {", FLOOD, "}"),
                               .rules = "once \"flood\"");
    expect_run(p, "flood\n", "");
}

static void a_limit_survives_the_exec_of_the_only_process(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FLOOD, "exec {", FLOOD, "}"), .rules = "once \"flood\"");
    expect_run(p, "flood\n", "");
}

static void a_limit_is_exact_under_contention(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FOUR_CHILDREN("threads 4 {", "repeat 2000 {", "out flood\n", "out step\n",
                                                         "}", "}", "join")),
                               .rules = "limit 1000 \"flood\"\nevery 100 \"step\"");
    expect_exit(p, 0);
    expect_times(p->out, "flood\n", 1000);
    expect_times(p->out, "step\n", 320);
}

static void per_process_gives_each_child_a_fresh_limit(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FLOOD, FOUR_CHILDREN("threads 2 {", FLOOD, "}", "join")),
                               .rules = "once \"flood\" per=process");
    expect_run(p, repeated("flood\n", 5), "");
}

static void per_thread_gives_each_thread_a_fresh_limit(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FLOOD, "repeat 3 {", "threads 2 {", FLOOD, "}", "join", "}"),
                               .rules = "once \"flood\" per=thread");
    expect_run(p, repeated("flood\n", 7), "");
}

static void keys_are_counted_apart_across_processes(void **state)
{
    const char *lines =
        "out group a 1\ngroup a 2\ngroup b 1\nshape 1 0x7f01\nshape 22 0x7fab\nshape up\nline 1\nline 2\nline 1\n";
    process *p =
        RUN_PRELOADED(.argv = ACT(lines, FOUR_CHILDREN(lines)),
                      .rules = "once \"^group (.)\" key=groups\nonce \"^shape\" key=shape\nonce \"^line\" key=line");
    expect_run(p, "group a 1\ngroup b 1\nshape 1 0x7f01\nshape up\nline 1\nline 2\n", "");
}

static void a_full_table_of_keys_shows_the_line(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 100000 {", "out line %i\n", "}"), .rules = "once * key=line",
                               .wiring = IN_FILES);
    expect_run(p, numbered("line ", 100000, "\n"), "");
}

static void a_new_period_shows_again_and_says_what_was_hidden(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out flood 1\nflood 2\nflood 3\nflood 4\n", "sleep 700", "out flood 5\n",
                                           "raise KILL"),
                               .rules = "limit 1/500ms \"flood\" name=tide");
    expect_signal(p, SIGKILL);
    expect_text(p->out, "flood 1\nflood 5\n");
    expect_match(p->err, "^quietlog: .*tide.* 3 lines");
}

static void a_limit_says_once_at_the_runs_end_what_it_hid(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FOUR_CHILDREN(FLOOD), "err last\n"), .rules = "limit 3 \"flood\" name=tide");
    expect_exit(p, 0);
    expect_match(p->err, "^last\nquietlog: .*tide.* 37 lines");
    expect_times(p->err, "quietlog: ", 1);
}

static void a_terminal_gets_one_closing_summary(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FOUR_CHILDREN("out noise\n"), "out other\n", "out last\n"),
                               .rules = NOISE "drop \"other\"", .wiring = ON_PTY);
    expect_run(p, "last\n", "");
    expect_match(p->out, "^last\nquietlog: ");
    expect_match(p->out, "^quietlog: .* 4 .*noise");
    expect_match(p->out, "^quietlog: .* 1 .*test.rules:2");
    expect_times(p->out, "noise", 1);
}

static void a_note_starts_on_a_line_of_its_own(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "err \r100 of 100"), .rules = NOISE, .wiring = ON_PTY);
    expect_exit(p, 0);
    expect_match(p->out, "^\r100 of 100\r?\nquietlog: ");
}

static void a_run_that_hid_nothing_says_nothing(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out wanted\n"), .rules = NOISE, .wiring = ON_PTY);
    expect_exit(p, 0);
    expect_text(p->out, "wanted\n");
}

static void a_pipe_gets_the_summary_only_when_asked(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n"), .rules = NOISE);
    expect_text(p->err, "");
    p = RUN_PRELOADED(.argv = ACT("out noise\n", "close 1 fclose", "atexit {", "close 2 fclose", "}"),
                      .env = ENV("QUIETLOG_NOTES=1"), .rules = NOISE);
    expect_run(p, "", "");
    expect_match(p->err, "^quietlog: .* 1 .*noise");
}

static void notes_zero_leaves_only_errors(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FLOOD, "out moved\n"), .env = ENV("QUIETLOG_NOTES=0"),
                               .rules = "once \"flood\"\nredirect \"moved\"", .wiring = ON_PTY);
    expect_text(p->out, "flood\n");
    p = RUN_PRELOADED(.argv = ACT("out a\n"), .env = ENV("QUIETLOG_NOTES=0"), .rules = "nonsense");
    expect_match(p->err, "^quietlog: .*test.rules:1:1");
}

static void quietlogs_own_lines_are_not_filtered(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out a\n"), .env = ENV("QUIETLOG_NOTES=1"), .rules = "drop * name=all");
    expect_match(p->err, "^quietlog: .* 1 .*all");
}

static void with_no_usable_shared_memory_each_process_has_its_own_limit(void **state)
{
    process *p = RUN(.argv = ACT(*state, formatted("setenv LD_PRELOAD=%s", library_path()), "exec {", "repeat 2 {",
                                 "spawn {", FLOOD, "out noise\n", "}", "wait", "}", "}"),
                     .rules = NOISE "once \"flood\"");
    expect_exit(p, 0);
    expect_lacks(p->out, "noise");
    assert_in_range(count_of(p->out, "flood\n"), 1, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(once_means_once_among_forked_workers),
        TEST(once_means_once_among_programs_run_in_turn),
        TEST(a_limit_survives_the_exec_of_the_only_process),
        TEST(a_limit_is_exact_under_contention),
        TEST(per_process_gives_each_child_a_fresh_limit),
        TEST(per_thread_gives_each_thread_a_fresh_limit),
        TEST(keys_are_counted_apart_across_processes),
        TEST(a_full_table_of_keys_shows_the_line),
        TEST(a_new_period_shows_again_and_says_what_was_hidden),
        TEST(a_limit_says_once_at_the_runs_end_what_it_hid),
        TEST(a_terminal_gets_one_closing_summary),
        TEST(a_note_starts_on_a_line_of_its_own),
        TEST(a_run_that_hid_nothing_says_nothing),
        TEST(a_pipe_gets_the_summary_only_when_asked),
        TEST(notes_zero_leaves_only_errors),
        TEST(quietlogs_own_lines_are_not_filtered),
        CASE(with_no_usable_shared_memory_each_process_has_its_own_limit, "read-only", "tmpfs readonly 64 /dev/shm"),
        CASE(with_no_usable_shared_memory_each_process_has_its_own_limit, "nearly full", "tmpfs 4 /dev/shm"),
    };
    return RUN_TESTS(tests);
}

/* Writers that take turns keep their order, and writers that race get whole lines. */
#include "preload/common.h"

static const wiring wirings[] = {ON_PIPES, ON_ONE_PIPE, IN_ONE_FILE, ON_PTY};

/* With the clock stopped, no fragment goes out because it is late. */
static void expect_the_hosts_order(const char *const *host)
{
    for (size_t i = 0; i < COUNT(wirings); i++) {
        process *bare = RUN(.argv = host, .wiring = wirings[i]);
        process *p = RUN_IN_NO_TIME(.argv = host, .wiring = wirings[i]);
        expect_contains(bare->out, "1 2 3");
        expect_exit(p, 0);
        expect_bytes(p->out, bare->out);
    }
}

/* The state has two ways to print, and a flush. */
static const char *const *turns_with(const char *worker, const char *const *ways, const char *ending)
{
    return ACT(worker, "repeat 20 {", "await 0", formatted("%s 2 ", ways[1]), ways[2], "cue 1", "}", "}", "repeat 20 {",
               formatted("%s 1 ", ways[0]), ways[2], "cue 0", "await 1", formatted("%s 3\n", ways[0]), ways[2], "}",
               ending);
}

static void threads_that_take_turns_keep_their_order(void **state)
{
    expect_the_hosts_order(turns_with("threads 1 {", *state, "join"));
}

static void processes_that_take_turns_keep_their_order(void **state)
{
    expect_the_hosts_order(turns_with("fork {", *state, "wait"));
}

static void turns_across_stdout_and_stderr_keep_their_order(void **state)
{
    const char *const *steps = *state;
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 1 {", "await 0", steps[1], "cue 1", "sleep forever", "}", steps[0],
                                            "cue 0", "await 1", "fflush", steps[2], "end 0"),
                                .wiring = ON_ONE_PIPE);
    expect_run(p, "1 2\n3\n", "");
}

static void a_handlers_text_comes_in_its_turn(void **state)
{
    expect_the_hosts_order(ACT("handle USR1 {", "out 2 ", "}", "out 1 ", "raise USR1", "out 3\n"));
}

static void more_partial_lines_than_a_table_holds_all_come_first(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 100 {", "await 0", formatted("%s x", (char *)*state), "cue 1",
                                            "sleep forever", "}", "repeat 100 {", "cue 0", "}", "repeat 100 {",
                                            "await 1", "}", formatted("%s \n", (char *)*state), "end 0"),
                                .wiring = ON_ONE_PIPE);
    expect_run(p, formatted("%s\n", repeated("x", 100)), "");
}

static void a_print_on_another_log_is_no_race(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 1 {", "await 0", "printf 2 ", "cue 1", "}", "printf 1 ", "cue 0",
                                            "repeat 200 {", "err aside\n", "}", "await 1", "printf 3\n", "join"));
    expect_text(p->out, "1 2 3\n");
}

static void noise_that_comes_by_turns_goes(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = IN_TURNS("err 1 ", "err noise\n", "err 2\n"), .rules = NOISE);
    expect_run(p, "", "1 2\n");
}

static void a_hidden_fragment_does_not_take_its_threads_next_line(void **state)
{
    const char *const starts[] = {"err noise: ", formatted("err noise %s", repeated("x", 9000))};
    for (size_t i = 0; i < COUNT(starts); i++) {
        process *p = RUN_IN_NO_TIME(.argv = ACT(*state, "await 0", "err detail\n", "cue 1", "}", starts[i], "cue 0",
                                                "await 1", "err wanted\n", "join", "wait"),
                                    .rules = NOISE);
        expect_times(p->err, "detail\n", 1);
        expect_times(p->err, "wanted\n", 1);
    }
}

static void a_pools_line_shows_on_a_stdout_that_may_be_data(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 1 {", "await 0", "out noise,", "cue 1", "sleep forever", "}",
                                            "out 1,", "cue 0", "await 1", "out noise\n", "out noise\n", "end 0"),
                                .rules = NOISE);
    expect_run(p, "1,noise,noise\n", "");
}

static void each_threads_file_gets_its_own_text_of_a_line_by_turns(void **state)
{
    const char *way = *state;
    RUN_IN_NO_TIME(.argv = ACT("name main", "threads 1 {", "name worker", "await 0", formatted("%s 2\n", way), "cue 1",
                               "}", formatted("%s 1 ", way), "cue 0", "await 1", formatted("%s 3\n", way), "join"),
                   .rules = "redirect * to={thread}.log");
    expect_file(FOLDER "main.log", "1 3\n");
    expect_file(FOLDER "worker.log", "2\n");
}

static void a_process_that_cannot_answer_does_not_hold_the_others_up(void **state)
{
    process *p = START(.argv = ACT("open 9 pid", "fork {", "err held", "write 9 %p.", "sleep forever", "}", "read",
                                   "err line\n", "read"),
                       .preload = with_still_clock(library_path()));
    await_file("pid", ".");
    int child = (int)strtol(read_file("pid").data, NULL, 10);
    assert_return_code(kill(child, *(int *)*state), errno);
    await_file(formatted("/proc/%d/stat", child), *(int *)*state == SIGSTOP ? ") T " : ") Z ");
    send_text(p, "\n");
    await_err(p, "line\n");
    kill(child, SIGKILL);
}

static void a_flush_is_no_race(void **state)
{
    const char *const *ways = *state;
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 1 {", "await 0", formatted("%s 2 ", ways[0]), "cue 1", "}",
                                            formatted("%s 1 ", ways[0]), "cue 0", "repeat 20 {", ways[1], "sleep 1",
                                            "}", "await 1", formatted("%s 3\n", ways[0]), "join"),
                                .wiring = ON_ONE_PIPE);
    expect_run(p, "1 2 3\n", "");
}

static void a_fragment_stays_ahead_of_other_threads_text_that_its_thread_flushes(void **state)
{
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("threads 1 {", "printf 2\n", "}", "join", "file 2 1 ", "fflush", "file 2 3\n"),
                       .wiring = ON_ONE_PIPE);
    expect_run(p, "1 2\n3\n", "");
}

static void an_ended_threads_fragment_comes_first(void **state)
{
    /* For its sake, the thread's writers outlive the thread. */
    const char *full_buffer = formatted("err \n%s", repeated("x", 1023));
    const char *const *steps =
        joined(joined(ARGS("threads 1 {", full_buffer, "err \n"), *state),
               ARGS("}", "join", "fflush", "threads 1 {", "err aside\n", "printf second\n", "}", "join"));
    expect_contains(RUN_IN_NO_TIME(.argv = acting(steps))->out, "first second\n");
}

static void a_prompt_does_not_repair_a_hidden_line_that_another_process_cut(void **state)
{
    process *p = START(.argv = ACT("fork {", "await 0", "err detail\n", "cue 1", "}", "err noise: ", "sleep 200",
                                   "cue 0", "await 1", "read", "err wanted\n", "wait"),
                       .preload = library_path(), .rules = NOISE);
    await_err(p, "detail\n");
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_text(p, "\n");
    expect_times(finish(p)->err, "wanted\n", 1);
}

static void an_owner_that_is_stuck_on_another_log_lets_its_fragment_go(void **state)
{
    process *p = START(.argv = ACT("fork {", "await 0", "err second\n", "}", "read", "err first ", "cue 0",
                                   "repeat forever {", "printf more\n", "}"),
                       .preload = with_still_clock(library_path()));
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "first second\n");
}

static void turns_in_a_sandbox_make_no_forbidden_call(void **state)
{
    need_native("it has no seccomp");
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "await 0", "noclone", "printf 2\n", "cue 1", "sleep forever",
                                           "}", "printf 1 ", "cue 0", "await 1", "end 0"));
    expect_run(p, "1 2\n", "");
}

static void expect_whole_lines(const process *p, bytes output, int writers, size_t lines)
{
    expect_exit(p, 0);
    expect_times(output, "\n", (size_t)writers * lines);
    for (int writer = 0; writer < writers; writer++) {
        const char *label = formatted("writer %d: ", writer);
        expect_text(lines_where(output, label, true), numbered(label, lines, "\n"));
    }
}

/*
 * The state has the way to print noise, the way to print wanted lines, and a step that precedes fragments, as a flush
 * does with std::cerr.
 */
static const char *const *racing(const char *const *ways, int lines)
{
    return joined(ARGS(ways[2], formatted("repeat %d {", lines)),
                  ARGS(formatted("%s noi", ways[0]), ways[2], formatted("%s se\n", ways[0]),
                       formatted("%s writer %%t: ", ways[1]), ways[2], formatted("%s %%i\n", ways[1]), ways[2], "}"));
}

static void threads_that_race_get_whole_lines(void **state)
{
    if (!strcmp(*(const char *const *)*state, "wide"))
        need_native("the kernel cannot tell which lock its threads wait for");
    const char *const *steps = joined(joined(ARGS("threads 8 {"), racing(*state, 300)), ARGS("}", "join"));
    process *p = RUN_IN_NO_TIME(.argv = acting(steps), .rules = NOISE, .wiring = IN_ONE_FILE);
    expect_whole_lines(p, without_notes(p->out), 8, 300);
}

static void processes_that_race_get_whole_lines(void **state)
{
    const char *const *steps =
        joined(joined(ARGS("repeat 4 {", "fork {"), racing(*state, 300)), ARGS("}", "}", "wait"));
    process *p = RUN_IN_NO_TIME(.argv = acting(steps), .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_whole_lines(p, without_notes(p->out), 4, 300);
}

static void new_threads_race_after_many_turns(void **state)
{
    const char *const *turns = ARGS("threads 1 {", "repeat 200 {", "await 0", "err .", "cue 1", "}", "}",
                                    "repeat 200 {", "err .", "cue 0", "await 1", "}", "join", "err \n", "threads 4 {");
    const char *const *steps = joined(joined(turns, racing(ARGS("err", "err", "sleep 0"), 100)), ARGS("}", "join"));
    process *p = RUN_IN_NO_TIME(.argv = acting(steps), .rules = NOISE);
    expect_whole_lines(p, lines_where(without_notes(p->err), "....", false), 4, 100);
}

static void a_label_keeps_its_place_after_the_workers_have_raced(void **state)
{
    const char *const *steps = joined(joined(ARGS("threads 4 {"), racing(ARGS("err", "err", "sleep 0"), 20)),
                                      ARGS("cue 1", "await 0", "err 2\n", "cue 1", "sleep forever", "}", "repeat 4 {",
                                           "await 1", "}", "err 1 ", "cue 0", "await 1", "err 3\n", "end 0"));
    expect_contains(RUN_IN_NO_TIME(.argv = acting(steps), .rules = NOISE)->err, "\n1 2\n3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(threads_that_take_turns_keep_their_order, "write", ARGS("out", "out", "sleep 0")),
        CASE(threads_that_take_turns_keep_their_order, "printf", ARGS("printf", "printf", "sleep 0")),
        CASE(threads_that_take_turns_keep_their_order, "printf and fflush", ARGS("printf", "printf", "fflush")),
        CASE(threads_that_take_turns_keep_their_order, "putc_unlocked", ARGS("putc", "printf", "sleep 0")),
        CASE(threads_that_take_turns_keep_their_order, "printf and write", ARGS("printf", "out", "fflush")),
        CASE(threads_that_take_turns_keep_their_order, "another FILE", ARGS("file 3", "file 3", "file 3")),
        CASE(processes_that_take_turns_keep_their_order, "write", ARGS("out", "out", "sleep 0")),
        CASE(processes_that_take_turns_keep_their_order, "printf", ARGS("printf", "printf", "fflush")),
        CASE(turns_across_stdout_and_stderr_keep_their_order, "write", ARGS("out 1 ", "err 2\n", "out 3\n")),
        CASE(turns_across_stdout_and_stderr_keep_their_order, "as with cerr's tie",
             ARGS("file 2 1 ", "printf 2\n", "file 2 3\n")),
        TEST(a_handlers_text_comes_in_its_turn),
        CASE(more_partial_lines_than_a_table_holds_all_come_first, "write", "out"),
        CASE(more_partial_lines_than_a_table_holds_all_come_first, "printf", "printf"),
        TEST(a_print_on_another_log_is_no_race),
        TEST(noise_that_comes_by_turns_goes),
        CASE(a_hidden_fragment_does_not_take_its_threads_next_line, "a thread's turn", "threads 1 {"),
        CASE(a_hidden_fragment_does_not_take_its_threads_next_line, "a process's turn", "fork {"),
        TEST(a_pools_line_shows_on_a_stdout_that_may_be_data),
        CASE(each_threads_file_gets_its_own_text_of_a_line_by_turns, "write", "out"),
        CASE(each_threads_file_gets_its_own_text_of_a_line_by_turns, "printf", "printf"),
        CASE(a_process_that_cannot_answer_does_not_hold_the_others_up, "stopped", &(int){SIGSTOP}),
        CASE(a_process_that_cannot_answer_does_not_hold_the_others_up, "killed", &(int){SIGKILL}),
        CASE(threads_that_race_get_whole_lines, "write", ARGS("err", "out", "sleep 0")),
        CASE(threads_that_race_get_whole_lines, "stderr", ARGS("file 2", "file 2", "sleep 0")),
        CASE(threads_that_race_get_whole_lines, "wide stderr", ARGS("wide", "wide", "sleep 0")),
        CASE(threads_that_race_get_whole_lines, "printf", ARGS("printf", "printf", "sleep 0")),
        CASE(threads_that_race_get_whole_lines, "stderr beside printf", ARGS("file 2", "printf", "fflush")),
        CASE(threads_that_race_get_whole_lines, "with pauses", ARGS("file 2", "out", "sleep 1")),
        CASE(processes_that_race_get_whole_lines, "write", ARGS("err", "out", "sleep 0")),
        CASE(processes_that_race_get_whole_lines, "stdio", ARGS("file 2", "printf", "fflush")),
        TEST(new_threads_race_after_many_turns),
        TEST(a_label_keeps_its_place_after_the_workers_have_raced),
        CASE(a_flush_is_no_race, "stdout", ARGS("printf", "fflush")),
        CASE(a_flush_is_no_race, "stderr", ARGS("file 2", "file 2")),
        TEST(a_fragment_stays_ahead_of_other_threads_text_that_its_thread_flushes),
        CASE(an_ended_threads_fragment_comes_first, "in another FILE", ARGS("file 3 first ", "file 3")),
        CASE(an_ended_threads_fragment_comes_first, "in stdout's buffer", ARGS("printf first ")),
        TEST(a_prompt_does_not_repair_a_hidden_line_that_another_process_cut),
        TEST(an_owner_that_is_stuck_on_another_log_lets_its_fragment_go),
        TEST(turns_in_a_sandbox_make_no_forbidden_call),
    };
    return RUN_TESTS(tests);
}

/* Handlers, fork, cancellation and small stacks. */
#include "preload/common.h"

#include <sys/utsname.h>

#define BUSY_RULES NOISE "redirect \"^moved\"\nonce \"^limited \\d+\" key=shape\ndrop \"(deep|er)+ \\d+$\" from=act\n"
#define BUSY_STEPS \
    "out noise\n", "out moved\n", "out limited 1\n", "out limited 2\n", "out deeper 3\n", "out in ", "out pieces\n"

static void sigaction_reports_what_the_host_set(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("handle USR1 {", "}", "out held", "out  text\n", "out moved\n", "untouched"),
                               .rules = BUSY_RULES);
    expect_run(p, "held text\n", "");
}

static void an_ignored_signal_stays_ignored_across_exec(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("signal TERM ignore", "out a", "raise TERM", "exec {", "out b", "raise TERM",
                                           "out c", "}"));
    expect_run(p, "abc", "");
}

static void a_blocked_signal_is_left_for_the_host_to_take(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out held", "sigwait TERM", "out  on\n"));
    expect_run(p, "held on\n", "");
}

static void a_handler_may_print_in_the_middle_of_a_write(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("storm", "handlers"), .rules = NOISE);
    expect_exit(p, 0);
    expect_times(p->out, "handler\n", 300);
    bytes rest = lines_where(p->out, "handler", false);
    expect_text(rest, numbered("main ", count_of(rest, "\n"), "\n"));
    expect_lacks(p->out, "noise");
}

static void a_jump_out_of_a_handler_leaves_the_filter_working(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("storm", "jumps"), .rules = NOISE);
    expect_exit(p, 0);
    expect_match(p->out, "^end$");
    expect_lacks(p->out, "noise");
    long previous = -1;
    bytes rest = lines_where(p->out, "end\n", false);
    for (bytes line; next_line(&rest, &line);) {
        long number = strtol(line.data + strlen("main "), NULL, 10);
        expect_text(line, formatted("main %ld\n", number));
        assert_true(number > previous);
        previous = number;
    }
}

static void the_first_fragment_may_come_inside_a_handler(void **state)
{
    for (int attempt = 0; attempt < 10; attempt++)
        await_out(START_PRELOADED(.argv = HOST("storm", "first_fragment")), "from a handler");
}

static void a_handlers_fragments_are_joined_and_judged(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("handle USR1 {", "out noi", "out se\n", "out wan", "out ted\n", "}",
                                            "out a", "out \n", "raise USR1"),
                                .rules = NOISE);
    expect_run(p, "a\nwanted\n", "");
}

static void a_handler_may_print_under_qemu_which_misaligns_its_stack(void **state)
{
    need_native("it starts an emulator");
    struct utsname system;
    assert_return_code(uname(&system), errno);
    const char *const *qemu =
        ARGS(need_program(formatted("qemu-%s", system.machine)), "-E", formatted("LD_PRELOAD=%s", library_path()));
    process *p = RUN(.argv = joined(qemu, ACT("handle USR1 {", "out noise\n", "out wanted\n", "}", "out a\n",
                                              "raise USR1", "out held", "raise TERM")),
                     .rules = NOISE);
    expect_signal(p, SIGTERM);
    expect_text(p->out, "a\nwanted\nheld");
}

static void a_handlers_noise_does_not_take_the_interrupted_line_with_it(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("handle USR1 {", "out noise\n", "}", "out wan", "raise USR1", "out ted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void a_child_forked_while_a_thread_prints_can_print(void **state)
{
    /* qemu fails when the child of a threaded process starts a thread, as it does to load the rules again. */
    process *p = emulator() ? RUN_IN_NO_TIME(.argv = HOST("storm", "forks_once_settled"), .rules = NOISE)
                            : RUN_PRELOADED(.argv = HOST("storm", "forks"), .rules = NOISE);
    expect_exit(p, 0);
    expect_text(lines_where(p->out, "thread", false), numbered("child ", 40, "\n"));
    bytes rest = lines_where(p->out, "thread", true);
    long number = 0;
    for (bytes line; next_line(&rest, &line); number += 64)
        expect_text(line, formatted("thread %ld\n", number));
}

static void a_process_forks_with_no_thread_of_quietlogs(void **state)
{
    need_native("it has threads of its own");
    process *p = RUN_PRELOADED(.argv = ACT("err held", "fork {", "}", "status Threads", "wait"));
    expect_run(p, "Threads:\t1\n", "held");
    p = RUN_PRELOADED(.argv = ACT("err held", "fork _Fork {", "}", "status Threads", "wait"));
    expect_run(p, "Threads:\t1\n", "held");
}

static void a_fragment_does_not_stand_in_the_way_of_a_user_namespace(void **state)
{
    need_native("it has threads of its own");
    process *p = RUN_PRELOADED(.argv = ACT("out before ", "unshare", "out after\n", "out noise\n"), .rules = NOISE);
    expect_run(p, "before after\n", "");
}

static void printing_threads_can_be_cancelled(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("storm", *state), .rules = NOISE);
    expect_exit(p, 0);
    expect_match(p->out, "^end$");
    expect_lacks(p->out, "noise at the end");
    /* A cancellation inside printf can tear a line, with or without the library, and a torn line shows. */
    enum { CANCELLATIONS = 60 };
    assert_in_range(count_of(p->out, "noise"), 0, strcmp(*state, "cancel_printf") == 0 ? CANCELLATIONS : 0);
}

static void a_thread_whose_lines_are_all_hidden_can_be_cancelled(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "out noise\n", "cue 0", "repeat forever {", "out noise\n",
                                           "}", "}", "await 0", "join cancelled", "out end\n"),
                               .rules = NOISE);
    expect_run(p, "end\n", "");
}

static void a_thread_stuck_on_a_full_pipe_can_be_cancelled(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("threads 1 {", "repeat forever {", *state, "}", "}", "read",
                                             "join cancelled", "err cancelled\n"));
    await_full_pipe(p);
    send_text(p, "\n");
    await_err(p, "cancelled\n");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
}

static void the_smallest_thread_stack_is_enough(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 smallest {", BUSY_STEPS, "printf last\n", "}", "join"),
                               .rules = BUSY_RULES);
    expect_run(p, "limited 1\nin pieces\nlast\n", "");
    expect_file(THREAD_FILES, "moved\n");
}

static void a_deep_match_fits_the_smallest_thread_stack(void **state)
{
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("threads 1 smallest {", "fill 1 600", "out y\n", "out wanted\n", "}", "join"),
                       .rules = "drop \"^(x|z)*y$\"");
    expect_run(p, "wanted\n", "");
}

static void a_small_alternate_stack_is_enough(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("handle USR1 altstack {", BUSY_STEPS, "}", "raise USR1"), .rules = BUSY_RULES);
    expect_run(p, "limited 1\nin pieces\n", "");
    expect_file(THREAD_FILES, "moved\n");
}

static void printf_in_a_threaded_host_fits_a_small_alternate_stack(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "printf first\n", "}", "join", "handle USR1 altstack {",
                                           "printf noise\n", "printf last\n", "}", "raise USR1"),
                               .rules = NOISE);
    expect_run(p, "first\nlast\n", "");
}

static void a_stack_overflow_can_still_be_reported(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("handle SEGV once altstack {", "err overflow", "}", "out held", "overflow"));
    expect_signal(p, SIGSEGV);
    expect_text(p->out, "held");
    expect_contains(p->err, "overflow");
}

static void many_jumps_in_a_row_leave_the_filter_working(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 10 {", "escape USR1", "}", "out noise\nwanted\n"), .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void a_fragment_shows_after_a_probe_that_jumped_out_of_sigill(void **state)
{
    await_out(START_PRELOADED(.argv = ACT("escape ILL", "deep {", "out Loading", "sleep forever", "}")), "Loading");
}

static void exit_in_a_handler_keeps_the_lines_that_printf_had_taken(void **state)
{
    for (int attempt = 0; attempt < 20; attempt++) {
        process *p = RUN_PRELOADED(.argv = HOST("storm", "exit_in_printf"), .wiring = IN_FILES);
        expect_exit(p, 0);
        expect_contains(p->out, formatted("main %ld\n", strtol(captured(p->err, "printed ([0-9]+)"), NULL, 10) - 1));
    }
}

static void a_handler_finds_stdout_free_during_calls_that_take_no_lock(void **state)
{
    expect_run(RUN_PRELOADED(.argv = HOST("storm", "locks_in_unlocked_calls"), .rules = NOISE), "end\n", "");
}

static void a_handler_finds_stdout_free_during_putc_in_the_only_thread(void **state)
{
    expect_run(RUN_PRELOADED(.argv = HOST("storm", "locks_in_lone_putc"), .rules = "drop \"noise\" from=storm"),
               "end\n", "");
}

static void other_threads_print_on_after_a_handler_has_left_stdio(void **state)
{
    const char *const *how = *state;
    expect_run(RUN_PRELOADED(.argv = HOST("escapes", how[0], how[1]), .rules = NOISE, .wiring = IN_FILES), "wanted\n",
               "");
}

static void a_tiny_alternate_stack_does_not_turn_sigterm_into_a_crash(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("altstack", "out held 12", "raise TERM"), .rules = BUSY_RULES);
    expect_signal(p, SIGTERM);
    expect_text(p->out, "held 12");
}

static void a_handler_may_fork_and_its_child_print(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("handle USR1 {", "fork {", "out noise\n", "out child", "}", "wait", "}",
                                           "out held ", "raise USR1"),
                               .rules = NOISE);
    expect_run(p, "held child", "");
}

static void a_threads_destructors_may_still_print(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 1 {", "out first\n", "destructor {", "out noi", "out se\n",
                                            "out last", "}", "}", "join", "raise KILL"),
                                .rules = NOISE);
    expect_signal(p, SIGKILL);
    expect_text(p->out, "first\nlast");
}

static void fork_does_not_deadlock_against_a_thread_that_flushes_everything(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("storm", "fork_and_flush"), .rules = NOISE);
    expect_run(p, "end\n", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sigaction_reports_what_the_host_set),
        TEST(an_ignored_signal_stays_ignored_across_exec),
        TEST(a_blocked_signal_is_left_for_the_host_to_take),
        TEST(a_handler_may_print_in_the_middle_of_a_write),
        TEST(a_jump_out_of_a_handler_leaves_the_filter_working),
        TEST(the_first_fragment_may_come_inside_a_handler),
        TEST(a_handlers_fragments_are_joined_and_judged),
        TEST(a_handler_may_print_under_qemu_which_misaligns_its_stack),
        TEST(a_handlers_noise_does_not_take_the_interrupted_line_with_it),
        TEST(a_child_forked_while_a_thread_prints_can_print),
        TEST(a_process_forks_with_no_thread_of_quietlogs),
        TEST(a_fragment_does_not_stand_in_the_way_of_a_user_namespace),
        TEST(a_thread_whose_lines_are_all_hidden_can_be_cancelled),
        TEST(the_smallest_thread_stack_is_enough),
        TEST(a_deep_match_fits_the_smallest_thread_stack),
        TEST(a_small_alternate_stack_is_enough),
        TEST(printf_in_a_threaded_host_fits_a_small_alternate_stack),
        TEST(a_stack_overflow_can_still_be_reported),
        TEST(many_jumps_in_a_row_leave_the_filter_working),
        TEST(a_fragment_shows_after_a_probe_that_jumped_out_of_sigill),
        TEST(exit_in_a_handler_keeps_the_lines_that_printf_had_taken),
        TEST(a_handler_finds_stdout_free_during_calls_that_take_no_lock),
        TEST(a_handler_finds_stdout_free_during_putc_in_the_only_thread),
        CASE(other_threads_print_on_after_a_handler_has_left_stdio, "throw from fputs", ARGS("throw", "fputs")),
        CASE(other_threads_print_on_after_a_handler_has_left_stdio, "throw from fflush", ARGS("throw", "fflush")),
        CASE(other_threads_print_on_after_a_handler_has_left_stdio, "jump", ARGS("jump", "fflush_unlocked")),
        TEST(a_tiny_alternate_stack_does_not_turn_sigterm_into_a_crash),
        TEST(a_handler_may_fork_and_its_child_print),
        TEST(a_threads_destructors_may_still_print),
        TEST(fork_does_not_deadlock_against_a_thread_that_flushes_everything),
        CASE(printing_threads_can_be_cancelled, "write", "cancel_write"),
        CASE(printing_threads_can_be_cancelled, "printf", "cancel_printf"),
        CASE(a_thread_stuck_on_a_full_pipe_can_be_cancelled, "write", "out line\n"),
        CASE(a_thread_stuck_on_a_full_pipe_can_be_cancelled, "printf", "printf line\n"),
    };
    return RUN_TESTS(tests);
}

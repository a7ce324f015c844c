/* A byte is refused before it is judged, or accepted for good. */
#include "preload/common.h"

#define REFUSED(text) formatted("refused %d 1 %s", EAGAIN, text)

/* Its stdout is full and does not block. It says "done" on stderr where the steps do. */
static process *start_clogged(const char *rules, const char *const *steps)
{
    process *p = START(.argv = acting(joined(ARGS("nonblocking 1", "read"), steps)),
                       .preload = with_still_clock(library_path()), .rules = rules);
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "done\n");
    return p;
}

static void let_finish(process *p)
{
    neglect_out(p, false);
    send_text(p, "\n");
    expect_exit(finish(p), 0);
}

static void a_judged_line_is_accepted_and_the_next_is_refused_unjudged(void **state)
{
    process *p = start_clogged("once \"first\"\nonce \"second\"",
                               ARGS("out first\n", REFUSED("second\n"), "err done\n", "read", "writable 1",
                                    "threads 1 {", "out second\n", "}", "join"));
    let_finish(p);
    expect_contains(p->out, "first\nsecond\n");
    expect_times(p->out, "first", 1);
    expect_times(p->out, "second", 1);
}

static void the_backlog_goes_out_while_the_host_sleeps(void **state)
{
    process *p = start_clogged(NOISE, ARGS("out noise\nwanted\n", "err done\n", "sleep forever"));
    neglect_out(p, false);
    await_out(p, "wanted\n");
}

static void the_backlog_waits_for_a_slow_reader_at_exit(void **state)
{
    process *p = start_clogged(NOISE, ARGS("out wan", "out ted\n", "err done\n"));
    read_for_ms(p, 1500);
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_times(p->out, "wanted\n", 1);
}

static void a_host_that_gives_up_after_a_refusal_can_end(void **state)
{
    process *p = start_clogged(NOISE, ARGS("out wan", "out ted\n", REFUSED("more\n"), "err done\n"));
    await_exit(p);
    expect_exit(p, 0);
}

static void closing_the_stream_neither_blocks_nor_loses_the_backlog(void **state)
{
    process *p = start_clogged(NOISE, ARGS("out wan", "out ted\n", *state, "err done\n", "read"));
    neglect_out(p, false);
    await_out(p, "wanted\n");
    let_finish(p);
}

static void the_backlog_stays_ahead_of_a_running_worker(void **state)
{
    process *p = start_clogged(NOISE, ARGS("fork {", "await 0", REFUSED("second\n"), "err done\n", "writable 1",
                                           "out second\n", "}", "out fir", "out st\n", "cue 0", "wait", "read"));
    let_finish(p);
    expect_contains(p->out, "first\nsecond\n");
}

static void the_backlog_stays_ahead_of_a_new_child(void **state)
{
    process *p = start_clogged(
        NOISE, ARGS("out parent ", "err done\n", "fork {", "writable 1", "out child\n", "}", "wait", "read"));
    read_for_ms(p, 100);
    let_finish(p);
    expect_contains(p->out, "parent child\n");
}

static void a_stuck_stream_does_not_keep_the_host_from_forking(void **state)
{
    process *p = start_clogged(NOISE, ARGS("out parent", "fork {", "}", "wait", "err done\n", "read"));
    let_finish(p);
    expect_times(p->out, "parent", 1);
}

static void the_backlog_outlasts_a_fork_while_the_host_has_yet_to_retry(void **state)
{
    process *p = start_clogged(NOISE, ARGS("out wan", "out ted\n", REFUSED("more\n"), "fork {", "}", "wait", THREADED,
                                           "sleep 1200", "err done\n", "read", "writable 1", "out more\n"));
    let_finish(p);
    expect_contains(p->out, "wanted\nmore\n");
    expect_times(p->out, "wanted", 1);
}

static void a_threaded_hosts_fflush_is_refused_while_text_waits(void **state)
{
    start_clogged(NOISE, ARGS(THREADED, "printf a\nb", "fflush", "printf \nc", formatted("unflushable %d", EAGAIN),
                              "err done\n"));
}

static void a_backlog_on_a_stream_that_blocks_holds_up_no_other_log(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("handle USR1 {", "}", "open 9 steps", "read",
                                    formatted("out %snoise\nend\n", repeated("a line\n", 15000)), "err accepted\n",
                                    "read", "sleep 100", "dup 2 8", "close 8", "dup 9 2", "write 9 done", "read"),
                        .rules = NOISE);
    neglect_out(p, true);
    send_text(p, "\n");
    await_full_pipe(p);
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_signal(p, SIGUSR1);
    await_err(p, "accepted\n");
    char some[8192];
    assert_true(read(p->captures[0].fd, some, sizeof some) > 0);
    send_text(p, "\n");
    await_file("steps", "done");
}

static void a_host_with_no_timer_is_refused_rather_than_blocked(void **state)
{
    need_native("it has no seccomp");
    process *p = start_clogged(NOISE, ARGS("noclone", "out noise\nfirst\n", REFUSED("noise\nwanted\n"), "err done\n",
                                           "read", "writable 1", "out noise\nwanted\n"));
    let_finish(p);
    expect_contains(p->out, "first\nwanted\n");
    expect_lacks(p->out, "noise");
}

static void data_is_never_accepted_ahead_of_the_stream(void **state)
{
    process *p = start_clogged(NOISE, ARGS("err done\n", "insist 9000 a row of data %0\n", "insist 1 the end"));
    await_err(p, "took 0\n");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_times(p->out, "a row of data ", 9000);
    assert_memory_equal(p->out.data + p->out.length - strlen("the end"), "the end", strlen("the end"));
}

static void a_huge_write_is_not_all_taken_into_the_backlog(void **state)
{
    process *p = start_clogged(NOISE, ARGS("err done\n", "insist 200000 a result\n"));
    await_err(p, "took ");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    assert_in_range(strtol(captured(p->err, "took ([0-9]+)"), NULL, 10), 1, 300 * 1000);
    expect_times(p->out, "a result\n", 200000);
}

static void a_second_screen_does_not_overtake_the_backlog(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("nonblocking 1", "open 2 steps", "insist 20000 a result\n",
                                             "insist 1 \x1b[?1049h", "write 2 done"),
                                 .wiring = ON_PTY);
    await_file("steps", "took 0\n");
    expect_exit(finish(p), 0);
    expect_text(p->out, formatted("%s\x1b[?1049h", repeated("a result\n", 20000)));
}

/* Its stdout is full, and blocks. The signal comes in the write that blocks first. */
static process *start_interrupted(int signal, const char *rules, const char *const *steps)
{
    need_native("its own locks put the host to sleep too");
    process *p = START(.argv = acting(joined(
                           ARGS(formatted("handle %d interrupting {", signal), "}", "read", "err start\n"), steps)),
                       .preload = with_still_clock(library_path()), .rules = rules);
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "start\n");
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_signal(p, signal);
    return p;
}

static void a_host_that_is_told_to_end_does_not_wait_for_a_stuck_reader(void **state)
{
    process *p = start_interrupted(SIGTERM, NOISE, ARGS("out step 1", "out \nstep 2\nstep", *state, "end 3"));
    await_exit(p);
    expect_exit(p, 3);
}

static void a_signal_ends_a_flush_whose_first_lines_have_gone(void **state)
{
    need_native("its own locks put the host to sleep too");
    process *p =
        START_PRELOADED(.argv = ACT(formatted("handle %d interrupting {", SIGTERM), "}", "read",
                                    formatted("fputs %s", repeated("a result\n", 14000)), "err done\n", "end 3"));
    neglect_out(p, true);
    send_text(p, "\n");
    await_full_pipe(p);
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_signal(p, SIGTERM);
    await_exit(p);
    expect_exit(p, 3);
}

static void a_handler_that_changes_its_flags_has_still_interrupted(void **state)
{
    const char *const *steps = ARGS("out the ", "out first\n", formatted("handle %d interrupting {", SIGUSR2),
                                    formatted("handle %d {", SIGUSR2), "}", "}", "err waits\n",
                                    formatted("refused %d 1 second\n", EINTR), "err done\n", "sleep forever");
    process *p = start_interrupted(SIGUSR1, NOISE, steps);
    await_err(p, "waits\n");
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_signal(p, SIGUSR2);
    await_err(p, "done\n");
}

static void an_old_signal_does_not_shorten_the_wait_at_exit(void **state)
{
    const char *const *steps = ARGS(formatted("handle %d {", SIGHUP), "}", formatted("raise %d", SIGHUP), "out the ",
                                    "out result\n", "err done\n");
    process *p = start_interrupted(SIGUSR1, NOISE, steps);
    await_err(p, "done\n");
    read_for_ms(p, 1500);
    neglect_out(p, false);
    expect_times(finish(p)->out, "the result\n", 1);
}

static void a_signal_interrupts_the_wait_behind_another_thread(void **state)
{
    process *p =
        start_interrupted(SIGUSR1, NOISE,
                          ARGS("out the ", "out first\n", "threads 1 {", "cue 0", "out second\n", "}", "await 0",
                               "settle", formatted("handle %d interrupting {", SIGALRM), "}", "storm",
                               formatted("refused %d 1 third\n", EINTR), "err done\n", "sleep forever"));
    await_err(p, "done\n");
}

/* `python -u` retries after EINTR, but ignores a short count. */
static void an_interrupted_write_is_accepted_whole_and_outlasts_a_slow_reader(void **state)
{
    const char *text = formatted("out first\n%s", repeated(*state, 2000));
    process *p = start_interrupted(SIGUSR1, NOISE "once \"first\"", ARGS("out the ", text, "err done\n"));
    await_err(p, "done\n");
    read_for_ms(p, 1500);
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_times(p->out, "the first\n", 1);
    expect_times(p->out, "a result\n", 2000);
}

static void a_handler_that_exits_does_not_send_the_backlog_twice(void **state)
{
    const char *text = formatted("out %s", numbered("result ", 9000, "\n"));
    process *p = start_interrupted(
        SIGUSR1, NOISE,
        ARGS(text, formatted("handle %d {", SIGUSR2), "err exits\n", "end 0", "}", "err done\n", "out last\n"));
    await_err(p, "done\n");
    char some[16384];
    assert_int_equal(read(p->captures[0].fd, some, sizeof some), sizeof some);
    await_full_pipe(p);
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_signal(p, SIGUSR2);
    await_err(p, "exits\n");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_text(lines_where(p->out, "result", true), text + strlen("out "));
}

static void abort_does_not_wait_for_a_thread_that_is_stuck_with_the_backlog(void **state)
{
    const char *const *steps = ARGS("read", formatted("fputs %s", repeated("x", 4200)), "threads 1 {", "out a piece ",
                                    "cue 0", "sleep forever", "}", "await 0", "threads 1 {", "cue 1", "out a line\n",
                                    "}", "await 1", "sleep 400", "abort");
    process *p = START_PRELOADED(.argv = acting(steps));
    clog_out(p);
    send_text(p, "\n");
    await_exit(p);
    expect_signal(p, SIGABRT);
}

static void a_watchdog_can_start_a_child_though_the_log_is_stuck(void **state)
{
    need_native("it cannot fork beside another thread");
    process *p = START(.argv = ACT("read", "threads 1 {", "out epoch 3", "cue 0", "sleep forever", "}", "await 0",
                                   "fork {", "}", "wait", "err done\n", "read"),
                       .preload = with_still_clock(library_path()));
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "done\n");
    let_finish(p);
    expect_times(p->out, "epoch 3", 1);
}

static void a_signal_only_cuts_a_large_fwrite_short(void **state)
{
    const char *text = repeated("a result\n", 14000);
    process *p = START_PRELOADED(.argv = ACT("handle USR1 interrupting {", "err signal\n", "}", "read",
                                             formatted("fputs %s", text)));
    neglect_out(p, true);
    send_text(p, "\n");
    await_full_pipe(p);
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_signal(p, SIGUSR1);
    await_err(p, "signal\n");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_text(p->out, text);
}

static void a_stuck_log_does_not_hold_up_a_write_to_another(void **state)
{
    process *p = START(.argv = ACT("read", THREADED, "printf step 1\nwaiting", "threads 1 {", "cue 0", "fflush", "}",
                                   "await 0", "settle", "err the watchdog barks\n", "sleep forever"),
                       .preload = with_still_clock(library_path()));
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "the watchdog barks\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_judged_line_is_accepted_and_the_next_is_refused_unjudged),
        TEST(the_backlog_goes_out_while_the_host_sleeps),
        TEST(the_backlog_waits_for_a_slow_reader_at_exit),
        TEST(a_host_that_gives_up_after_a_refusal_can_end),
        CASE(closing_the_stream_neither_blocks_nor_loses_the_backlog, "close", "close 1"),
        CASE(closing_the_stream_neither_blocks_nor_loses_the_backlog, "dup2", "open 1 other"),
        TEST(the_backlog_stays_ahead_of_a_running_worker),
        TEST(the_backlog_stays_ahead_of_a_new_child),
        TEST(a_stuck_stream_does_not_keep_the_host_from_forking),
        TEST(the_backlog_outlasts_a_fork_while_the_host_has_yet_to_retry),
        TEST(a_threaded_hosts_fflush_is_refused_while_text_waits),
        TEST(a_host_with_no_timer_is_refused_rather_than_blocked),
        TEST(a_backlog_on_a_stream_that_blocks_holds_up_no_other_log),
        TEST(data_is_never_accepted_ahead_of_the_stream),
        TEST(a_huge_write_is_not_all_taken_into_the_backlog),
        TEST(a_second_screen_does_not_overtake_the_backlog),
        CASE(a_host_that_is_told_to_end_does_not_wait_for_a_stuck_reader, "write", "sleep 0"),
        CASE(a_host_that_is_told_to_end_does_not_wait_for_a_stuck_reader, "stdio's last flush", "printf 3\n"),
        TEST(a_signal_ends_a_flush_whose_first_lines_have_gone),
        TEST(a_handler_that_changes_its_flags_has_still_interrupted),
        TEST(an_old_signal_does_not_shorten_the_wait_at_exit),
        TEST(a_signal_interrupts_the_wait_behind_another_thread),
        CASE(an_interrupted_write_is_accepted_whole_and_outlasts_a_slow_reader, "untouched", "a result\n"),
        CASE(an_interrupted_write_is_accepted_whole_and_outlasts_a_slow_reader, "with noise", "a result\nnoise\n"),
        TEST(a_handler_that_exits_does_not_send_the_backlog_twice),
        TEST(abort_does_not_wait_for_a_thread_that_is_stuck_with_the_backlog),
        TEST(a_watchdog_can_start_a_child_though_the_log_is_stuck),
        TEST(a_signal_only_cuts_a_large_fwrite_short),
        TEST(a_stuck_log_does_not_hold_up_a_write_to_another),
    };
    return RUN_TESTS(tests);
}

/* Flushed text arrives, and in its order: slow readers, thread pools, full buffers and refused writes. */
#include "preload/common.h"

#include <sys/socket.h>
#include <sys/un.h>

#define THREADED "threads 1 {", "}", "join"

static void every_route_flushes_a_threaded_hosts_text(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(THREADED, "printf line\n", *state, "raise KILL"));
    expect_text(p->out, "line\n");
}

static void every_route_flushes_a_buffer_that_is_exactly_full(void **state)
{
    const char *text = formatted("%sthe end!", repeated("1234567\n", 511));
    await_out(START_PRELOADED(.argv = ACT(formatted("fputs %s", text), *state, "sleep forever")), text);
    /* Nothing tells libc's own fflush(NULL) of a buffer that was filled to the brim from its overflowing. */
    if (!strstr(*state, "libc"))
        await_out(START_PRELOADED(.argv = ACT(formatted("putc %s", text), *state, "sleep forever")), text);
}

static void unfinished_text_waits_for_a_slow_reader(void **state)
{
    process *p = START_PRELOADED(.argv = acting(joined(ARGS(THREADED, "read"), *state)));
    clog_out(p);
    send_text(p, "\n");
    read_for_ms(p, 400);
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_times(p->out, "wanted", 1);
}

static void text_that_no_hook_saw_goes_with_the_text_before_it(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "await 0", "printf noi", "putc se\n", "}", "printf wan",
                                           "putc te", "cue 0", "join", "printf d\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void threads_are_told_apart_where_stdio_takes_no_lock(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("ownlock", "fputs wan", "threads 1 {", "fputs noi", "fputs se\n", "}",
                                           "join", "fputs ted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void text_stays_with_a_thread_that_libc_started(void **state)
{
    expect_run(RUN_PRELOADED(.argv = HOST("storm", "unseen_thread"), .rules = NOISE), "wanted\n", "");
}

static void an_ended_threads_last_words_stay_in_their_place(void **state)
{
    expect_run(RUN_PRELOADED(.argv = ACT("threads 1 {", "printf first ", "}", "join", "printf second\n")),
               "first second\n", "");
}

static void a_threaded_hosts_line_reaches_its_file_at_once(void **state)
{
    RUN_PRELOADED(.argv = ACT(THREADED, "printf moved\n", "raise KILL"), .rules = "redirect \"moved\" to=moved.log");
    expect_file(FOLDER "moved.log", "moved\n");
}

/* Two threads that live on take turns, as a pool's do. */
#define IN_TURNS(first, second, third) \
    ACT("threads 1 {", "await 0", second, "cue 1", "sleep forever", "}", first, "cue 0", "await 1", third, "end 0")

static void a_pools_writes_keep_their_order_on_a_stdout_that_stands_apart(void **state)
{
    expect_run(RUN_PRELOADED(.argv = IN_TURNS("out 1,", "out name,", "out 2\n")), "1,name,2\n", "");
}

static void a_line_of_several_threads_pieces_shows_there(void **state)
{
    expect_run(RUN_IN_NO_TIME(.argv = IN_TURNS("out 1,", "out noise\n", "out noise\n"), .rules = NOISE), "1,noise\n",
               "");
}

static void pieces_are_joined_by_thread_where_rules_tell_threads_apart(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = IN_TURNS("out wan", "out noise\n", "out ted\n"), .rules = NOISE "once \"x\" per=thread");
    expect_run(p, "wanted\n", "");
}

static void a_large_reply_is_out_while_another_thread_waits_for_the_next_request(void **state)
{
    const char *reply = formatted("Content-Length: 5000\r\n\r\n%s", repeated("x", 5000));
    await_out(START_PRELOADED(.argv = ACT("threads 1 {", "cue 0", "read", "}", "await 0", "settle",
                                          formatted("out %s", reply), "join")),
              reply);
}

static void what_only_looked_like_a_full_buffer_does_not_wait_for_ever(void **state)
{
    const char *text = formatted("%sthe end", repeated("row\n", 1200));
    await_out(START_PRELOADED(.argv = ACT(formatted("out %s", text), "sleep forever")), text);
}

static const struct sockaddr_un packets = {AF_UNIX, "packets"};

static void print_into_packets(void)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (connect(fd, (const struct sockaddr *)&packets, sizeof packets) == 0)
        dup2(fd, STDOUT_FILENO);
}

static void a_write_of_whole_lines_stays_one_write(void **state)
{
    static char packet[100000];
    const char *text = formatted("%s%s\n%s", repeated("a row\n", 5000), repeated("x", 20000), repeated("b\n", 9000));
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    assert_return_code(bind(fd, (const struct sockaddr *)&packets, sizeof packets), errno);
    expect_exit(RUN_PRELOADED(.argv = ACT(formatted("out %s", text)), .prepare = print_into_packets), 0);
    assert_int_equal(recv(fd, packet, sizeof packet, MSG_DONTWAIT), strlen(text));
    close(fd);
}

static void a_refused_line_may_be_retried_by_another_thread(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("nonblocking 1", "read", formatted("refused %d 1 just once\n", EAGAIN),
                                             "err refused\n", "read", "threads 1 {", "out just once\n", "}", "join"),
                                 .rules = "once \"just\"");
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "refused\n");
    neglect_out(p, false);
    await_out(p, repeated("\n", 4096));
    send_text(p, "\n");
    expect_exit(finish(p), 0);
    expect_times(p->out, "just once\n", 1);
}

static void a_newline_is_not_taken_for_another_threads_retry(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("nonblocking 1", "read", "threads 1 {", formatted("refused %d 1 \n", EAGAIN), "}",
                                    "join", "err refused\n", "read", "out noise", "out \n", "out wanted\n"),
                        .rules = NOISE);
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "refused\n");
    neglect_out(p, false);
    await_out(p, repeated("\n", 4096));
    send_text(p, "\n");
    expect_exit(finish(p), 0);
    expect_times(p->out, "wanted\n", 1);
}

static void a_retry_by_another_thread_stays_behind_the_start_of_its_line(void **state)
{
    process *p = START(.argv = ACT("nonblocking 1", "open 9 steps", "read", "out first ", "threads 1 {", "out other ",
                                   "}", "join", formatted("refused %d 1 second\n", EAGAIN), "write 9 refused",
                                   "until go", "threads 1 {", "out second\n", "}", "join"),
                       .preload = with_still_clock(library_path()), .wiring = ON_ONE_PIPE);
    clog_out(p);
    send_text(p, "\n");
    await_file("steps", "refused");
    neglect_out(p, false);
    await_out(p, "other ");
    write_file("go", "");
    expect_exit(finish(p), 0);
    expect_contains(p->out, "first second\n");
}

static void retries_that_begin_alike_are_told_apart(void **state)
{
    const char *shorter = "same\n";
    const char *longer = "same\nand more\n";
    /* The second write continues a piece, so it is not taken for the first one's retry. */
    process *p = START(.argv = ACT("nonblocking 1", "read", formatted("refused %d 1 %s", EAGAIN, longer), "out the ",
                                   formatted("refused %d 1 %s", EAGAIN, shorter), "err refused\n", "read",
                                   formatted("out %s", shorter), "out noise\n", formatted("out %s", longer)),
                       .preload = with_still_clock(library_path()), .rules = NOISE);
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "refused\n");
    neglect_out(p, false);
    await_out(p, "the ");
    send_text(p, "\n");
    expect_exit(finish(p), 0);
    expect_contains(p->out, "the same\nsame\nand more\n");
}

static void a_piece_stays_ahead_of_a_direct_write_though_a_full_buffer_continues_it(void **state)
{
    const char *block = repeated("x", 4096);
    process *p = RUN_IN_NO_TIME(.argv = acting(
                                    joined(*state, ARGS("out first ", formatted("fputs %sy", block), "out second\n"))));
    expect_run(p, formatted("first %ssecond\ny", block), "");
}

static void a_line_that_a_full_buffer_continues_is_judged_whole(void **state)
{
    const char *block = repeated("x", 4200);
    process *p = START(.argv = ACT("out first ", formatted("fputs wanted %s", block), "sleep 300", "printf noise\n"),
                       .preload = library_path(), .rules = "keep \"wanted\"\n" NOISE, .wiring = ON_ONE_PIPE);
    finish(p);
    expect_contains(p->out, "xnoise\n");
}

static void a_direct_write_costs_a_kept_line_nothing(void **state)
{
    const char *const *ends = *state;
    process *p = RUN_IN_NO_TIME(.argv = ACT(formatted("out %s ", ends[0]), formatted("fputs %s", repeated("x", 4200)),
                                            "out direct\n", formatted("printf %s\n", ends[1])),
                                .rules = "keep \"wanted\"\n" NOISE, .wiring = ON_ONE_PIPE);
    expect_times(p->out, "x", 4200);
    expect_times(p->out, "wanted", 1);
    expect_times(p->out, "noise", 1);
}

static void a_direct_piece_between_its_halves_costs_a_kept_line_nothing(void **state)
{
    const char *const *ends = *state;
    process *p =
        RUN_IN_NO_TIME(.argv = acting(joined(ends + 2, ARGS(formatted("fputs %s %s", ends[0], repeated("x", 4200)),
                                                            "out direct ", formatted("printf %s\n", ends[1])))),
                       .rules = "keep \"wanted\"\n" NOISE, .wiring = ON_ONE_PIPE);
    expect_times(p->out, "x", 4200);
    expect_times(p->out, "direct", 1);
    expect_times(p->out, "wanted", 1);
    expect_times(p->out, "noise", 1);
}

static void a_line_that_a_direct_write_cuts_is_whole_in_its_file(void **state)
{
    const char *const *rules_and_file = *state;
    const char *block = repeated("x", 4200);
    RUN_IN_NO_TIME(.argv = ACT("out first ", formatted("fputs %s", block), "out direct\n", "printf end\n"),
                   .rules = rules_and_file[0], .wiring = ON_ONE_PIPE);
    expect_text(read_files(rules_and_file[1]), formatted("first %send\n", block));
}

static void a_moved_line_that_a_direct_write_cuts_may_yet_be_kept(void **state)
{
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("out moved ", formatted("fputs %s", repeated("x", 4200)), *state, "printf wanted\n"),
                       .rules = "keep \"wanted\"\nredirect \"moved\"", .wiring = ON_ONE_PIPE);
    expect_contains(p->out, formatted("moved %swanted\n", repeated("x", 4200)));
}

static void the_start_that_a_cut_spares_stays_ahead_of_a_direct_write(void **state)
{
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("out wanted: ", formatted("fputs noise%s", repeated("x", 4200)), "out direct\n"),
                       .rules = "cut \"noise\"", .wiring = ON_ONE_PIPE);
    expect_contains(p->out, "wanted: direct\n");
}

static void a_flush_with_no_second_half_does_not_cut_a_direct_line(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT(formatted("fputs noise %s", repeated("x", 4090)), "out result ", "fflush",
                                            "out 42\n"),
                                .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_text(p->out, "result 42\n");
}

static void text_that_waits_behind_a_hidden_line_is_not_given_up(void **state)
{
    process *p = START(.argv = ACT("nonblocking 1", "open 9 steps", "read", "out noise", "threads 1 {", "out wanted",
                                   "}", "join", "out \n", "write 9 ending"),
                       .preload = with_still_clock(library_path()), .rules = NOISE, .wiring = ON_ONE_PIPE);
    clog_out(p);
    send_text(p, "\n");
    await_file("steps", "ending");
    read_for_ms(p, 1500);
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_times(p->out, "wanted", 1);
}

static void a_threaded_hosts_fflush_is_refused_while_text_waits(void **state)
{
    process *p = START(.argv = ACT(THREADED, "nonblocking 1", "read", "printf a\nb", "fflush", "printf \nc",
                                   formatted("unflushable %d", EAGAIN), "err refused\n"),
                       .preload = with_still_clock(library_path()));
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "refused\n");
}

#define LARGE(last_words) formatted("err %s%s", repeated("a line\n", 700), last_words)

static void a_large_write_does_not_continue_another_threads_noise(void **state)
{
    const char *wanted = formatted("err wanted\n%s", repeated("a line\n", 700));
    expect_times(RUN_PRELOADED(.argv = IN_TURNS(LARGE("noise"), wanted, "err \n"), .rules = NOISE)->err, "wanted", 1);
}

static void a_handlers_noise_does_not_continue_a_large_write(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("handle USR1 {", "err noise\n", "}", LARGE("wanted"), "raise USR1"), .rules = NOISE);
    expect_times(p->err, "wanted", 1);
}

static void the_tail_of_a_handlers_large_write_outlasts_a_fatal_signal(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("handle USR1 {", LARGE("wanted"), "raise TERM", "}", "raise USR1"));
    expect_times(p->err, "wanted", 1);
}

static void the_tail_of_a_handlers_large_write_goes_out_as_the_handler_returns(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("handle USR1 {", LARGE("wanted"), "}", "raise USR1", "err  after\n"));
    expect_contains(p->err, "wanted after\n");
}

static void the_tail_of_a_large_write_stays_ahead_of_printf(void **state)
{
    const char *lines = repeated("a line\n", 700);
    process *p = RUN_PRELOADED(.argv = ACT(formatted("out %sfirst ", lines), "printf second\n"), .wiring = ON_ONE_PIPE);
    expect_run(p, formatted("%sfirst second\n", lines), "");
}

static void a_piece_stays_behind_its_lines_while_another_thread_flushes_them(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("handle USR1 {", "write 9 handling", "cue 1", "await 2", "}", "open 9 steps",
                                    "read", "threads 1 {", "printf first\nsecond", "cue 0", "await 1", "err aside\n",
                                    "cue 2", "}", "await 0", "write 9 flushing", "fflush", "join"),
                        .rules = NOISE, .wiring = ON_ONE_PIPE);
    clog_out(p);
    send_text(p, "\n");
    await_file("steps", "flushing");
    await_file(formatted("/proc/%d/stat", p->pid), ") S ");
    send_signal(p, SIGUSR1);
    await_file("steps", "handling");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_contains(p->out, "first\nsecond");
}

static void a_threaded_hosts_tail_goes_out_before_fork(void **state)
{
    const char *block = repeated("x", 4096);
    process *p =
        RUN_PRELOADED(.argv = ACT(THREADED, formatted("fputs %s", block), "fork {", "out child\n", "}", "wait"));
    expect_run(p, formatted("%schild\n", block), "");
}

static void accepted_lines_outlast_a_fork_while_the_host_has_yet_to_retry(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("nonblocking 1", "read", "out wan", formatted("refused %d 1 ted\n", EAGAIN),
                                    "fork {", "}", "wait", "threads 1 {", "err thread\n", "}", "join", "sleep 1200",
                                    "err later\n", "read", "out ted\n"));
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "later\n");
    neglect_out(p, false);
    await_out(p, "wan");
    send_text(p, "\n");
    expect_exit(finish(p), 0);
    expect_times(p->out, "wanted\n", 1);
}

static void a_piece_on_a_full_stream_that_does_not_block_stays_ahead_of_a_child(void **state)
{
    process *p = START(.argv = ACT("nonblocking 1", "read", "out parent ", "err forking\n", "fork {", "writable 1",
                                   "out child\n", "}", "wait"),
                       .preload = with_still_clock(library_path()));
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "forking\n");
    read_for_ms(p, 100);
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_contains(p->out, "parent child\n");
}

static void a_stuck_stream_that_does_not_block_does_not_keep_the_host_from_forking(void **state)
{
    process *p =
        START(.argv = ACT("nonblocking 1", "read", "out parent", "fork {", "}", "wait", "err forked\n", "read"),
              .preload = with_still_clock(library_path()));
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "forked\n");
    neglect_out(p, false);
    send_text(p, "\n");
    expect_exit(finish(p), 0);
    expect_times(p->out, "parent", 1);
}

static void an_ended_threads_large_text_is_not_joined_to_noise(void **state)
{
    const char *text = formatted("%sthe end", repeated("row\n", 1200));
    expect_run(RUN_PRELOADED(.argv = ACT("threads 1 {", formatted("err %s", text), "}", "join", "err noise\n"),
                             .rules = NOISE),
               "", text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_route_flushes_a_threaded_hosts_text, "fflush_unlocked", "fflush unlocked all"),
        CASE(every_route_flushes_a_threaded_hosts_text, "fcloseall", "fflush fcloseall"),
        CASE(every_route_flushes_a_threaded_hosts_text, "libc's own fflush", "fflush libc all"),
        CASE(every_route_flushes_a_buffer_that_is_exactly_full, "fflush", "fflush"),
        CASE(every_route_flushes_a_buffer_that_is_exactly_full, "fflush_unlocked", "fflush unlocked all"),
        CASE(every_route_flushes_a_buffer_that_is_exactly_full, "libc's own fflush", "fflush libc all"),
        CASE(unfinished_text_waits_for_a_slow_reader, "exit", ARGS("printf wanted")),
        CASE(unfinished_text_waits_for_a_slow_reader, "fork", ARGS("printf wanted", "fflush", "fork {", "}", "wait")),
        CASE(unfinished_text_waits_for_a_slow_reader, "a thread's end",
             ARGS("threads 1 {", "printf wanted", "}", "join")),
        TEST(text_that_no_hook_saw_goes_with_the_text_before_it),
        TEST(threads_are_told_apart_where_stdio_takes_no_lock),
        TEST(text_stays_with_a_thread_that_libc_started),
        TEST(an_ended_threads_last_words_stay_in_their_place),
        TEST(a_threaded_hosts_line_reaches_its_file_at_once),
        TEST(a_pools_writes_keep_their_order_on_a_stdout_that_stands_apart),
        TEST(a_line_of_several_threads_pieces_shows_there),
        TEST(pieces_are_joined_by_thread_where_rules_tell_threads_apart),
        TEST(a_large_reply_is_out_while_another_thread_waits_for_the_next_request),
        TEST(what_only_looked_like_a_full_buffer_does_not_wait_for_ever),
        TEST(an_ended_threads_large_text_is_not_joined_to_noise),
        TEST(a_write_of_whole_lines_stays_one_write),
        TEST(a_refused_line_may_be_retried_by_another_thread),
        TEST(a_newline_is_not_taken_for_another_threads_retry),
        TEST(a_retry_by_another_thread_stays_behind_the_start_of_its_line),
        TEST(retries_that_begin_alike_are_told_apart),
        CASE(a_piece_stays_ahead_of_a_direct_write_though_a_full_buffer_continues_it, "one thread", ARGS("sleep 0")),
        CASE(a_piece_stays_ahead_of_a_direct_write_though_a_full_buffer_continues_it, "threads", ARGS(THREADED)),
        TEST(a_line_that_a_full_buffer_continues_is_judged_whole),
        CASE(a_direct_write_costs_a_kept_line_nothing, "kept by its start", ARGS("wanted", "noise")),
        CASE(a_direct_write_costs_a_kept_line_nothing, "kept by its end", ARGS("noise", "wanted")),
        CASE(a_direct_piece_between_its_halves_costs_a_kept_line_nothing, "kept by its start", ARGS("wanted", "noise")),
        CASE(a_direct_piece_between_its_halves_costs_a_kept_line_nothing, "kept by its end", ARGS("noise", "wanted")),
        CASE(a_direct_piece_between_its_halves_costs_a_kept_line_nothing, "threads", ARGS("wanted", "noise", THREADED)),
        CASE(a_line_that_a_direct_write_cuts_is_whole_in_its_file, "moved", ARGS("redirect \"first\"", THREAD_FILES)),
        CASE(a_line_that_a_direct_write_cuts_is_whole_in_its_file, "copied",
             ARGS("copy \"first\" to=copy.log", FOLDER "copy.log")),
        CASE(a_moved_line_that_a_direct_write_cuts_may_yet_be_kept, "by a line", "out direct\n"),
        CASE(a_moved_line_that_a_direct_write_cuts_may_yet_be_kept, "by a piece", "out direct "),
        TEST(the_start_that_a_cut_spares_stays_ahead_of_a_direct_write),
        TEST(a_flush_with_no_second_half_does_not_cut_a_direct_line),
        TEST(text_that_waits_behind_a_hidden_line_is_not_given_up),
        TEST(a_threaded_hosts_fflush_is_refused_while_text_waits),
        TEST(a_large_write_does_not_continue_another_threads_noise),
        TEST(a_handlers_noise_does_not_continue_a_large_write),
        TEST(the_tail_of_a_handlers_large_write_outlasts_a_fatal_signal),
        TEST(the_tail_of_a_handlers_large_write_goes_out_as_the_handler_returns),
        TEST(the_tail_of_a_large_write_stays_ahead_of_printf),
        TEST(a_piece_stays_behind_its_lines_while_another_thread_flushes_them),
        TEST(a_threaded_hosts_tail_goes_out_before_fork),
        TEST(accepted_lines_outlast_a_fork_while_the_host_has_yet_to_retry),
        TEST(a_piece_on_a_full_stream_that_does_not_block_stays_ahead_of_a_child),
        TEST(a_stuck_stream_that_does_not_block_does_not_keep_the_host_from_forking),
    };
    return RUN_TESTS(tests);
}

/* Flushed text arrives, and in its order: slow readers, flushes and large writes. */
#include "preload/common.h"

#include <sys/socket.h>
#include <sys/un.h>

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

static void a_partial_line_waits_for_a_slow_reader(void **state)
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

static void a_fragment_stays_behind_its_lines_while_another_thread_flushes_them(void **state)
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
        CASE(a_partial_line_waits_for_a_slow_reader, "exit", ARGS("printf wanted")),
        CASE(a_partial_line_waits_for_a_slow_reader, "fork", ARGS("printf wanted", "fflush", "fork {", "}", "wait")),
        CASE(a_partial_line_waits_for_a_slow_reader, "a thread's end",
             ARGS("threads 1 {", "printf wanted", "}", "join")),
        TEST(text_that_no_hook_saw_goes_with_the_text_before_it),
        TEST(text_stays_with_a_thread_that_libc_started),
        TEST(an_ended_threads_last_words_stay_in_their_place),
        TEST(a_threaded_hosts_line_reaches_its_file_at_once),
        TEST(a_large_reply_is_out_while_another_thread_waits_for_the_next_request),
        TEST(what_only_looked_like_a_full_buffer_does_not_wait_for_ever),
        TEST(an_ended_threads_large_text_is_not_joined_to_noise),
        TEST(a_write_of_whole_lines_stays_one_write),
        TEST(a_large_write_does_not_continue_another_threads_noise),
        TEST(a_handlers_noise_does_not_continue_a_large_write),
        TEST(the_tail_of_a_handlers_large_write_outlasts_a_fatal_signal),
        TEST(the_tail_of_a_handlers_large_write_goes_out_as_the_handler_returns),
        TEST(the_tail_of_a_large_write_stays_ahead_of_printf),
        TEST(a_fragment_stays_behind_its_lines_while_another_thread_flushes_them),
        TEST(a_threaded_hosts_tail_goes_out_before_fork),
    };
    return RUN_TESTS(tests);
}

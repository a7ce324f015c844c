/* Fragments become lines, for each thread and stream. */
#include "preload/common.h"

#include <sys/socket.h>
#include <sys/un.h>

static void each_stream_joins_its_own_fragments(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("out no", "err wan", "out ise\n", "err ted\n"), .rules = NOISE);
    expect_run(p, "", "wanted\n");
}

/* A socket in the scratch folder, which keeps each write apart. */
static const struct sockaddr_un packets = {AF_UNIX, "packets"};

static void print_into_packets(void)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (connect(fd, (const struct sockaddr *)&packets, sizeof packets) == 0)
        dup2(fd, STDOUT_FILENO);
}

static void a_line_leaves_in_one_write(void **state)
{
    char packet[64] = "";
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    assert_return_code(bind(fd, (const struct sockaddr *)&packets, sizeof packets), errno);
    expect_exit(
        RUN_IN_NO_TIME(.argv = ACT("out one ", "out two ", "out three", "out \n"), .prepare = print_into_packets), 0);
    assert_true(recv(fd, packet, sizeof packet - 1, MSG_DONTWAIT) > 0);
    close(fd);
    assert_string_equal(packet, "one two three\n");
}

static void cout_text_goes_to_its_own_threads_file(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("iostreams", "threads"), .rules = "redirect * to={thread}.log");
    expect_run(p, "", "");
    expect_file(FOLDER "wanted.log", "wanted 0\nwanted 1\nwanted 2\n");
    expect_file(FOLDER "noise.log", "noise 0\nnoise 1\nnoise 2\n");
}

static void text_buffered_before_the_first_thread_stays_the_main_threads(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("printf early\nha", "threads 1 {", "name worker", "printf worker\n",
                                           "fflush", "}", "join", "printf lf\n"),
                               .rules = "drop * thread=worker");
    expect_run(p, "early\nhalf\n", "");
}

static void a_buffer_set_by_the_host_does_not_mix_threads(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "await 0", "printf noise\n", "}", "setvbuf full",
                                           "printf wan", "cue 0", "join", "printf ted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void many_threads_printf_keeps_each_threads_order(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 4 {", "repeat 3000 {", "printf thread %t: ", "printf %i",
                                           "printf \n", "printf noi", "printf se\n", "}", "}", "join"),
                               .rules = NOISE, .wiring = IN_FILES);
    expect_exit(p, 0);
    expect_times(p->out, "\n", 12000);
    for (int thread = 0; thread < 4; thread++) {
        const char *label = formatted("thread %d: ", thread);
        expect_text(lines_where(p->out, label, true), numbered(label, 3000, "\n"));
    }
}

static void fflush_still_puts_a_threaded_hosts_lines_out(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf first\n", "fflush", "until go",
                                             "printf second\n", "fflush all", "sleep forever"));
    await_out(p, "first\n");
    write_file("go", "");
    await_out(p, "second\n");
}

static void a_threaded_hosts_line_buffering_is_kept(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "setvbuf line", "printf first\n", "sleep forever"));
    await_out(p, "first\n");
}

static void a_fragment_stays_ahead_of_the_other_streams_line(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out Loading... ", "err failed\n", "out done\n"), .wiring = ON_ONE_PIPE);
    expect_run(p, "Loading... failed\ndone\n", "");
}

static void patterns_see_neither_colours_nor_line_ends(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out \x1b[1;33mno\x1b[0mise\x1b[m\r\n", "out noise too\r\n"),
                               .rules = "drop \"^noise$\"");
    expect_run(p, "noise too\r\n", "");
}

static void a_colour_reset_after_a_hidden_line_does_not_disturb_the_next(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err \x1b[0;33m", "err noise\n", "err \x1b[m", "err wanted\n"),
                               .rules = "drop \"^noise\"\nkeep \"^wanted\"\ndrop *");
    expect_exit(p, 0);
    expect_match(p->err, "^(\x1b\\[m)?wanted$");
    expect_lacks(p->err, "33m");
}

static void a_long_line_shares_the_verdict_of_its_start(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise ", "fill 1 3000000", "out \n", "out wanted ", "fill 1 3000000",
                                           "out  noise\n", "out noise\n"),
                               .rules = NOISE);
    expect_run(p, formatted("wanted %s noise\n", repeated("x", 3000000)), "");
}

static void the_end_anchor_does_not_match_where_a_long_line_is_cut(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("fill 1 20000", "out y\n", "fill 1 8000", "out \n"), .rules = "drop \"x$\"");
    expect_run(p, formatted("%sy\n", repeated("x", 20000)), "");
}

static void a_long_line_is_redirected_whole(void **state)
{
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("out moved ", "fill 1 200000", "out \nshown\n"), .rules = "redirect \"^moved\"");
    expect_run(p, "shown\n", "");
    expect_file(THREAD_FILES, formatted("moved %s\n", repeated("x", 200000)));
}

static void block_buffered_output_leaks_no_torn_noise(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("repeat 5000 {", "printf some noise in line %i\n", "printf wanted %i\n", "}"),
                      .rules = NOISE);
    expect_run(p, numbered("wanted ", 5000, "\n"), "");
}

/* A step that writes as a buffer of 8 KiB does when it fills: whole lines, and then half of one. */
static const char *torn_block(void)
{
    return formatted("buffer %ssome noi", repeated("filling\n", 1023));
}

static void a_torn_tail_waits_however_long_its_other_half_takes(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT(torn_block(), "sleep 400", "buffer se\nend\n"), .rules = NOISE "drop \"filling\"");
    expect_run(p, "end\n", "");
}

static void a_torn_tail_may_be_finished_by_another_thread(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", torn_block(), "}", "join", "sleep 200", "buffer se\nend\n"),
                               .rules = NOISE "drop \"filling\"");
    expect_run(p, "end\n", "");
}

static void a_torn_tail_of_stdio_waits_too(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("repeat 682 {", "printf noise\n", "}", "printf noise\n", "sleep 400", "printf end\n"),
                      .rules = NOISE);
    expect_run(p, "end\n", "");
}

static void a_torn_tail_shows_while_the_host_waits_for_input(void **state)
{
    process *p = START_PRELOADED(.argv = ACT(torn_block(), "read"), .rules = "drop \"filling\"");
    await_out(p, "some noi");
}

static void a_torn_tail_goes_out_when_a_signal_ends_the_host(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(torn_block(), "raise TERM"), .rules = "drop \"filling\"");
    expect_signal(p, SIGTERM);
    expect_text(p->out, "some noi");
}

static void a_threaded_hosts_flushed_fragment_stays_ahead_of_stderr(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf step 1: ", "fflush", "err failed\n",
                                           "printf next\n"),
                               .wiring = ON_ONE_PIPE);
    expect_run(p, "step 1: failed\nnext\n", "");
}

static void another_threads_noise_is_not_glued_to_a_large_unbuffered_print(void **state)
{
    const char *table = repeated("row\n", 1200);
    process *p = RUN_PRELOADED(.argv = ACT(formatted("out %slast row", table), "threads 1 {", "out noise\n", "}",
                                           "join", "out \n"),
                               .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, formatted("%slast row\n", table), "");
}

static void c11_threads_do_not_mix_in_stdouts_buffer(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 c11 {", "await 0", "printf noise\n", "}", "printf wan", "cue 0",
                                           "join", "printf ted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void a_verdict_does_not_pass_to_a_new_thread_or_child(void **state)
{
    const char *const beginnings[] = {"out warning\n", formatted("out noise %s", repeated("x", 20000)), "out noise"};
    for (size_t i = 0; i < COUNT(beginnings); i++) {
        process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", beginnings[i], "}", "join", "threads 1 {", "out thread\n",
                                               "}", "join", beginnings[i], "fork {", "out child\n", "}", "wait"),
                                   .rules = NOISE "drop \"warning\" lines=1");
        expect_run(p, "thread\nchild\n", "");
    }
}

static void a_torn_tail_survives_a_line_that_goes_past_the_buffer(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 683 {", "printf noise\n", "}", "out direct\n", "printf end\n"),
                               .rules = NOISE);
    expect_run(p, "direct\nend\n", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_stream_joins_its_own_fragments),
        TEST(a_line_leaves_in_one_write),
        TEST(cout_text_goes_to_its_own_threads_file),
        TEST(text_buffered_before_the_first_thread_stays_the_main_threads),
        TEST(a_buffer_set_by_the_host_does_not_mix_threads),
        TEST(many_threads_printf_keeps_each_threads_order),
        TEST(fflush_still_puts_a_threaded_hosts_lines_out),
        TEST(a_threaded_hosts_line_buffering_is_kept),
        TEST(a_fragment_stays_ahead_of_the_other_streams_line),
        TEST(patterns_see_neither_colours_nor_line_ends),
        TEST(a_colour_reset_after_a_hidden_line_does_not_disturb_the_next),
        TEST(a_long_line_shares_the_verdict_of_its_start),
        TEST(the_end_anchor_does_not_match_where_a_long_line_is_cut),
        TEST(a_long_line_is_redirected_whole),
        TEST(block_buffered_output_leaks_no_torn_noise),
        TEST(a_torn_tail_waits_however_long_its_other_half_takes),
        TEST(a_torn_tail_may_be_finished_by_another_thread),
        TEST(a_torn_tail_of_stdio_waits_too),
        TEST(a_torn_tail_shows_while_the_host_waits_for_input),
        TEST(a_torn_tail_goes_out_when_a_signal_ends_the_host),
        TEST(a_threaded_hosts_flushed_fragment_stays_ahead_of_stderr),
        TEST(another_threads_noise_is_not_glued_to_a_large_unbuffered_print),
        TEST(c11_threads_do_not_mix_in_stdouts_buffer),
        TEST(a_verdict_does_not_pass_to_a_new_thread_or_child),
        TEST(a_torn_tail_survives_a_line_that_goes_past_the_buffer),
    };
    return RUN_TESTS(tests);
}

/* Streams that push back or break, and files that cannot be written. */
#include "preload/common.h"

#include <fcntl.h>

#define MOVED "redirect \"^moved\" to=moved.log\n"

static void a_stream_that_pushes_back_loses_and_doubles_nothing(void **state)
{
    const char *const sizes[] = {"7", "1000", "4096", "300000"};
    const char *input = numbered("noise\nwanted line ", 20000, " with some more words\n");
    write_file("input", input);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        process *p = START_PRELOADED(.argv = HOST("pushback", *state, "input", sizes[i]), .input = bytes_of("\n"),
                                     .rules = NOISE);
        neglect_out(p, true);
        await_err(p, "refused\n");
        neglect_out(p, false);
        expect_exit(finish(p), 0);
        expect_bytes(p->out, lines_where(bytes_of(input), "noise", false));
    }
}

static void a_broken_pipe_ends_the_host(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("read", "repeat forever {", *state, "}"), .rules = NOISE);
    close_out(p);
    send_text(p, "\n");
    expect_signal(finish(p), SIGPIPE);
}

static void a_host_that_ignores_sigpipe_gets_epipe(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("signal PIPE ignore", "read", formatted("refused %d 1 line\n", EPIPE)));
    close_out(p);
    send_text(p, "\n");
    expect_exit(finish(p), 0);
}

static void a_closed_descriptor_gives_ebadf(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("out noise\n", "close 1", formatted("refused %d 1 noise\n", EBADF)), .rules = NOISE);
    expect_run(p, "", "");
}

static void print_into_a_full_device(void)
{
    dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO);
}

static void a_full_stdout_gives_the_host_its_error(void **state)
{
    expect_exit(
        RUN_PRELOADED(.argv = ACT(formatted("refused %d 1 line\n", ENOSPC)), .prepare = print_into_a_full_device), 0);
}

static void close_stderr(void)
{
    close(STDERR_FILENO);
}

static void a_file_that_takes_a_missing_stderrs_number_gets_no_notes(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("lowest 2 data", "out moved\n", "repeat 2 {", "out flood\n", "}"),
                               .rules = MOVED "once \"flood\"", .prepare = close_stderr);
    expect_run(p, "flood\n", "");
    expect_file("data", "");
}

static void sigterm_ends_a_host_whose_pipe_is_full(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("err held", "repeat forever {", "out a ", "out line\n", "}"));
    await_full_pipe(p);
    send_signal(p, SIGTERM);
    await_exit(p);

    expect_signal(p, SIGTERM);
}

/* Each line is whole in the file or on the stream, and the trouble is reported once. */
static void expect_fallback(const process *p, const char *path, size_t count)
{
    expect_exit(p, 0);
    bytes in_file = read_files(path);
    while (in_file.length && in_file.data[in_file.length - 1] != '\n')
        in_file.length--;
    expect_text(bytes_of(formatted("%.*s%s", (int)in_file.length, in_file.data, p->out.data)),
                numbered("moved ", count, "\n"));
    assert_true(p->out.length > 0);
    expect_times(lines_where(notes_in(p->err), "cannot", true), "\n", 1);
}

static void a_file_size_limit_sends_lines_back_to_their_stream(void **state)
{
    need_native("it serves /proc/self/maps from a file, which is over the limit");
    process *p =
        RUN_PRELOADED(.argv = ACT("rlimit 3000", "repeat 500 {", "out moved %i\n", "}", "untouched"), .rules = MOVED);
    expect_fallback(p, FOLDER "moved.log", 500);
}

static void a_file_size_limit_of_zero_does_not_kill_the_host(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("rlimit 0", "out noise\n", "repeat 3 {", "out moved %i\n", "}", "untouched"),
                               .rules = NOISE MOVED);
    expect_fallback(p, FOLDER "moved.log", 3);
}

static void a_full_disk_sends_lines_back_to_their_stream(void **state)
{
    make_folder("disk");
    process *p =
        START_PRELOADED(.argv = ACT("tmpfs 32 disk", "repeat 5000 {", "out moved %i\n", "}", "err ready\n", "read"),
                        .env = ENV("QUIETLOG_DIR=disk"), .rules = MOVED);
    await_err(p, "ready\n");
    write_bytes("saved", read_files(formatted("/proc/%d/root%s/latest/moved.log", p->pid, scratch_path("disk"))));
    send_text(p, "\n");
    expect_fallback(finish(p), "saved", 5000);
}

static void a_folder_that_cannot_be_made_is_reported_once_in_the_run(void **state)
{
    write_file("taken", "");
    process *p = RUN_PRELOADED(.argv = ACT("repeat 3 {", "fork {", "out moved %t\n", "}", "wait", "}"),
                               .env = ENV("QUIETLOG_DIR=taken/logs"), .rules = MOVED);
    expect_fallback(p, "nowhere", 3);
    expect_contains(p->err, "taken/logs");
}

static void a_read_only_working_directory_keeps_lines_on_their_stream(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(formatted("tmpfs readonly 32 %s", scratch_path("")),
                                           formatted("chdir %s", scratch_path("")), "out noise\n", "repeat 3 {",
                                           "out moved %i\n", "}"),
                               .rules = NOISE MOVED);
    expect_fallback(p, "nowhere", 3);
}

static void a_fifo_as_a_target_does_not_hang_the_host(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out first\n", "out ready\n", "read", "repeat 3 {", "out moved %i\n", "}"),
                                 .rules = MOVED "redirect \"first\"");
    await_out(p, "ready\n");
    assert_return_code(mkfifo(FOLDER "moved.log", 0600), errno);
    send_text(p, "\n");
    finish(p);
    expect_run(p, "ready\nmoved 0\nmoved 1\nmoved 2\n", "");
    expect_contains(notes_in(p->err), "moved.log");
}

static void no_line_lands_in_a_file_that_took_a_private_number(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("rlimit descriptors 64", "out moved 1\n", formatted("close 3 %s", (char *)*state),
                                  "repeat 59 {", "lowest any data", "}", "out moved 2\n"),
                      .rules = MOVED);
    expect_run(p, "", "");
    expect_file("data", "");
    expect_file(FOLDER "moved.log", "moved 1\nmoved 2\n");
}

static void the_hosts_next_descriptor_is_the_one_it_expects(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\n", "out moved\n", "out held", "lowest 3 a", "lowest 4 b"),
                               .rules = NOISE MOVED);
    expect_run(p, "held", "");
}

static void bash_may_take_any_descriptor_for_itself(void **state)
{
    const char *script = "echo moved 1\n"
                         "for path in /proc/$$/fd/* 1000; do fd=${path##*/}\n"
                         "  ((fd > 2)) && eval \"exec $fd>>data; echo data >&$fd\" && echo data >> expected; done\n"
                         "echo moved 2";
    process *p = RUN_PRELOADED(.argv = ARGS(need_program("bash"), "-c", script), .rules = MOVED);
    expect_run(p, "", "");
    expect_bytes(read_file("data"), read_file("expected"));
    expect_file(FOLDER "moved.log", "moved 1\nmoved 2\n");
}

static void a_host_with_no_descriptor_left_keeps_its_lines(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("rlimit descriptors 3", "out noise\n", "repeat 3 {", "out moved %i\n", "}"),
                               .rules = NOISE MOVED);
    expect_fallback(p, FOLDER "moved.log", 3);
}

static void a_refused_line_is_not_doubled_by_what_comes_before_its_retry(void **state)
{
    write_file("input", repeated("checkpoint\n", 20000));
    process *p = START_PRELOADED(.argv = HOST("pushback", *state, "input", "11"), .env = ENV("INTERLUDE=interlude\n"),
                                 .input = bytes_of("\n"));
    neglect_out(p, true);
    await_err(p, "refused\n");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_bytes(lines_where(p->out, "interlude\n", false), read_file("input"));
}

static void accepted_text_waits_for_a_slow_reader_at_exit(void **state)
{
    write_file("input", "the result");
    process *p = START_PRELOADED(.argv = HOST("pushback", "nonblocking", "input", "100"));
    clog_out(p);
    send_text(p, "\n");
    read_for_ms(p, 1500);
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_times(p->out, "the result", 1);
}

static void a_broken_pipe_ends_a_host_that_prints_only_a_slow_line(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("read", "repeat 500 {", "out .", "sleep 20", "}", "raise KILL"));
    close_out(p);
    send_text(p, "\n");
    expect_signal(finish(p), SIGPIPE);
}

/* Without the library, this text would still be in stdio's buffer, and these steps would write nothing. */
static void expect_the_usual_ends(void (*spoil_stdout)(process *))
{
    const struct {
        int status;
        const char *const *steps;
    } ends[] = {
        {-SIGINT, ARGS("raise INT")},
        {-SIGSEGV, ARGS("crash")},
        {-SIGABRT, ARGS("abort")},
        {3, ARGS("end 3 _exit")},
        {3, ARGS("fork {", "}", "wait", "end 3 _exit")},
    };
    /* It does before glibc 2.27. */
    bool abort_flushes = RUN(.argv = ACT("printf buffered", "abort"))->out.length;
    for (size_t i = 0; i < COUNT(ends); i++) {
        if (ends[i].status == -SIGABRT && abort_flushes)
            continue;
        process *p = START_PRELOADED(.argv = joined(ACT("threads 1 {", "}", "join", "printf buffered\n", "read"),
                                                    ends[i].steps));
        spoil_stdout(p);
        send_text(p, "\n");
        await_exit(p);
        expect_exit(p, ends[i].status);
    }
}

static void a_broken_pipe_does_not_change_how_the_host_ends(void **state)
{
    expect_the_usual_ends(close_out);
}

static void a_full_pipe_does_not_keep_the_host_from_ending(void **state)
{
    expect_the_usual_ends(clog_out);
}

static void a_threaded_hosts_fflush_reports_a_full_stdout(void **state)
{
    expect_exit(
        RUN_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf line\n", formatted("unflushable %d", ENOSPC)),
                      .prepare = print_into_a_full_device),
        0);
}

static void a_link_in_the_folder_does_not_lead_a_line_out_of_it(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out first\n", "out ready\n", "read", "out moved 0\n"),
                                 .rules = MOVED "redirect \"first\"");
    await_out(p, "ready\n");
    write_file("outside", "");
    assert_return_code(symlink(scratch_path("outside"), FOLDER "moved.log"), errno);
    send_text(p, "\n");
    finish(p);
    expect_run(p, "ready\nmoved 0\n", "");
    expect_file("outside", "");
}

static void a_line_is_not_lost_when_the_folder_has_been_removed(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out first\n", "out ready\n", "read", "out moved 0\n"),
                                 .rules = MOVED "redirect \"first\"");
    await_out(p, "ready\n");
    expect_exit(RUN(.argv = ARGS("rm", "-r", "quietlog-logs")), 0);
    send_text(p, "\n");
    expect_exit(finish(p), 0);
    assert_int_equal(count_of(p->out, "moved 0\n") + count_of(read_files("quietlog-logs/2*/*.log"), "moved 0\n"), 1);
}

static void a_waiting_fragment_takes_no_descriptor_from_the_host(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("repeat 50 {", "out .", "repeat 2000 {", "lowest 3 /dev/null", "close 3", "}", "}"));
    expect_run(p, repeated(".", 50), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_host_that_ignores_sigpipe_gets_epipe),
        TEST(a_closed_descriptor_gives_ebadf),
        TEST(a_full_stdout_gives_the_host_its_error),
        TEST(a_file_that_takes_a_missing_stderrs_number_gets_no_notes),
        TEST(sigterm_ends_a_host_whose_pipe_is_full),
        TEST(a_file_size_limit_sends_lines_back_to_their_stream),
        TEST(a_file_size_limit_of_zero_does_not_kill_the_host),
        TEST(a_full_disk_sends_lines_back_to_their_stream),
        TEST(a_folder_that_cannot_be_made_is_reported_once_in_the_run),
        TEST(a_read_only_working_directory_keeps_lines_on_their_stream),
        TEST(a_fifo_as_a_target_does_not_hang_the_host),
        TEST(the_hosts_next_descriptor_is_the_one_it_expects),
        TEST(bash_may_take_any_descriptor_for_itself),
        TEST(a_host_with_no_descriptor_left_keeps_its_lines),
        TEST(accepted_text_waits_for_a_slow_reader_at_exit),
        TEST(a_broken_pipe_ends_a_host_that_prints_only_a_slow_line),
        TEST(a_broken_pipe_does_not_change_how_the_host_ends),
        TEST(a_full_pipe_does_not_keep_the_host_from_ending),
        TEST(a_threaded_hosts_fflush_reports_a_full_stdout),
        TEST(a_link_in_the_folder_does_not_lead_a_line_out_of_it),
        TEST(a_line_is_not_lost_when_the_folder_has_been_removed),
        TEST(a_waiting_fragment_takes_no_descriptor_from_the_host),
        CASE(a_stream_that_pushes_back_loses_and_doubles_nothing, "EAGAIN", "nonblocking"),
        CASE(a_stream_that_pushes_back_loses_and_doubles_nothing, "EINTR", "interrupted"),
        CASE(a_refused_line_is_not_doubled_by_what_comes_before_its_retry, "EAGAIN", "nonblocking"),
        CASE(a_refused_line_is_not_doubled_by_what_comes_before_its_retry, "EINTR", "interrupted"),
        CASE(a_broken_pipe_ends_the_host, "shown lines", "out line\n"),
        CASE(a_broken_pipe_ends_the_host, "hidden lines", "out noise\n"),
        CASE(a_broken_pipe_ends_the_host, "fragments", "out dot"),
        CASE(no_line_lands_in_a_file_that_took_a_private_number, "closefrom", "closefrom"),
        CASE(no_line_lands_in_a_file_that_took_a_private_number, "close", "upwards"),
    };
    return RUN_TESTS(tests);
}

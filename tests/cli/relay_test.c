/* quietlog run --relay */
#include "support/support.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

/* A script that no library sees, like a static program. */
#define UNSEEN(script) "--relay", "env", "-u", "LD_PRELOAD", "sh", "-c", script
#define RELAYED(script) QUIETLOG("run", "--drop", "noise", UNSEEN(script))
/* Traps run between commands. */
#define THEN_IDLE(script) formatted("%s; echo ready; while :; do sleep 0.05; done", script)

static const char c_source[] = "#include <stdio.h>\nint main(void) { puts(\"noise\"); puts(\"a\"); return 3; }\n";

static void expect_relay_by_itself(const char *const *build)
{
    expect_exit(RUN(.argv = build, .timeout_seconds = 300), 0);
    process *p = RUN(.argv = QUIETLOG("run", "--drop", "noise", "./program"));
    expect_exit(p, 3);
    expect_text(p->out, "a\n");
    expect_text(p->err, "");
    expect_text(RUN(.argv = QUIETLOG("run", "--drop", "noise", "--no-relay", "./program"))->out, "noise\na\n");
}

static void a_static_program_and_its_scripts_are_relayed_unasked(void **state)
{
    write_file("program.c", c_source);
    expect_relay_by_itself(ARGS(need_program("cc"), "-static", "program.c", "-o", "program"));
    write_file("script", "#!/usr/bin/env ./program\n");
    assert_int_equal(chmod("script", 0755), 0);
    expect_text(RUN(.argv = QUIETLOG("run", "--drop", "noise", "./script"))->out, "a\n");
}

static void a_musl_program_is_relayed_unasked(void **state)
{
    write_file("program.c", c_source);
    expect_relay_by_itself(ARGS(need_program("musl-gcc"), "program.c", "-o", "program"));
}

static void a_dynamic_go_program_is_relayed_unasked(void **state)
{
    write_file("program.go", "package main\nimport \"syscall\"\n"
                             "func main() { syscall.Write(1, []byte(\"noise\\na\\n\")); syscall.Exit(3) }\n");
    expect_relay_by_itself(ARGS(need_program("go"), "build", "-buildmode=pie", "-ldflags=-s -w", "program.go"));
}

static void streams_stay_apart_and_stdin_stays(void **state)
{
    process *p = RUN(.argv = RELAYED("cat; echo noise >&2; echo e >&2; exit 7"), .input = bytes_of("noise\no\n"));
    expect_exit(p, 7);
    expect_text(p->out, "o\n");
    expect_text(p->err, "e\n");
}

static void streams_that_share_a_place_keep_their_order(void **state)
{
    const wiring wirings[] = {ON_ONE_PIPE, IN_ONE_FILE, ON_PTY};
    for (size_t i = 0; i < sizeof wirings / sizeof wirings[0]; i++) {
        process *p = RUN(.argv = RELAYED("for i in $(seq 500); do echo o; echo e >&2; done"), .wiring = wirings[i]);
        expect_text(p->out, repeated("o\ne\n", 500));
    }
}

static void a_rule_can_still_distinguish_shared_streams(void **state)
{
    process *p = RUN(.argv = RELAYED("echo o; echo e >&2"), .rules = "drop * stream=stderr", .wiring = ON_ONE_PIPE);
    expect_text(p->out, "o\n");
}

static void nothing_is_lost_when_the_program_is_killed(void **state)
{
    process *p = RUN(.argv = RELAYED("yes line | head -n 100000; printf last; kill -KILL $$"));
    expect_signal(p, SIGKILL);
    expect_text(p->out, formatted("%slast", repeated("line\n", 100000)));
}

static void binary_output_is_untouched(void **state)
{
    expect_bytes(RUN(.argv = RELAYED("printf '\\0\\nnoise\\r\\n'"))->out, ((bytes){"\0\nnoise\r\n", 9}));
}

static void the_torn_end_of_a_block_waits_for_its_rest(void **state)
{
    const char *lines = repeated("abc\n", 1023);
    write_file("block", formatted("%snois", lines));
    process *p = START(.argv = RELAYED("cat block; read x; echo e"));
    await_out(p, lines);
    read_for_ms(p, 300);
    expect_text(finish(p)->out, lines);
}

static void a_line_that_the_library_saw_is_limited_and_copied_once(void **state)
{
    process *p = RUN(.argv = QUIETLOG("run", "--relay", "--dir=logs", "sh", "-c", "echo w1; echo w2; echo w3"),
                     .rules = "limit 2 'w'\ncopy 'w1'");
    expect_text(p->out, "w1\nw2\n");
    expect_text(read_file("logs/latest/summary.log"), "w1\n");
}

static void a_limit_is_shared_with_what_no_library_sees(void **state)
{
    process *p = RUN(.argv = QUIETLOG("run", "--relay", "sh", "-c", "echo w1; LD_PRELOAD= sh -c 'echo w2; echo w3'"),
                     .rules = "limit 2 'w' name=ws");
    expect_text(p->out, "w1\nw2\n");
    expect_text(p->err, "quietlog: the limit ws hid 1 line\n");
}

static void blame_labels_each_line_once(void **state)
{
    process *p = RUN(.argv = QUIETLOG("run", "--relay", "--blame", "sh", "-c", "env echo a; LD_PRELOAD= env echo b"));
    expect_text(p->out, "[echo] a\n[sh] b\n");
}

static void a_closed_reader_ends_the_writer_even_of_hidden_lines(void **state)
{
    for (const char *const *script = ARGS("echo a; exec yes", "echo a; exec yes noise"); *script; script++) {
        process *p = START(.argv = RELAYED(*script));
        await_out(p, "a\n");
        close_out(p);
        expect_signal(finish(p), SIGPIPE);
    }
}

static void a_reader_sees_the_program_close_its_descriptors(void **state)
{
    const char *script =
        "mkfifo done; \"$0\" run --relay sh -c 'exec >&- 3>&-; read x < done' 3>&1 | { cat; echo > done; }";
    expect_exit(RUN(.argv = ARGS("sh", "-c", script, command_path())), 0);
}

static void a_closed_stream_stays_closed(void **state)
{
    const char *script =
        "\"$0\" run --relay sh -c 'test -e /proc/$$/fd/0 || test -e /proc/$$/fd/1 || echo closed >&2' <&- >&-";
    expect_text(RUN(.argv = ARGS("sh", "-c", script, command_path()))->err, "closed\n");
}

static void lost_output_is_reported(void **state)
{
    process *p = RUN(.argv = ARGS("sh", "-c", "\"$0\" run --relay echo a > /dev/full", command_path()));
    expect_exit(p, 125);
    expect_contains(p->err, "cannot write to stdout: No space left");
}

static void a_daemon_is_neither_waited_for_nor_cut_off(void **state)
{
    assert_int_equal(mkfifo("go", 0600), 0);
    process *p = START(.argv = RELAYED("(read x < go; echo noise; echo late) & echo early"));
    await_exit(p);
    expect_exit(p, 0);
    RUN(.argv = SHELL("echo > go"));
    expect_text(finish(p)->out, "early\nlate\n");
}

static void a_daemon_holds_only_the_stream_that_it_kept(void **state)
{
    const char *script = "mkfifo go; \"$0\" run --relay sh -c '(exec 2>&-; read x < go; echo late) &' 2>&1 > out |"
                         "{ cat; echo > go; }";
    expect_exit(RUN(.argv = ARGS("sh", "-c", script, command_path())), 0);
    await_file("out", "late\n");
}

static void a_signal_for_the_relay_reaches_the_program(void **state)
{
    process *p = START(.argv = RELAYED(THEN_IDLE("trap 'echo got' USR1")));
    await_out(p, "ready\n");
    send_signal(p, SIGUSR1);
    await_out(p, "got\n");
    send_signal(p, SIGTERM);
    expect_signal(finish(p), SIGTERM);
}

/* Real-time signals queue up, so a second copy cannot hide in the first. */
static void a_signal_for_the_group_reaches_the_program_once(void **state)
{
    const char *script = "import signal as s\n"
                         "both = {s.SIGRTMIN, s.SIGRTMIN + 1}\n"
                         "s.pthread_sigmask(s.SIG_BLOCK, both)\n"
                         "print('ready', flush=True)\n"
                         "while s.sigwait(both) == s.SIGRTMIN: print('got')\n";
    process *p = START(.argv = QUIETLOG("run", "--relay", need_program("python3"), "-c", script));
    await_out(p, "ready\n");
    assert_int_equal(kill(-p->pid, SIGRTMIN), 0);
    send_signal(p, SIGRTMIN + 1);
    expect_text(finish(p)->out, "ready\ngot\n");
}

static void killing_the_relay_kills_the_program(void **state)
{
    process *p = START(.argv = RELAYED(THEN_IDLE(":")));
    await_out(p, "ready\n");
    send_signal(p, SIGKILL);
    expect_signal(finish(p), SIGKILL);
}

static void a_program_that_is_stopped_and_continued_by_its_pid_ends_as_usual(void **state)
{
    process *p = START(.argv = RELAYED("echo $$; kill -STOP $$; exit 4"));
    await_out(p, "\n");
    await_file(formatted("/proc/%d/stat", p->pid), ") T ");
    RUN(.argv = SHELL(formatted("kill -CONT %s", p->out.data)));
    expect_exit(finish(p), 4);
}

static void ctrl_c_ends_it_by_the_signal(void **state)
{
    process *p = START(.argv = RELAYED("printf ready; exec cat"), .wiring = ON_PTY);
    await_out(p, "ready");
    send_text(p, "\003");
    await_exit(p);
    expect_signal(finish(p), SIGINT);
}

static void ctrl_z_and_fg_work(void **state)
{
    process *p = START(.argv = ARGS(need_program("bash"), "--norc", "--noediting", "-i"), .wiring = ON_PTY);
    send_text(p, formatted("'%s' run --relay sh -c 'echo ready; read x; echo got $x; exit 5'\n", command_path()));
    await_out(p, "ready\n");
    send_text(p, "\032");
    await_out(p, "Stopped");
    send_text(p, "fg; echo status $?\nkeys\n");
    await_out(p, "got keys\nstatus 5\n");
}

static void the_terminals_size_follows(void **state)
{
    process *p = START(.argv = RELAYED(THEN_IDLE("trap 'stty size <&1' WINCH; stty size <&2")), .wiring = ON_PTY);
    await_out(p, "24 80\nready\n");
    assert_int_equal(ioctl(p->input_fd, TIOCSWINSZ, &(struct winsize){.ws_row = 30, .ws_col = 100}), 0);
    await_out(p, "30 100\n");
}

static void modes_that_are_set_on_stdout_reach_the_terminal(void **state)
{
    process *p = START(.argv = RELAYED("stty -icanon <&1; echo ready; head -c 1; stty icanon <&1"), .wiring = ON_PTY);
    await_out(p, "ready\n");
    send_text(p, "k");
    await_exit(p);
    struct termios modes;
    assert_int_equal(tcgetattr(p->input_fd, &modes), 0);
    assert_true(modes.c_lflag & ICANON);
    expect_text(finish(p)->out, "ready\nk");
}

static void add_returns(void)
{
    struct termios modes;
    tcgetattr(1, &modes);
    modes.c_oflag |= OPOST | ONLCR;
    tcsetattr(1, TCSANOW, &modes);
}

static void a_terminal_gets_the_same_bytes_as_without_the_relay(void **state)
{
    const char *script = "yes a | head -n 100000; printf 'b\\r\\nc\\rd\\n'";
    expect_bytes(RUN(.argv = RELAYED(script), .wiring = ON_PTY, .prepare = add_returns)->out,
                 RUN(.argv = SHELL(script), .wiring = ON_PTY, .prepare = add_returns)->out);
}

static void keys_reach_a_program_that_reads_its_stderr(void **state)
{
    process *p = START(.argv = RELAYED("echo ready; read x <&2; echo got $x"), .wiring = ON_PTY);
    await_out(p, "ready\n");
    send_text(p, "keys\n");
    await_out(p, "got keys\n");
}

static void a_prompt_shows_under_a_wildcard(void **state)
{
    process *p = START(.argv = RELAYED("echo a; printf 'name? '; read x"), .rules = "drop *", .wiring = ON_PTY);
    await_out(p, "name? ");
    expect_text(p->out, "name? ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_static_program_and_its_scripts_are_relayed_unasked),
        TEST(a_musl_program_is_relayed_unasked),
        TEST(a_dynamic_go_program_is_relayed_unasked),
        TEST(streams_stay_apart_and_stdin_stays),
        TEST(streams_that_share_a_place_keep_their_order),
        TEST(a_rule_can_still_distinguish_shared_streams),
        TEST(nothing_is_lost_when_the_program_is_killed),
        TEST(binary_output_is_untouched),
        TEST(the_torn_end_of_a_block_waits_for_its_rest),
        TEST(a_line_that_the_library_saw_is_limited_and_copied_once),
        TEST(a_limit_is_shared_with_what_no_library_sees),
        TEST(blame_labels_each_line_once),
        TEST(a_closed_reader_ends_the_writer_even_of_hidden_lines),
        TEST(a_reader_sees_the_program_close_its_descriptors),
        TEST(a_closed_stream_stays_closed),
        TEST(lost_output_is_reported),
        TEST(a_daemon_is_neither_waited_for_nor_cut_off),
        TEST(a_daemon_holds_only_the_stream_that_it_kept),
        TEST(a_signal_for_the_relay_reaches_the_program),
        TEST(a_signal_for_the_group_reaches_the_program_once),
        TEST(killing_the_relay_kills_the_program),
        TEST(a_program_that_is_stopped_and_continued_by_its_pid_ends_as_usual),
        TEST(ctrl_c_ends_it_by_the_signal),
        TEST(ctrl_z_and_fg_work),
        TEST(the_terminals_size_follows),
        TEST(modes_that_are_set_on_stdout_reach_the_terminal),
        TEST(a_terminal_gets_the_same_bytes_as_without_the_relay),
        TEST(keys_reach_a_program_that_reads_its_stderr),
        TEST(a_prompt_shows_under_a_wildcard),
    };
    return RUN_TESTS(tests);
}

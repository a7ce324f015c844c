/* Tests `quietlog top`: its rows, its rules, and its handling of the terminal. */
#include <sys/ioctl.h>
#include <termios.h>

#include "cli/live.h"

#define FLOOD "repeat forever {", "repeat 9 {", "err cache miss at %i\n", "}", "err noise\n", "sleep 2", "}"

static process *start_flood(const char *const *steps)
{
    process *p = START_PRELOADED(.argv = acting(steps), .rules = NOISE, .wiring = IN_FILES);
    await_err(p, "\n");
    return p;
}

static bytes rows_of(const process *p, const char *awaited)
{
    double deadline = seconds_now() + PATIENCE_SECONDS;
    bytes rows;
    while (!count_of(rows = said_by(QUIETLOG("top", pid_of(p), "--json", "--seconds", "0.5")), awaited))
        assert_true(seconds_now() < deadline);
    return rows;
}

static void top_gives_shapes_with_their_ranks_and_rules(void **state)
{
    process *p = start_flood(ARGS("setenv RANK=3", "spawn {", FLOOD, "}", "setenv RANK=2", "exec {", FLOOD, "}"));
    expect_match(rows_of(p, "[2, 3], \"rule\": \"noise\""),
                 "^\\[\n.*\\[2, 3], \"rule\": null, \"example\": \"cache miss at [0-8]\".*\n"
                 ".*\"shown_rate\": 0.000, .*\"rule\": \"noise\", \"example\": \"noise\".*\n]$");
    expect_match(
        said_by(QUIETLOG("top", pid_of(p))),
        "^ LINES/S +SHOWN/S +RANKS +RULE +EXAMPLE\n[ 0-9.]+ 2-3 +- +cache miss at .\n[ 0-9.]+ 2-3 +noise +noise$");
}

static double rate_in(bytes rows, const char *example)
{
    return strtod(captured(lines_where(rows, example, true), "\"rate\": ([0-9.]+)"), NULL);
}

/* The lines come in a known proportion, however fast the machine is. */
static void sampled_rates_stay_right_and_rare_lines_show(void **state)
{
    process *p =
        start_flood(ARGS("err ready\n", "repeat forever {", "repeat 1000 {", "err noise of one kind %i\n",
                         "err noise of one kind %i\n", "err noise of another\n", "}", "err noise that is rare\n", "}"));
    bytes rows = said_by(QUIETLOG("top", pid_of(p), "--json", "--seconds", "3"));
    assert_in_range(100 * rate_in(rows, "one kind") / rate_in(rows, "another"), 180, 220);
    assert_in_range(rate_in(rows, "one kind") / rate_in(rows, "rare"), 1000, 3000);
}

static void a_rows_rule_hides_its_lines_and_no_others(void **state)
{
    const char *lines = "[rank1]: Mon Jan  5 (x+y)* \"quoted\" \\E at 0x7f3a took 1.5e-3 s\n"
                        "  0%|      | 0/100 [00:00<00:09, 9.1it/s]\n"
                        "  9%|\u258c     | 9/100 [00:01<00:02, 9.1it/s]\n"
                        " 20%|\u2588     | 20/100 [00:01<00:02, 9.1it/s]\n"
                        " 30%|\u2588\u258e    | 30/100 [00:01<00:02, 9.1it/s]\n"
                        " 45%|\u2588\u2588\u258c   | 45/100 [00:01<00:02, 9.1it/s]\n"
                        "\n"
                        "bad \xff\a\tbytes #7\n";
    const char *long_line = formatted("long %s\n", repeated("text ", 300));
    process *p =
        START_PRELOADED(.argv = ARGS("sh", "-c", "while printf %s \"$0$1\"; do sleep 0.01; done", lines, long_line),
                        .wiring = IN_FILES);
    await_out(p, "long");
    write_bytes("rows.json", rows_of(p, "long text"));
    write_bytes("muting.rules", said_by(ARGS(need_program("jq"), "-r", ".[].mute", "rows.json")));
    const char *alike = "[rank0]: Tue Feb 17 (x+y)* \"quoted\" \\E at 0xabc took 2.25 s\n"
                        "100%|\u2588\u2588\u2588\u2588\u2588\u2588| 100/100 [00:03<00:00, 33.0it/s]\n";
    const char *others = "bad \xff\a\tbytes #7 and more\nMon Jan  5 (x+y)* \"quoted\" \\E at 0x7f3a FAILED\nlong\n";
    process *filter = RUN(.argv = QUIETLOG("filter", "--rules", "muting.rules"),
                          .input = bytes_of(formatted("%s%s%s%s", lines, long_line, alike, others)));
    expect_run(filter, others, "");
}

static void lines_that_differ_in_names_are_one_row(void **state)
{
    process *p =
        start_flood(ARGS("repeat forever {", "repeat 9 {", "err no key cat/ab%if3.jpg\n", "err no key dog/c%i.jpg\n",
                         "err no key emu/%ie.png\n", "err no key elk/f%if.png\n", "}", "sleep 2", "}"));
    bytes rows = rows_of(p, "no key");
    expect_times(rows, "\"example\"", 1);
    write_bytes("rows.json", rows);
    write_bytes("muting.rules", said_by(ARGS(need_program("jq"), "-r", ".[].mute", "rows.json")));
    const char *others = "no key found\nno key cat/1.jpg at all\n";
    expect_run(RUN(.argv = QUIETLOG("filter", "--rules", "muting.rules"),
                   .input = bytes_of(formatted("no key yak/77c.jpg\n%s", others))),
               others, "");
}

static void a_stopped_watcher_does_not_hold_the_job_up(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("repeat forever {", "err noise\n", "err tick\n", "read", "repeat 200000 {",
                                             "err noise %i\n", "}", "}"),
                                 .rules = NOISE);
    await_err(p, "tick\n");
    process *top = START(.argv = QUIETLOG("top", pid_of(p)), .wiring = ON_PTY);
    await_out(top, "EXAMPLE");
    send_signal(top, SIGSTOP);
    send_text(p, "\n");
    await_err(p, "tick\n");
}

static bool is_in_line_mode(const process *p)
{
    struct termios modes;
    assert_return_code(tcgetattr(p->input_fd, &modes), errno);
    return modes.c_lflag & ICANON;
}

static void a_key_mutes_a_row_and_another_undoes_it(void **state)
{
    process *p = start_flood(ARGS("repeat forever {", "err loud %i\n", "err loud %i\n",
                                  "err \033]0;title\a\xc2\x9bsoft\a\n", "sleep 5", "}"));
    process *top = START(.argv = QUIETLOG("top", pid_of(p), "--seconds", "0.2"), .wiring = ON_PTY);
    await_out(top, "?soft?");
    send_text(top, "\033[Bm");
    await_out(top, "added:1");
    expect_contains(said_by(QUIETLOG("add", pid_of(p), "--list")), "soft");
    send_text(top, "u");
    await_out(top, "removed: ");
    send_text(top, "kmq");
    await_exit(top);
    expect_exit(top, 0);
    await_out(top, "\033[?1049l");
    await_out(top, "drop \"^loud \\d+$\" unprefixed\n");
    expect_lacks(top->out, "\a");
    expect_lacks(top->out, "\xc2\x9b");
    expect_text(said_by(QUIETLOG("add", pid_of(p), "--list")), "drop \"^loud \\d+$\" unprefixed\n");
}

static void top_follows_the_terminals_size(void **state)
{
    process *p = start_flood(ARGS("repeat forever {", formatted("err <%s>\n", repeated("x", 100)), "sleep 5", "}"));
    process *top = START(.argv = QUIETLOG("top", pid_of(p)), .wiring = ON_PTY);
    await_out(top, "-     <xxx");
    await_out(top, "\033[24;1H");
    expect_lacks(top->out, "x>");
    assert_return_code(ioctl(top->input_fd, TIOCSWINSZ, &(struct winsize){.ws_row = 40, .ws_col = 200}), errno);
    await_out(top, "x>");
    await_out(top, "\033[40;1H");
}

static void top_restores_the_terminal(void **state)
{
    int signal = (int)(intptr_t)*state;
    process *p = start_flood(ARGS(FLOOD));
    process *top = START(.argv = QUIETLOG("top", pid_of(p)), .wiring = ON_PTY);
    await_out(top, "EXAMPLE");
    assert_false(is_in_line_mode(top));
    send_signal(signal ? top : p, signal ? signal : SIGKILL);
    await_out(top, "\033[?25h\033[?1049l");
    for (int waited_ms = 0; !is_in_line_mode(top); waited_ms++, sleep_ms(1))
        assert_in_range(waited_ms, 0, PATIENCE_SECONDS * 1000);
    if (signal != SIGTSTP)
        return;
    await_file(formatted("/proc/%d/status", top->pid), "State:\tT");
    send_signal(top, SIGCONT);
    await_out(top, "EXAMPLE");
    assert_false(is_in_line_mode(top));
}

static void nothing_is_drawn_on_the_shells_screen_after_a_stop(void **state)
{
    process *p = start_flood(ARGS(FLOOD));
    process *top = START(.argv = QUIETLOG("top", pid_of(p), "--seconds", "0.1"), .wiring = ON_PTY);
    await_out(top, "EXAMPLE");
    send_signal(top, SIGTSTP);
    await_out(top, "\033[?1049l");
    await_file(formatted("/proc/%d/status", top->pid), "State:\tT");
    /* A redraw is then overdue. */
    sleep_ms(200);
    send_signal(top, SIGCONT);
    await_out(top, "\033[?1049h");
    expect_contains(top->out, "\033[?1049l\033[?1049h");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(top_gives_shapes_with_their_ranks_and_rules),
        TEST(sampled_rates_stay_right_and_rare_lines_show),
        TEST(a_rows_rule_hides_its_lines_and_no_others),
        TEST(lines_that_differ_in_names_are_one_row),
        TEST(a_stopped_watcher_does_not_hold_the_job_up),
        TEST(a_key_mutes_a_row_and_another_undoes_it),
        TEST(top_follows_the_terminals_size),
        CASE(top_restores_the_terminal, "Ctrl-C", SIGINT),
        CASE(top_restores_the_terminal, "SIGTERM", SIGTERM),
        CASE(top_restores_the_terminal, "Ctrl-Z", SIGTSTP),
        CASE(top_restores_the_terminal, "the run's end", 0),
        TEST(nothing_is_drawn_on_the_shells_screen_after_a_stop),
    };
    return RUN_TESTS(tests);
}

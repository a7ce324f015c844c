/* Prompts and progress bars. */
#include "preload/common.h"

static void a_fragment_shows_while_the_host_sleeps(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out Loading...", "sleep forever"));
    await_out(p, "Loading...");
}

static void a_fragment_shows_while_the_host_computes(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("printf Working...", "fflush", "until spinning never"));
    await_out(p, "Working...");
}

static void a_threaded_hosts_flushed_fragment_shows(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("threads 1 {", "printf Working...", "fflush", "sleep forever", "}", "join"));
    await_out(p, "Working...");
}

static void a_fragment_shows_in_a_forked_child(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out parent ", "fork {", "out child", "sleep forever", "}", "wait"));
    await_out(p, "parent child");
}

/* The first text that a process holds makes it catch fatal signals, one after the other. */
static void a_fragment_outlasts_a_signal_that_another_thread_has_yet_to_catch(void **state)
{
    if (strstr(*(const char *const *)*state, "fork"))
        need_native("it fails when the child of a threaded process starts a thread");
    const char *const *steps = joined(ARGS("threads 1 {", "err other", "}", "until go"), *state);
    process *p = START(.argv = acting(steps),
                       .preload = formatted("%s:%s", with_still_clock(library_path()), host_path("libslowsignals.so")));
    await_file("slow", "held up");
    write_file("go", "");
    expect_times(finish(p)->out, "wanted", 1);
}

static void a_fragment_shows_after_a_quiet_spell(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out first", "sleep 1300", "out  second", "sleep forever"));
    await_out(p, "first second");
}

static void a_line_that_keeps_growing_shows_all_the_same(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("repeat 2000 {", "out .", "sleep 20", "}"));
    await_out(p, "...");
}

static void showing_a_fragment_does_not_interrupt_the_host(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out waiting", "sleep 300", "out  done\n"));
    expect_run(p, "waiting done\n", "");
}

static void what_follows_a_shown_fragment_is_judged_apart(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out Loading... ", "until go", "out noise\n", "out done\n"),
                                 .rules = "drop \"^noise\"");
    await_out(p, "Loading... ");
    write_file("go", "");
    finish(p);
    expect_run(p, "Loading... done\n", "");
}

static void a_fragment_that_is_noise_already_stays_hidden_with_its_rest(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise, and then ", "sleep 300", "out the rest\n", "out wanted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void expect_prompt(const char *const *host, const char *rules, const char *setting)
{
    const wiring kinds[] = {ON_PTY, ON_PIPES};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        process *p = START_PRELOADED(.argv = host, .rules = rules, .env = ENV(setting), .wiring = kinds[i]);
        await_out(p, "Name? ");
        send_text(p, "me\n");
        expect_exit(finish(p), 0);
        expect_times(p->out, "Name? ", 1);
    }
}

static void a_prompt_shows_even_where_every_line_is_taken(void **state)
{
    const char *const *host = ACT("printf Name? ", "fflush", *state);
    expect_prompt(host, NOISE, NULL);
    expect_prompt(host, "drop *", NULL);
    expect_prompt(host, "redirect *", NULL);
    expect_prompt(host, NOISE, "QUIETLOG_SPLIT=thread");
}

static void a_prompt_shows_under_a_wildcard_though_the_host_reads_late(void **state)
{
    expect_prompt(ACT("out Name? ", "sleep 250", "read"), "redirect *", NULL);
}

static void reading_a_terminal_flushes_a_threaded_hosts_prompt(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf Name? ", "read stdio"), .wiring = ON_PTY);
    await_out(p, "Name? ");
}

static void a_redraw_shows_at_once(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err \r 10 of 100", "err \r 20 of 100", "raise KILL"));
    expect_signal(p, SIGKILL);
    expect_text(p->err, "\r 10 of 100\r 20 of 100");
}

static void a_displays_last_row_is_not_overtaken_by_its_other_thread(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("out \x1b[?25l", "out row\nbar 1%", "threads 1 {", "out \r\x1b[2K\x1b[1Arow\nbar 2%",
                                  "}", "join", "out \r\x1b[2K\x1b[1Anoise\nrow\nbar 3%", "threads 1 {",
                                  "out \r\x1b[2Kbar 4%\n", "}", "join"),
                      .rules = NOISE, .wiring = *(wiring *)*state);
    expect_run(p, "\x1b[?25lrow\nbar 1%\r\x1b[2K\x1b[1Arow\nbar 2%\r\x1b[2K\x1b[1Arow\nbar 3%\r\x1b[2Kbar 4%\n", "");
}

static void a_redraw_is_judged(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err \rnoise 1", "err \rbar 2", "err \rnoise 3", "err \rbar 4", "err \n"),
                               .rules = NOISE);
    expect_run(p, "", "\rbar 2\rbar 4\n");
}

static void noise_behind_a_bar_goes_and_the_bar_stays(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("err \r 10 [#  ]", "err \x1b[33mnoise\x1b[0m", "err \n", "err \r 20 [## ]", "err \n"),
                      .rules = NOISE);
    expect_run(p, "", "\r 10 [#  ]\r 20 [## ]\n");
}

static void another_threads_noise_behind_a_bar_goes(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("err \r 10 [#  ]", "threads 1 {", "err noise\n", "}", "join", "err \r 20 [## ]\n"),
                      .rules = "drop \"^noise\"");
    expect_run(p, "", "\r 10 [#  ]\r 20 [## ]\n");
}

static void a_bar_that_backspaces_arrives_unchanged(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out \x1b[1m1/2\x1b[0m", "out \b\b\b\r", "out \x1b[1m2/2\x1b[0m", "out \n"),
                               .rules = NOISE, .wiring = ON_PTY);
    expect_run(p, "\x1b[1m1/2\x1b[0m\b\b\b\r\x1b[1m2/2\x1b[0m\n", "");
}

static void a_line_end_split_after_its_carriage_return_is_hidden_whole(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise\r", "out \n", "out wanted\r", "out \n"), .rules = NOISE);
    expect_run(p, "wanted\r\n", "");
}

static void a_flushed_fragment_shows_though_more_is_buffered_behind_it(void **state)
{
    await_out(START_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf Loading", "fflush", "printf ...",
                                          "sleep forever")),
              "Loading");
}

static void a_prompt_shows_under_a_wildcard_though_another_thread_reads(void **state)
{
    expect_prompt(ACT("out Name? ", "threads 1 {", "read", "}", "join"), "drop *", NULL);
}

static void a_prompt_shows_under_a_wildcard_though_the_reader_was_waiting_already(void **state)
{
    expect_prompt(ACT("threads 1 {", "cue 0", "read", "}", "await 0", "settle", "out Name? ", "join"), "drop *", NULL);
}

static void a_password_prompt_shows_under_a_wildcard(void **state)
{
    await_out(START_PRELOADED(.argv = ACT("getpass Password: "), .rules = "drop *", .wiring = ON_PTY), "Password: ");
}

static void a_shells_prompt_shows_under_split(void **state)
{
    process *p = START_PRELOADED(.argv = ARGS(need_program("bash"), "-c", "printf 'Name? '; read -r name"),
                                 .env = ENV("QUIETLOG_SPLIT=process"), .wiring = ON_PTY);
    await_out(p, "Name? ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_fragment_shows_while_the_host_sleeps),
        TEST(a_fragment_shows_while_the_host_computes),
        TEST(a_threaded_hosts_flushed_fragment_shows),
        TEST(a_fragment_shows_in_a_forked_child),
        CASE(a_fragment_outlasts_a_signal_that_another_thread_has_yet_to_catch, "in that process",
             ARGS("out wanted", "raise TERM")),
        CASE(a_fragment_outlasts_a_signal_that_another_thread_has_yet_to_catch, "in a forked child",
             ARGS("fork {", "out wanted", "raise TERM", "}", "wait 15", "join")),
        TEST(a_fragment_shows_after_a_quiet_spell),
        TEST(a_line_that_keeps_growing_shows_all_the_same),
        TEST(showing_a_fragment_does_not_interrupt_the_host),
        TEST(what_follows_a_shown_fragment_is_judged_apart),
        TEST(a_fragment_that_is_noise_already_stays_hidden_with_its_rest),
        TEST(a_prompt_shows_under_a_wildcard_though_the_host_reads_late),
        TEST(reading_a_terminal_flushes_a_threaded_hosts_prompt),
        TEST(a_redraw_shows_at_once),
        CASE(a_displays_last_row_is_not_overtaken_by_its_other_thread, "terminal", &(wiring){ON_PTY}),
        CASE(a_displays_last_row_is_not_overtaken_by_its_other_thread, "pipe", &(wiring){ON_ONE_PIPE}),
        TEST(a_redraw_is_judged),
        TEST(noise_behind_a_bar_goes_and_the_bar_stays),
        TEST(another_threads_noise_behind_a_bar_goes),
        TEST(a_bar_that_backspaces_arrives_unchanged),
        TEST(a_line_end_split_after_its_carriage_return_is_hidden_whole),
        TEST(a_flushed_fragment_shows_though_more_is_buffered_behind_it),
        TEST(a_prompt_shows_under_a_wildcard_though_another_thread_reads),
        TEST(a_prompt_shows_under_a_wildcard_though_the_reader_was_waiting_already),
        TEST(a_password_prompt_shows_under_a_wildcard),
        TEST(a_shells_prompt_shows_under_split),
        CASE(a_prompt_shows_even_where_every_line_is_taken, "read", "read"),
        CASE(a_prompt_shows_even_where_every_line_is_taken, "stdio", "read stdio"),
        CASE(a_prompt_shows_even_where_every_line_is_taken, "poll", "read poll"),
        CASE(a_prompt_shows_even_where_every_line_is_taken, "epoll", "read epoll"),
        CASE(a_prompt_shows_even_where_every_line_is_taken, "select", "read select"),
    };
    return RUN_TESTS(tests);
}

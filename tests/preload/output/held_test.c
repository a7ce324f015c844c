/* Held text goes out exactly once, on every way out. */
#include "preload/common.h"

typedef struct {
    int status;
    const char *out; /* after the held text */
    const char *const *steps;
} way_out;

#define WAY_OUT(label, status, out, ...) \
    CASE(held_text_goes_out_once, label, (&(way_out){status, out, ARGS(__VA_ARGS__)}))

static void expect_once(const way_out *way, const char *const *holding)
{
    process *p = RUN_PRELOADED(.argv = acting(joined(holding, way->steps)), .rules = NOISE);
    expect_exit(p, way->status);
    expect_text(p->out, formatted("held%s", way->out));
}

static void held_text_goes_out_once(void **state)
{
    expect_once(*state, ARGS("out held"));
    expect_once(*state, ARGS("printf held", "fflush"));
    /* qemu fails when the child of a threaded process starts a thread. */
    if (emulator() && matches(bytes_of(((const way_out *)*state)->steps[0]), "^(fork|daemon)"))
        need_native("the third case, a fork beside another thread");
    expect_once(*state,
                ARGS("threads 1 {", "printf held", "fflush", "cue 0", "sleep forever", "}", "await 0", "settle"));
}

static void held_noise_is_judged_on_the_way_out(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out noise", "err wanted", "abort"), .rules = NOISE);
    expect_signal(p, SIGABRT);
    expect_text(p->out, "");
    expect_contains(p->err, "wanted");
}

static void every_fatal_signal_lets_held_text_out(void **state)
{
    const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,    SIGTRAP, SIGBUS, SIGFPE, SIGUSR2, SIGPIPE,
                         SIGALRM, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO,  SIGPWR, SIGSYS};
    for (size_t i = 0; i < COUNT(fatal); i++) {
        process *p = RUN_PRELOADED(.argv = ACT("out held", formatted("raise %d", fatal[i])));
        expect_signal(p, fatal[i]);
        expect_text(p->out, "held");
    }
}

static void a_realtime_signal_lets_held_text_out(void **state)
{
    need_native("it renumbers realtime signals");
    process *p = RUN_PRELOADED(.argv = ACT("out held", formatted("raise %d", SIGRTMIN + 2)));
    expect_signal(p, SIGRTMIN + 2);
    expect_text(p->out, "held");
}

static void a_signal_from_outside_lets_held_text_out(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out held", "err ready\n", "sleep forever"));
    await_err(p, "ready\n");
    send_signal(p, SIGTERM);
    expect_signal(finish(p), SIGTERM);
    expect_text(p->out, "held");
}

static void held_text_goes_out_before_its_thread_ends(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "out returned ", "}", "join", "threads 1 {", "out exited ",
                                           "pthread_exit", "}", "join", "threads 1 {", "out cancelled", "cue 0",
                                           "sleep forever", "}", "await 0", "join cancelled", "raise KILL"));
    expect_signal(p, SIGKILL);
    expect_text(p->out, "returned exited cancelled");
}

static void a_process_ends_with_its_last_thread(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out main ", "threads 1 {", "sleep 50", "out worker", "}", "pthread_exit"));
    expect_exit(p, 0);
    expect_match(p->out, "^(main worker|workermain )$");
}

static void the_last_flush_of_stdio_completes_a_held_line(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("out wanted\n", "printf noi", "fflush", "printf se\n"), .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void a_threaded_hosts_buffered_text_goes_out_at_exit(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("threads 1 {", "printf line\n", "}", "join", "printf noise\nlast"), .rules = NOISE);
    expect_run(p, "line\nlast", "");
}

static void a_threaded_hosts_buffered_text_is_not_doubled_by_fork(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf line\n", "fork {", "}", "wait"));
    expect_run(p, "line\n", "");
}

static void a_redirected_fragment_reaches_its_file_at_a_crash(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out last words", "crash"), .rules = "redirect *");
    expect_signal(p, SIGSEGV);
    expect_contains(read_files(THREAD_FILES), "last words");
}

static void a_line_printed_after_all_destructors_goes_out(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("dependent"), .env = ENV("CHATTY_REPORTS=1"));
    expect_run(p, "main\nfinal report 0\n", "");
}

static void exit_does_not_deadlock_with_a_thread_that_flushes_all(void **state)
{
    for (int round = 0; round < 10; round++) {
        process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "cue 0", "repeat forever {", "fflush all", "}", "}",
                                               "await 0", "out done\n", "end 0"));
        expect_run(p, "done\n", "");
    }
}

static void a_cancelled_thread_loses_no_fragment_that_was_accepted(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("open 9 accepted", "repeat 100 {", "threads 1 {", "cue 0",
                                           "repeat forever {", "out A", "write 9 A", "out \n", "}", "}", "await 0",
                                           "sleep 1", "join cancelled", "}"),
                               .wiring = IN_FILES);
    expect_exit(p, 0);
    assert_true(count_of(p->out, "A") >= read_file("accepted").length);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(held_noise_is_judged_on_the_way_out),
        TEST(every_fatal_signal_lets_held_text_out),
        TEST(a_realtime_signal_lets_held_text_out),
        TEST(a_signal_from_outside_lets_held_text_out),
        TEST(held_text_goes_out_before_its_thread_ends),
        TEST(a_process_ends_with_its_last_thread),
        TEST(the_last_flush_of_stdio_completes_a_held_line),
        TEST(a_threaded_hosts_buffered_text_goes_out_at_exit),
        TEST(a_threaded_hosts_buffered_text_is_not_doubled_by_fork),
        TEST(a_redirected_fragment_reaches_its_file_at_a_crash),
        TEST(a_line_printed_after_all_destructors_goes_out),
        WAY_OUT("exit", 3, "", "end 3"),
        WAY_OUT("_exit", 3, "", "end 3 _exit"),
        WAY_OUT("_Exit", 3, "", "end 3 _Exit"),
        WAY_OUT("quick_exit", 3, "", "end 3 quick_exit"),
        WAY_OUT("exit_group", 3, "", "end 3 exit_group"),
        WAY_OUT("exit from a thread", 3, "", "threads 1 {", "end 3", "}", "sleep forever"),
        WAY_OUT("_exit from an exit handler", 4, "", "atexit {", "end 4 _exit", "}", "end 3"),
        WAY_OUT("abort", -SIGABRT, "", "abort"),
        WAY_OUT("abort with a handler", -SIGABRT, "", "handle ABRT {", "}", "abort"),
        WAY_OUT("abort while ignored", -SIGABRT, "", "signal ABRT ignore", "abort"),
        WAY_OUT("crash", -SIGSEGV, "", "crash"),
        WAY_OUT("crash with SA_RESETHAND", -SIGSEGV, "", "handle SEGV once {", "}", "crash"),
        WAY_OUT("SIGTERM", -SIGTERM, "", "raise TERM"),
        WAY_OUT("a handler that raises again", -SIGTERM, "", "handle TERM {", "signal TERM default", "raise TERM", "}",
                "raise TERM"),
        WAY_OUT("SA_RESETHAND", -SIGINT, "", "handle INT once {", "}", "raise INT", "raise INT"),
        WAY_OUT("a handler that exits", 5, "", "handle TERM {", "end 5 _exit", "}", "raise TERM"),
        WAY_OUT("the default put back", -SIGINT, "", "signal INT ignore", "raise INT", "signal INT default",
                "raise INT"),
        WAY_OUT("fork", 0, "+child", "fork {", "out +child", "end 0", "}", "wait"),
        WAY_OUT("_Fork", 0, "+child", "fork _Fork {", "out +child", "}", "wait"),
        WAY_OUT("vfork", 0, "", "vfork {", "}", "wait"),
        WAY_OUT("daemon", 0, "+daemon", "daemon", "out +daemon"),
        WAY_OUT("exec", 0, "+next", "exec {", "out +next", "}"),
        WAY_OUT("a failed exec", 0, "+on", "execl /nonexistent", "out +on"),
        WAY_OUT("posix_spawn", 0, "+child", "spawn {", "out +child", "}", "wait"),
        WAY_OUT("system", 0, "+child", "system printf +child"),
        WAY_OUT("close", -SIGKILL, "", "close 1", "raise KILL"),
        WAY_OUT("fclose", -SIGKILL, "", "close 1 fclose", "raise KILL"),
        WAY_OUT("close_range", -SIGKILL, "", "close 1 close_range", "raise KILL"),
        WAY_OUT("closefrom", -SIGKILL, "", "close 1 closefrom", "raise KILL"),
        WAY_OUT("close by syscall", -SIGKILL, "", "close 1 syscall", "raise KILL"),
        WAY_OUT("dup2", -SIGKILL, "", "open 1 other", "raise KILL"),
        WAY_OUT("freopen", -SIGKILL, "", "freopen other", "raise KILL"),
        WAY_OUT("quietlog_flush", -SIGKILL, "", "api flush", "raise KILL"),
        TEST(exit_does_not_deadlock_with_a_thread_that_flushes_all),
        TEST(a_cancelled_thread_loses_no_fragment_that_was_accepted),
    };
    return RUN_TESTS(tests);
}

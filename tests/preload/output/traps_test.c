/* Hosts that holding text could trip up: sandboxes, checkers, jumps and unseen ways out. */
#include "preload/common.h"

static void a_seccomp_filter_may_forbid_threads(void **state)
{
    need_native("the filter would be the emulator's");
    process *p = RUN_PRELOADED(.argv = ACT("err one ", *state, "err two ", "sleep 150", "err three\n", "err noise\n",
                                           "exec {", "err four ", "err five\n", "}"),
                               .rules = NOISE);
    expect_run(p, "", "one two three\nfour five\n");
}

static void a_daemon_may_drop_root_and_the_timer_keeps_none_of_it(void **state)
{
    need_root();
    need_native("the emulator has threads of its own");
    process *p =
        START_PRELOADED(.argv = ACT("err starting", "keepcaps 54321", "repeat forever {", "out .", "sleep 5", "}"));
    await_out(p, "...");
    /* The timer's own helper comes and goes, so one thread may be gone before it is read. */
    bytes statuses = RUN(.argv = SHELL(formatted("cat /proc/%d/task/*/status", p->pid)))->out;
    expect_contains(statuses, "Name:\tquietlog\n");
    expect_text(lines_where(lines_where(statuses, "Uid:", true), "54321\t54321\t54321", false), "");
}

static void the_timer_opens_no_descriptor_beside_the_hosts(void **state)
{
    need_native("the emulator has descriptors of its own");
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "repeat 5 {", "err .", "sleep 90", "}", "end 0", "}",
                                           "repeat forever {", "lowest 3 /dev/null", "close 3", "}"));
    expect_exit(p, 0);
}

static void the_timer_may_judge_with_anything_that_needs_the_locale(void **state)
{
    await_out(START_PRELOADED(.argv = ACT("out WARNING: not found, retrying", "sleep forever"),
                              .rules = "drop * level=debug\ndrop \"WARN\\p{Lu}+ \\p{Nd}\""),
              "retrying");
}

static void valgrind_finds_no_leak(void **state)
{
    need_native("valgrind cannot follow an emulator");
    const char *const *checked =
        ARGS(need_program("valgrind"), "-q", "--leak-check=full", "--error-exitcode=7", host_path("hello"));
    if (matches(RUN(.argv = checked)->err, "==[0-9]+== |^valgrind: "))
        skip_because("valgrind finds fault with this glibc's loader");
    process *p = RUN_PRELOADED(.argv = checked, .rules = NOISE);
    expect_exit(p, 0);
    expect_contains(p->err, "hello there\n");
}

static void a_frames_number_stays_ahead_of_backtrace_symbols_fd(void **state)
{
    expect_match(RUN_PRELOADED(.argv = ACT("err #0 ", "backtrace 2"))->err, "^#0 .*\\[0x[0-9a-f]+\\]$");
}

static void held_text_shows_before_the_host_stops_itself(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("err attach now...", formatted("raise %d", SIGSTOP)));
    await_err(p, "attach now...");
}

static void held_text_stays_ahead_of_a_sanitizers_report(void **state)
{
    need_native("it needs the machine's own compiler");
    write_file("bad.c", "#include <stdio.h>\n#include <stdlib.h>\n"
                        "int main(void) { fputs(\"test one... \", stderr); ((volatile char *)malloc(4))[4] = 1; }\n");
    if (RUN(.argv = ARGS(need_program(*state), "-w", "-fsanitize=address", "bad.c", "-o", "bad"))->status)
        skip();
    process *p = RUN_PRELOADED(.argv = ARGS("./bad"), .env = ENV("ASAN_OPTIONS=symbolize=0"));
    expect_match(p->err, "^test one\\.\\.\\. (=+\n)?==[0-9]+==ERROR");
}

static void a_jump_inside_a_handler_costs_the_interrupted_write_nothing(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(formatted("handle %d {", SIGALRM), "hop", "}", "storm", "repeat 100000 {",
                                           "out line %i\n", "}"),
                               .wiring = IN_FILES);
    expect_run(p, numbered("line ", 100000, "\n"), "");
}

static void starting_children_does_not_tear_a_busy_threads_lines(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "repeat forever {", "err first ", "err second\n", "}", "}",
                                           "repeat 300 {", "vfork {", "}", "wait", "}", "raise KILL"),
                               .rules = "drop \"^first second$\"");
    expect_text(p->err, "");
}

static void a_large_environment_does_not_turn_a_childs_data_into_a_log(void **state)
{
    need_native("it starts another program");
    const char *code = "import os, subprocess\n"
                       "env = {k: v for k, v in os.environ.items() if k != 'QUIETLOG_STATE'}\n"
                       "env.update((f'V{i}', '1') for i in range(3000))\n"
                       "print(len(subprocess.check_output(['/bin/echo', 'noise'], env=env)))\n";
    expect_run(RUN_PRELOADED(.argv = ARGS(need_program("python3"), "-c", code), .rules = NOISE), "6\n", "");
}

static void a_process_exits_while_its_threads_print(void **state)
{
    for (int round = 0; round < 20; round++)
        expect_exit(RUN_PRELOADED(.argv = ACT("threads 3 {", "cue 0", "repeat forever {", "printf line %i\n", "}", "}",
                                              "await 0", "printf last\n", "end 3")),
                    3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_seccomp_filter_may_forbid_threads, "prctl", "noclone"),
        CASE(a_seccomp_filter_may_forbid_threads, "syscall", "noclone syscall"),
        TEST(a_daemon_may_drop_root_and_the_timer_keeps_none_of_it),
        TEST(the_timer_opens_no_descriptor_beside_the_hosts),
        TEST(the_timer_may_judge_with_anything_that_needs_the_locale),
        TEST(valgrind_finds_no_leak),
        TEST(a_frames_number_stays_ahead_of_backtrace_symbols_fd),
        TEST(held_text_shows_before_the_host_stops_itself),
        CASE(held_text_stays_ahead_of_a_sanitizers_report, "gcc", "gcc"),
        CASE(held_text_stays_ahead_of_a_sanitizers_report, "clang", "clang"),
        TEST(a_jump_inside_a_handler_costs_the_interrupted_write_nothing),
        TEST(starting_children_does_not_tear_a_busy_threads_lines),
        TEST(a_large_environment_does_not_turn_a_childs_data_into_a_log),
        TEST(a_process_exits_while_its_threads_print),
    };
    return RUN_TESTS(tests);
}

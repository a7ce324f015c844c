/* Where a run begins and ends: scripts, nested runs, shells, orphans, and what is left behind. */
#include "preload/common.h"

#include <fcntl.h>
#include <sys/file.h>

#define ONCE "once \"flood\" name=tide\n"

static process *run_script(const char *script, const char *rules)
{
    return RUN_PRELOADED(.argv = SHELL(script), .env = ENV(path_with_hosts()), .rules = rules);
}

static void a_pipe_that_tee_reads_is_a_log_and_counts_once(void **state)
{
    process *p = run_script("act 'until log' 'out noise\nflood\nresult\n' 'err flood\n' 2>&1 | tee log",
                            NOISE ONCE "copy \"result\"");
    expect_run(p, "flood\nresult\n", "");
    expect_text(without_notes(read_file("log")), "flood\nresult\n");
    expect_file(FOLDER "summary.log", "result\n");
}

static void a_pipe_is_a_log_even_before_tee_has_started(void **state)
{
    process *p =
        run_script("for i in 1 2 3 4 5 6 7 8 9 10; do act 'err noise\nwanted\n' 2>&1 | tee -a log; done", NOISE);
    expect_run(p, repeated("wanted\n", 10), "");
    expect_file("log", repeated("wanted\n", 10));
}

static void stdout_alone_into_tee_is_data(void **state)
{
    process *p = run_script("act 'until data' 'out noise\n' | tee data | wc -c", NOISE);
    expect_run(p, "6\n", "");
    expect_file("data", "noise\n");
}

static void only_drop_and_cut_apply_to_forwarded_lines(void **state)
{
    write_file("old.log", "noise\nflood\nflood\nmoved\nother\n");
    process *p =
        run_script(formatted("%s old.log; true", (char *)*state), NOISE ONCE "redirect \"moved\"\ncopy *\ndrop *");
    expect_run(p, "flood\nflood\nmoved\nother\n", "");
    expect_files("quietlog-logs", 0);
}

static void a_changed_setting_starts_a_new_run(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out flood 1\n", "spawn {", "out flood 2\n", "}", "wait",
                                           "setenv QUIETLOG_NAME=inner", "spawn {", "out flood 3\n", "out flood 4\n",
                                           "}", "wait"),
                               .rules = ONCE);
    expect_run(p, "flood 1\nflood 3\n", "");
}

static void a_nested_run_looks_for_its_rules_afresh(void **state)
{
    write_file("quietlog.rules", "drop \"a\"");
    write_file("inner/quietlog.rules", "drop \"b\"");
    process *p =
        RUN_PRELOADED(.argv = ACT("chdir inner", "setenv QUIETLOG_NAME=inner", "spawn {", "out a\nb\n", "}", "wait"));
    expect_run(p, "a\n", "");
}

static void a_nested_run_does_not_take_captured_output_for_a_log(void **state)
{
    process *p = run_script("a=$(QUIETLOG_NAME=inner act 'out noise\n'); echo ${#a}", NOISE);
    expect_run(p, "5\n", "");
}

static void a_child_may_switch_the_library_off(void **state)
{
    process *p = run_script("QUIETLOG=0 act 'out noise 1\n'; act 'out noise 2\n'", NOISE);
    expect_run(p, "noise 1\n", "");
}

static void each_job_of_an_interactive_shell_is_a_run(void **state)
{
    process *p = START_PRELOADED(.argv = ARGS(need_program("bash"), "--norc", "--noediting"),
                                 .env = ENV(path_with_hosts(), "PS1=ready> ", "QUIETLOG_NOTES=0"), .wiring = ON_PTY);
    const char *const commands[] = {
        "echo 'once \"flood\"' > quietlog.rules\n",
        "act $'out flood 1\\nflood 2\\n'\n",
        "act $'out flood 3\\nflood 4\\n'\n",
        "act $'out flood 5\\nflood 6\\n' > data\n",
        "exit\n",
    };
    for (size_t i = 0; i < COUNT(commands); i++) {
        await_out(p, "ready> ");
        send_text(p, commands[i]);
    }
    expect_exit(finish(p), 0);
    expect_text(lines_where(p->out, "flood", true), "ready> ready> flood 1\nready> flood 3\n");
    expect_file("data", "flood 5\nflood 6\n");
}

static void a_run_lasts_until_its_last_child_ends(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out flood\n", *state, "until go", "out flood\n", "spawn {", "out flood\n",
                                             "}", "wait", "err last\n", "}"),
                                 .rules = ONCE);
    await_exit(p);
    write_file("go", "");
    finish(p);
    expect_run(p, "flood\n", "last\n");
    expect_match(p->err, "^last\nquietlog: .*tide.* 2 lines");
}

static void orphans_share_limits_though_their_parent_printed_nothing(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("repeat 3 {", *state, "until go", "out flood\n", "}", "}"), .rules = ONCE);
    await_exit(p);
    write_file("go", "");
    finish(p);
    expect_run(p, "flood\n", "");
}

static void an_environment_saved_from_an_ended_run_starts_a_new_one(void **state)
{
    const char *script = "echo flood; export -p > saved";
    expect_exit(run_script(script, NOISE ONCE), 0);
    process *p = RUN(.argv = SHELL(". ./saved; act 'out noise\nflood\n'"), .wiring = IN_FILES);
    expect_run(p, "flood\n", "");
}

static process *start_a_run_with_a_limit(const char *last_step)
{
    process *p = START_PRELOADED(.argv = ACT("out flood\n", "fork {", "out flood\n", "}", "wait", "err ready\n", "read",
                                             last_step),
                                 .rules = ONCE);
    await_err(p, "ready\n");
    return p;
}

static void shared_memory_is_private_and_goes_with_the_run(void **state)
{
    process *p = start_a_run_with_a_limit(*state);
    const char *path = shared_memory_of(p);
    struct stat status;
    assert_return_code(stat(path, &status), errno);
    assert_int_equal(status.st_mode & 0777, 0600);
    send_text(p, "\n");
    finish(p);
    assert_false(exists(path));
}

static void the_next_run_removes_what_a_killed_run_left_and_no_more(void **state)
{
    process *living = start_a_run_with_a_limit("out flood\n");
    process *killed = start_a_run_with_a_limit("end 0");
    const char *path = shared_memory_of(killed);
    send_signal(killed, SIGKILL);
    finish(killed);
    expect_exit(RUN_PRELOADED(.argv = ACT("out flood\n"), .rules = ONCE), 0);
    /* Another test's run may have locked it first, and be about to remove it. */
    int fd = open(path, O_RDWR | O_CLOEXEC);
    assert_true(fd < 0 || (!flock(fd, LOCK_SH) && !close(fd)));
    assert_false(exists(path));
    assert_true(exists(shared_memory_of(living)));
}

/* The test tries the lock as every new run does, in its search for killed ones. */
static void a_sweep_does_not_take_the_end_of_a_run_from_its_last_process(void **state)
{
    for (int round = 0; round < 40; round++) {
        process *p = start_a_run_with_a_limit("end 0");
        int fd = open(shared_memory_of(p), O_RDWR | O_CLOEXEC);
        assert_return_code(fd, errno);
        send_text(p, "\n");
        for (double deadline = seconds_now() + PATIENCE_SECONDS; flock(fd, LOCK_EX | LOCK_NB);)
            assert_true(seconds_now() < deadline);
        finish(p);
        close(fd);
        expect_match(p->err, "^quietlog: .*tide.* 1 line");
    }
}

static void captures_stay_data_when_the_runs_shared_memory_has_been_removed(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out flood\n", "fork {", "err child\n", "until go", "pipe 5 6", "fork {",
                                             "dup 6 1", "exec {", "out noise\n", "}", "}", "close 6", "open 7 saved",
                                             "drain 5 7", "wait", "}", "read"),
                                 .rules = NOISE ONCE);
    await_err(p, "child");
    assert_return_code(unlink(shared_memory_of(p)), errno);
    send_text(p, "\n");
    await_exit(p);

    write_file("go", "");
    finish(p);
    expect_file("saved", "noise\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_pipe_that_tee_reads_is_a_log_and_counts_once),
        TEST(a_pipe_is_a_log_even_before_tee_has_started),
        TEST(stdout_alone_into_tee_is_data),
        TEST(a_changed_setting_starts_a_new_run),
        TEST(a_nested_run_looks_for_its_rules_afresh),
        TEST(a_nested_run_does_not_take_captured_output_for_a_log),
        TEST(a_child_may_switch_the_library_off),
        TEST(each_job_of_an_interactive_shell_is_a_run),
        TEST(an_environment_saved_from_an_ended_run_starts_a_new_one),
        TEST(the_next_run_removes_what_a_killed_run_left_and_no_more),
        TEST(a_sweep_does_not_take_the_end_of_a_run_from_its_last_process),
        TEST(captures_stay_data_when_the_runs_shared_memory_has_been_removed),
        CASE(only_drop_and_cut_apply_to_forwarded_lines, "cat", "cat"),
        CASE(only_drop_and_cut_apply_to_forwarded_lines, "tail", "tail"),
        CASE(only_drop_and_cut_apply_to_forwarded_lines, "grep", "grep -E ."),
        CASE(only_drop_and_cut_apply_to_forwarded_lines, "tee", "tee <"),
        CASE(a_run_lasts_until_its_last_child_ends, "fork", "fork {"),
        CASE(a_run_lasts_until_its_last_child_ends, "posix_spawn", "spawn {"),
        CASE(orphans_share_limits_though_their_parent_printed_nothing, "fork", "fork {"),
        CASE(orphans_share_limits_though_their_parent_printed_nothing, "posix_spawn", "spawn {"),
        CASE(shared_memory_is_private_and_goes_with_the_run, "exit", "end 0"),
        CASE(shared_memory_is_private_and_goes_with_the_run, "_exit", "end 0 _exit"),
        CASE(shared_memory_is_private_and_goes_with_the_run, "SIGTERM", "raise TERM"),
        CASE(shared_memory_is_private_and_goes_with_the_run, "abort", "abort"),
    };
    return RUN_TESTS(tests);
}

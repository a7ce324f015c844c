/* quietlog run, without the relay */
#include "support/support.h"

#include <signal.h>
#include <sys/stat.h>

static void write_program(const char *path, const char *text)
{
    write_file(path, text);
    assert_int_equal(chmod(path, 0755), 0);
}

static void shell_does(const char *script)
{
    expect_exit(RUN(.argv = ARGS("sh", "-ec", script, command_path(), library_path())), 0);
}

static void it_becomes_the_program(void **state)
{
    process *p =
        RUN(.argv = QUIETLOG("run", "--drop", "noise", "sh", "-c", "echo noise; echo $$ $1; exit 3", "sh", "--drop"));
    expect_exit(p, 3);
    expect_text(p->out, formatted("%d --drop\n", p->pid));
    assert_false(exists("quietlog-logs"));
}

static void flags_add_up_in_order_ahead_of_the_environment(void **state)
{
    process *p = RUN(.argv = QUIETLOG("run", "--once", "a", "--drop", "[ab]", "--keep", "bb", "printf", "%s\\n", "a1",
                                      "a2", "b", "bb", "c", "d"),
                     .env = ENV("QUIETLOG_INLINE=drop '[ac]'"));
    expect_text(p->out, "a1\nbb\nd\n");
}

static void each_setting_has_its_flag(void **state)
{
    write_file("a.rules", "");
    write_file("b.rules", "");
    process *p = RUN(.argv = QUIETLOG("run", "--rules=a.rules", "--rules=b.rules", "--show=qt", "--show=gtk", "--dir=1",
                                      "--name=n", "--split=rank", "--format=jsonl", "--streams=all", "--notes=0",
                                      "--use=nccl", "env"));
    expect_match(p->out, "^QUIETLOG_RULES=/.*/a.rules:/.*/b.rules$");
    const char *const *lines = ARGS("SHOW=qt,gtk", "DIR=1", "NAME=n", "SPLIT=rank", "FORMAT=jsonl", "STREAMS=all",
                                    "NOTES=0", "INLINE=use \"nccl\"");
    for (; *lines; lines++)
        expect_contains(p->out, formatted("QUIETLOG_%s\n", *lines));
}

static void blame_names_the_printer(void **state)
{
    expect_text(RUN(.argv = QUIETLOG("run", "--blame", "sh", "-c", "echo a"))->out, "[sh] a\n");
}

static void expect_failure(const char *const *argv, int status, const char *message)
{
    process *p = RUN(.argv = argv);
    expect_exit(p, status);
    expect_contains(p->err, message);
    assert_false(exists("started"));
}

static void wrong_rules_or_settings_start_nothing(void **state)
{
    expect_failure(QUIETLOG("run", "--drop", "(", "touch", "started"), 125, "quietlog: --drop \"(\"");
    expect_failure(QUIETLOG("run", "--rules", "missing", "touch", "started"), 125, "missing: cannot read the rules");
    expect_failure(QUIETLOG("run", "--use", "pytroch", "touch", "started"), 125, "did you mean pytorch?");
    expect_failure(QUIETLOG("run", "--split", "sideways", "touch", "started"), 125, "thread, process, rank");
}

static void a_program_that_cannot_run_gives_the_statuses_of_env(void **state)
{
    write_file("plain", "");
    write_program("orphan", "#!/no/such/interpreter\n");
    expect_failure(QUIETLOG("run", "--dir", "logs", "no-such-program"), 127, "cannot run no-such-program");
    expect_failure(QUIETLOG("run", "--relay", "no-such-program"), 127, "cannot run no-such-program");
    expect_failure(QUIETLOG("run", "./plain"), 126, "Permission denied");
    expect_failure(QUIETLOG("run", "./orphan"), 127, "its interpreter /no/such/interpreter was not found");
    expect_failure(QUIETLOG("run", "orphan"), 127, "not on PATH; put its interpreter or ./ before it");
    assert_false(exists("logs"));
}

static void switched_off_it_only_execs(void **state)
{
    process *p =
        RUN(.argv = QUIETLOG("run", "--drop", "(", "sh", "-c", "echo \"[$LD_PRELOAD]\""), .env = ENV("QUIETLOG=0"));
    expect_text(p->out, "[]\n");
}

static void other_preloads_stay_and_another_copy_goes(void **state)
{
    shell_does("cp \"$1\" libquietlog.so");
    process *p = RUN(.argv = QUIETLOG("run", "printenv", "LD_PRELOAD"), .preload = "./libquietlog.so libm.so.6");
    expect_match(p->out, "^libm\\.so\\.6:/[^:]*/libquietlog\\.so$");
    expect_lacks(p->out, scratch_path(""));
}

static void the_library_is_found_in_a_prefix_of_any_name(void **state)
{
    const char *const *places = ARGS("a/lib", "b/lib64", "c/bin", "with space/lib", "with:colon/lib", "$LIB/lib");
    for (; *places; places++) {
        shell_does(formatted("p='%s'; mkdir -p \"$p\" \"$p/../bin\"; cp \"$1\" \"$p\"; cp \"$0\" \"$p/../bin\"\n"
                             "ln -sf \"$p/../bin/quietlog\" link",
                             *places));
        process *p = RUN(.argv = ARGS("./link", "run", "--drop", "noise", "sh", "-c", "echo noise; echo a"));
        expect_text(p->err, "");
        expect_text(p->out, "a\n");
    }
}

static void ignore_and_block_some_signals(void)
{
    signal(SIGCHLD, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static void signals_reach_the_program_as_they_were_set(void **state)
{
    need_program("git");
    shell_does("git init -q .");
    const char *const *report = ARGS("grep", "-E", "^(SigIgn|SigBlk|SigPnd|ShdPnd)", "/proc/self/status");
    bytes alone = RUN(.argv = report, .prepare = ignore_and_block_some_signals)->out;
    for (const char *const *how = ARGS("--no-relay", "--relay"); *how; how++) {
        const char *const *argv = joined(QUIETLOG("run", "--dir", "logs", *how), report);
        expect_bytes(RUN(.argv = argv, .prepare = ignore_and_block_some_signals)->out, alone);
    }
}

static bytes record_of(const char *program, const char *const *env)
{
    expect_exit(RUN(.argv = QUIETLOG("run", "--dir", "logs", program), .env = env), 0);
    return read_file("logs/latest/run.json");
}

/* On a busy machine git may miss its deadline, and the member is then left out. */
static bytes record_with_gits_answer(void)
{
    bytes record = record_of("true", NULL);
    for (int tries = 1; tries < 20 && !count_of(record, "\"dirty\""); tries++)
        record = record_of("true", NULL);
    return record;
}

static void the_record_says_whether_tracked_files_changed(void **state)
{
    need_program("git");
    shell_does("git init -q .; echo a > f; git add f; git -c user.name=a -c user.email=a@example.org commit -qm a");
    write_file("untracked", "");
    expect_contains(record_with_gits_answer(), "\"dirty\": false");
    write_file("f", "changed\n");
    expect_contains(record_with_gits_answer(), "\"dirty\": true");
}

static void a_git_that_hangs_does_not_hold_the_program_up(void **state)
{
    write_file(".git/HEAD", "ref: refs/heads/main\n");
    write_program("bin/git", "#!/bin/sh\n: > asked\nexec /bin/sleep 1000\n");
    bytes record = record_of("/bin/true", ENV(formatted("PATH=%s", scratch_path("bin"))));
    expect_contains(record, "\"branch\": \"main\"");
    expect_lacks(record, "dirty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_becomes_the_program),
        TEST(flags_add_up_in_order_ahead_of_the_environment),
        TEST(each_setting_has_its_flag),
        TEST(blame_names_the_printer),
        TEST(wrong_rules_or_settings_start_nothing),
        TEST(a_program_that_cannot_run_gives_the_statuses_of_env),
        TEST(switched_off_it_only_execs),
        TEST(other_preloads_stay_and_another_copy_goes),
        TEST(the_library_is_found_in_a_prefix_of_any_name),
        TEST(signals_reach_the_program_as_they_were_set),
        TEST(the_record_says_whether_tracked_files_changed),
        TEST(a_git_that_hangs_does_not_hold_the_program_up),
    };
    return RUN_TESTS(tests);
}

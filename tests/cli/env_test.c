/* quietlog env */
#include "support/support.h"

/* In the script, $0 is the command. */
static process *in_shell(const char *shell, const char *script)
{
    return RUN(.argv = ARGS(shell, "-c", script, command_path()));
}

static void the_shells_streams_are_filtered_and_its_data_is_not(void **state)
{
    for (const char *const *shell = ARGS("sh", "bash", "zsh"); *shell; shell++) {
        if (!find_program(*shell))
            continue;
        process *p = in_shell(*shell, "eval \"$(\"$0\" env --drop noise)\"\n"
                                      "env echo noise; env echo noise >&2; env echo noise > file\n"
                                      "x=$(env echo noise); env echo noise | wc -c; env echo ${#x}");
        expect_text(p->out, "6\n5\n");
        expect_text(p->err, "");
        expect_text(read_file("file"), "noise\n");
    }
}

static void subshells_in_between_are_skipped(void **state)
{
    process *p = in_shell("sh", "eval \"$( (\"$0\" env --drop noise 2>&1; :); :)\"; env echo noise; env echo a");
    expect_text(p->out, "a\n");
}

static void a_limit_spans_the_script(void **state)
{
    process *p = in_shell("sh", "eval \"$(\"$0\" env --once w)\"; for i in 1 2 3; do env echo w$i; done; :");
    expect_text(p->out, "w1\n");
}

static void each_job_of_an_interactive_shell_is_a_run(void **state)
{
    process *p = START(.argv = ARGS(need_program("bash"), "--norc", "--noediting", "-i"), .wiring = ON_PTY);
    send_text(p, formatted("eval \"$('%s' env --once w)\"\nenv printf 'w%%s\\n' 1 2\nenv printf 'w%%s\\n' 3 4\nexit\n",
                           command_path()));
    await_exit(p);
    finish(p);
    expect_contains(p->out, "w1\n");
    expect_contains(p->out, "w3\n");
    expect_lacks(p->out, "w2");
    expect_lacks(p->out, "w4");
}

static void any_value_stays_text(void **state)
{
    const char *name = "it's \"$(touch made)\" `touch made` \\ !x\n;";
    process *p = RUN(.argv = ARGS("sh", "-c", "eval \"$(\"$0\" env --name \"$1\")\"; printf %s \"$QUIETLOG_NAME\"",
                                  command_path(), name),
                     .env = ENV("QUIETLOG_X;touch made;Y=1"));
    expect_text(p->out, name);
    assert_false(exists("made"));
}

static void other_shells_get_their_own_syntax(void **state)
{
    expect_contains(RUN(.argv = QUIETLOG("env", "--shell", "fish", "--name", "a'\\"))->out,
                    "set -gx QUIETLOG_NAME 'a\\'\\\\';\n");
    expect_contains(RUN(.argv = QUIETLOG("env", "--shell", "/bin/tcsh", "--name", "a'!"))->out,
                    "setenv QUIETLOG_NAME 'a'\\'''\\!'';\n");
}

static void python_is_unbuffered_only_where_threads_matter(void **state)
{
    expect_contains(RUN(.argv = QUIETLOG("env", "--split", "thread"))->out, "export PYTHONUNBUFFERED='1';\n");
    expect_lacks(RUN(.argv = QUIETLOG("env"))->out, "PYTHONUNBUFFERED");
}

static void an_error_fails_the_eval_and_exports_nothing(void **state)
{
    for (const char *const *flags = ARGS("--drop '('", "--split sideways", "--no-such-flag"); *flags; flags++) {
        process *p = in_shell("sh", formatted("eval \"$(\"$0\" env %s)\" || echo \"failed$LD_PRELOAD\"", *flags));
        expect_text(p->out, "failed\n");
        expect_match(p->err, "^quietlog: ");
    }
}

static void switched_off_it_exports_nothing(void **state)
{
    process *p = RUN(.argv = QUIETLOG("env"), .env = ENV("QUIETLOG=0"));
    expect_exit(p, 0);
    expect_text(p->out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_shells_streams_are_filtered_and_its_data_is_not),
        TEST(subshells_in_between_are_skipped),
        TEST(a_limit_spans_the_script),
        TEST(each_job_of_an_interactive_shell_is_a_run),
        TEST(any_value_stays_text),
        TEST(other_shells_get_their_own_syntax),
        TEST(python_is_unbuffered_only_where_threads_matter),
        TEST(an_error_fails_the_eval_and_exports_nothing),
        TEST(switched_off_it_exports_nothing),
    };
    return RUN_TESTS(tests);
}

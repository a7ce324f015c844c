/* Tests ps, add, rules files that appear late, and counts. Other runs may be live, so each test names its own run. */
#include "cli/live.h"

/* Prints a round of lines for each line of input, the last of them from a child. */
#define ROUNDS "while read x; do echo spam; echo ham; env echo \"later spam\"; echo \"end $x\"; done"

static const char *round_of(process *p)
{
    static int number;
    size_t start = p->out.length;
    send_text(p, formatted("%d\n", ++number));
    await_out(p, formatted("end %d\n", number));
    return copied(p->out.data + start, p->out.length - start - strlen(formatted("end %d\n", number))).data;
}

static void await_round(process *p, const char *expected)
{
    double deadline = seconds_now() + PATIENCE_SECONDS;
    const char *round;
    while (strcmp(round = round_of(p), expected) != 0 && seconds_now() < deadline)
        sleep_ms(50);
    expect_text(bytes_of(round), expected);
}

static void expect_rounds_until(process *p, const char *expected, const char *note)
{
    for (double deadline = seconds_now() + PATIENCE_SECONDS; !count_of(p->err, note); sleep_ms(50)) {
        assert_true(seconds_now() < deadline);
        expect_text(bytes_of(round_of(p)), expected);
    }
    expect_text(bytes_of(round_of(p)), expected);
}

static process *start_rounds(const char *const *env, const char *rules)
{
    process *p = START_PRELOADED(.argv = SHELL(ROUNDS), .env = env, .rules = rules);
    round_of(p);
    return p;
}

static void expect_refusal(const char *const *argv, int status, const char *reason)
{
    process *p = RUN(.argv = argv);
    expect_exit(p, status);
    expect_contains(p->err, reason);
}

static bytes listed(const process *p)
{
    return lines_where(said_by(QUIETLOG("ps", "--json")), formatted("\"pid\": %d,", p->pid), true);
}

static void ps_describes_a_run_until_it_is_killed(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out one\n", "fork {", "out noise\n", "out two\033\n", "sleep forever",
                                             "}", "read", "out three\n", "sleep forever"),
                                 .rules = NOISE, .env = ENV("QUIETLOG_DIR=logs"));
    await_out(p, "two");
    send_text(p, "\n");
    await_out(p, "three\n");
    expect_match(listed(p), "\"age\": [0-9]+, \"processes\": 2, \"shown\": 3, \"hidden\": 1, \"problem\": null, "
                            "\"folder\": \"/.*/logs/[^\"]+\", \"command\": \\[\"[^\"]*act\", \"out one\\\\n\", ");
    bytes row = lines_where(said_by(QUIETLOG("ps")), formatted(" %d ", p->pid), true);
    expect_match(row, "^[0-9a-f]{8} +[0-9]+ +[0-9]+s +2 +3 +1  /.*act out one\\? .* out two\\?\\? .*forever$");
    assert_return_code(kill(-p->pid, SIGKILL), errno);
    finish(p);
    expect_text(listed(p), "");
}

static void a_script_that_ran_env_is_its_runs_first_process(void **state)
{
    process *p = START(.argv = ARGS("sh", "-c",
                                    "eval \"$(\"$0\" env --dir logs)\"; echo ready; read x; env printf 'spam\\nham\\n'",
                                    command_path()));
    await_out(p, "ready\n");
    expect_contains(listed(p), "\"problem\": null");
    said_by(QUIETLOG("add", pid_of(p), "--drop", "spam"));
    expect_text(finish(p)->out, "ready\nham\n");
}

/* Under QUIETLOG_RUN the shell's jobs are not separate runs, so they are listed as the shell. */
static void an_interactive_shell_that_ran_env_is_no_job(void **state)
{
    const char *flags = *state ? *state : "";
    process *p = START(.argv = ARGS(need_program("bash"), "--norc", "--noediting", "-i"), .wiring = ON_PTY);
    send_text(p, formatted("eval \"$('%s' env %s)\"; echo ready\n", command_path(), flags));
    await_out(p, "ready\n");
    expect_times(listed(p), "bash", *state ? 1 : 0);
    send_text(p, "exit\n");
    await_exit(p);
}

static void added_rules_reach_a_job_with_none_and_its_children(void **state)
{
    process *p = start_rounds(NULL, NULL);
    said_by(QUIETLOG("add", pid_of(p), "--drop", "spam"));
    await_round(p, "ham\n");
    const char *id = captured(listed(p), "\"id\": \"([0-9a-f]{12})");
    expect_text(said_by(QUIETLOG("add", id, "--keep", "later", "--drop", "spam", "--once", "\"ham#", "--list")),
                "drop \"spam\"\nkeep \"later\"\nonce \"\\\"ham#\"\n");
    await_round(p, "ham\nlater spam\n");
    expect_match(said_by(QUIETLOG("show", id, "--counts")), " added:1\n +pattern  spam\n +example  (later )?spam$");
    expect_text(said_by(QUIETLOG("add", id, "--clear", "--list")), "");
    await_round(p, "spam\nham\nlater spam\n");
    expect_files("*", 0);
}

static void added_rules_come_first_and_can_switch_others_off(void **state)
{
    process *p = start_rounds(NULL, "redirect \"spam\" to=moved.log\ndrop \"ham\" name=ham\n");
    said_by(QUIETLOG("add", pid_of(p), "--inline", "limit 1000000 \"^spam\"", "--show", "ham"));
    await_round(p, "spam\nham\n");
    await_file(FOLDER "rules", "# added:1\nlimit 1000000");
    expect_contains(RUN(.argv = QUIETLOG("add", pid_of(p), "--keep", "[zzxq]"))->err, "is a character class");
    expect_contains(RUN(.argv = QUIETLOG("add", pid_of(p), "--show", "hamm"))->err, "\"hamm\" is not a pack");
}

static void add_reaches_a_relayed_program(void **state)
{
    process *p = START(.argv = QUIETLOG("run", "--relay", "env", "-u", "LD_PRELOAD", "sh", "-c", ROUNDS));
    round_of(p);
    said_by(QUIETLOG("add", pid_of(p), "--drop", "spam"));
    await_round(p, "ham\n");
}

static void an_interactive_shell_is_not_listed(void **state)
{
    process *p = START(.argv = QUIETLOG("run", "sh", "-i"), .wiring = ON_PTY);
    send_text(p, "echo $((6 * 7))\n");
    await_out(p, "42");
    expect_text(listed(p), "");
}

static void a_wrong_rule_changes_nothing(void **state)
{
    process *p = start_rounds(NULL, NULL);
    write_file("more.rules", "drop x\n");
    said_by(QUIETLOG("add", pid_of(p), "--drop", "spam"));
    expect_refusal(QUIETLOG("add", pid_of(p), "--clear", "--drop", "ham", "--drop", "("), 1, "parenthesis");
    expect_refusal(QUIETLOG("add", pid_of(p), "--use", "pytorc"), 1, "pytorch");
    expect_refusal(QUIETLOG("add", pid_of(p), "--inline", "include more.rules"), 1, "cannot include");
    expect_refusal(QUIETLOG("add", pid_of(p)), 2, "what should be added");
    expect_refusal(QUIETLOG("add", "0000ffff0000", "--list"), 1, "nor the id or pid of a live run");
    expect_text(said_by(QUIETLOG("add", pid_of(p), "--list")), "drop \"spam\"\n");
}

static void adds_at_the_same_moment_all_arrive(void **state)
{
    process *p = start_rounds(NULL, NULL);
    said_by(SHELL(formatted("for i in $(seq 12); do '%s' add %d --drop $i & done; wait", command_path(), p->pid)));
    expect_times(said_by(QUIETLOG("add", pid_of(p), "--list")), "drop", 12);
}

static void add_works_while_the_rules_file_is_broken(void **state)
{
    process *p = start_rounds(NULL, *state);
    replace_file(rules_path(), "drop \"(\"\n");
    said_by(QUIETLOG("add", pid_of(p), "--drop", "spam"));
    await_round(p, strstr(*state, "ham") ? "" : "ham\n");
}

static void add_reaches_other_machines_through_the_folder(void **state)
{
    need_root();
    process *nodes[2];
    for (int i = 0; i < 2; i++) {
        nodes[i] =
            START(.argv = ARGS("unshare", "-mu", "sh", "-c",
                               formatted("mount -t tmpfs none /dev/shm && hostname n%d && LD_PRELOAD='%s' sh -c '%s'",
                                         i, library_path(), ROUNDS)),
                  .env = ENV("QUIETLOG_RUN=job"), .rules = "copy \"^end\" env=FIRST\n");
        round_of(nodes[i]);
    }
    /* Neither node has needed the folder yet, so a third process creates it. */
    RUN_PRELOADED(.argv = ARGS("echo", "end"), .env = ENV("QUIETLOG_RUN=job", "FIRST=1"), .rules = "copy \"^end\"\n");
    said_by(QUIETLOG("add", FOLDER, "--drop", "spam"));
    await_round(nodes[0], "ham\n");
    await_round(nodes[1], "ham\n");
    expect_text(said_by(QUIETLOG("add", "quietlog-logs", "--clear", "--list")), "");
    await_round(nodes[1], "spam\nham\nlater spam\n");
}

static void add_refuses_a_run_that_has_ended(void **state)
{
    said_by(QUIETLOG("run", "--dir", "logs", "true"));
    expect_refusal(QUIETLOG("add", "logs", "--drop", "x"), 1, "has ended");
}

static void a_folder_that_is_no_runs_is_called_that(void **state)
{
    write_file("work/job.log", "text\n");
    make_folder("other/latest");
    make_folder("empty");
    expect_refusal(QUIETLOG("add", "work", "--drop", "x"), 1, "work is not a run's folder");
    expect_refusal(QUIETLOG("add", "other", "--drop", "x"), 1, "other is not a run's folder");
    expect_refusal(QUIETLOG("top", "work"), 1, "work is not a run's folder");
    expect_refusal(QUIETLOG("add", "empty", "--drop", "x"), 1, "there is no run in empty");
}

static void only_the_owner_reaches_a_run(void **state)
{
    need_root();
    process *p = start_rounds(ENV("QUIETLOG_DIR=logs"), "drop \"later\"");
    const char *memory = shared_memory_of(p);
    assert_return_code(chown(memory, 54321, 54321), errno);
    assert_return_code(chown("logs/latest/.added", 54321, 54321), errno);
    expect_text(listed(p), "");
    expect_refusal(QUIETLOG("top", pid_of(p)), 1, "nor the id or pid of a live run");
    expect_refusal(QUIETLOG("add", "logs", "--drop", "x"), 1, "another user's");

    /* Once the run has loaded an edit of its rules, it has checked .added too. */
    write_file("logs/latest/.added", "9999999999999999999\ndrop \"ham\"\n");
    replace_file(rules_path(), "drop \"^spam\"");
    await_round(p, "ham\nlater spam\n");
    replace_file(rules_path(), "drop \"spam\"");
    await_round(p, "ham\n");
    assert_return_code(unlink(memory), errno);
}

static void a_rules_file_that_appears_is_loaded_if_it_comes_first(void **state)
{
    process *p = start_rounds(NULL, NULL);
    write_file(home_path(".config/quietlog/rules"), "drop \"ham\"\n");
    await_round(p, "spam\nlater spam\n");
    write_file("quietlog.rules", "drop \"spam\"\n");
    await_round(p, "ham\n");
    assert_return_code(unlink("quietlog.rules"), errno);
    expect_rounds_until(p, "ham\n", "last valid rules");
}

static void a_broken_file_that_appears_leaves_the_old_rules_active(void **state)
{
    process *p = start_rounds(ENV("QUIETLOG_INLINE=drop spam"), NULL);
    write_file("quietlog.rules", "drop \"(\"\n");
    expect_rounds_until(p, "ham\n", "quietlog.rules:1:");
}

static void counts_outlive_sigkill(void **state)
{
    RUN_PRELOADED(.argv = ACT("repeat 37 {", "out \033[1mnoise %i\n", "}", "raise KILL"), .rules = "drop \"no.se\"",
                  .env = ENV("QUIETLOG_DIR=logs"));
    said_by(*state ? QUIETLOG("ps") : QUIETLOG("run", "true"));
    expect_contains(await_file("logs/latest/stats.json", "37"),
                    "\"hidden\": 37, \"redirected\": 0, \"pattern\": \"no.se\", \"example\": \"noise 0\"}");
}

static void a_killed_runs_counts_list_the_same_rules(void **state)
{
    const char *rules = "drop \"noise\"\ndrop \"never\" name=idle\nuse qt\nuse gtk\noff gtk\n";
    const char *const ends[] = {"end 0", "raise KILL"};
    for (size_t i = 0; i < COUNT(ends); i++)
        RUN_PRELOADED(.argv = ACT("out noise\n", ends[i]), .rules = rules,
                      .env = ENV(formatted("QUIETLOG_DIR=d%zu", i)));
    said_by(QUIETLOG("ps"));
    expect_bytes(await_file("d1/latest/stats.json", "idle"), read_file("d0/latest/stats.json"));
}

static void counts_are_saved_while_the_run_goes_on(void **state)
{
    START_PRELOADED(.argv = ACT("threads 1 {", "repeat forever {", "out noise\n", "sleep 10", "}", "}", "join"),
                    .rules = NOISE, .env = ENV("QUIETLOG_DIR=logs"));
    expect_match(await_file("logs/latest/stats.json", "noise"), "\"hidden\": [1-9]");
}

static void the_summary_gives_the_pattern_of_a_rule_without_a_name(void **state)
{
    process *p = RUN(.argv = QUIETLOG("run", "--notes", "1", "--drop", "^a+$", "--inline", "drop \"b\" name=bees",
                                      "printf", "a\\na\\nb\\n"));
    expect_match(p->err, " 2  QUIETLOG_INLINE:1  \"\\^a\\+\\$\"\nquietlog: +1  bees$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ps_describes_a_run_until_it_is_killed),
        TEST(a_script_that_ran_env_is_its_runs_first_process),
        CASE(an_interactive_shell_that_ran_env_is_no_job, "by itself", NULL),
        CASE(an_interactive_shell_that_ran_env_is_no_job, "with an id", "--run shell-$$"),
        TEST(added_rules_reach_a_job_with_none_and_its_children),
        TEST(added_rules_come_first_and_can_switch_others_off),
        TEST(add_reaches_a_relayed_program),
        TEST(an_interactive_shell_is_not_listed),
        TEST(a_wrong_rule_changes_nothing),
        TEST(adds_at_the_same_moment_all_arrive),
        CASE(add_works_while_the_rules_file_is_broken, "after an edit", "drop \"ham\"\n"),
        CASE(add_works_while_the_rules_file_is_broken, "from the start", "drop\n"),
        TEST(add_reaches_other_machines_through_the_folder),
        TEST(add_refuses_a_run_that_has_ended),
        TEST(a_folder_that_is_no_runs_is_called_that),
        TEST(only_the_owner_reaches_a_run),
        TEST(a_rules_file_that_appears_is_loaded_if_it_comes_first),
        TEST(a_broken_file_that_appears_leaves_the_old_rules_active),
        CASE(counts_outlive_sigkill, "the next run", NULL),
        CASE(counts_outlive_sigkill, "a command", "ps"),
        TEST(a_killed_runs_counts_list_the_same_rules),
        TEST(counts_are_saved_while_the_run_goes_on),
        TEST(the_summary_gives_the_pattern_of_a_rule_without_a_name),
    };
    return RUN_TESTS(tests);
}

/* Tests `quietlog wait`. Other runs may be live, so each test names its own run. */
#include "cli/live.h"

#include <signal.h>
#include <sys/stat.h>

#define MAILBOX "logs/latest/.added"
#define ANSWERS "logs/latest/.wait-*"

/* The job runs the script once it gets a line of input, and ends when its input closes. */
static process *start_job(const char *rule, const char *script)
{
    process *job = START(.argv = QUIETLOG("run", "--dir", "logs", "--notes", "1", "--inline", rule, "bash", "-c",
                                          formatted("echo ready; read x; %s; read x; exit 0", script)));
    await_out(job, "ready\n");
    return job;
}

/* Returns once the job has the request. */
static process *start_waiting(const char *pattern)
{
    process *waiter = START(.argv = QUIETLOG("wait", "logs", "--for", pattern));
    await_file(MAILBOX, formatted(".%d.", waiter->pid));
    return waiter;
}

static void expect_answer(process *waiter, const char *out)
{
    expect_exit(finish(waiter), 0);
    expect_text(waiter->out, out);
    expect_text(waiter->err, "");
}

struct wanted {
    const char *rule;
    const char *script;
    const char *pattern;
    const char *line;
};

#define FLOOD "seq -f 'step %g loss 1' 50000; echo 'step 0 loss nan'; seq -f 'step %g loss 1' 50000"
#define WANTED(label, ...) CASE(the_line_is_found, label, (&(struct wanted){__VA_ARGS__}))

static void the_line_is_found(void **state)
{
    const struct wanted *wanted = *state;
    process *job = start_job(wanted->rule, formatted("{ %s; } >&2", wanted->script));
    process *waiter = start_waiting(wanted->pattern);
    send_text(job, "\n");
    expect_exit(finish(job), 0);
    expect_answer(waiter, wanted->line);
}

static void a_partial_line_is_found_while_the_job_is_idle(void **state)
{
    process *job = start_job("drop noise", "printf 'go on? '");
    process *waiter = start_waiting("go on");
    send_text(job, "\n");
    expect_answer(waiter, "go on? \n");
}

static void a_last_line_from_before_the_wait_counts(void **state)
{
    start_job("drop noise", ":");
    expect_answer(START(.argv = QUIETLOG("wait", "logs", "--for", "^rea")), "ready\n");
}

static void a_run_without_a_folder_answers_and_gets_none(void **state)
{
    process *job = START(.argv = QUIETLOG("run", "--drop", "tick", "sh", "-c", "while echo tick; do sleep 0.01; done"));
    expect_answer(START(.argv = QUIETLOG("wait", pid_of(job), "--for", "t.ck")), "tick\n");
    assert_false(exists("quietlog-logs"));
}

static void waits_are_answered_separately(void **state)
{
    process *job = start_job("drop noise", "echo one; echo two; echo three");
    process *waiters[] = {start_waiting("two"), start_waiting("one"), start_waiting("two"), start_waiting("four")};
    send_text(job, "\n");
    expect_answer(waiters[0], "two\n");
    expect_answer(waiters[1], "one\n");
    expect_answer(waiters[2], "two\n");
    finish(job);
    expect_exit(finish(waiters[3]), 1);
    expect_text(waiters[3]->out, "");
    expect_contains(waiters[3]->err, "the run ended before a line matched");
    expect_files(ANSWERS, 0);
    assert_false(exists(MAILBOX));
}

static void the_job_prints_and_counts_what_it_would_have(void **state)
{
    const char *script = "echo noise 1; echo kept; echo noise 2; echo noise 3";
    process *alone = start_job("once noise", script);
    finish(alone);
    bytes stats = read_file("logs/latest/stats.json");
    bytes rules = read_file("logs/latest/rules");

    process *job = start_job("once noise", script);
    process *waiter = start_waiting("noise 2");
    finish(job);
    expect_answer(waiter, "noise 2\n");
    expect_bytes(job->out, alone->out);
    expect_text(bytes_of(strchr(job->err.data, '\n')), strchr(alone->err.data, '\n'));
    expect_bytes(read_file("logs/latest/stats.json"), stats);
    expect_bytes(read_file("logs/latest/rules"), rules);
}

static void add_neither_lists_nor_clears_a_wait(void **state)
{
    process *job = start_job("drop noise", "echo wanted; echo spam; echo end");
    process *waiter = start_waiting("wanted");
    expect_text(said_by(QUIETLOG("add", "logs", "--drop", "ham", "--list")), "drop \"ham\"\n");
    expect_text(said_by(QUIETLOG("add", "logs", "--clear", "--drop", "spam", "--list")), "drop \"spam\"\n");
    send_text(job, "\n");
    expect_answer(waiter, "wanted\n");
    expect_text(finish(job)->out, "ready\nwanted\nend\n");
    expect_contains(job->err, "added:1 ");
}

static void an_interrupted_wait_leaves_nothing(void **state)
{
    start_job("drop noise", ":");
    process *waiter = start_waiting("wanted");
    send_signal(waiter, SIGTERM);
    expect_signal(finish(waiter), SIGTERM);
    expect_lacks(read_file(MAILBOX), "wanted");
    expect_files(ANSWERS, 0);
}

static void a_killed_wait_costs_one_private_line_until_the_next(void **state)
{
    process *job = start_job("drop secret", "for i in 1 2 3; do seq -f 'secret %g' 1000; done; echo end");
    process *killed = start_waiting("secret");
    send_signal(killed, SIGKILL);
    finish(killed);
    send_text(job, "\n");
    await_out(job, "end\n");
    expect_file(ANSWERS, "secret 1\n");
    struct stat status;
    assert_int_equal(stat(only_file(ANSWERS), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    expect_answer(START(.argv = QUIETLOG("wait", "logs", "--for", "end")), "end\n");
    expect_lacks(read_file(MAILBOX), "secret");
    expect_files(ANSWERS, 0);
}

static void the_status_tells_how_the_run_ended(void **state)
{
    process *job = start_job("drop noise", "exit 3");
    process *waiter = START(.argv = QUIETLOG("wait", "logs"));
    finish(job);
    expect_exit(finish(waiter), 1);
    expect_match(waiter->out, "^failed: .*status 3$");

    finish(start_job("drop noise", ":"));
    expect_answer(START(.argv = QUIETLOG("wait", "logs")), "finished\n");
}

static void no_line_of_an_earlier_run_counts(void **state)
{
    finish(start_job("drop noise", "echo loss nan"));
    process *waiter = RUN(.argv = QUIETLOG("wait", "logs", "--for", "loss nan"));
    expect_exit(waiter, 1);
    expect_text(waiter->out, "");
}

static void the_default_is_the_job_that_starts_here_and_none_elsewhere(void **state)
{
    make_folder("elsewhere");
    await_out(START(.argv = QUIETLOG("run", "sh", "-c", "echo line of another; read x"), .cwd = "elsewhere"), "\n");
    RUN(.argv = QUIETLOG("run", "--name", "before", "echo", "line of the run before"));
    const char *script =
        "\"$0\" run --name this sh -c 'echo line of this; sleep 60' >log 2>&1 & \"$0\" wait --for line";
    expect_answer(START(.argv = ARGS("sh", "-c", script, command_path())), "line of this\n");
}

static void an_unknown_ending_is_no_success(void **state)
{
    write_file("old/run.json", "{\"format\": 1}");
    process *waiter = RUN(.argv = QUIETLOG("wait", "old"));
    expect_exit(waiter, 2);
    expect_contains(waiter->err, "no record of how it ended");
}

static void silent_ranks_are_named_and_those_that_ended_are_not(void **state)
{
    write_file("rank", "echo \"$1\"; exec $2\n");
    write_file("job", "export WORLD_SIZE=3; RANK=1 sh rank left true; RANK=2 sh rank stuck 'sleep 60' &\n"
                      "while sleep 0.05; do echo busy; done\n");
    process *job = START(.argv = QUIETLOG("run", "--dir", "logs", "sh", "job"));
    await_out(job, "stuck\n");
    process *waiter = RUN(.argv = QUIETLOG("wait", "logs", "--silent", "2s"));
    expect_exit(waiter, 0);
    expect_match(waiter->out, "^rank 2 printed nothing for [0-9]+s; last line: stuck$");
    expect_lacks(waiter->out, "left");
}

static void a_run_without_a_folder_is_silent_as_a_whole(void **state)
{
    process *job = START(.argv = QUIETLOG("run", "sh", "-c", "echo ready; read x"));
    await_out(job, "ready\n");
    expect_answer(START(.argv = QUIETLOG("wait", pid_of(job), "--silent", "1s")), "the run printed nothing for 1s\n");
}

static void expect_refusal(const char *const *argv, const char *reason)
{
    process *p = RUN(.argv = argv);
    expect_exit(p, 2);
    expect_text(p->out, "");
    expect_contains(p->err, reason);
}

static void mistakes_are_refused(void **state)
{
    expect_refusal(QUIETLOG("wait", "--for", "loss (nan"), "--for \"loss (nan\": ");
    expect_refusal(QUIETLOG("wait", "--for", "a", "--for", "b"), "join the patterns with |");
    expect_refusal(QUIETLOG("wait", "--silent", "10"), "a time such as 90s");
    expect_refusal(QUIETLOG("wait", "logs", "--for", "loss", "nan"), "quote a pattern");
    expect_refusal(QUIETLOG("wait", "nowhere", "--for", "nan"), "nowhere");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WANTED("shown in a flood", "drop noise", FLOOD, "loss nan", "step 0 loss nan\n"),
        WANTED("hidden in a flood", "drop step", FLOOD, "loss n.n$", "step 0 loss nan\n"),
        WANTED("redirected", "redirect step", FLOOD, "loss nan", "step 0 loss nan\n"),
        WANTED("a thinned frame", "thin *", "printf '\\r%d%%|#| %d/9 [00:01<00:01, 9.9it/s]' {1..8}{,}; echo; echo end",
               " 5/9", "5%|#| 5/9 [00:01<00:01, 9.9it/s]\n"),
        WANTED("in colour", "drop noise", "printf 'a \\033[31mb\\033[0m\\tc\\nend\\n'", "a b", "a b\tc\n"),
        WANTED("with quotes and a blank", "drop noise", "echo '\"a\"'; echo '\"a\" # b'; echo end", "\"a\" ",
               "\"a\" # b\n"),
        TEST(a_partial_line_is_found_while_the_job_is_idle),
        TEST(a_last_line_from_before_the_wait_counts),
        TEST(a_run_without_a_folder_answers_and_gets_none),
        TEST(waits_are_answered_separately),
        TEST(the_job_prints_and_counts_what_it_would_have),
        TEST(add_neither_lists_nor_clears_a_wait),
        TEST(an_interrupted_wait_leaves_nothing),
        TEST(a_killed_wait_costs_one_private_line_until_the_next),
        TEST(the_status_tells_how_the_run_ended),
        TEST(no_line_of_an_earlier_run_counts),
        TEST(the_default_is_the_job_that_starts_here_and_none_elsewhere),
        TEST(an_unknown_ending_is_no_success),
        TEST(silent_ranks_are_named_and_those_that_ended_are_not),
        TEST(a_run_without_a_folder_is_silent_as_a_whole),
        TEST(mistakes_are_refused),
    };
    return RUN_TESTS(tests);
}

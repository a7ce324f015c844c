/* Tests `quietlog diff`, on runs and on saved logs. */
#include "cli/live.h"

static process *compared(const char *first, const char *second, int status)
{
    process *p = RUN(.argv = QUIETLOG("diff", first, second));
    expect_exit(p, status);
    return p;
}

static void run_named(const char *name, const char *script, const char *const *env)
{
    write_file("job", script);
    RUN(.argv = QUIETLOG("run", "--name", name, "sh", "job"), .env = env);
}

static void two_runs_differ_in_ending_variables_and_messages(void **state)
{
    run_named("good", "echo '[rank0]: WARNING:root:slow read of /data/a.jpg: 3 s'; echo 'WARNING:root:old flag'",
              ENV("OMP_NUM_THREADS=4", "HF_HUB_OFFLINE=1"));
    run_named("bad",
              "echo '[rank3]: WARNING:root:slow read of /scratch/b/c.png: 17 s'\n"
              "for i in 1 2; do echo \"WARNING:root:corrupt EXIF data in /data/$i.jpg\"; done; exit 3",
              ENV("OMP_NUM_THREADS=7"));
    bytes out = compared("good", "bad", 1)->out;
    expect_match(out, "^--- good\n\\+\\+\\+ bad\nending\n- finished\n\\+ failed.*\nvariables\n");
    expect_contains(out, "- OMP_NUM_THREADS=4\n+ OMP_NUM_THREADS=7\n");
    expect_contains(out, "- HF_HUB_OFFLINE=1\n");
    expect_match(out, "^warnings\n- +1  WARNING:root:old flag\n\\+ +2  WARNING:root:corrupt EXIF data in /data/1.jpg$");
    expect_lacks(out, "slow read");
}

static void what_differs_in_every_run_is_no_difference(void **state)
{
    run_named("one", "echo \"WARNING:root:pid $$ is slow\"", ENV("SLURM_JOB_ID=1", "MASTER_PORT=29500"));
    run_named("two", "echo \"WARNING:root:pid $$ is slow\"", ENV("SLURM_JOB_ID=2", "MASTER_PORT=29511"));
    expect_text(compared("one", "two", 0)->out, "no difference found\n");
}

static void folders_of_earlier_releases_give_what_they_know(void **state)
{
    write_file("a/run.json",
               "{\"command\": [\"python\", \"fit.py\"], \"started\": \"2026-01-05T10:11:12.345678Z\", "
               "\"cpus\": 8, \"gpus\": [], \"git\": {\"commit\": \"abc\", \"branch\": \"main\"}, "
               "\"python\": {\"version\": \"3.12.1\", \"packages\": {\"six\": \"1\", \"torch\": \"2.5\"}}}");
    write_file(
        "b/run.json",
        "{\"command\": [\"python\", \"fit.py\", \"a \\u001b[2Jb\"], \"started\": \"2026-01-06T00:00:00.000000Z\", "
        "\"cpus\": 8, \"gpus\": [{\"vendor\": \"nvidia\", \"model\": \"H100\"}], "
        "\"git\": {\"commit\": \"def\", \"branch\": \"main\", \"dirty\": true}, \"python\": "
        "{\"version\": \"3.12.1\", \"packages\": {\"six\": \"1\", \"torch\": \"2.6\", \"triton\": \"3\"}}}");
    process *p = compared("a", "b", 1);
    expect_text(p->out, "--- a\n+++ b\n"
                        "command\n- python fit.py\n+ python fit.py 'a ?[2Jb'\n"
                        "commit\n- abc\n+ def\n+ dirty true\n"
                        "packages\n- torch 2.5\n+ torch 2.6\n+ triton 3\n"
                        "machine\n- gpus none\n+ gpus nvidia H100\n");
    expect_contains(p->err, "a has no record of its exit status and warnings");

    write_file("c/stats.json", "{\"format\": 1, \"rules\": []}");
    expect_contains(compared("a", "c", 2)->err, "c has no readable run.json");
}

static void warnings_are_not_new_because_the_other_run_kept_none(void **state)
{
    run_named("new", "echo 'WARNING:root:always so'", NULL);
    write_file("old/run.json", "{\"command\": [\"sh\", \"job\"]}");
    expect_lacks(compared("old", "new", 1)->out, "always so");
}

static void two_logs_differ_in_messages_with_errors_first(void **state)
{
    write_file("a.log", "step 1 loss 0.5\nsaved /run/a/1.pt\nsaved /run/a/2.pt\nloaded /a/x.bin\n");
    write_file("b.log", "[rank1]: step 70 loss 0.25\nloaded /b/y.bin\nusing \033[1mbf16 \amath\n"
                        "WARNING:root:lr is 0\nWARNING:root:lr is 1\nERROR:root:disk is full");
    const char *differences = "errors\n+      1  ERROR:root:disk is full\n"
                              "warnings\n+      2  WARNING:root:lr is 0\n"
                              "other lines\n-      2  saved /run/a/1.pt\n+      1  using bf16 ?math\n";
    expect_text(compared("a.log", "b.log", 1)->out, formatted("--- a.log\n+++ b.log\n%s", differences));

    expect_exit(RUN(.argv = ARGS(need_program("gzip"), "a.log")), 0);
    process *p = RUN(.argv = QUIETLOG("diff", "a.log.gz", "-"), .input = read_file("b.log"));
    expect_text(p->out, formatted("--- a.log.gz\n+++ -\n%s", differences));
    compared("b.log", "b.log", 0);
}

static void very_many_messages_give_a_short_answer_and_a_warning(void **state)
{
    write_file("empty", "");
    expect_exit(RUN(.argv = SHELL("seq 30000 | tr 0-9 g-p | sed 's/^/word/' >many")), 0);
    process *p = compared("empty", "many", 1);
    assert_in_range(count_of(p->out, "\n"), 10, 24);
    expect_match(p->out, "^\\+ and [0-9]+ more$");
    expect_contains(p->err, "many has too many different messages");
}

static void errors_are_distinguished_from_differences(void **state)
{
    run_named("run", "true", NULL);
    expect_contains(compared("run", "job", 2)->err, "run is a run and job a saved log");
    expect_contains(compared("job", "missing.log", 2)->err, "cannot read missing.log");
    expect_contains(compared("run", "missing", 2)->err, "missing");
    expect_contains(compared("-", "-", 2)->err, "only one");
    expect_exit(RUN(.argv = QUIETLOG("diff", "run")), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(two_runs_differ_in_ending_variables_and_messages),
        TEST(what_differs_in_every_run_is_no_difference),
        TEST(folders_of_earlier_releases_give_what_they_know),
        TEST(warnings_are_not_new_because_the_other_run_kept_none),
        TEST(two_logs_differ_in_messages_with_errors_first),
        TEST(very_many_messages_give_a_short_answer_and_a_warning),
        TEST(errors_are_distinguished_from_differences),
    };
    return RUN_TESTS(tests);
}

/* `why` on jobs that fail under real launchers. */
#include "cluster/cluster.h"
#include "support/failures.h"

#define RECIPE "eval \"$(quietlog env --auto --dir logs)\" || exit; "

static const char *job(const char *how)
{
    return formatted("%s %s %s", need_program("python3"), source_path("tests/cluster/fails.py"), how);
}

/* The checkpoint fills the disk that the folder is on. The log is elsewhere, or nothing could be written to it. */
static const char *place_for(const struct failure *failure)
{
    return strcmp(failure->how, "disk") == 0 ? "mkdir small; mount -t tmpfs -o size=2m disk small; cd small; "
                                               "trap 'cd ..; umount -l small' EXIT; "
                                             : "";
}

static void mpirun_names_the_rank_and_its_reason(void **state)
{
    const struct failure *failure = *state;
    bytes answer =
        on_head(formatted("exec 3>log; %squietlog run --auto --dir logs -- %s %s >&3 2>&3 || quietlog why logs",
                          place_for(failure), failure->launcher, job(failure->how)));
    expect_rank_2_to_be_blamed(answer, failure);
    expect_log_to_end_with_rank_2(read_file("log"), failure);
}

/* timeout takes SIGALRM for the end of its time. */
static void a_hang_under_mpirun_shows_its_rank_and_then_its_time_limit(void **state)
{
    on_head(formatted(AWAIT_HANG "quietlog run --auto --dir logs -- timeout 600 %s %s >log 2>&1 &\n"
                                 "await_hang; quietlog why logs >live; kill -ALRM $!; " AFTER_FAILURE("logs") " >past",
                      (const char *)*state, job("hang")));
    expect_match(read_file("live"), "^running for ");
    expect_rank_2_to_be_odd(read_file("live"));
    expect_match(read_file("past"),
                 "^failed after .*: timeout ended with status 124\n.*\n +stopped by SIGTERM from timeout$");
    expect_rank_2_to_be_odd(read_file("past"));
}

/* The head never ran a process of the job, so it knows only the folder. */
static void the_head_names_the_rank_and_its_reason(void **state)
{
    const struct failure *failure = *state;
    write_job(formatted(RECIPE "%s %s", failure->launcher, job(failure->how)));
    /* The nodes do not see the head's mounts, but do see its files. */
    if (strcmp(failure->how, "disk") == 0)
        assert_return_code(symlink("/dev/full", "checkpoint"), errno);
    bytes answer = on_head("scancel --partition=all; sbatch --quiet job\n" AWAIT_JOBS AFTER_FAILURE("logs"));
    expect_rank_2_to_be_blamed(answer, failure);
    expect_contains(answer, "rank 2 on west");
    expect_log_to_end_with_rank_2(read_file("out"), failure);
    expect_match(read_file("logs/latest/run.json"), "^  \"ended\": \"20.*Z\",\n  \"status\": ([1-9][0-9]*|null),$");
}

static void a_rank_that_is_killed_alone_on_its_node_is_named(void **state)
{
    as_job(RECIPE "srun --ntasks=2 --ntasks-per-node=1 sh -c 'echo starting; [ $SLURM_PROCID = 0 ] || kill -9 $$'");
    expect_match(on_head(AFTER_FAILURE("logs")), "^cause     rank 1\\b");
}

/* This cluster has no cgroups, so the job says itself what Slurm would. */
static void a_batch_job_that_was_killed_for_memory_is_known_from_its_log(void **state)
{
    as_job("quietlog run --auto --dir logs -- sh -c 'echo loading; kill -9 $$'\n"
           "echo 'slurmstepd: error: Detected 1 oom_kill event in StepId=1.batch.' >&2");
    expect_match(on_head(AFTER_FAILURE("logs")),
                 "^failed after .*\ncause +slurmstepd: error: Detected 1 oom_kill event");
}

static void a_hang_on_two_nodes_shows_its_rank_and_then_its_time_limit(void **state)
{
    write_job(formatted("#SBATCH --time=10\n" RECIPE "srun %s", job("hang")));
    process *p =
        RUN(.argv = ARGS("bash", "-ec",
                         AWAIT_HANG
                         "scancel --partition=all; id=$(sbatch --parsable job); await_hang\n"
                         "quietlog why logs >live; scontrol update JobId=$id EndTime=now\n" AWAIT_JOBS AFTER_FAILURE(
                             "logs") " >past"),
            .env = cluster_env(), .timeout_seconds = 3 * SLOW_SECONDS);
    expect_exit(p, 0);
    expect_match(read_file("live"), "^running for ");
    expect_rank_2_to_be_odd(read_file("live"));
    /* Slurm's line is the cause, or stands under it, by which process the signal reached first. */
    expect_match(read_file("past"), "^failed after .*\ncause (.*\n)? .* DUE TO TIME LIMIT");
    expect_rank_2_to_be_odd(read_file("past"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EACH_FAILURE(mpirun_names_the_rank_and_its_reason, "Open MPI", OPEN_MPI " --oversubscribe"),
        EACH_FAILURE(mpirun_names_the_rank_and_its_reason, "Hydra", HYDRA),
        CASE(a_hang_under_mpirun_shows_its_rank_and_then_its_time_limit, "Open MPI", OPEN_MPI " --oversubscribe"),
        CASE(a_hang_under_mpirun_shows_its_rank_and_then_its_time_limit, "Hydra", HYDRA),
        EACH_FAILURE(the_head_names_the_rank_and_its_reason, "srun", "srun"),
        EACH_FAILURE(the_head_names_the_rank_and_its_reason, "srun that kills the rest", "srun --kill-on-bad-exit"),
        TEST(a_rank_that_is_killed_alone_on_its_node_is_named),
        TEST(a_batch_job_that_was_killed_for_memory_is_known_from_its_log),
        TEST(a_hang_on_two_nodes_shows_its_rank_and_then_its_time_limit),
    };
    return RUN_TESTS(tests);
}

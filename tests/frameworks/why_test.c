/* `why` on a real PyTorch job that fails. */
#include "frameworks/environments.h"
#include "support/failures.h"

#define TORCHRUN "$python -m torch.distributed.run --nproc-per-node 4 --master-addr 127.0.0.1"
#define MPIRUN "mpirun.openmpi --allow-run-as-root --bind-to none --oversubscribe -n 4 $python"

static bytes in_shell(const char *commands)
{
    need_program("mpirun.openmpi");
    process *p =
        RUN(.argv = ARGS("bash", "-ec", formatted("PATH=${quietlog%%/*}:$PATH; %s", commands)),
            .env = ENV("GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1", formatted("quietlog=%s", command_path()),
                       formatted("python=%s", need_python("torch-2.14")), formatted("job=%s", script("fails.py"))),
            .timeout_seconds = SLOW_SECONDS);
    expect_exit(p, 0);
    return p->out;
}

static bytes answer_on(const struct failure *failure)
{
    return in_shell(
        formatted("quietlog run --auto -- %s $job %s >log 2>&1 || quietlog why", failure->launcher, failure->how));
}

static void the_rank_and_its_reason_are_named(void **state)
{
    expect_rank_2_to_be_blamed(answer_on(*state), *state);
    expect_log_to_end_with_rank_2(read_file("log"), *state);
}

static void the_rank_that_the_others_timed_out_on_is_a_guess(void **state)
{
    bytes answer = answer_on(&(struct failure){*state, "timeout", NULL});
    expect_match(answer,
                 "^cause     rank 2 on .* \\(only a guess\\)\n.* waited for it\n +its last line: step 5 loss 0.167$");
    expect_match(answer, "^followed  ranks? [-013,]+: ");
}

/* timeout takes SIGALRM for the end of its time. */
static void a_hang_shows_its_rank_and_then_its_time_limit(void **state)
{
    in_shell(formatted(AWAIT_HANG "quietlog run --auto --dir logs -- timeout 600 %s $job hang >log 2>&1 &\n"
                                  "await_hang; quietlog why logs >live; kill -ALRM $!; " AFTER_FAILURE("logs") " >past",
                       (const char *)*state));
    expect_rank_2_to_be_odd(read_file("live"));
    expect_match(read_file("past"), "^cause .*\n +stopped by SIGTERM from timeout$");
    expect_rank_2_to_be_odd(read_file("past"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EACH_FAILURE(the_rank_and_its_reason_are_named, "torchrun", TORCHRUN),
        EACH_FAILURE(the_rank_and_its_reason_are_named, "mpirun", MPIRUN),
        CASE(the_rank_that_the_others_timed_out_on_is_a_guess, "torchrun", TORCHRUN),
        CASE(the_rank_that_the_others_timed_out_on_is_a_guess, "mpirun", MPIRUN),
        CASE(a_hang_shows_its_rank_and_then_its_time_limit, "torchrun", TORCHRUN),
        CASE(a_hang_shows_its_rank_and_then_its_time_limit, "mpirun", MPIRUN),
    };
    return RUN_TESTS(tests);
}

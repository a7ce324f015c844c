/* Ranks under the frameworks' own launchers, from the environments that scripts/install-frameworks makes. */
#include "frameworks/environments.h"
#include "preload/common.h"

static process *split_by_rank(const char *const *flags, const char *const *command)
{
    const char *const *run = joined(QUIETLOG("run", "--split", "rank"), flags);
    return RUN(.argv = joined(joined(run, ARGS("--", need_python("lightning"))), command),
               .env = ENV("GLOO_SOCKET_IFNAME=lo", "HF_HUB_OFFLINE=1"), .timeout_seconds = SLOW_SECONDS);
}

static bytes lines_of_rank(int rank, const char *text)
{
    return lines_where(read_file(formatted(FOLDER "rank%d.log", rank)), text, true);
}

static void lightning_gives_each_rank_a_file(void **state)
{
    process *p = split_by_rank(NULL, ARGS(script("lit.py"), *state));
    expect_exit(p, 0);
    expect_text(p->out, "");
    expect_files(FOLDER "*.log", 2);
    expect_text(lines_of_rank(0, "of rank"), "step 0 of rank 0\nstep 1 of rank 0\n");
    expect_text(lines_of_rank(1, "of rank"), "step 0 of rank 1\nstep 1 of rank 1\n");
}

static void lightning_shows_rank_0_and_the_crash_of_rank_1(void **state)
{
    process *p = split_by_rank(ARGS("--tee", "0"), ARGS(script("lit.py"), "ddp", "crash"));
    assert_int_not_equal(p->status, 0);
    expect_contains(p->out, "step 0 of rank 0\n");
    expect_lacks(p->out, "of rank 1");
    expect_contains(p->err, "ValueError: the loss is upside down\n");
    expect_lacks(p->err, "--split process");
    expect_contains(lines_of_rank(1, "ValueError"), "the loss is upside down\n");
}

static void spawned_workers_have_the_rank_that_they_set(void **state)
{
    expect_exit(split_by_rank(NULL, ARGS(script("spawned.py"), *state)), 0);
    expect_text(lines_of_rank(0, "worker"), "worker 0\n");
    expect_text(lines_of_rank(1, "worker"), "worker 1\n");
}

static void spawned_workers_that_set_none_get_a_note(void **state)
{
    process *p = split_by_rank(NULL, ARGS(script("spawned.py")));
    expect_exit(p, 0);
    expect_times(p->err, "--split process", 1);
    expect_times(lines_of_rank(0, "worker"), "\n", 2);
}

static void expect_each_ranks_detail(void)
{
    for (int rank = 0; rank < 2; rank++)
        expect_text(lines_of_rank(rank, "detail"), repeated(formatted("detail of rank %d\n", rank), 3));
}

static void accelerate_gives_each_rank_a_file(void **state)
{
    /* That is the launcher for several GPUs. It starts its ranks without any too. */
    expect_exit(split_by_rank(NULL, ARGS("-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2",
                                         "--main_process_port", "29613", script("ranks.py"))),
                0);
    expect_each_ranks_detail();
}

static void two_torchrun_jobs_with_one_id_are_two_runs(void **state)
{
    for (size_t jobs = 1; jobs <= 2; jobs++) {
        expect_exit(split_by_rank(NULL, ARGS("-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend",
                                             "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1",
                                             "--rdzv-id", "same", script("ranks.py"))),
                    0);
        expect_files("quietlog-logs/2*", jobs);
        expect_each_ranks_detail();
    }
}

static bytes console_of_torchrun(const char *const *options, wiring streams)
{
    const char *const *torchrun =
        QUIETLOG("run", "--auto", "--", need_python("torch-2.14"), "-m", "torch.distributed.run", "--nproc-per-node",
                 "4", "--master-addr", "127.0.0.1", "--log-dir", "ranks");
    return without_notes(RUN(.argv = joined(joined(torchrun, options), ARGS(script("noisy.py"))), .wiring = streams,
                             .timeout_seconds = SLOW_SECONDS)
                             ->out);
}

static void expect_single_lines_once(bytes text)
{
    expect_times(text, " loss 0.", 100);
    expect_times(text, "newly initialized", 1);
    expect_times(text, "the same settings", 1);
}

static void expect_each_line_once(bytes text)
{
    expect_single_lines_once(text);
    expect_times(text, "UserWarning: no checkpoint there", 1);
}

static void every_line_of_the_chosen_rank_reaches_the_console(void **state)
{
    const wiring all[] = {IN_ONE_FILE, ON_ONE_PIPE, ON_PTY};
    for (size_t i = 0; i < COUNT(all); i++) {
        bytes console = console_of_torchrun(joined(ARGS("--local-ranks-filter", "0"), *state), all[i]);
        expect_each_line_once(console);
        expect_match(console, "ValueError[^(]*: .*the labels are upside down");
    }
}

static void torchruns_console_has_each_line_once_and_so_has_each_file(void **state)
{
    bytes console = console_of_torchrun(joined(ARGS("--tee", "3"), *state), IN_ONE_FILE);
    expect_single_lines_once(console);
    /* If a rank overtakes another between the warning's two lines, both show. Rank 0 comes too late for that. */
    size_t warnings = count_of(console, "UserWarning: no checkpoint there");
    assert_in_range(warnings, 1, 3);
    expect_times(console, "  warnings.warn(", warnings);
    for (int rank = 0; rank < 4; rank++)
        expect_each_line_once(read_files(formatted("ranks/*/attempt_0/%d/std*.log", rank)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(lightning_gives_each_rank_a_file, "by subprocess", "ddp"),
        CASE(lightning_gives_each_rank_a_file, "by spawn", "ddp_spawn"),
        CASE(lightning_gives_each_rank_a_file, "by fork", "ddp_fork"),
        TEST(lightning_shows_rank_0_and_the_crash_of_rank_1),
        CASE(spawned_workers_have_the_rank_that_they_set, "RANK", "RANK"),
        CASE(spawned_workers_have_the_rank_that_they_set, "LOCAL_RANK", "LOCAL_RANK"),
        TEST(spawned_workers_that_set_none_get_a_note),
        CASE(every_line_of_the_chosen_rank_reaches_the_console, "directly", NULL),
        CASE(every_line_of_the_chosen_rank_reaches_the_console, "by --tee", ARGS("--tee", "3")),
        CASE(torchruns_console_has_each_line_once_and_so_has_each_file, "with a role", ARGS("--role", "stage.2")),
        CASE(torchruns_console_has_each_line_once_and_so_has_each_file, "with a template",
             ARGS("--log-line-prefix-template", "${hostname}:${rank}: ")),
        TEST(accelerate_gives_each_rank_a_file),
        TEST(two_torchrun_jobs_with_one_id_are_two_runs),
    };
    return RUN_TESTS(tests);
}

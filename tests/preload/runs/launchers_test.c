/* Ranks, whose launchers are played by the variables that they set. */
#include "preload/common.h"

#define COUNTING NOISE "limit 2 \"flood\" name=tide\ncopy \"result\"\n"

/* A child with its stdout in a pipe, as a launcher's rank has. The parent saves what comes through. */
static bytes captured_from_child(const char *const *env, const char *setting)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("pipe 5 6", "fork {", "dup 6 1", formatted("setenv %s", setting), "exec {",
                                  "out noise\nwanted\n", "}", "}", "close 6", "open 7 saved-%p", "drain 5 7", "wait"),
                      .env = env, .rules = NOISE);
    expect_run(p, "", "");
    return read_file(formatted("saved-%d", p->pid));
}

static void a_launchers_variable_makes_a_childs_streams_logs(void **state)
{
    const char *const signs[] = {
        "TORCHELASTIC_ERROR_FILE", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "HOROVOD_RANK", "SLURM_STEP_ID"};
    for (size_t i = 0; i < COUNT(signs); i++)
        expect_text(captured_from_child(NULL, formatted("%s=1", signs[i])), "wanted\n");
}

static void a_changed_variable_is_a_sign_and_an_inherited_one_is_not(void **state)
{
    expect_text(captured_from_child(ENV("PMI_RANK=1"), "PMI_RANK=2"), "wanted\n");
    expect_text(captured_from_child(ENV("PMI_RANK=1"), "PMI_RANK=1"), "noise\nwanted\n");
}

static void rank_alone_is_no_sign(void **state)
{
    expect_text(captured_from_child(NULL, "RANK=1"), "noise\nwanted\n");
}

static void the_rank_comes_from_the_variable_that_changed_last(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out tie\n", "setenv SLURM_PROCID=7", "exec {", "out changed\n", "}"),
                               .env = ENV("SLURM_PROCID=3", "PMI_RANK=2", "HOROVOD_RANK=1"),
                               .rules = "redirect * to=rank{rank}.log");
    expect_run(p, "", "");
    expect_file(FOLDER "rank1.log", "tie\n");
    expect_file(FOLDER "rank7.log", "changed\n");
}

static void a_rank_condition_picks_ranks(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out launcher\n", "repeat 5 {", "setenv RANK=%i", "spawn {", "getenv RANK",
                                           "}", "wait", "}"),
                               .rules = "drop * rank!=0,2-3");
    expect_run(p, "launcher\n0\n2\n3\n", "");
}

static void expect_each_line_counted_once(const process *p)
{
    expect_exit(p, 0);
    expect_times(p->out, "flood\n", 2);
    expect_times(p->out, "result\n", 2);
    expect_lacks(p->out, "noise\n");
    expect_file(FOLDER "summary.log", "result\nresult\n");
    assert_int_equal(counted("noise", "hidden"), 2);
    assert_int_equal(counted("tide", "matched"), 4);
    assert_int_equal(counted("tide", "hidden"), 2);
}

static void lines_that_a_launcher_prints_again_are_counted_once(void **state)
{
    const char *name = *state;
    const char *sign =
        strcmp(name, "mpirun") == 0 ? "setenv OMPI_COMM_WORLD_RANK=%t" : "setenv TORCHELASTIC_ERROR_FILE=%t/error.json";
    expect_each_line_counted_once(
        RUN_PRELOADED(.argv = ACT(formatted("exec %s {", name), "pipe 5 6", "repeat 2 {", "fork {", "dup 6 1", sign,
                                  "exec {", "out noise\nflood\nflood\nresult\n", "}", "}", "}", "close 6", "wait",
                                  "drain 5 1", "}"),
                      .rules = COUNTING));
}

static void lines_that_the_real_mpirun_prints_again_are_counted_once(void **state)
{
    const char *const *mpirun = ARGS(need_program("mpirun"), "--allow-run-as-root", "--oversubscribe", "-n", "2");
    need_native("mpirun starts the host");
    expect_each_line_counted_once(RUN_PRELOADED(.argv = joined(mpirun, ACT("out noise\nflood\nflood\nresult\n")),
                                                .env = ENV("OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_plm=isolated"),
                                                .rules = COUNTING));
}

/* Returns how many folders two first processes made, which ran side by side. */
static size_t folders_of_two(const char *const *first_env, const char *const *second_env)
{
    process *first = START_PRELOADED(.argv = ACT("out moved\nflood\n", "err ready\n", "read"), .env = first_env,
                                     .rules = "redirect \"moved\"\nonce \"flood\"");
    await_err(first, "ready\n");
    process *second = RUN_PRELOADED(.argv = ACT("out moved\nflood\n"),
                                    .env = joined(second_env, ENV(formatted("QUIETLOG_RULES=%s", rules_path()))));
    send_text(first, "\n");
    expect_exit(finish(first), 0);
    expect_exit(second, 0);
    expect_text(read_files("quietlog-logs/2*/*.log"), "moved\nmoved\n");
    size_t folders = list_files("quietlog-logs/2*").count;
    /* Only a launcher is taken to pass both pipes on to one log. */
    expect_text(second->out, folders == 1 && !strstr(*first_env, "QUIETLOG_RUN") ? "" : "flood\n");
    return folders;
}

static void processes_with_one_run_id_share_a_folder(void **state)
{
    const char *id = formatted("QUIETLOG_RUN=%s", scratch_path(""));
    assert_int_equal(folders_of_two(ENV(id), ENV(id)), 1);
}

static void ranks_of_one_slurm_step_share_a_folder_and_limits(void **state)
{
    const char *job = formatted("SLURM_JOB_ID=%d", getpid());
    assert_int_equal(
        folders_of_two(ENV(job, "SLURM_STEP_ID=0", "SLURM_PROCID=0"), ENV(job, "SLURM_STEP_ID=0", "SLURM_PROCID=1")),
        1);
}

static void ranks_of_one_mpi_job_share_a_folder_and_limits(void **state)
{
    const char *job = formatted("PMIX_NAMESPACE=%d", getpid());
    assert_int_equal(folders_of_two(ENV(job, "PMIX_RANK=0"), ENV(job, "PMIX_RANK=1")), 1);
}

static void another_step_gets_another_folder(void **state)
{
    const char *job = formatted("SLURM_JOB_ID=%d", getpid());
    assert_int_equal(folders_of_two(ENV(job, "SLURM_STEP_ID=0"), ENV(job, "SLURM_STEP_ID=1")), 2);
}

static void a_restarted_job_gets_another_folder(void **state)
{
    const char *job = formatted("SLURM_JOB_ID=%d", getpid());
    assert_int_equal(folders_of_two(ENV(job, "SLURM_STEP_ID=0"), ENV(job, "SLURM_STEP_ID=0", "SLURM_RESTART_COUNT=1")),
                     2);
}

static void many_ranks_that_start_at_once_make_one_folder(void **state)
{
    process *ranks[8];

    for (size_t i = 0; i < COUNT(ranks); i++)
        ranks[i] = START_PRELOADED(.argv = ACT("until go", "out line\n"),
                                   .env = ENV(formatted("QUIETLOG_RUN=%d", getpid()), formatted("RANK=%zu", i),
                                              "QUIETLOG_SPLIT=rank"));
    write_file("go", "");
    for (size_t i = 0; i < COUNT(ranks); i++)
        expect_exit(finish(ranks[i]), 0);
    expect_files("quietlog-logs/2*", 1);
    expect_files(FOLDER "rank?.log", COUNT(ranks));
}

static void two_machines_share_a_folder_but_never_a_file(void **state)
{
    const char *const names[] = {"alpha", "beta"};
    process *machines[2];
    write_file("quietlog.rules", NOISE "copy \"result\"");
    for (size_t i = 0; i < COUNT(names); i++)
        machines[i] =
            START(.argv = ACT(formatted("hostname %s", names[i]), formatted("setenv LD_PRELOAD=%s", library_path()),
                              "exec {", formatted("out noise\nresult of %s\n", names[i]), "}"),
                  .env = ENV(formatted("QUIETLOG_RUN=%d", getpid())));
    for (size_t i = 0; i < COUNT(names); i++)
        expect_exit(finish(machines[i]), 0);
    expect_files("quietlog-logs/2*", 1);
    listing summaries = list_files(FOLDER "*summary*");
    assert_int_equal(summaries.count, 2);
    for (size_t i = 0; i < summaries.count; i++)
        expect_times(read_file(summaries.paths[i]), "result of", 1);
    assert_int_equal(counted("noise", "hidden"), 2);
}

static void a_run_inherited_from_another_machine_takes_its_own_streams(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out flood\n", "fork {", "hostname elsewhere", "open 1 remote", "exec {",
                                           "out noise\nflood\nflood\n", "}", "}", "wait"),
                               .rules = NOISE "once \"flood\"");
    expect_exit(p, 0);
    expect_file("remote", "flood\n");
}

static void mpi_init_without_a_launcher_makes_no_child_a_rank(void **state)
{
    expect_text(captured_from_child(ENV("OMPI_MCA_ess=singleton"), "PMIX_RANK=0"), "noise\nwanted\n");
}

static void a_ranks_own_captures_are_data(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("setenv PMI_RANK=1", "spawn {", "pipe 5 6", "fork {", "dup 6 1", "exec {",
                                  "out noise\n", "}", "}", "close 6", "open 7 saved", "drain 5 7", "wait", "}", "wait"),
                      .rules = NOISE);
    expect_run(p, "", "");
    expect_file("saved", "noise\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_launchers_variable_makes_a_childs_streams_logs),
        TEST(a_changed_variable_is_a_sign_and_an_inherited_one_is_not),
        TEST(rank_alone_is_no_sign),
        TEST(the_rank_comes_from_the_variable_that_changed_last),
        TEST(a_rank_condition_picks_ranks),
        TEST(lines_that_the_real_mpirun_prints_again_are_counted_once),
        TEST(processes_with_one_run_id_share_a_folder),
        TEST(ranks_of_one_slurm_step_share_a_folder_and_limits),
        TEST(ranks_of_one_mpi_job_share_a_folder_and_limits),
        TEST(another_step_gets_another_folder),
        TEST(a_restarted_job_gets_another_folder),
        TEST(many_ranks_that_start_at_once_make_one_folder),
        TEST(two_machines_share_a_folder_but_never_a_file),
        TEST(a_run_inherited_from_another_machine_takes_its_own_streams),
        TEST(mpi_init_without_a_launcher_makes_no_child_a_rank),
        TEST(a_ranks_own_captures_are_data),
        CASE(lines_that_a_launcher_prints_again_are_counted_once, "mpirun", "mpirun"),
        CASE(lines_that_a_launcher_prints_again_are_counted_once, "torchrun", "python"),
    };
    return RUN_TESTS(tests);
}

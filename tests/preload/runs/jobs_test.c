/* One job is one folder, and a launcher's data stays data. tests/cluster has the same on real Slurm. */
#include "preload/common.h"

#define SPLIT "QUIETLOG_SPLIT=rank", "QUIETLOG_NOTES=0"
#define RANKS "run", "--split", "rank", "--notes", "0"

static process *run_script(const char *script)
{
    need_native("the shell starts the host");
    process *p = RUN_PRELOADED(.argv = SHELL(formatted("%s; true", script)), .env = ENV(path_with_hosts(), SPLIT));
    expect_exit(p, 0);
    return p;
}

/* A launcher that quietlog does not know by name: it gives its rank a pipe, and prints what comes through. */
#define LAUNCH "act 'pipe 5 6' 'fork {' 'dup 6 1' 'setenv PMI_RANK=1' 'exec {' 'out text\n' } } 'close 6' 'drain 5 1'"

static void a_ranks_stdout_is_data_where_its_launchers_is(void **state)
{
    run_script(LAUNCH " > file; " LAUNCH " | cat > piped; printf %s \"$(" LAUNCH " 2>&1)\" > captured");
    expect_file("file", "text\n");
    expect_file("piped", "text\n");
    expect_file("captured", "text");
    expect_files("quietlog-logs", 0);
}

static void a_ranks_stdout_is_a_log_where_its_launchers_is(void **state)
{
    run_script(LAUNCH "; " LAUNCH " > file 2>&1; " LAUNCH " 2>&1 | tee piped");
    expect_file(FOLDER "rank1.log", "text\ntext\ntext\n");
}

static void a_wrapper_that_exports_a_rank_keeps_its_substitutions(void **state)
{
    run_script("export PMI_RANK=1; printf %s \"$(act 'out text\n')\" > captured");
    expect_file("captured", "text");
}

static void a_substitution_is_found_behind_many_processes(void **state)
{
    need_native("the shell starts the host");
    write_file("deep", "if [ $1 = 0 ]; then LD_PRELOAD=$2 act 'out text\n'; else sh deep $(($1 - 1)) $2; fi; true");
    process *p = RUN(.argv = SHELL(formatted("echo \"[$(timeout 30 sh deep 8 %s)]\"", library_path())),
                     .env = ENV(path_with_hosts(), SPLIT));
    expect_run(p, "[text]\n", "");
}

static void a_state_that_cannot_be_read_leaves_captures_alone(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("out noise\n"), .rules = NOISE, .env = ENV("QUIETLOG_STATE=unknown", "PMI_RANK=1"));
    expect_run(p, "noise\n", "");
}

static void each_job_of_hydra_has_one_folder(void **state)
{
    const char *const *mpiexec = joined(ARGS(need_program("mpiexec.hydra"), "-n", "4"), *state);
    need_native("mpiexec starts the host");
    for (size_t jobs = 1; jobs <= 2; jobs++) {
        expect_exit(RUN(.argv = joined(mpiexec, QUIETLOG(RANKS, "echo", "text"))), 0);
        expect_files("quietlog-logs/2*", jobs);
        expect_files(FOLDER "rank[0-3].log", 4);
    }
}

static void hydras_proxy_forwards_what_the_stdout_of_mpiexec_is(void **state)
{
    const char *mpiexec = need_program("mpiexec.hydra");
    run_script(formatted("%s -n 2 echo data > file; %s -n 2 echo text", mpiexec, mpiexec));
    expect_file("file", "data\ndata\n");
    expect_text(read_files(FOLDER "rank[01].log"), "text\ntext\n");
}

/* A process's start is known to a hundredth of a second. A real job takes longer than that to end. */
enum { BETWEEN_JOBS_MS = 50 };

/* One machine's torchrun, which starts its rank once the file `go` is there. */
static process *start_torchrun(int machine, int machines, const char *go, bool is_preloaded)
{
    const char *const *rank =
        ARGS("setenv TORCHELASTIC_RUN_ID=same", formatted("setenv GROUP_WORLD_SIZE=%d", machines),
             formatted("setenv TORCHELASTIC_ERROR_FILE=/t/%%p/attempt_0/%d/error.json", machine),
             formatted("setenv RANK=%d", machine), formatted("setenv LD_PRELOAD=%s", library_path()), "spawn {",
             formatted("out %s\n", go), "}", "wait");
    const char *const *steps = joined(ARGS("open 3 ready-%p", "write 3 ready", formatted("until %s", go)), rank);
    process *p = START(.argv = acting(steps), .env = ENV(SPLIT), .preload = is_preloaded ? library_path() : NULL);
    await_file(formatted("ready-%d", p->pid), "ready");
    return p;
}

static void two_torchrun_jobs_with_one_id_have_a_folder_each(void **state)
{
    const int *how = *state;
    for (size_t jobs = 1; jobs <= 3; jobs++) {
        const char *go = formatted("go-%zu", jobs);
        process *torchruns[2];
        for (int machine = 0; machine < how[0]; machine++)
            torchruns[machine] = start_torchrun(machine, how[0], go, how[1]);
        write_file(go, "");
        for (int machine = 0; machine < how[0]; machine++)
            expect_exit(finish(torchruns[machine]), 0);
        expect_files("quietlog-logs/2*", jobs);
        expect_text(read_files(FOLDER "rank*.log"), repeated(formatted("%s\n", go), (size_t)how[0]));
        sleep_ms(BETWEEN_JOBS_MS);
    }
}

static void a_straggler_does_not_draw_the_next_torchrun_job_into_its_run(void **state)
{
    const char *error_file = formatted("TORCHELASTIC_ERROR_FILE=%s", home_path("attempt_0/0/error.json"));
    process *straggler =
        START_PRELOADED(.argv = ACT("out first\n", "sleep forever"),
                        .env = ENV(SPLIT, "TORCHELASTIC_RUN_ID=same", "GROUP_WORLD_SIZE=2", "RANK=0", error_file));
    await_file(FOLDER "rank0.log", "first\n");
    sleep_ms(BETWEEN_JOBS_MS);
    process *torchrun = start_torchrun(0, 2, "second", false);
    write_file("second", "");
    expect_exit(finish(torchrun), 0);
    expect_files("quietlog-logs/2*", 2);
    expect_file(FOLDER "rank0.log", "second\n");
    send_signal(straggler, SIGTERM);
    expect_signal(finish(straggler), SIGTERM);
}

static void a_job_of_another_batch_system_leaves_the_run_that_submitted_it(void **state)
{
    /* setsid and env play the batch system, which has no part in the run. */
    run_script("act 'out submitter\n'\n"
               "for job in 1 2; do QUIETLOG=0 PBS_JOBID=$job setsid env -u QUIETLOG act 'out job\n' > out; done");
    expect_files("quietlog-logs/2*", 3);
    expect_file(FOLDER "rank0.log", "job\n");
}

static void a_job_id_that_is_exported_by_hand_starts_no_run(void **state)
{
    run_script("export SLURM_JOB_ID=5; act 'out data\n' > file; act 'out text\n'; act 'out text\n'");
    expect_file("file", "data\n");
    expect_file(FOLDER "rank0.log", "text\ntext\n");
}

enum { STRANGER = 4321 };

static void expect_refusal(void)
{
    process *p = RUN_PRELOADED(.argv = ACT("out text\n"), .env = ENV(SPLIT));
    expect_run(p, "text\n", "");
    expect_match(p->err, "^quietlog: cannot write .*/quietlog-logs: it belongs to another user .*QUIETLOG_DIR");
    expect_files("quietlog-logs/*", 0);
}

static void another_users_default_directory_is_used_only_if_it_is_named(void **state)
{
    need_root();
    make_folder("quietlog-logs");
    assert_return_code(chown("quietlog-logs", STRANGER, STRANGER), errno);
    expect_refusal();
    expect_run(RUN_PRELOADED(.argv = ACT("out text\n"), .env = ENV(SPLIT, "QUIETLOG_DIR=quietlog-logs")), "", "");
    expect_file(FOLDER "rank0.log", "text\n");
}

static void a_link_is_followed_only_if_it_and_its_target_are_the_users(void **state)
{
    need_root();
    make_folder("target");
    assert_return_code(symlink("target", "quietlog-logs"), errno);
    for (const char *const *foreign = ARGS("quietlog-logs", "target"); *foreign; foreign++) {
        assert_return_code(lchown(*foreign, STRANGER, STRANGER), errno);
        expect_refusal();
        assert_return_code(lchown(*foreign, 0, 0), errno);
    }
    expect_run(RUN_PRELOADED(.argv = ACT("out text\n"), .env = ENV(SPLIT)), "", "");
    expect_file("target/latest/rank0.log", "text\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_ranks_stdout_is_data_where_its_launchers_is),
        TEST(a_ranks_stdout_is_a_log_where_its_launchers_is),
        TEST(a_wrapper_that_exports_a_rank_keeps_its_substitutions),
        TEST(a_substitution_is_found_behind_many_processes),
        TEST(a_state_that_cannot_be_read_leaves_captures_alone),
        CASE(each_job_of_hydra_has_one_folder, "by descriptor", NULL),
        CASE(each_job_of_hydra_has_one_folder, "by port", ARGS("-pmi-port")),
        TEST(hydras_proxy_forwards_what_the_stdout_of_mpiexec_is),
        CASE(two_torchrun_jobs_with_one_id_have_a_folder_each, "one machine", ((int[]){1, true})),
        CASE(two_torchrun_jobs_with_one_id_have_a_folder_each, "two machines", ((int[]){2, true})),
        CASE(two_torchrun_jobs_with_one_id_have_a_folder_each, "one machine, ranks apart", ((int[]){1, false})),
        CASE(two_torchrun_jobs_with_one_id_have_a_folder_each, "two machines, ranks apart", ((int[]){2, false})),
        TEST(a_straggler_does_not_draw_the_next_torchrun_job_into_its_run),
        TEST(a_job_of_another_batch_system_leaves_the_run_that_submitted_it),
        TEST(a_job_id_that_is_exported_by_hand_starts_no_run),
        TEST(another_users_default_directory_is_used_only_if_it_is_named),
        TEST(a_link_is_followed_only_if_it_and_its_target_are_the_users),
    };
    return RUN_TESTS(tests);
}

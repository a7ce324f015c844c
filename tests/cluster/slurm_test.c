/* Runs, ranks and their files on a real cluster. */
#include "cluster/cluster.h"

#define RECIPE "eval \"$(quietlog env --split rank --dir logs --notes 0)\" || exit; "
#define RANKS "quietlog run --split rank --dir logs --notes 0 "

/* Types each command into the shell that `argv` starts. */
static void type_into(const char *const *argv, const char *const *commands)
{
    write_file(home_path(".bashrc"), "PS1='ready> '\n");
    process *p = START(.argv = argv, .env = cluster_env(), .wiring = ON_PTY, .timeout_seconds = SLOW_SECONDS);
    for (commands = joined(commands, ARGS("exit")); *commands; commands++) {
        await_out(p, "ready> ");
        send_text(p, formatted("%s\n", *commands));
    }
    await_exit(p);
    expect_exit(finish(p), 0);
}

static void expect_one_folder_of_four_ranks(const char *text)
{
    expect_files("logs/2*", 1);
    expect_files("logs/latest/*.log", 4);
    for (int rank = 0; rank < 4; rank++)
        expect_file(formatted("logs/latest/rank%d.log", rank), text);
}

static void expect_folders_of_four_equal_lines(size_t count)
{
    /* The run around them has a folder too, with no lines. */
    listing files = list_files("logs/2*/rank0.log");
    assert_int_equal(files.count, count);
    for (size_t i = 0; i < count; i++) {
        bytes lines =
            read_files(formatted("%.*s?.log", (int)(strlen(files.paths[i]) - strlen("0.log")), files.paths[i]));
        expect_text(lines, repeated(formatted("%s\n", captured(lines, "^(.+)$")), 4));
    }
}

static void the_recipe_gives_each_rank_a_file_in_one_folder(void **state)
{
    expect_text(as_job(RECIPE "srun sh -c 'echo $SLURM_PROCID $(hostname); echo oops >&2'"), "");
    expect_files("logs/2*", 1);
    expect_text(read_files("logs/latest/rank?.log"), "0 east\noops\n1 east\noops\n2 west\noops\n3 west\noops\n");
}

static void captured_and_redirected_steps_are_data_on_both_nodes(void **state)
{
    bytes out = as_job(RECIPE "echo $(srun hostname | sort) $(srun -N1 -n1 -w west sh -c 'echo both >&2' 2>&1)\n"
                              "srun sh -c 'echo data; echo logged >&2' > data");
    expect_text(out, "east east west west both\n");
    expect_file("data", repeated("data\n", 4));
    expect_one_folder_of_four_ranks("logged\n");
}

static void a_step_with_a_log_of_its_own_is_filtered(void **state)
{
    as_job("eval \"$(quietlog env --inline 'redirect * to=rank{rank}.log' --dir logs --notes 0)\"\n"
           "srun echo to a file > first 2>&1; srun echo to tee 2>&1 | tee second");
    expect_one_folder_of_four_ranks("to a file\nto tee\n");
}

static void a_late_step_in_another_directory_joins_the_folder(void **state)
{
    as_job("eval \"$(quietlog env --split rank --notes 0)\"\nln -s quietlog-logs logs\nsrun echo early\n"
           "find logs/ -exec touch -h -d '2 days ago' {} +\nmkdir deeper; cd deeper\nsrun echo late");
    expect_one_folder_of_four_ranks("early\nlate\n");
    expect_files("deeper/*", 0);
}

static void a_late_rank_of_a_step_joins_its_folder(void **state)
{
    write_file("task", "[ $SLURM_PROCID = 0 ] || until [ -e aged ]; do sleep .1; done\n" RANKS "echo line\n"
                       "[ $SLURM_PROCID != 0 ] || { touch -h -d '2 days ago' logs/.job-*; touch aged; }");
    as_job("srun sh task");
    expect_one_folder_of_four_ranks("line\n");
}

static void each_step_that_starts_its_own_run_has_a_folder(void **state)
{
    as_job(formatted("%s srun %s echo 1; srun %s echo 2", (char *)*state, RANKS, RANKS));
    expect_folders_of_four_equal_lines(2);
}

static void steps_from_the_head_join_a_folder_that_was_made_before_them(void **state)
{
    bytes out = on_head("eval \"$(quietlog env --inline 'redirect * to=all.log' --dir logs --notes 0)\"\n"
                        "env echo head; echo $(srun -N2 hostname | sort); srun -N2 hostname; env echo head");
    expect_text(out, "east west\n");
    expect_files("logs/2*", 1);
    expect_file("logs/latest/all.log", "head\nhead\n");
    expect_file("logs/latest/all.east.log", "east\n");
    expect_file("logs/latest/all.west.log", "west\n");
}

static void what_salloc_runs_stays_in_the_run(void **state)
{
    expect_text(on_head(RECIPE "echo $(salloc -Q -N2 srun hostname | sort); salloc -Q -N2 -n4 srun echo line"),
                "east west\n");
    expect_one_folder_of_four_ranks("line\n");
}

static void a_requeued_job_gets_a_new_folder(void **state)
{
    write_job("srun echo attempt ${SLURM_RESTART_COUNT:-0}\n"
              "[ \"$SLURM_RESTART_COUNT\" ] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }");
    /* Slurm would hold the job back for two minutes. The nodes refuse it within the second of its end. */
    on_head(RECIPE "job=$(sbatch --parsable job)\n"
                   "until [ \"$(squeue --noheader --format=%r)\" = BeginTime ]; do sleep .1; done\n"
                   "scontrol update job=$job StartTime=now+2\n" AWAIT_JOBS);
    expect_folders_of_four_equal_lines(2);
}

static void each_task_of_an_array_submitted_from_a_run_has_a_folder(void **state)
{
    write_job(formatted("%ssrun echo task $SLURM_ARRAY_TASK_ID", (char *)*state));
    on_head(RECIPE "job=$(sbatch --parsable --array=1-3 job)\n" AWAIT_JOBS);
    expect_folders_of_four_equal_lines(3);
}

static void a_job_that_a_rank_submits_is_neither_that_run_nor_that_rank(void **state)
{
    write_file("next", "#!/bin/bash\n#SBATCH --nodes=1 --ntasks=1 --nodelist=east --output=next.out\nenv echo next");
    as_job(RECIPE "srun sh -c 'echo first; [ $SLURM_PROCID != 1 ] || RANK=1 sbatch --quiet next'");
    expect_files("logs/2*", 2);
    expect_files("logs/latest/*.log", 1);
    expect_file("logs/latest/rank0.log", "next\n");
}

static void local_rank_counts_in_a_batch_script_and_not_in_its_steps(void **state)
{
    as_job(RECIPE "LOCAL_RANK=7 env echo alone; srun sh -c 'LOCAL_RANK=$SLURM_LOCALID env echo $SLURM_PROCID'");
    expect_text(read_files("logs/latest/rank[0-3].log"), "0\n1\n2\n3\n");
    expect_file("logs/latest/rank0.log", "0\n");
    expect_file("logs/latest/rank7.log", "alone\n");
}

static void a_step_from_an_interactive_step_has_one_folder(void **state)
{
    type_into(ARGS("salloc", "-N2", "-n4"), *state);
    expect_one_folder_of_four_ranks("line\n");
}

static void each_command_in_an_interactive_step_below_a_run_has_a_folder(void **state)
{
    type_into(ARGS("bash", "-c", RECIPE "salloc -N2 -n4"),
              ARGS("srun echo first", "srun echo second", "srun hostname < /dev/null > data"));
    expect_files("logs/2*/rank3.log", 2);
    expect_text(read_files("logs/latest/rank?.log"), repeated("second\n", 4));
    expect_times(read_file("data"), "\n", 4);
}

static void commands_typed_into_a_step_are_separate_runs(void **state)
{
    type_into(ARGS("srun", "--mpi=pmix", *state, "--pty", "bash"),
              ARGS(RANKS "echo first", RANKS "echo second < /dev/null &> out", RANKS "env LOCAL_RANK=5 echo third"));
    expect_files("logs/2*", 3);
    expect_file("logs/latest/rank5.log", "third\n");
}

static void the_ranks_of_a_pmix_step_share_a_folder(void **state)
{
    as_job("srun --mpi=pmix " RANKS "echo line");
    expect_one_folder_of_four_ranks("line\n");
}

static void what_an_mpi_launcher_captures_from_both_nodes_is_data(void **state)
{
    bytes out = as_job(formatted(RECIPE "echo $(%s hostname | sort); %s echo line", (char *)*state, (char *)*state));
    expect_text(out, "east east west west\n");
    expect_one_folder_of_four_ranks("line\n");
}

static void mpi_ranks_that_start_apart_share_a_folder(void **state)
{
    as_job(formatted("%s " RANKS "echo line", (char *)*state));
    expect_one_folder_of_four_ranks("line\n");
    on_head("sbatch job\n" AWAIT_JOBS);
    expect_files("logs/2*", 2);
}

static void a_launcher_that_labels_lines_merges_both_nodes(void **state)
{
    write_file("rank",
               "for i in 1 2 3 4 5 6 7 8; do echo saving; done; echo loss $SLURM_PROCID$OMPI_COMM_WORLD_RANK$PMI_RANK\n"
               "printf 'Traceback (most recent call last):\\n  File \"t.py\", line 9, in f\\nOSError: lost\\n' >&2");
    bytes out = as_job(formatted("eval \"$(quietlog env --auto)\"; %s bash rank", (const char *)*state));
    expect_times(out, "saving\n", 8);
    expect_times(out, "loss ", 4);
    /* A block whose rest is slow to come shows twice, so on a busy machine the three notes are not sure. */
    assert_int_equal(count_of(out, "OSError: lost\n") + count_of(out, " printed the same error as rank "), 4);
    expect_match(out, "^quietlog: rank . printed the same error as rank .$");
    assert_false(matches(out, ".quietlog: rank . printed"));
}

static void without_labels_each_node_merges_its_own_ranks(void **state)
{
    /* The ranks wait for each other, as a node forgets a run when none of its processes is left there. */
    write_file("rank", "echo saving; echo saving; echo >>arrived; until [ $(wc -l <arrived) = 4 ]; do sleep .05; done");
    expect_times(as_job("quietlog run --auto srun bash rank"), "saving\n", 4);
}

static void ranks_with_files_of_their_own_are_not_merged(void **state)
{
    write_file("rank", "echo saving; touch here$SLURM_PROCID; until [ $(ls here? | wc -l) = 4 ]; do sleep .05; done");
    as_job(formatted("%s bash rank", (const char *)*state));
    expect_times(read_files("task*"), "saving\n", 4);
}

/* The ranks wait for each other, and then the last is the first to print. */
#define IN_REVERSE                                                                                                   \
    "touch here$SLURM_STEP_ID.$SLURM_PROCID; until [ $(ls here$SLURM_STEP_ID.* | wc -l) = 4 ]; do sleep .05; done\n" \
    "[ $SLURM_PROCID != 0 ] || sleep .3; echo a typo"

static void each_steps_file_and_the_one_task_that_shows_have_the_first_line(void **state)
{
    write_file("rank", IN_REVERSE);
    bytes out = as_job("eval \"$(quietlog env --once typo --notes 0)\"\n"
                       "for seed in 1 2; do srun -o seed$seed bash rank; done; srun -o 0 bash rank");
    expect_text(out, "a typo\n");
    expect_text(read_files("seed?"), repeated("a typo\n", 4));
}

static void the_pty_of_an_unbuffered_step_is_no_terminal(void **state)
{
    write_file("rank", "for i in $(seq 50); do printf '\\rfit: 1%%|#| %s/900 [00:01<00:09, 1it/s]' $i; done; echo");
    expect_times(as_job(formatted(*state, "--inline 'thin *'")), "fit:", 2);
}

static void a_summary_counts_the_whole_job_or_names_its_node(void **state)
{
    write_file("rank", "echo noise; touch here$SLURM_PROCID; until [ $(ls here? | wc -l) = 4 ]; do sleep .05; done");
    bytes out = as_job("quietlog run --drop noise --notes 1 --dir logs srun bash rank");
    expect_times(out, "quietlog: hid ", 1);
    expect_contains(out, "quietlog: hid 4 lines (");
    out = as_job("rm here?; srun quietlog run --drop noise --notes 1 --dir logs bash rank");
    expect_contains(out, "quietlog: hid 2 lines on east (");
    expect_contains(out, "quietlog: hid 2 lines on west (");
}

static void add_reaches_both_nodes_from_the_head(void **state)
{
    write_job("eval \"$(quietlog env --dir logs --notes 0)\"; srun -n2 --ntasks-per-node=1 sh -c "
              "'until [ -e stop ]; do printf \"spam %s\\nend\\n\" $(hostname); sleep .1; done; echo spam; echo last'");
    on_head("scancel --partition=all; sbatch job\n"
            "until [ -e logs/latest/.added ] && grep -q east out && grep -q west out; do sleep .1; done\n"
            "quietlog add logs --drop spam\n"
            "until [ $(ls -a logs/latest | grep -c ^.counts) = 2 ]; do sleep .1; done; touch stop\n" AWAIT_JOBS);
    expect_times(read_file("out"), "last\n", 2);
    expect_lacks(read_file("out"), "spam\n");
}

/* The line is hidden, and never a rank's last, so only the rank's own match can find it. */
static void wait_finds_a_line_of_the_other_node_from_the_head(void **state)
{
    write_job("eval \"$(quietlog env --dir logs --notes 0 --drop loss)\"; srun -n2 --ntasks-per-node=1 sh -c "
              "'until [ -e stop ]; do printf \"loss nan on %s\\nalive\\n\" $(hostname); sleep .1; done'");
    bytes found = on_head("scancel --partition=all; sbatch --quiet job\n"
                          "until grep -qs alive out; do sleep .1; done\n"
                          "quietlog wait logs --for 'nan on west'; touch stop; quietlog wait logs\n" AWAIT_JOBS);
    expect_text(found, "loss nan on west\nfinished\n");
    expect_lacks(read_file("out"), "loss");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_recipe_gives_each_rank_a_file_in_one_folder),
        TEST(captured_and_redirected_steps_are_data_on_both_nodes),
        TEST(a_step_with_a_log_of_its_own_is_filtered),
        TEST(a_late_step_in_another_directory_joins_the_folder),
        TEST(a_late_rank_of_a_step_joins_its_folder),
        CASE(each_step_that_starts_its_own_run_has_a_folder, "alone", ""),
        CASE(each_step_that_starts_its_own_run_has_a_folder, "inside a run", RECIPE),
        TEST(steps_from_the_head_join_a_folder_that_was_made_before_them),
        TEST(what_salloc_runs_stays_in_the_run),
        TEST(add_reaches_both_nodes_from_the_head),
        TEST(wait_finds_a_line_of_the_other_node_from_the_head),
        TEST(a_requeued_job_gets_a_new_folder),
        CASE(each_task_of_an_array_submitted_from_a_run_has_a_folder, "a plain script", ""),
        CASE(each_task_of_an_array_submitted_from_a_run_has_a_folder, "the recipe", RECIPE),
        TEST(a_job_that_a_rank_submits_is_neither_that_run_nor_that_rank),
        TEST(local_rank_counts_in_a_batch_script_and_not_in_its_steps),
        CASE(a_step_from_an_interactive_step_has_one_folder, "run", ARGS("srun " RANKS "echo line")),
        CASE(a_step_from_an_interactive_step_has_one_folder, "env", ARGS(RECIPE "srun echo line")),
        TEST(each_command_in_an_interactive_step_below_a_run_has_a_folder),
        CASE(commands_typed_into_a_step_are_separate_runs, "one task", "-n1"),
        CASE(commands_typed_into_a_step_are_separate_runs, "two tasks", "-n2"),
        TEST(the_ranks_of_a_pmix_step_share_a_folder),
        CASE(what_an_mpi_launcher_captures_from_both_nodes_is_data, "Open MPI", OPEN_MPI),
        CASE(what_an_mpi_launcher_captures_from_both_nodes_is_data, "Hydra", HYDRA),
        CASE(mpi_ranks_that_start_apart_share_a_folder, "Open MPI", OPEN_MPI),
        CASE(mpi_ranks_that_start_apart_share_a_folder, "Hydra", HYDRA),
        CASE(a_launcher_that_labels_lines_merges_both_nodes, "srun", "srun --label"),
        CASE(a_launcher_that_labels_lines_merges_both_nodes, "Open MPI", OPEN_MPI " --tag-output"),
        CASE(a_launcher_that_labels_lines_merges_both_nodes, "Hydra", HYDRA " -l"),
        TEST(without_labels_each_node_merges_its_own_ranks),
        CASE(ranks_with_files_of_their_own_are_not_merged, "directly", "quietlog run --auto srun --output=task%t"),
        CASE(ranks_with_files_of_their_own_are_not_merged, "with labels", "quietlog run --auto srun -ul -o task%2t"),
        CASE(ranks_with_files_of_their_own_are_not_merged, "apart", "srun -l -o task%t quietlog run --auto"),
        TEST(each_steps_file_and_the_one_task_that_shows_have_the_first_line),
        CASE(the_pty_of_an_unbuffered_step_is_no_terminal, "inside a run",
             "quietlog run %s srun -N1 -n1 -w west -u bash rank"),
        CASE(the_pty_of_an_unbuffered_step_is_no_terminal, "apart", "srun -N1 -n1 -u quietlog run %s bash rank"),
        TEST(a_summary_counts_the_whole_job_or_names_its_node),
    };
    return RUN_TESTS(tests);
}

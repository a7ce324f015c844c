/* A repeat is hidden only where its reader has seen the first: limits, fold and merge count for each log apart. */
#include "preload/common.h"

#define ONCE "once \"typo\" name=typos\n"
#define FOLD "fold 1 \"typo\"\n"
#define MERGE "merge *\n"
#define TYPOS "act 'err typo 1\ntypo 2\ntypo 3\n'"
#define SAYS "act 'out the same words\n'"

static process *run_script(const char *script, const char *rules, wiring streams)
{
    need_native("the shell starts the hosts");
    process *p = RUN_PRELOADED(.argv = ARGS(need_program("bash"), "-c", formatted("%s\ntrue", script)), .rules = rules,
                               .env = ENV(path_with_hosts()), .wiring = streams);
    expect_exit(p, 0);
    return p;
}

static bytes console_of(const char *script, const char *rules)
{
    return without_notes(run_script(script, rules, ON_ONE_PIPE)->out);
}

static void each_file_and_pipe_has_its_own_count_and_note(void **state)
{
    process *p =
        run_script(TYPOS " 2>a; " TYPOS " 2>b; " TYPOS " 2>&1 | tee c >/dev/null; " TYPOS, *state, ON_ONE_PIPE);
    const char *note = strstr(*state, "once") ? "the limit typos hid 2 lines" : "folded 2 repeats so far: typo 2";
    const char *expected = formatted("typo 1\nquietlog: %s\n", note);
    expect_text(p->out, expected);
    expect_file("a", expected);
    expect_file("b", expected);
    expect_file("c", expected);
}

static void a_limit_for_a_process_or_thread_counts_each_log_too(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err typo 1\n", "open 2 other", "err typo 2\ntypo 3\n"), .rules = *state);
    expect_run(p, "", "typo 1\n");
    expect_text(without_notes(read_file("other")), "typo 2\n");
}

static void the_runs_two_streams_are_one_log(void **state)
{
    expect_run(run_script("act 'out typo 1\n' 'err typo 2\n'", ONCE, IN_FILES), "typo 1\n", "");
}

static void a_file_counts_afresh_once_it_is_emptied(void **state)
{
    run_script(TYPOS " 2>emptied; " TYPOS " 2>emptied; " TYPOS " 2>grown; " TYPOS " 2>>grown; " TYPOS
                     " 2>reused; rm reused; " TYPOS " 2>reused",
               ONCE, ON_PIPES);
    for (const char *const *name = ARGS("emptied", "grown", "reused"); *name; name++)
        expect_text(without_notes(read_file(*name)), "typo 1\n");
}

static void a_file_counts_afresh_behind_a_new_heading(void **state)
{
    run_script("for i in 1 2; do echo heading >same; " TYPOS " 2>>same; done\n"
               "echo >old; " TYPOS " 2>>old; rm old; sleep .05; seq 99 >new; " TYPOS " 2>>new",
               ONCE, ON_PIPES);
    expect_times(read_file("same"), "typo 1", 1);
    expect_times(read_file("new"), "typo 1", 1);
}

static void the_note_on_the_runs_log_stays_out_of_another_stderr(void **state)
{
    process *p = run_script("act 'out typo 1\ntypo 2\n' 2>errors", ONCE, ON_ONE_PIPE);
    expect_text(p->out, "typo 1\nquietlog: the limit typos hid 1 line\n");
    expect_file("errors", "");
}

static void dev_null_uses_up_nothing(void **state)
{
    expect_text(console_of("PMI_RANK=1 " TYPOS " 2>/dev/null; PMI_RANK=0 act 'err typo 1\n'", *state), "typo 1\n");
}

static void a_discarded_stdout_uses_up_nothing_of_the_runs_stderr(void **state)
{
    need_native("the command starts the host");
    process *p = RUN(.argv = SHELL(formatted("%s run -- act 'out typo 1\n' 'err typo 2\n' >/dev/null", command_path())),
                     .env = ENV(path_with_hosts()), .rules = ONCE);
    expect_run(p, "", "typo 2\n");
}

static void a_fold_counts_each_file_that_its_lines_go_to(void **state)
{
    bytes out =
        console_of("for r in 1 2 0; do PMI_RANK=$r " TYPOS "; done", MERGE FOLD "redirect * rank!=0 to=r{rank}.log");
    expect_text(out, "typo 1\n");
    expect_text(read_files(FOLDER "r[12].log"), "typo 1\ntypo 1\n");
    console_of("QUIETLOG_SPLIT=rank bash -c 'for r in 0 1; do PMI_RANK=$r act \"err typo 1\ntypo 2\n\"; done'", FOLD);
    expect_text(read_files(FOLDER "rank[01].log"), "typo 1\ntypo 1\n");
}

static void ranks_are_merged_only_in_a_log_that_they_share(void **state)
{
    bytes out = console_of("for r in 0 1; do PMI_RANK=$r " SAYS " | tee piped$r >/dev/null; done\n"
                           "for r in 0 1; do PMI_RANK=$r " SAYS " > file$r; done\n"
                           "for r in 0 1; do PMI_RANK=$r " SAYS "; done 2>&1 | tee shared",
                           MERGE);
    expect_text(read_files("piped?"), "the same words\nthe same words\n");
    expect_text(read_files("file?"), "the same words\nthe same words\n");
    expect_text(out, "the same words\n");
}

static void only_ranks_of_one_job_are_merged(void **state)
{
    expect_times(console_of("for r in 4 8; do RANK=$r " SAYS "; done", MERGE), "same", 2);
    expect_times(console_of("for r in 4 8; do RANK=$r WORLD_SIZE=2 " SAYS "; done", MERGE), "same", 2);
    expect_times(console_of("for r in 0 1; do RANK=$r WORLD_SIZE=2 " SAYS "; done", MERGE), "same", 1);
    expect_times(console_of("for r in 0 1; do LOCAL_RANK=$r " SAYS "; done", MERGE), "same", 1);
    const char *two_jobs = "export WORLD_SIZE=2; RANK=0 " SAYS "; RANK=1 act; RANK=0 act; RANK=1 " SAYS;
    expect_times(console_of(two_jobs, MERGE), "same", 2);
}

static void lightnings_first_process_joins_the_job_of_its_children(void **state)
{
    const char *code = "import os, subprocess\n"
                       "for name, value in ('MASTER_PORT', '7'), ('LOCAL_RANK', '0'), ('WORLD_SIZE', '2'):\n"
                       "    os.environ[name] = value\n"
                       "subprocess.run(['echo', 'the same words'], env={**os.environ, 'LOCAL_RANK': '1'})\n"
                       "print('the same words')";
    need_native("Python is the host");
    expect_run(RUN_PRELOADED(.argv = ARGS(need_program("python3"), "-c", code), .rules = MERGE), "the same words\n",
               "");
}

static void rays_workers_are_not_merged_and_vllms_ranks_are(void **state)
{
    const char *rays = "(trial pid=1) accuracy 0.9\n(trial pid=2) accuracy 0.9\n"
                       "(trial pid=1) [rank0]: loaded\n(trial pid=2) [rank0]: loaded\n";
    process *p =
        RUN_PRELOADED(.argv = ACT(formatted("out %s", rays), "out (Worker_TP0 pid=3) up\n(Worker_TP1 pid=4) up\n"),
                      .rules = MERGE);
    expect_run(p, formatted("%s(Worker_TP0 pid=3) up\n", rays), "");
}

static void a_file_that_is_open_for_reading_too_is_a_capture(void **state)
{
    run_script(formatted("%s act 'out noise\n' 'err noise\n' 1<>captured 2>&1", (const char *)*state), NOISE, ON_PIPES);
    expect_file("captured", "noise\nnoise\n");
}

/* Each of the ranks prints `lines`, with # for its number. */
static bytes console_of_tee(const char *rules, const char *lines, const char *const *options)
{
    need_native("Python is the launcher");
    const char *const *command = ARGS(need_program("python3"), source_path("tests/hosts/teeing.py"), lines);
    process *p = RUN_PRELOADED(.argv = joined(command, options), .rules = rules, .wiring = ON_ONE_PIPE);
    expect_exit(p, 0);
    return without_notes(p->out);
}

static void limits_hold_in_each_file_of_torchrun_and_on_its_console(void **state)
{
    bytes out = console_of_tee("once \"^typo\" lines=1\nevery 2 \"step\"\nonce \"mine\" per=process",
                               "typo #\n  source\ntypo again\n  source\nstep 1\nstep 2\nstep 3\nmine\n", NULL);
    expect_text(out, "[default0]:typo 0\n[default0]:  source\n[default0]:step 1\n[default1]:step 1\n"
                     "[default0]:step 3\n[default1]:step 3\n[default0]:mine\n[default1]:mine\n");
    expect_text(without_notes(read_file("1.log")), "typo 1\n  source\nstep 1\nstep 3\nmine\n");
}

static void a_ranks_block_takes_no_line_of_another_rank(void **state)
{
    bytes out = console_of_tee("once \"typo\" lines=1", "# typo\n# source\n# result\n", NULL);
    expect_text(out, "[default0]:0 typo\n[default0]:0 source\n[default0]:0 result\n[default1]:1 result\n");
}

static void a_ranks_message_stays_whole_whichever_thread_of_torchrun_writes_it(void **state)
{
    bytes out = console_of_tee("merge *", "settings of #\n  cache on\nmodel\n  size small\n", ARGS("--threads"));
    expect_text(out,
                "[default0]:settings of 0\n[default1]:settings of 1\n[default0]:  cache on\n[default1]:  cache on\n"
                "[default0]:model\nclosing\n[default0]:  size small\n");
}

static void lines_of_several_periods_that_torchrun_repeats_at_once_all_show(void **state)
{
    bytes out = console_of_tee("limit 1/200ms \"step\"", "step a#\npause\nstep b#\npause\nstep c#\n", NULL);
    expect_text(lines_where(out, "[default0]", true), "[default0]:step a0\n[default0]:step b0\n[default0]:step c0\n");
}

static void a_rank_that_is_kept_off_the_console_uses_up_nothing(void **state)
{
    expect_text(console_of_tee(ONCE MERGE, "typo\nthe same words\n", ARGS("--only", "1")),
                "[default1]:typo\n[default1]:the same words\n");
}

static void torchrun_merges_under_any_label(void **state)
{
    bytes out = console_of_tee("once \"^typo\"\n" MERGE, "the same words\ntypo #\nloss 0.#\n", *state);
    expect_times(out, "the same words", 1);
    expect_times(out, "typo", 1);
    expect_times(out, "loss", 2);
}

#define BAR "act 'repeat 50 {' 'out \rfit: 1%|#| %i/900 [00:01<00:09, 1it/s]' '}' 'out \n'"

static const char *mpirun(void)
{
    return formatted("OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_plm=isolated %s --allow-run-as-root --oversubscribe",
                     need_program("mpirun.openmpi"));
}

static void a_ranks_pty_is_a_terminal_only_if_its_launchers_output_is(void **state)
{
    const char *job = formatted("%s -n 1 %s", mpirun(), BAR);
    expect_times(run_script(job, "thin *", IN_ONE_FILE)->out, "fit:", 2);
    expect_times(run_script(job, "thin *", ON_PTY)->out, "fit:", 50);
    job = formatted("unset QUIETLOG_STATE LD_PRELOAD; %s -n 1 %s run %s", mpirun(), command_path(), BAR);
    expect_times(run_script(job, "thin *", IN_ONE_FILE)->out, "fit:", 2);
    expect_times(run_script(job, "thin *", ON_PTY)->out, "fit:", 50);
}

static void a_launchers_ranks_land_in_its_log(void **state)
{
    const char *job = formatted("%s -n 2 " TYPOS, mpirun());
    expect_text(console_of(formatted("%s 2>/dev/null; %s >a 2>&1; %s >b 2>&1; %s; %s", job, job, job, job, job), ONCE),
                "typo 1\n");
    expect_text(without_notes(read_files("[ab]")), "typo 1\ntypo 1\n");
}

/* The first rank stays until the second has ended, so they share their counts. */
static void a_rank_that_starts_apart_may_have_a_reader_of_its_own(void **state)
{
    write_file("rank", formatted("r=$OMPI_COMM_WORLD_RANK; exec > >(tee rank$r.log) 2>&1\n"
                                 "[ $r = 0 ] && exec %s run act 'out typo\n' 'open 5 said' 'until over'\n"
                                 "act 'until said'; %s run act 'out typo\n'; touch over",
                                 command_path(), command_path()));
    console_of(formatted("unset QUIETLOG_STATE LD_PRELOAD; %s -n 2 bash rank", mpirun()), ONCE);
    expect_text(read_files("rank?.log"), "typo\ntypo\n");
}

static void a_stream_that_a_launcher_without_the_library_discards_uses_up_nothing(void **state)
{
    const char *job =
        formatted("unset QUIETLOG_STATE LD_PRELOAD; %s -n 1 %s run act 'err typo 1\n' 'out typo 2\n' 2>/dev/null",
                  mpirun(), command_path());
    expect_text(console_of(job, ONCE), "typo 2\n");
}

static void a_launchers_files_are_logs_of_their_own(void **state)
{
    const char *ranks = *state ? formatted("%s run ", command_path()) : "";
    const char *hydra =
        formatted("%s%s -n 2", *state ? "env -u QUIETLOG_STATE -u LD_PRELOAD " : "", need_program("mpiexec.hydra"));
    console_of(formatted("%s -outfile-pattern each%%r %s" SAYS "; for f in a b; do %s -outfile all-$f %s" SAYS "; done",
                         hydra, ranks, hydra, ranks),
               "once \"same\"");
    expect_text(read_files("each?"), "the same words\nthe same words\n");
    expect_contains(read_file("all-a"), "same");
    expect_contains(read_file("all-b"), "same");
}

static void a_text_tool_under_a_bare_preload_is_left_alone(void **state)
{
    write_file("old", "noise\nwanted\n");
    need_native("the shell starts the tools");
    process *p = RUN(.argv = SHELL(formatted("export LD_PRELOAD=%s; %s", library_path(), (const char *)*state)),
                     .rules = NOISE, .wiring = IN_ONE_FILE);
    expect_text(p->out, "noise\nwanted\n");
}

static void dd_and_a_tool_under_the_command_are_filtered(void **state)
{
    write_file("old", "noise\nwanted\n");
    need_native("the tools are the machine's own");
    expect_run(RUN_PRELOADED(.argv = ARGS("timeout", "9", "dd", "if=old", "status=none"), .rules = NOISE), "wanted\n",
               "");
    expect_run(RUN(.argv = QUIETLOG("run", "sort", "old"), .rules = NOISE), "wanted\n", "");
}

static void a_note_quotes_no_control_character(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 2 {", "err typo \xc2\x9b \x9b \x7f \xc3\x9b\n", "}"), .rules = FOLD);
    expect_text(notes_in(p->err), "quietlog: folded 1 repeat so far: typo ?? ? ? \xc3\x9b\n");
}

static void auto_or_a_name_makes_the_folder_at_once(void **state)
{
    need_native("the command starts the host");
    expect_exit(RUN(.argv = SHELL(formatted(*state, command_path()))), 0);
    expect_files(FOLDER "run.json", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_file_and_pipe_has_its_own_count_and_note, "once", ONCE),
        CASE(each_file_and_pipe_has_its_own_count_and_note, "fold", FOLD),
        CASE(a_limit_for_a_process_or_thread_counts_each_log_too, "process", "once \"typo\" per=process"),
        CASE(a_limit_for_a_process_or_thread_counts_each_log_too, "thread", "once \"typo\" per=thread"),
        TEST(the_runs_two_streams_are_one_log),
        TEST(a_file_counts_afresh_once_it_is_emptied),
        TEST(a_file_counts_afresh_behind_a_new_heading),
        TEST(the_note_on_the_runs_log_stays_out_of_another_stderr),
        CASE(dev_null_uses_up_nothing, "once", ONCE),
        CASE(dev_null_uses_up_nothing, "fold", FOLD),
        CASE(dev_null_uses_up_nothing, "merge", MERGE),
        TEST(a_discarded_stdout_uses_up_nothing_of_the_runs_stderr),
        TEST(a_fold_counts_each_file_that_its_lines_go_to),
        TEST(ranks_are_merged_only_in_a_log_that_they_share),
        TEST(only_ranks_of_one_job_are_merged),
        TEST(lightnings_first_process_joins_the_job_of_its_children),
        TEST(rays_workers_are_not_merged_and_vllms_ranks_are),
        CASE(a_file_that_is_open_for_reading_too_is_a_capture, "a child's", ""),
        CASE(a_file_that_is_open_for_reading_too_is_a_capture, "a rank's", "PMI_RANK=1"),
        TEST(limits_hold_in_each_file_of_torchrun_and_on_its_console),
        TEST(a_ranks_block_takes_no_line_of_another_rank),
        TEST(a_ranks_message_stays_whole_whichever_thread_of_torchrun_writes_it),
        TEST(lines_of_several_periods_that_torchrun_repeats_at_once_all_show),
        TEST(a_rank_that_is_kept_off_the_console_uses_up_nothing),
        CASE(torchrun_merges_under_any_label, "a role", ARGS("--role", "stage.2")),
        CASE(torchrun_merges_under_any_label, "a template", ARGS("--log-line-prefix-template=${hostname}:${rank}: ")),
        TEST(a_ranks_pty_is_a_terminal_only_if_its_launchers_output_is),
        TEST(a_launchers_ranks_land_in_its_log),
        TEST(a_rank_that_starts_apart_may_have_a_reader_of_its_own),
        TEST(a_stream_that_a_launcher_without_the_library_discards_uses_up_nothing),
        CASE(a_launchers_files_are_logs_of_their_own, "with the library in it", NULL),
        CASE(a_launchers_files_are_logs_of_their_own, "without", "apart"),
        CASE(a_text_tool_under_a_bare_preload_is_left_alone, "cat", "cat old"),
        CASE(a_text_tool_under_a_bare_preload_is_left_alone, "behind wrappers", "echo old | timeout 9 xargs env sort"),
        CASE(a_text_tool_under_a_bare_preload_is_left_alone, "a script", "zgrep . old"),
        CASE(a_text_tool_under_a_bare_preload_is_left_alone, "its child",
             "awk 'BEGIN { system(\"dd if=old status=none\") }'"),
        TEST(dd_and_a_tool_under_the_command_are_filtered),
        TEST(a_note_quotes_no_control_character),
        CASE(auto_or_a_name_makes_the_folder_at_once, "run --auto", "%s run --auto true"),
        CASE(auto_or_a_name_makes_the_folder_at_once, "run --name", "%s run --name today true"),
        CASE(auto_or_a_name_makes_the_folder_at_once, "env --auto", "eval \"$(%s env --auto)\""),
    };
    return RUN_TESTS(tests);
}

/* Ranks that no launcher numbers: by LOCAL_RANK, by the process itself, or not at all. */
#include "preload/common.h"

#define SPLIT "QUIETLOG_SPLIT=rank"
#define TWO_WORKERS "repeat 2 {", "fork {", "out worker\n", "}", "wait", "}"

/* The file that a child prints to, once its parent has started with `env` and set `setting`. */
static void expect_childs_file(const char *const *env, const char *setting, const char *name)
{
    expect_run(RUN_PRELOADED(.argv = ACT(formatted("setenv %s", setting), "exec {", "out text\n", "}"),
                             .env = joined(env, ENV(SPLIT))),
               "", "");
    assert_string_equal(only_file(FOLDER "*.log"), formatted(FOLDER "%s", name));
}

static void local_rank_counts_only_where_nothing_else_has_given_a_number(void **state)
{
    expect_childs_file(NULL, "LOCAL_RANK=1", "rank1.log");
    expect_childs_file(ENV("LOCAL_RANK=0"), "LOCAL_RANK=1", "rank1.log");
    expect_childs_file(ENV("LOCAL_RANK=1"), "RANK=9", "rank9.log");
    expect_childs_file(ENV("RANK=0"), "LOCAL_RANK=1", "rank0.log");
    expect_childs_file(ENV("PMI_RANK=4"), "LOCAL_RANK=1", "rank4.log");
}

static void slurms_zero_is_a_rank_only_in_a_step_of_several_tasks(void **state)
{
    /* With one id, copies of this test that run side by side would be one job. */
    const char *const *job = ENV(formatted("SLURM_JOB_ID=%d", getpid()), "SLURM_PROCID=0");
    expect_childs_file(job, "LOCAL_RANK=1", "rank1.log");
    expect_childs_file(joined(job, ENV("SLURM_STEP_ID=4294967290")), "LOCAL_RANK=1", "rank1.log");
    expect_childs_file(joined(job, ENV("SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=1")), "LOCAL_RANK=1", "rank1.log");
    expect_childs_file(joined(job, ENV("SLURM_STEP_ID=0", "SLURM_STEP_NUM_TASKS=2")), "LOCAL_RANK=1", "rank0.log");
}

static void a_rank_that_a_process_sets_counts_from_its_next_line(void **state)
{
    const char *python = need_program("python3");
    need_native("Python is the host");
    const char *code = formatted("import ctypes, os; libc = ctypes.CDLL(None); entry = b'RANK=3'\n"
                                 "os.write(1, b'before\\n'); %s; os.write(1, b'after\\n')",
                                 (char *)*state);
    expect_run(RUN_PRELOADED(.argv = ARGS(python, "-c", code), .rules = "redirect * rank!=0 to=rank{rank}.log"),
               "before\n", "");
    expect_file(FOLDER "rank3.log", "after\n");
}

static void forked_workers_number_themselves_and_keep_the_runs_limits(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out parent\nflood\n", "repeat 3 {", "fork {", "setenv LOCAL_RANK=%t",
                                           "out flood\nworker %t\n", "}", "wait", "}", "out parent\n"),
                               .env = ENV(SPLIT), .rules = "once \"flood\"");
    expect_run(p, "flood\n", "");
    expect_file(FOLDER "rank0.log", "parent\nworker 0\nparent\n");
    expect_file(FOLDER "rank1.log", "worker 1\n");
    expect_file(FOLDER "rank2.log", "worker 2\n");
    expect_lacks(p->err, "--split process");
}

static void setting_a_variable_to_what_it_was_or_removing_it_changes_no_rank(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("setenv PMI_RANK=1", "setenv PMIX_RANK=0", "setenv RANK", "setenv RANK=gold",
                                           "out text\n"),
                               .env = ENV(SPLIT, "RANK=5", "PMI_RANK=1"));
    expect_run(p, "", "");
    expect_file(FOLDER "rank5.log", "text\n");
}

static void a_new_rank_counts_under_the_last_good_rules(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("out before\n", "read", "setenv RANK=1", "out after\n"),
                                 .rules = "redirect * rank=1 to=one.log");
    await_out(p, "before\n");
    replace_file(rules_path(), "drop \"(\"");
    send_text(p, "\n");
    expect_run(finish(p), "before\n", "");
    expect_file(FOLDER "one.log", "after\n");
}

static void bash_keeps_its_own_setenv(void **state)
{
    process *p = RUN_PRELOADED(.argv = ARGS(need_program("bash"), "-c", "export RANK=2; env echo $RANK; true"),
                               .env = ENV(SPLIT));
    expect_run(p, "", "");
    expect_file(FOLDER "rank2.log", "2\n");
}

static size_t notes_on_rank_zero(const char *const *argv, const char *setting, const char *rules)
{
    process *p = RUN_PRELOADED(.argv = argv, .env = ENV(setting), .rules = rules);
    expect_exit(p, 0);
    return count_of(notes_in(p->err), "--split process");
}

static void one_note_says_that_several_processes_print_as_rank_zero(void **state)
{
    const char *const *host = ACT("out parent\n", TWO_WORKERS);
    assert_int_equal(notes_on_rank_zero(host, SPLIT, ""), 1);
    assert_int_equal(notes_on_rank_zero(host, "X=1", "drop * rank!=0"), 1);
    assert_int_equal(notes_on_rank_zero(host, "X=1", "copy * to=rank{rank}.log"), 1);
}

static void that_note_needs_several_processes_no_variable_and_rules_that_ask(void **state)
{
    const char *const *host = ACT("out parent\n", TWO_WORKERS);
    assert_int_equal(notes_on_rank_zero(ACT("out one\n", "exec {", "out the same\n", "}"), SPLIT, ""), 0);
    assert_int_equal(notes_on_rank_zero(host, "RANK=0", "drop * rank!=0"), 0);
    assert_int_equal(notes_on_rank_zero(host, "QUIETLOG_SPLIT=process", ""), 0);
    assert_int_equal(notes_on_rank_zero(host, "X=1", "copy * to={rank}.{pid}.log"), 0);
    assert_int_equal(notes_on_rank_zero(host, "QUIETLOG_NOTES=0", "drop * rank!=0"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(local_rank_counts_only_where_nothing_else_has_given_a_number),
        TEST(slurms_zero_is_a_rank_only_in_a_step_of_several_tasks),
        CASE(a_rank_that_a_process_sets_counts_from_its_next_line, "os.environ", "os.environ['RANK'] = '3'"),
        CASE(a_rank_that_a_process_sets_counts_from_its_next_line, "putenv", "libc.putenv(entry)"),
        CASE(a_rank_that_a_process_sets_counts_from_its_next_line, "setenv that keeps what is there",
             "libc.setenv(b'RANK', b'3', 0); libc.setenv(b'RANK', b'4', 0)"),
        TEST(forked_workers_number_themselves_and_keep_the_runs_limits),
        TEST(setting_a_variable_to_what_it_was_or_removing_it_changes_no_rank),
        TEST(a_new_rank_counts_under_the_last_good_rules),
        TEST(bash_keeps_its_own_setenv),
        TEST(one_note_says_that_several_processes_print_as_rank_zero),
        TEST(that_note_needs_several_processes_no_variable_and_rules_that_ask),
    };
    return RUN_TESTS(tests);
}

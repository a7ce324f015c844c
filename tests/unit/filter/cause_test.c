/* Which of a log's lines is taken for the cause of its failure. */
#include "cause/analysis.h"
#include "match/literals.h"
#include "unit/support/parsed.h"
#include "unit/support/unit.h"

#define FRAMES "  File \"/work/fit.py\", line 9, in main\n    step()\n"
#define TRACEBACK(exception) "Traceback (most recent call last):\n" FRAMES exception "\n"
#define OF_RANK(rank, exception)                           \
    "[rank" rank "]: Traceback (most recent call last):\n" \
    "[rank" rank "]:   File \"fit.py\", line 9, in main\n" \
    "[rank" rank "]: " exception "\n"
#define DURING "\nDuring handling of the above exception, another exception occurred:\n\n"
#define STEPS "step 1 loss 0.52\nstep 2 loss 0.47\nstep 3 loss 0.41\n"
#define PEER "RuntimeError: [gloo/transport/tcp/pair.cc:554] Connection closed by peer [10.0.0.7]:4711"
#define WATCHDOG "[E302 12:00:07.311 ProcessGroupNCCL.cpp:616] [Rank 1] Watchdog caught collective operation timeout: x"
#define TORCHRUN(status) \
    "E0302 12:00:07.311000 9150 api.py:869] failed (exitcode: " status ") local_rank: 2 (pid: 9201) of binary: python"
#define TIME_LIMIT "slurmstepd: error: *** JOB 77 ON n1 CANCELLED AT 2026-03-02T12:00:07 DUE TO TIME LIMIT ***"
#define OOM_KILL "slurmstepd: error: Detected 1 oom_kill event in StepId=77.0."
#define MPI_ABORT "MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD"

static struct ql_arena arena;
static struct ql_cause_patterns *patterns;
static struct ql_analysis *analysis;

static void use_rules(const struct ql_ruleset *active)
{
    if (patterns)
        ql_cause_patterns_release(patterns);
    patterns = ql_cause_patterns_new(active, false, &arena);
    assert_non_null(patterns);
    analysis = ql_analysis_new(patterns, &arena);
    assert_non_null(analysis);
}

static int set_up(void **state __attribute__((unused)))
{
    arena = ql_arena_on(&heap_platform);
    use_rules(NULL);
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    ql_cause_patterns_release(patterns);
    ql_arena_release(&arena);
    return 0;
}

static struct ql_findings findings_in(const char *log, bool has_failed)
{
    ql_analysis_reset(analysis);
    uint64_t number = 0;
    for (ql_span rest = ql_span_of(log); rest.length;) {
        ql_span line = ql_span_split(&rest, '\n');
        char *copy = exact_copy(line);
        ql_analysis_read(analysis, (ql_span){copy, line.length}, ++number);
        free(copy);
    }
    return ql_analysis_findings(analysis, has_failed);
}

static struct ql_finding cause_in(const char *log)
{
    return findings_in(log, false).cause;
}

enum certainty { SURE, GUESS };

#define assert_cause(log, expected, certainty)                   \
    do {                                                         \
        struct ql_finding cause_ = cause_in(log);                \
        assert_span(cause_.text, expected);                      \
        assert_int_equal(cause_.is_guess, (certainty) == GUESS); \
    } while (0)
#define assert_no_cause(log) assert_cause(log, "", SURE)

TEST(a_finding_has_its_rank_line_place_and_progress)
{
    struct ql_findings findings = findings_in(
        STEPS OF_RANK("0", PEER) OF_RANK("2", "ValueError: bad label") "step 4 loss 0.39\n" TORCHRUN("1"), false);
    assert_span(findings.cause.text, "[rank2]: ValueError: bad label");
    assert_span(findings.cause.place, "fit.py:9, in main");
    assert_span(findings.got_to, "step 3 loss 0.41");
    assert_int_equal(findings.cause.evidence, QL_OWN_ERROR);
    assert_int_equal(findings.cause.rank, 2);
    assert_int_equal(findings.cause.position, 9);
    assert_true(findings.cause.is_crash_report);
    assert_int_equal(findings.first[QL_FOLLOW_ON].rank, 0);
    assert_int_equal(findings.first[QL_POINTER].rank, 2);
    assert_int_equal(findings.first[QL_WITNESS].evidence, QL_NO_EVIDENCE);
}

TEST(the_place_is_in_the_users_own_code)
{
    assert_span(cause_in(TRACEBACK("  File \"/v/site-packages/net.py\", line 3, in f\nKeyError: 'lr'")).place,
                "fit.py:9, in main");
    assert_span(cause_in("thread 'main' panicked at src/mesh.rs:4:9:\nno cells\n").place, "src/mesh.rs:4:9");
}

TEST(harmless_text_before_a_traceback_does_not_excuse_it)
{
    assert_cause("wandb: Adding a directory... " TRACEBACK("OSError: lost"), "OSError: lost", SURE);
}

TEST(a_traceback_that_its_writer_went_on_after_was_handled)
{
    assert_cause(TRACEBACK("ImportError: no apex") "falling back\n" TRACEBACK("KeyError: 3"), "KeyError: 3", SURE);
    assert_cause(TRACEBACK("KeyError: 3") "saving\n" TRACEBACK("OddError: no partner") TORCHRUN("1"), "KeyError: 3",
                 SURE);
}

TEST(an_exception_group_is_described_by_its_member)
{
    assert_cause("  + Exception Group Traceback (most recent call last):\n  |   File \"fit.py\", line 9, in main\n"
                 "  | ExceptionGroup: 1 task failed (1 sub-exception)\n  +-+-------- 1 --------\n"
                 "    | ValueError: bad label\n    +----------------\n",
                 "    | ValueError: bad label", SURE);
}

TEST(an_outlived_error_is_no_cause)
{
    assert_no_cause(TRACEBACK("OSError: busy") STEPS);
    assert_no_cause("ERROR:root:no cache\nstep 1 loss 0.52\n");
    assert_no_cause(TRACEBACK("OSError: busy") "step 1 error 0.52\nstep 2 error 0.47\nstep 3 error 0.41\n");
    assert_no_cause(TIME_LIMIT "\n" STEPS STEPS);
    assert_no_cause(TRACEBACK("OSError: busy") "Total wall time: 0:41:07\n");
    assert_no_cause(TRACEBACK("OSError: busy") " 10%|# | 1/10 [00:01<00:09, 1.0it/s]\n"
                                               " 20%|# | 2/10 [00:02<00:08, 1.0it/s]\n"
                                               " 30%|# | 3/10 [00:03<00:07, 1.0it/s]\n");
    assert_cause(TRACEBACK("OSError: busy") STEPS TRACEBACK("KeyError: 'lr'"), "KeyError: 'lr'", SURE);
    assert_cause(TRACEBACK("OSError: busy") STEPS TORCHRUN("-9"), TORCHRUN("-9"), SURE);
    assert_cause(TRACEBACK("OSError: busy") STEPS TIME_LIMIT, TIME_LIMIT, SURE);
}

TEST(an_error_that_was_often_outlived_counts_for_less)
{
#define SURVIVED TRACEBACK("OSError: busy") STEPS
    assert_cause(SURVIVED SURVIVED SURVIVED TRACEBACK("OSError: busy") TIME_LIMIT, TIME_LIMIT, SURE);
}

TEST(what_a_dying_job_prints_is_no_progress)
{
    assert_cause(TRACEBACK("KeyError: 'lr'") "wandb: epoch 3\nwandb: step 20\nwandb: best_epoch 2\n"
                                             "CPU Efficiency: 3.20%\nMemory Utilized: 1.20 GB\n",
                 "KeyError: 'lr'", SURE);
    assert_cause(
        " 10%|# | 1/10 [00:01<00:09, 1.0it/s]\n" TRACEBACK(
            "KeyError: 'lr'") " 20%|# | 2/10 [00:02<00:08, 1.0it/s]\nall: 50%|# | 4/8 [00:02<00:08, 1.0it/s]\n",
        "KeyError: 'lr'", SURE);
}

TEST(other_ranks_do_not_outlive_a_crash)
{
    assert_cause("2: KeyError: 'lr'\n0: step 1 loss 0.52\n0: step 2 loss 0.47\n0: step 3 loss 0.41\n",
                 "2: KeyError: 'lr'", SURE);
    assert_cause(OF_RANK("2", "KeyError: 'lr'") STEPS STEPS TORCHRUN("1"), "[rank2]: KeyError: 'lr'", SURE);
    assert_cause(OF_RANK("3", "KeyError: 'lr'") STEPS STEPS TORCHRUN("1"), "[rank3]: KeyError: 'lr'", GUESS);
    assert_cause("2: KeyError: 'lr'\n2: step 1 loss 0.52\n2: step 2 loss 0.47\n" TORCHRUN("1"), TORCHRUN("1"), GUESS);
}

TEST(harmless_errors_and_follow_ons_are_no_cause)
{
    assert_no_cause("slurmstepd: error: couldn't chdir to `/old': No such file or directory: going to /tmp instead\n");
    assert_no_cause("Exception ignored in: <function f at 0x7f>\n" TRACEBACK("OSError: No space left on device"));
    assert_no_cause(TRACEBACK(PEER) DURING TRACEBACK("SystemError: stopping"));
    assert_no_cause("W0302 12:00:07.311000 9 a.py:1] Traceback (most recent call last):\n"
                    "W0302 12:00:07.311000 9 a.py:1]   File \"a.py\", line 1, in f\n"
                    "W0302 12:00:07.311000 9 a.py:1] KeyError: 'lr'\n");
    assert_no_cause("Error rate: 0.12\nError = 3\nError norm is small\n");
}

TEST(a_chain_is_described_by_the_exception_that_states_the_failure)
{
    assert_cause(TRACEBACK("KeyError: 'gpt9'") DURING TRACEBACK("ValueError: no model gpt9"),
                 "ValueError: no model gpt9", SURE);
    assert_cause(TRACEBACK("OSError: [Errno 28] No space left on device") DURING TRACEBACK("RuntimeError: bad offset"),
                 "OSError: [Errno 28] No space left on device", SURE);
    assert_cause(TRACEBACK("KeyError: 'lr'") DURING TRACEBACK(PEER), "KeyError: 'lr'", SURE);
    assert_cause(
        TRACEBACK("KeyError: Caught KeyError in DataLoader worker process 0.") "Original " TRACEBACK("KeyError: 'lr'"),
        "KeyError: 'lr'", SURE);
    assert_cause("Exception in thread \"main\" java.lang.RuntimeException: no job\n\tat a.B.c(B.java:1)\n"
                 "Caused by: java.io.IOException: no disk\n\tat a.B.d(B.java:2)\n",
                 "Caused by: java.io.IOException: no disk", SURE);
}

TEST(a_traceback_is_read_behind_a_prefix_an_indent_or_a_bar)
{
    assert_cause("ERROR 03-02 12:00:07 [a.py:1] Traceback (most recent call last):\n"
                 "ERROR 03-02 12:00:07 [a.py:1]   File \"a.py\", line 1, in f\n"
                 "ERROR 03-02 12:00:07 [a.py:1]     raise KeyError(\"CUDA out of memory\")\n"
                 "ERROR 03-02 12:00:07 [a.py:1] data.Missing: lr\n",
                 "ERROR 03-02 12:00:07 [a.py:1] data.Missing: lr", SURE);
    assert_cause("  Traceback (most recent call last):\n    File \"a.py\", line 1, in f\n  KeyError: 'lr'\n",
                 "  KeyError: 'lr'", SURE);
    struct ql_findings findings = findings_in("3:  10%|# | 1/10 [00:01<00:09, 1.0it/s]KeyError: 'lr'\n", false);
    assert_span(findings.cause.text, "3: KeyError: 'lr'");
    assert_contains(findings.got_to.bytes, "1/10");
}

TEST(a_whole_exception_is_preferred_to_a_torn_one)
{
    assert_cause(TRACEBACK("KeyErrorKeyError: : 'lr''lr'") TRACEBACK("KeyError: 'lr'"), "KeyError: 'lr'", SURE);
    assert_cause(TRACEBACK("return step(batch)") TRACEBACK("KeyError: 'lr'"), "KeyError: 'lr'", SURE);
    assert_cause(TRACEBACK("KeyError") ": 'lr'\n" TRACEBACK("KeyError: 'lr'"), "KeyError: 'lr'", SURE);
}

TEST(a_peers_traceback_does_not_excuse_one_that_is_interleaved_with_it)
{
    assert_cause(TRACEBACK(PEER) FRAMES "KeyError: 'lr'\n" FRAMES PEER, "KeyError: 'lr'", SURE);
}

TEST(a_headings_message_stands_below_it)
{
    assert_cause("terminate called after throwing an instance of 'std::out_of_range'\n  what():  cell 7\nAborted\n",
                 "  what():  cell 7", SURE);
    assert_cause("[1] --> FOAM FATAL ERROR:\n[0] --> FOAM FATAL ERROR:\n[1] \n[1] mesh is open\n" MPI_ABORT,
                 "[1] mesh is open", SURE);
    assert_cause("--- !ERROR\nsrc_line: 7\nmessage: |\n    cannot read the mesh\n    Action: give one\n",
                 "    cannot read the mesh", SURE);
    assert_cause("Fatal error:\n", "Fatal error:", GUESS);
}

TEST(an_outside_cause_explains_a_kill_but_no_earlier_crash)
{
    assert_cause(TORCHRUN("-9") "\n" OOM_KILL, OOM_KILL, SURE);
    assert_cause(TRACEBACK("RuntimeError: a helper is gone") OOM_KILL, OOM_KILL, SURE);
    assert_cause("W0302 12:00:07.311000 9 api.py:7] Received 15 death signal, shutting down\n" TIME_LIMIT, TIME_LIMIT,
                 SURE);
    assert_cause(TIME_LIMIT "\n" TRACEBACK("KeyError: 'lr'"), TIME_LIMIT, SURE);
    assert_cause(TRACEBACK("KeyError: 'lr'") TIME_LIMIT, "KeyError: 'lr'", SURE);
    assert_cause(
        "TERM_RUNLIMIT: job killed after reaching LSF run time limit.\nThe output (if any) follows:\n" STEPS STEPS,
        "TERM_RUNLIMIT: job killed after reaching LSF run time limit.", SURE);
}

TEST(a_pointer_or_a_witness_stands_where_nothing_better_does)
{
    assert_cause(STEPS "Killed\n", "Killed", SURE);
    assert_cause(STEPS MPI_ABORT, MPI_ABORT, GUESS);
    assert_int_equal(cause_in(MPI_ABORT).rank, 3);
    assert_cause("ERROR:root:no mesh\n" MPI_ABORT, "ERROR:root:no mesh", SURE);
    assert_cause("cannot open the mesh\n" MPI_ABORT, "cannot open the mesh", GUESS);
    assert_cause(WATCHDOG "\n" TORCHRUN("-6"), WATCHDOG, GUESS);
    assert_cause(WATCHDOG "\n" TORCHRUN("-9"), TORCHRUN("-9"), SURE);
    assert_cause(WATCHDOG "\n" OF_RANK("2", "KeyError: 'lr'"), "[rank2]: KeyError: 'lr'", SURE);
}

TEST(thin_evidence_counts_for_more_where_the_writer_has_failed)
{
    assert_cause("ERROR:root:no mesh\n", "ERROR:root:no mesh", GUESS);
    assert_false(findings_in("ERROR:root:no mesh\n", true).cause.is_guess);
    assert_no_cause("cannot open the mesh\n");
    assert_span(findings_in("cannot open the mesh\n", true).cause.text, "cannot open the mesh");
}

TEST(a_trailers_reason_stands_above_it)
{
#define TRAILER "Error in solve (line 9)"
    assert_cause("The grid is too coarse.\n\n" TRAILER "\nx = refine(3);\nError in main (line 2)\n",
                 "The grid is too coarse.", GUESS);
    assert_int_equal(cause_in("meshing\nThe grid is too coarse.\n----\n" TRAILER).position, 2);
    assert_cause("The grid is too coarse.\n" TRAILER "\nask us if this failed again\n", "The grid is too coarse.",
                 GUESS);
    assert_cause("ERROR:root:no mesh\nleaving\n" TRAILER, "ERROR:root:no mesh", SURE);
    assert_cause(TRAILER, TRAILER, GUESS);
}

TEST(a_table_of_usage_outlives_no_failure)
{
#define TIMES_8(line) line line line line line line line line
#define USAGE TIMES_8("GPU 1 memory used: 1.5 GB\n")
    assert_cause(TRACEBACK("KeyError: 'lr'") USAGE, "KeyError: 'lr'", SURE);
    assert_no_cause(USAGE TRACEBACK("KeyError: 'lr'") USAGE);
    assert_no_cause(TRACEBACK("KeyError: 'lr'") TIMES_8("energy: 0.5214\n"));
}

TEST(a_traceback_that_another_ending_follows_is_a_guess)
{
#define CHATTER TIMES_8("still here\n")
    assert_cause(TRACEBACK("KeyError: 3") TRACEBACK("OSError: lost"), "KeyError: 3", GUESS);
    assert_cause(TRACEBACK("KeyError: 3") TRACEBACK("KeyError: 3"), "KeyError: 3", SURE);
    assert_cause(TRACEBACK("KeyError: 3") "going on\n" TIME_LIMIT, "KeyError: 3", GUESS);
    assert_cause(TRACEBACK("KeyError: 3") CHATTER TRACEBACK("OSError: lost") TORCHRUN("1"), "KeyError: 3", GUESS);
    assert_cause(TRACEBACK("KeyError: 3") TORCHRUN("1") "\n" STEPS, "KeyError: 3", GUESS);
}

TEST(a_ranks_traceback_is_preferred_to_an_older_one_without_a_label)
{
    assert_cause(TRACEBACK("ImportError: no apex") "falling back\n" OF_RANK("2", "KeyError: 3") TORCHRUN("1"),
                 "[rank2]: KeyError: 3", SURE);
}

TEST(a_launchers_own_kills_yield_to_a_ranks_crash)
{
    assert_cause("=   KILLED BY SIGNAL: 9 (Killed)\n=   KILLED BY SIGNAL: 8 (Floating point exception)\n",
                 "=   KILLED BY SIGNAL: 8 (Floating point exception)", SURE);
}

TEST(an_indented_stack_of_julia_is_no_sign_of_life)
{
    assert_cause("ERROR: no mesh\n    Stacktrace:\n" TIMES_8("     [1] solve()\n       @ Main a.jl:3\n"),
                 "ERROR: no mesh", GUESS);
}

TEST(appended_runs_are_about_the_last)
{
#define OPENING "loading the data\nbuilding the model\n"
    assert_cause(OPENING TRACEBACK("KeyError: 'lr'") OPENING TRACEBACK("KeyError: 'wd'"), "KeyError: 'wd'", SURE);
    assert_cause(OPENING TRACEBACK("KeyError: 'lr'") TORCHRUN("1") "\n" OPENING "ERROR:root:no mesh\n" TORCHRUN("1"),
                 "ERROR:root:no mesh", SURE);
#define FAILED_RUN OPENING TRACEBACK("KeyError: 'lr'") STEPS
    assert_cause(FAILED_RUN FAILED_RUN FAILED_RUN OPENING TRACEBACK("KeyError: 'lr'"), "KeyError: 'lr'", SURE);
    assert_no_cause(OPENING TRACEBACK("KeyError: 'lr'") TORCHRUN("1") "\n" OPENING STEPS);
}

TEST(one_root_cause_is_found_among_thousands_of_interleaved_ranks)
{
    enum { RANKS = 3000, FAILING_RANK = 1777 };
    struct buffer log = {0};
    for (size_t line = 0; line < 3; line++) {
        for (int rank = 0; rank < RANKS; rank++) {
            const char *exception = rank == FAILING_RANK ? "KeyError: 'lr'" : PEER;
            const char *lines[] = {"Traceback (most recent call last):", "  File \"a.py\", line 1, in f", exception};
            buffer_print(&log, "[rank%d]: %s\n", rank, lines[line]);
        }
    }
    assert_cause(buffer_string(&log), "[rank1777]: KeyError: 'lr'", SURE);
    buffer_release(&log);
}

TEST(a_users_patterns_come_first)
{
    struct parsed *parsed = parse_string("keep \"negative mass\" name=cause-mass\n"
                                         "drop \"^Killed$\" name=harmless-helper\n"
                                         "keep \"TIME LIMIT\" name=mine\n");
    assert_no_cause("cell 7 has negative mass\n");
    use_rules(&parsed->set);
    assert_cause("Killed\ncell 7 has negative mass\n", "cell 7 has negative mass", SURE);
    assert_cause(TIME_LIMIT, TIME_LIMIT, SURE);
    use_rules(NULL);
    parsed_release(parsed);
}

static enum ql_role role_of(ql_span line)
{
    struct ql_reading reading;
    ql_read(&reading, line);
    ql_read_level(&reading, NULL);
    return ql_role_by_pattern(patterns, &reading);
}

/* `expect shown` holds for any line under a pack that hides nothing, so only this test tries the examples. */
TEST(each_example_of_the_pack_has_the_role_of_its_own_rule)
{
    struct parsed *pack = parse_string("use causes");
    const struct ql_example *example = pack->set.examples;
    for (const struct ql_rule *rule = pack->set.rules; rule; rule = rule->next) {
        assert_that(ql_pattern_required_text(&rule->pattern, &arena).count, "%.*s is tried on every line",
                    QL_SPAN_ARGS(rule->name));
        assert_non_null(example);
        do {
            enum ql_role role = role_of(example->line);
            assert_that(role && role == ql_role_of_rule(rule), "%.*s", QL_SPAN_ARGS(example->line));
            example = example->next;
        } while (example && (!rule->next || example->source.number < rule->next->source.number));
    }
    parsed_release(pack);
}

TEST(running_out_of_memory_gives_no_analysis)
{
    bool is_made = false;
    for (size_t blocks = 0; !is_made; blocks++) {
        struct ql_arena scarce = ql_arena_on(&heap_platform);
        heap_fail_after(blocks);
        struct ql_cause_patterns *made = ql_cause_patterns_new(NULL, true, &scarce);
        is_made = made && ql_analysis_new(made, &scarce);
        heap_fail_after(SIZE_MAX);
        assert_true(blocks || !is_made);
        ql_arena_release(&scarce);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_has_its_rank_line_place_and_progress),
        cmocka_unit_test(the_place_is_in_the_users_own_code),
        cmocka_unit_test(harmless_text_before_a_traceback_does_not_excuse_it),
        cmocka_unit_test(a_traceback_that_its_writer_went_on_after_was_handled),
        cmocka_unit_test(an_exception_group_is_described_by_its_member),
        cmocka_unit_test(an_outlived_error_is_no_cause),
        cmocka_unit_test(an_error_that_was_often_outlived_counts_for_less),
        cmocka_unit_test(what_a_dying_job_prints_is_no_progress),
        cmocka_unit_test(other_ranks_do_not_outlive_a_crash),
        cmocka_unit_test(harmless_errors_and_follow_ons_are_no_cause),
        cmocka_unit_test(a_chain_is_described_by_the_exception_that_states_the_failure),
        cmocka_unit_test(a_traceback_is_read_behind_a_prefix_an_indent_or_a_bar),
        cmocka_unit_test(a_whole_exception_is_preferred_to_a_torn_one),
        cmocka_unit_test(a_peers_traceback_does_not_excuse_one_that_is_interleaved_with_it),
        cmocka_unit_test(a_headings_message_stands_below_it),
        cmocka_unit_test(an_outside_cause_explains_a_kill_but_no_earlier_crash),
        cmocka_unit_test(a_pointer_or_a_witness_stands_where_nothing_better_does),
        cmocka_unit_test(thin_evidence_counts_for_more_where_the_writer_has_failed),
        cmocka_unit_test(a_trailers_reason_stands_above_it),
        cmocka_unit_test(a_table_of_usage_outlives_no_failure),
        cmocka_unit_test(a_traceback_that_another_ending_follows_is_a_guess),
        cmocka_unit_test(a_ranks_traceback_is_preferred_to_an_older_one_without_a_label),
        cmocka_unit_test(a_launchers_own_kills_yield_to_a_ranks_crash),
        cmocka_unit_test(an_indented_stack_of_julia_is_no_sign_of_life),
        cmocka_unit_test(appended_runs_are_about_the_last),
        cmocka_unit_test(one_root_cause_is_found_among_thousands_of_interleaved_ranks),
        cmocka_unit_test(a_users_patterns_come_first),
        cmocka_unit_test(each_example_of_the_pack_has_the_role_of_its_own_rule),
        cmocka_unit_test(running_out_of_memory_gives_no_analysis),
    };
    return cmocka_run_group_tests_name("cause", tests, set_up, tear_down);
}

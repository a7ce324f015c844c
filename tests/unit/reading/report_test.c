/* The blocks that crashes print, and where each begins and ends. */
#include "reading/reading.h"
#include "unit/support/unit.h"

/* Each row starts with '[' if it begins a report, '|' if it continues one, and ' ' if it is an ordinary line. */
static void assert_row(struct ql_level_state *levels, const char *label, const char *row)
{
    struct buffer line = {0};
    buffer_print(&line, "%s%s", label, row + 1);
    char *exact = exact_copy(buffer_span(&line));
    struct ql_reading reading;
    ql_read(&reading, (ql_span){exact, line.length});
    enum ql_level level = ql_read_level(&reading, levels);
    char place = " [|"[reading.severity.place];
    assert_that(place == row[0] && (level >= QL_ERROR) == (place != ' '), "\"%s\" is %s, and marked '%c'", line.bytes,
                ql_level_name(level), place);
    free(exact);
    buffer_release(&line);
}

static void assert_rows(const char *const *rows)
{
    struct ql_level_state levels = {0};
    for (; *rows; rows++)
        assert_row(&levels, "", *rows);
}

static void assert_interleaved(const char *const *rows, size_t ranks)
{
    struct ql_level_state levels = {0};
    for (; *rows; rows++) {
        for (size_t rank = 0; rank < ranks; rank++) {
            char label[32];
            snprintf(label, sizeof label, "%2zu: ", rank);
            assert_row(&levels, label, *rows);
        }
        assert_row(&levels, "99: ", " step 1");
    }
}

/* Alone, and from eight ranks in turn. */
static void assert_report(const char *const *rows)
{
    assert_rows(rows);
    assert_interleaved(rows, 8);
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): these are joined to a mark on purpose */
#define HEADING "Traceback (most recent call last):"
#define FRAME "  File \"a.py\", line 3, in f"

TEST(a_second_traceback_starts_a_new_report_unless_it_is_chained)
{
    assert_report(STRINGS("[" HEADING, "|" FRAME, "|KeyError: 'x'", "|",
                          "|During handling of the above exception, another exception occurred:", "|", "|" HEADING,
                          "|" FRAME, "|app.Stop", "[" HEADING, "|" FRAME, "|OSError: full", " step 2"));
}

TEST(more_ranks_than_are_followed_still_give_whole_tracebacks)
{
    assert_interleaved(STRINGS("[" HEADING, "|" FRAME, "|    f()", "|KeyError: 'x'", " step 2", "   indented"),
                       (size_t)4 * QL_MAX_OPEN_REPORTS);
}

TEST(another_threads_line_does_not_end_a_traceback)
{
    assert_report(STRINGS("[" HEADING, "|" FRAME, " INFO:root:saved", "|" FRAME, "|torn piece", "|    f()",
                          "|UserWarning: raised", " step 2"));
}

TEST(a_traceback_that_was_cut_off_does_not_go_on_for_ever)
{
    assert_report(STRINGS("[" HEADING, "|" FRAME, "|step 1", " step 2", "   indented"));
}

TEST(a_traceback_may_stand_behind_a_loggers_prefix)
{
    assert_report(STRINGS("[INFO 09:00:00 [a.py:7] " HEADING, "|INFO 09:00:00 [a.py:7] " FRAME,
                          "|INFO 09:00:01 [a.py:7] KeyError: 'x'", " INFO 09:00:01 [a.py:9] next"));
    assert_report(STRINGS("[[09:00:00] worker failed: " HEADING, "|" FRAME, "|KeyError: 'x'", " step 2"));
}

TEST(tracebacks_that_workers_hand_back_are_one_report)
{
    assert_report(STRINGS("[Process SpawnProcess-2:", "|" HEADING, "|" FRAME, "|KeyError: Caught KeyError in a worker.",
                          "|Original " HEADING, "|" FRAME, "|KeyError: 'x'", " step 2"));
    assert_report(STRINGS("[multiprocessing.pool.RemoteTraceback: ", "|\"\"\"", "|" HEADING, "|" FRAME,
                          "|KeyError: 'x'", "|\"\"\"", "|",
                          "|The above exception was the direct cause of the following exception:", "|" HEADING,
                          "|" FRAME, "|KeyError: 'x'", " step 2"));
    assert_report(STRINGS("[" HEADING, "|" FRAME,
                          "|ray.exceptions.RayTaskError(KeyError): ray::f() (pid=8, ip=10.0.0.2)", "|" FRAME,
                          "|    g()", "|KeyError: 'x'", " step 2"));
}

TEST(rich_loguru_and_ipython_draw_tracebacks_their_own_way)
{
    assert_report(
        STRINGS("[╭── Traceback (most recent call last) ──╮", "|│ a.py:3 in f │", "|╰──╯", "|app.Stop", " step 2"));
    assert_report(
        STRINGS("[+-- Traceback (most recent call last) --+", "|| a.py:3 in f |", "|+-----+", "|app.Stop", " step 2"));
    assert_report(STRINGS("[         ╭── Traceback (most recent call last) ──╮", "|         │ a.py:3 │",
                          "|         ╰──╯", "|         KeyError: 'x'", "          INFO     goes on", " step 2"));
    assert_report(STRINGS("[" HEADING, "|", "|> File \"a.py\", line 8, in <module>", "|    f(x)", "|      └ 3", "|",
                          "|" FRAME, "|", "|app.Stop", " step 2"));
    assert_report(STRINGS("[KeyError      Traceback (most recent call last)", "|Cell In[2], line 1", "|----> 1 f()",
                          "|", "|File ~/a.py:3, in f()", "|KeyError: 'x'", " step 2"));
}

TEST(torchruns_summary_belongs_to_its_traceback)
{
    assert_report(STRINGS("[" HEADING, "|" FRAME,
                          "|torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ", "|========",
                          "|a.py FAILED", "|--------", "|Failures:", "|  <NO_OTHER_FAILURES>", "|--------",
                          "|Root Cause (first observed failure):", "|[0]:", "|  traceback : " HEADING, "|  " FRAME,
                          "|  KeyError: 'x'", "|========", "   step 2"));
}

TEST(java_node_go_and_rust_print_whole_reports)
{
    assert_report(STRINGS("[Exception in thread \"main\" java.lang.IllegalStateException: shut", "|\tat A.f(A.java:3)",
                          "|Caused by: java.io.IOException", "|\t... 2 more", " step 2", "[a.b.PoolException",
                          "|\tat A.f(A.java:3)", " step 3"));
    assert_report(STRINGS("[TypeError: f is not a function", "|    at g (a.js:1:2) {", "|  code: 7", "|}", "|",
                          "|Node.js v20.1.0", " step 2"));
    assert_report(STRINGS("[panic: no route", "|", "|goroutine 5 [running]:", "|main.(*T).f(...)", "|\t/a.go:3",
                          "|created by main.main", "|\t/a.go:4 +0x6a", "|exit status 2", " step 2"));
    assert_report(STRINGS("[thread 'main' (81) panicked at a.rs:1:12:", "|sums differ", "|  left: 2",
                          "|stack backtrace:", "|   0: a::main", "|             at ./a.rs:1:12",
                          "|note: Some details are omitted", " step 2"));
}

TEST(sanitizers_and_fortran_print_whole_reports)
{
    assert_report(STRINGS("[==81==ERROR: AddressSanitizer: heap-use-after-free", "|READ of size 1 at 0x11 thread T0",
                          "|    #0 0x5 in main a.c:3", "|", "|0x11 is located 1 bytes inside of 3-byte region",
                          "|freed by thread T0 here:", "|SUMMARY: AddressSanitizer: heap-use-after-free a.c:3",
                          "|Shadow bytes around the buggy address:", "|=>0x80: fa[fd]", "|==81==ABORTING",
                          "   step 2"));
    assert_report(STRINGS("[WARNING: ThreadSanitizer: data race (pid=81)", "|  Write of size 4 at 0x11 by thread T1:",
                          "|SUMMARY: ThreadSanitizer: data race a.c:3", " step 2"));
    assert_report(STRINGS("[Fortran runtime error: Bad integer", "|", "|Error termination. Backtrace:", "|#0  0x5 in p",
                          "|\tat a.f90:1", " step 2"));
}

TEST(mpi_prints_whole_reports)
{
    assert_report(STRINGS("[[node7:00812] *** Process received signal ***", "|[node7:00812] Signal: Aborted (6)",
                          "|[node7:00812] *** End of error message ***", " [node7:00812] step 2"));
    assert_report(STRINGS("[MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD", "|with errorcode 3.",
                          "|----------", "   step 2"));
    assert_report(STRINGS("[Abort(7) on node 2 (rank 2 in comm 0): Fatal error in internal_Recv: error stack:",
                          "|internal_Recv(78).: Message truncated", " step 2"));
}

/* NOLINTEND(bugprone-suspicious-missing-comma) */

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_traceback_starts_a_new_report_unless_it_is_chained),
        cmocka_unit_test(more_ranks_than_are_followed_still_give_whole_tracebacks),
        cmocka_unit_test(another_threads_line_does_not_end_a_traceback),
        cmocka_unit_test(a_traceback_that_was_cut_off_does_not_go_on_for_ever),
        cmocka_unit_test(a_traceback_may_stand_behind_a_loggers_prefix),
        cmocka_unit_test(tracebacks_that_workers_hand_back_are_one_report),
        cmocka_unit_test(rich_loguru_and_ipython_draw_tracebacks_their_own_way),
        cmocka_unit_test(torchruns_summary_belongs_to_its_traceback),
        cmocka_unit_test(java_node_go_and_rust_print_whole_reports),
        cmocka_unit_test(sanitizers_and_fortran_print_whole_reports),
        cmocka_unit_test(mpi_prints_whole_reports),
    };
    return cmocka_run_group_tests_name("report", tests, NULL, NULL);
}

#include "engine/level.h"
#include "unit/unit.h"

static const char *const launcher_prefixes[] = {
    "",
    "[rank0]:",
    "[rank12]: ",
    "[default1]:",
    "[default1]:[rank1]: ",
    "[1,0]<stderr>:",
    "[1,0]<stdout>: ",
    "[prterun-node-71@1,3]<stderr>: ",
    "[0]<stderr>:",
    "3: ",
    "  3: ",
    "3: [rank3]: ",
    "(train pid=812) ",
    "(Worker pid=812, ip=10.0.0.2) ",
};

/* Each row is the first letter of a level, a space and a line. They are read in order, behind each prefix. */
static void assert_levels(const char *const *rows)
{
    for (size_t i = 0; i < QL_COUNT(launcher_prefixes); i++) {
        enum ql_report report = QL_NO_REPORT;
        for (const char *const *row = rows; *row; row++) {
            struct buffer line = {0};
            buffer_print(&line, "%s%s", launcher_prefixes[i], *row + 2);
            char *exact = exact_copy(buffer_span(&line));
            const char *level = ql_level_name(ql_level_of((ql_span){exact, line.length}, &report));
            assert_that(level[0] == **row, "\"%s\" is %s", line.bytes, level);
            free(exact);
            buffer_release(&line);
        }
    }
}

TEST(python_logging_is_read_in_its_usual_formats)
{
    assert_levels(STRINGS(
        "d DEBUG:urllib3.connectionpool:Starting new connection", "i INFO:root:ERROR budget is fine",
        "w WARNING:root:disk is nearly full", "e ERROR:app.db:no route", "f CRITICAL:root:giving up",
        "w 2026-03-01 09:00:00,120 - app.data - WARNING - short read",
        "e 2026-03-01 09:00:00,120 - trainer - ERROR - short read", "e 2026-03-01 09:00:00,120 ERROR short read",
        "w 2026-03-01 09:00:00,120 root WARNING short read",
        "w 2026-03-01 09:00:00,120 root         WARNING  short read",
        "w 03/01/2026 09:00:00 - WARNING - __main__ - short read",
        "w [2026-03-01 09:00:00,120] [WARNING] [comm.py:15:init] slow",
        "e [2026-03-01 09:00:00,120][app][ERROR] - short read",
        "w [WARNING|trainer.py:81] 2026-03-01 09:00:00,120 >> slow",
        "d 2026-03-01 09:00:00.120 | DEBUG    | app:main:4 - hello", "w WARNING 03-01 09:00:00 [config.py:9] slow"));
}

TEST(python_warnings_are_warnings_whatever_they_say)
{
    assert_levels(
        STRINGS("w /srv/app/train.py:7: UserWarning: no seed was set",
                "w /srv/my project/site-packages/a-b/x.py:71: DeprecationWarning: old",
                "w <stdin>:1: SyntaxWarning: invalid escape sequence", "w sys:1: ResourceWarning: unclosed file",
                "w train.py:7: UserWarning: ERROR: the cache is stale", "w train.py:7: RuntimeWarning: [INFO] overflow",
                "i INFO:root:saw train.py:7: UserWarning: x"));
}

TEST(glog_and_absl_are_read)
{
    assert_levels(STRINGS(
        "i I20260301 09:00:00.000120 812 main.cc:6] ERROR count is 0", "w W0301 09:00:00.000120   812 main.cc:6] slow",
        "e E0000 00:00:1772355600.000120     812 dnn.cc:52] no device",
        "f F0301 09:00:00.000120 812 main.cc:7] Check failed: n > 0",
        "w W00000000 00:00:00.000000 812 main.cc:6] RAW: x",
        "i 2026-03-01 09:00:00.000120: I tensorflow/core/a.cc:15] ERROR",
        "w 2026-03-01 09:00:00.000120: W tensorflow/core/a.cc:15] x",
        "e 2026-03-01 09:00:00.000120: E external/xla/a.cc:15] x", "f 2026-03-01 09:00:00.000120: F ./a.h:15] x"));
}

TEST(c10_and_kineto_are_read)
{
    assert_levels(STRINGS("w [W reducer.cpp:32] Warning: strides differ",
                          "w [W301 09:00:00.000120346 socket.cpp:20] [c10d] slow",
                          "e [E1201 09:00:00.000120346 ProcessGroupNCCL.cpp:61] [Rank 1] timeout",
                          "i [I debug.cpp:49] [c10d] The debug level is set to INFO.", "f [F init.cpp:4] x",
                          "i STAGE:2026-03-01 09:00:00 81:81 Controller.cpp:31] Completed Stage: Warm Up",
                          "i INFO:2026-03-01 09:00:00 81:81 Profiler.cpp:54] Tracing",
                          "w WARNING:2026-03-01 09:00:00 81:81 init.cpp:15] CUPTI is missing",
                          "e ERROR:2026-03-01 09:00:00 81:81 output_json.cpp:9] cannot open",
                          "d VERBOSE:2026-03-01 09:00:00 81:81 Config.cpp:9] x"));
}

TEST(spdlog_nccl_and_onnx_runtime_are_read)
{
    assert_levels(
        STRINGS("d [2026-03-01 09:00:00.120] [trace] x", "d [2026-03-01 09:00:00.120] [debug] x",
                "i [2026-03-01 09:00:00.120] [err] [info] [error] is a word", "w [2026-03-01 09:00:00.120] [warning] x",
                "e [2026-03-01 09:00:00.120] [my logger] [error] [main.cpp:4] x",
                "f [2026-03-01 09:00:00.120] [net] [critical] x", "i gpu-a-07:81:95 [0] NCCL INFO Channel 00 : ERROR",
                "w gpu07:81:95 [0] misc/socket.cc:49 NCCL WARN closed", "w debug:81:95 [0] init.cc:49 NCCL WARN closed",
                "w [2026-03-01 09:00:00] my-long-pod-name-with-many-words:81:95 [3] transport/net_ib.cc:9 NCCL WARN x",
                "d 2026-03-01 09:00:00.000120658 [V:onnxruntime:, session.cc:3 Run] x",
                "i 2026-03-01 09:00:00.000120658 [I:onnxruntime:, session.cc:3 Run] x",
                "w 2026-03-01 09:00:00.000120658 [W:onnxruntime:Default, graph.cc:3 Clean] x",
                "e 2026-03-01 09:00:00.000120658 [E:onnxruntime:, executor.cc:5 Execute] x"));
}

TEST(prose_and_metrics_are_info)
{
    assert_levels(STRINGS(
        "i ", "i  ", "i E", "i [", "i [W", "i (", "i error rate 0.03", "i Error bars show one sigma",
        "i epoch 3: train error: 0.12", "i retrying after ERROR", "i found 0 ERROR lines", "i NO ERROR DETECTED",
        "i DEBUG=1 python train.py", "i ERROR_RATE 0.1", "i wrote logs/ERROR.txt", "i set warnings to error",
        "i no UserWarning: was raised", "i E501 88 characters", "i F1 0.93", "i W 0.5 b 0.1", "i [E 3/10] loss 0.4",
        "i [F 0.91, P 0.88]", "i I think this is a warning", "i 2026-03-01 09:00:00 there was no ERROR today",
        "i the job will terminate called or not", "i   File saved", "i Traceback support is on"));
}

TEST(a_traceback_is_an_error_up_to_its_exception)
{
    assert_levels(STRINGS("i step 1", "e Traceback (most recent call last):", "e   File \"a.py\", line 3, in <module>",
                          "e     log(\"INFO: x\")", "e     ^^^^^^^^^^^^^^", "e   [Previous line repeated 9 more times]",
                          "e KeyboardInterrupt", "i step 2", "i   indented"));
}

TEST(chained_tracebacks_are_one_block)
{
    assert_levels(STRINGS("e Exception in thread Thread-1 (work):", "e Traceback (most recent call last):",
                          "e   File \"a.py\", line 3, in work", "e KeyError: 'x'", "e ",
                          "e During handling of the above exception, another exception occurred:", "e ",
                          "e Traceback (most recent call last):", "e   File \"a.py\", line 5, in work",
                          "e ValueError: y", "e ",
                          "e The above exception was the direct cause of the following exception:", "e ",
                          "e Traceback (most recent call last):", "e   File \"a.py\", line 7, in work",
                          "e RuntimeError: z", "w WARNING:root:going on", "i "));
}

TEST(an_exception_group_ends_with_its_frame)
{
    assert_levels(STRINGS(
        "e   + Exception Group Traceback (most recent call last):", "e   |   File \"a.py\", line 9, in <module>",
        "e   | ExceptionGroup: two failed (2 sub-exceptions)", "e   +-+---------------- 1 ----------------",
        "e     | Traceback (most recent call last):", "e     |   File \"a.py\", line 2, in f", "e     | OSError: 1",
        "e     +---------------- 2 ----------------", "e     | TypeError: 2",
        "e     +------------------------------------", "i step 2"));
}

TEST(a_syntax_error_is_a_traceback_without_a_heading)
{
    assert_levels(STRINGS("e   File \"a.py\", line 3", "e     x = (", "e         ^",
                          "e SyntaxError: '(' was never closed", "i next",
                          "i   File \"a.py\", line 3, in print_stack_caller", "i next"));
}

TEST(the_details_under_an_exception_belong_to_it_and_a_progress_bar_does_not)
{
    assert_levels(STRINGS("e Traceback (most recent call last):", "e   File \"a.py\", line 3, in <module>",
                          "e RuntimeError: cannot load the state:", "e \tMissing key: bias",
                          "e Exception raised from load at a.cpp:4 (most recent call first):",
                          "e frame #0: c10::Error::Error() + 0x57", "i   0%|          | 0/8"));
}

TEST(crash_reports_are_errors_as_whole_blocks)
{
    assert_levels(STRINGS("e Fatal Python error: Segmentation fault", "e ",
                          "e Thread 0x00007f01 (most recent call first):", "e   File \"a.py\", line 3 in wait", "e ",
                          "e Current thread 0x00007f02 (most recent call first):", "e   <no Python frame>", "e ",
                          "e Extension modules: numpy.core (total: 1)", "i restarting"));
    assert_levels(STRINGS("e terminate called after throwing an instance of 'c10::Error'", "e   what():  out of range",
                          "e Exception raised from at at a.cpp:4 (most recent call first):", "e frame #0: main + 0x57",
                          "e <omitting python frames>", "e frame #9: _start + 0x21", "i restarting"));
    assert_levels(
        STRINGS("f F0301 09:00:00.000120 812 main.cc:7] Check failed: n > 0", "e *** Check failure stack trace: ***",
                "e     @     0x7f7df28011ed  google::LogMessage::Fail()",
                "e *** Aborted at 1772355600 (unix time) try \"date -d @1772355600\" if you are using GNU date ***",
                "e PC: @                0x0 (unknown)",
                "e *** SIGABRT (@0x3e8) received by PID 812 (TID 0x7f02) from PID 812; stack trace: ***",
                "e     @     0x562ad41d8121 _start", "i restarting"));
}

TEST(only_a_launchers_prefix_is_taken_off)
{
    for (size_t i = 0; i < QL_COUNT(launcher_prefixes); i++) {
        struct buffer line = {0};
        buffer_print(&line, "%sloss 1", launcher_prefixes[i]);
        assert_span(ql_without_launcher_prefix(buffer_span(&line)), "loss 1");
        buffer_release(&line);
    }
    const char *const others[] = {"[17:09:25] a", "[epoch 1]: a", "[main]: a", "(see below) a",
                                  "12:30 a",      "  a",          "[]:"};
    for (size_t i = 0; i < QL_COUNT(others); i++)
        assert_span(ql_without_launcher_prefix(ql_span_of(others[i])), others[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_logging_is_read_in_its_usual_formats),
        cmocka_unit_test(python_warnings_are_warnings_whatever_they_say),
        cmocka_unit_test(glog_and_absl_are_read),
        cmocka_unit_test(c10_and_kineto_are_read),
        cmocka_unit_test(spdlog_nccl_and_onnx_runtime_are_read),
        cmocka_unit_test(prose_and_metrics_are_info),
        cmocka_unit_test(a_traceback_is_an_error_up_to_its_exception),
        cmocka_unit_test(chained_tracebacks_are_one_block),
        cmocka_unit_test(an_exception_group_ends_with_its_frame),
        cmocka_unit_test(a_syntax_error_is_a_traceback_without_a_heading),
        cmocka_unit_test(the_details_under_an_exception_belong_to_it_and_a_progress_bar_does_not),
        cmocka_unit_test(crash_reports_are_errors_as_whole_blocks),
        cmocka_unit_test(only_a_launchers_prefix_is_taken_off),
    };
    return cmocka_run_group_tests_name("level", tests, NULL, NULL);
}

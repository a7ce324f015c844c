#include "reading/level_table.h"
#include "reading/reading.h"
#include "unit/support/unit.h"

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
    "[3] ",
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
        struct ql_level_state report = {0};
        for (const char *const *row = rows; *row; row++) {
            struct buffer line = {0};
            buffer_print(&line, "%s%s", launcher_prefixes[i], *row + 2);
            char *exact = exact_copy(buffer_span(&line));
            struct ql_reading reading;
            ql_read(&reading, (ql_span){exact, line.length});
            const char *level = ql_level_name(ql_read_level(&reading, &report));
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

TEST(a_levels_name_is_read_among_any_fields)
{
    assert_levels(STRINGS(
        "e 2026-03-01T09:00:00.5Z [error    ] no route        peer=7", "w [03/01/26 09:00:00] WARNING  slow    a.py:3",
        "e 2026-03-01T09:00:00.5Z\terror\tdb/pool.go:9\tno route", "w 09:00:00 | warning | slow", "w 9:00AM WRN slow",
        "e [2026-03-01 09:00:00,120: ERROR/MainProcess] no route", "e Sun Mar  1 09:00:00 2026 ERROR no route",
        "e [Sun Mar 01 09:00:00.1 2026] [proxy:error] [pid 8] no route", "w 2026/03/01 09:00:00 [warn] 8#8: slow",
        "e Mar  1 09:00:00 node7 sshd[8]: error: no route", "e SEVERE: no route", "w npm WARN old", "e npm ERR! code 1",
        "e E, [2026-03-01T09:00:00.1 #8] ERROR -- : no route", "w 2026-03-01T09:00:00Z warn: slow", "w ┌ Warning: slow",
        "w 2026-03-01T09:00:00.1Z  WARN pool::db: slow", "e 09:00:00.1 [main] ERROR a.b.Pool - no route",
        "e rank=3 ERROR: no route", "e ERROR 1045 (28000): denied", "e ERROR: 10.0.0.7 is down",
        "e ERROR 0.5 is out of range", "e [ERROR] 0.5", "e ERROR 1772355600.5 pool.cc:9 down",
        "w [09:00:00] SYNTAX WARNING: old form", "d [2026/03/01 09:00:00] ocr DEBUG: 3 boxes",
        "e 2026-03-01 09:00:00,120 MainProcess MainThread train ERROR no such shard",
        "i 2026-03-01 09:00:00,120 MainProcess MainThread train INFO retrying after ERROR",
        "i 2026-03-01 09:00:00,120 ResNet error: 0.12", "i 2026-03-01 09:00:00,120 ResNet top error: rising"));
}

TEST(a_levels_letter_needs_a_time_or_a_place)
{
    assert_levels(STRINGS("e [2026-03-01 09:00:00,120 E 81 95] (raylet) agent.cc:7: down",
                          "f [2026-03-01 09:00:00,120 C 81 95] worker.cc:7: down",
                          "w [NeMo W 2026-03-01 09:00:00 optim:7] slow", "w [W 2026-03-01 09:00:00,120] Trial 3 failed",
                          "w [03/01/2026-09:00:00] [TRT] [W] slow", "e [E] cannot parse", "i [D] loss rose",
                          "i [E] 0.25", "i 09:00:00 D loss 0.3", "i 2026-03-01 09:00:00: D loss 0.3",
                          "i [plan E] done"));
}

TEST(structured_lines_name_their_level_by_a_key)
{
    assert_levels(STRINGS(
        "e {\"msg\":\"INFO lost\",\"level\":\"error\"}", "w {\"severity\": \"WARNING\", \"message\": \"slow\"}",
        "d {\"levelname\": \"DEBUG\"}", "e {\"levelname\":\"E\"}", "w {\"log\":{\"level\":\"warn\"}}",
        "e {\"level\":50,\"msg\":\"down\"}", "i {\"level\":50,\"score\":3}",
        "w {\"record\": {\"file\": {\"name\": \"error\"}, \"level\": {\"no\": 30, \"name\": \"WARNING\"}}}",
        "i {\"config\":{\"level\":\"debug\"},\"level\":\"info\"}", "i {\"msg\":\"\\\"level\\\":\\\"error\\\"\"}",
        "i {\"level\":\"info\",\"msg\":\"a: error: b\"}", "i {\"error\": 0.3}",
        "e {'event': \"it's gone\", 'level': 'error'}", "i {\"level\":\"", "i {\"a\\",
        "e ts=2026-03-01T09:00:00Z level=error msg=down", "w event='INFO is late' level='warning'", "e t=1 lvl=eror",
        "i msg=\"set level=error\" level=info", "i step=4 status=ERROR", "i set level=error to see less"));
}

TEST(a_program_names_itself_before_the_level)
{
    assert_levels(STRINGS("e srun: error: node7: task 3: Exited with exit code 1", "e train.py: error: no such option",
                          "e /my src/a.c:3:5: error: no type", "w a.c:3:5: warning: unused",
                          "f fatal: not a repository", "e a.c:1:10: fatal error: b.h: No such file",
                          "e a.c:3:5: runtime error: shift too large", "e CUDA error: out of memory",
                          "w libpng warning: bad profile", "w OpenBLAS Warning : nested", "e ValueError: too wide",
                          "e KeyError: 3", "w UserWarning: no seed", "w WARNING:root:retrying: error: timeout"));
}

TEST(a_metric_or_a_setting_is_no_level)
{
    assert_levels(STRINGS("i error: 0.25", "i [Epoch 3] [error] 0.12", "e [error] 404 not found",
                          "e [error] 12#0: no file", "i Error: 2.5e-3", "i ERROR: 12%", "i error: 3", "i error: 1e-9",
                          "i error: nan", "i Step 9 | ERROR 0.25 | lr 0.1", "i val: error: 0.25 on the held-out set",
                          "i ERROR RATE: 0.1", "i Test error: tensor(0.25)", "i Test error: [0.25, 0.5]",
                          "i Mean error: train=0.25", "i Test Error: ", "i MeanSquaredError: 0.25", "i ERR@10 0.4",
                          "i | error | loss |", "i | ERROR | 0.25 |", "i 09:00:00 train ERROR 0.25", "i DEBUG: False",
                          "i DEBUG = 1", "i   verbose: all", "i trace: 1.5", "i Killed 3 idle workers",
                          "i Aborted runs: 0"));
}

TEST(the_death_of_a_job_is_an_error)
{
    assert_levels(STRINGS(
        "e job.sh: line 12: 81234 Killed                  ./solve", "e Killed", "e Segmentation fault (core dumped)",
        "e job.sh: line 12:   812 Bus error               ./solve", "e job.sh: line 2: solve: command not found",
        "e [2026-03-01T09:00:00.1] error: *** STEP 7.0 ON node7 CANCELLED AT 2026-03-01T09:00:00 ***",
        "e  40%|##  | 4/10slurmstepd-node7: error: *** JOB 7 ON node7 CANCELLED AT 2026-03-01T09:00:00 ***",
        "e srun: Job step aborted: Waiting up to 32 seconds for job step to finish.",
        "e solve: grid.c:9: split: Assertion `n % 2 == 0' failed.", "e double free or corruption (out)",
        "e index.cu:9: gather: block: [2,0,0], thread: [7,0,0] Assertion `i < n` failed.",
        "e *** buffer overflow detected ***: terminated", "e make[1]: *** [Makefile:3: all] Error 2"));
}

/* A line that a format describes. */
static void write_example(struct buffer *line, const char *format, size_t padding)
{
    for (; *format; format++) {
        if (*format != '%') {
            buffer_add(line, (ql_span){format, 1});
        } else if (*++format != '$') {
            buffer_repeat(line, *format == 'd' ? "7" : *format == '_' ? " " : "x", 1 + padding);
            padding = 0;
        }
    }
}

TEST(every_format_is_found_at_every_alignment)
{
    for (size_t i = 0; i < ql_level_format_count; i++) {
        for (size_t padding = 0; padding < 4; padding++) {
            struct buffer line = {0};
            write_example(&line, ql_level_formats[i].format, padding);
            char *exact = exact_copy(buffer_span(&line));
            const struct ql_level_format *found = ql_find_level_format((ql_span){exact, line.length});
            assert_that(found == &ql_level_formats[i], "\"%s\" is found as \"%s\", not \"%s\"", line.bytes,
                        found ? found->format : "nothing", ql_level_formats[i].format);
            free(exact);
            buffer_release(&line);
        }
    }
}

TEST(a_level_is_found_behind_a_field_of_any_length)
{
    for (size_t length = 1; length < 140; length++) {
        struct buffer row = {0};
        buffer_print(&row, "f [");
        buffer_repeat(&row, "x", length);
        buffer_print(&row, "] CRITICAL down");
        assert_levels(STRINGS(row.bytes));
        buffer_release(&row);
    }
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
    assert_levels(STRINGS("e Timeout (0:10:00)!", "e Thread 0x00007f01 (most recent call first):",
                          "e   File \"a.py\", line 3 in wait", "i restarting"));
    assert_levels(
        STRINGS("e Program aborted. Backtrace:", "e #0  0x7f41ffc218c2 in p", "e \tat f.f90:7", "i restarting"));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_logging_is_read_in_its_usual_formats),
        cmocka_unit_test(python_warnings_are_warnings_whatever_they_say),
        cmocka_unit_test(glog_and_absl_are_read),
        cmocka_unit_test(c10_and_kineto_are_read),
        cmocka_unit_test(spdlog_nccl_and_onnx_runtime_are_read),
        cmocka_unit_test(prose_and_metrics_are_info),
        cmocka_unit_test(a_levels_name_is_read_among_any_fields),
        cmocka_unit_test(a_levels_letter_needs_a_time_or_a_place),
        cmocka_unit_test(structured_lines_name_their_level_by_a_key),
        cmocka_unit_test(a_program_names_itself_before_the_level),
        cmocka_unit_test(a_metric_or_a_setting_is_no_level),
        cmocka_unit_test(the_death_of_a_job_is_an_error),
        cmocka_unit_test(every_format_is_found_at_every_alignment),
        cmocka_unit_test(a_level_is_found_behind_a_field_of_any_length),
        cmocka_unit_test(a_traceback_is_an_error_up_to_its_exception),
        cmocka_unit_test(chained_tracebacks_are_one_block),
        cmocka_unit_test(an_exception_group_ends_with_its_frame),
        cmocka_unit_test(a_syntax_error_is_a_traceback_without_a_heading),
        cmocka_unit_test(the_details_under_an_exception_belong_to_it_and_a_progress_bar_does_not),
        cmocka_unit_test(crash_reports_are_errors_as_whole_blocks),
    };
    return cmocka_run_group_tests_name("level", tests, NULL, NULL);
}

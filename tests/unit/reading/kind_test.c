/* What the text of a line gives away, and the conditions on it. */
#include "reading/reading.h"
#include "unit/support/rig.h"
#include "unit/support/unit.h"

static void assert_kind(enum ql_kind kind, bool expected, const char *const *messages)
{
    static const char *const prefixes[] = {"", "WARNING:app:", "[rank1]: 2026-03-01 09:00:00,120 - app - WARNING - ",
                                           "W0301 09:00:00.000120 812 pool.cc:74] ",
                                           "/srv/v1.2/loss.py:7: UserWarning: "};
    for (; *messages; messages++) {
        for (size_t i = 0; i < QL_COUNT(prefixes); i++) {
            struct buffer line = {0};
            buffer_print(&line, "%s%s", prefixes[i], *messages);
            char *exact = exact_copy(buffer_span(&line));
            struct ql_reading reading;
            ql_read(&reading, (ql_span){exact, line.length});
            assert_that(ql_is_kind(&reading, kind) == expected, "%s", line.bytes);
            free(exact);
            buffer_release(&line);
        }
    }
}

TEST(a_result_is_a_measurement_a_milestone_or_a_label)
{
    assert_kind(
        QL_KIND_RESULT, true,
        STRINGS("epoch 3 dice 0.71", "kappa tensor(0.3700)", "correct tensor(41)", "per class [0.37]", "run 3,0.37",
                "gain +0.37", "residual 3e-08", "gap .37", "val_loss 4", "fold 2 precision 91", "seed 2 val_mIoU=71",
                "top1 is 91 on the set that was held out", "the share of right answers is 94%", "solved 41/50",
                "the model got 41 of 50 cases", "inference took 12.5 ms", "moved 3.2 GB/s", "n_found=41",
                "the number of clusters is therefore set to 8", "grad norm is nan at 4", "weights are non-finite",
                "Saved checkpoint to 4.pt", "new best model", "Result for seed 4:", "=== Validation ===", "trial 7",
                "7 3 12", "280 tokens/s", "TP 974 FP 6 FN 28", "peak memory 445 MB", "p=.386", "torch 0.864",
                "trainloss 892", "准确率 758", "Epoch[6] Batch[703]", "tp=5 fp=0 on the holdout set",
                "Now training with seed 3", "the deprecated path took 0.971 of all", "准确率 0.93"));
    assert_kind(QL_KIND_RESULT, false,
                STRINGS("image 12 has no labels", "a batch was late (1.5 s) on python3.11 with torch-2.1 (12.4.1)",
                        "this option will be removed in version 4.46",
                        "append is deprecated since 1.4, and goes in 2.0", "built against CUDA 11.8",
                        "retrying, attempt 2 of 5", "worker 3 exited with code 137", "no route to 10.0.0.7:8080",
                        "no input for 2024-01-10 06:00:00.125", "cannot read /data/loss/0.5/a.jpg",
                        "the loss function has no weights", "step 3 was skipped as its batch is empty"));
}

TEST(text_before_a_python_warning_is_a_results_label)
{
    struct rig *rig = rig_open("drop * kind=result");
    assert_string_equal(
        rig_fates(rig,
                  "depth=3: /a/fit.py:9: UserWarning: short batch\nFitting it ... fit.py:9: UserWarning: short batch\n"
                  "/a/fit.py:9: UserWarning: short batch\n"),
        "HHS");
    rig_close(rig);
}

TEST(trouble_is_grave_and_a_failure_need_not_be)
{
    assert_kind(QL_KIND_TROUBLE, true,
                STRINGS("CUDA out of memory, skipping", "got a KeyError in the loader", "caught an exception",
                        "worker 3 was killed", "No space left on device", "saw ERROR in the reply", "std::bad_alloc",
                        "n1:8:9 [0] NCCL WARN closed"));
    assert_kind(QL_KIND_TROUBLE, false,
                STRINGS("failed to converge", "a numerical error was ignored", "read /src/exception.py"));
    assert_kind(QL_KIND_FAILURE, true,
                STRINGS("failed to converge", "could not open it", "can't open it", "the call timed out"));
    assert_kind(QL_KIND_FAILURE, false, STRINGS("could open it", "the call was timed"));
}

TEST(the_other_kinds_go_by_form)
{
    assert_kind(QL_KIND_COMPLAINT, true,
                STRINGS("fast is deprecated", "falling back to the CPU", "this is not supported"));
    assert_kind(QL_KIND_COMPLAINT, false, STRINGS("falling prices", "this is supported"));
    assert_kind(QL_KIND_SENTENCE, true,
                STRINGS("the cache is cold", "image 12 has no labels", "没有找到这个文件的标签"));
    assert_kind(QL_KIND_SENTENCE, false, STRINGS("Using model A", "a=1 b=2 c=3 d=4 e=5", "up 1 down 2 left 3 right 4"));
    assert_kind(QL_KIND_RECORD, true, STRINGS("cat,7,a dog", "cat\t7", "a cat;7", "a cat   7", "a cat | 7"));
    assert_kind(QL_KIND_RECORD, false, STRINGS("a cat, a dog; and 7 owls"));
    assert_kind(QL_KIND_FIGURE, true, STRINGS("workers=16 is more than there are cores", "the size: 16 is too small"));
    assert_kind(QL_KIND_FIGURE, false, STRINGS("16 workers", "a worker (pid=812) is gone", "see a.py:12"));
}

TEST(a_rule_names_kinds)
{
    struct rig *rig = rig_open("drop * kind=bar,complaint kind!=result kind!=trouble");
    assert_string_equal(rig_fates(rig, "fast is deprecated\nfast\nwarning at loss 3\n1/9 [00:01<00:09, 1it/s]\n"
                                       "Traceback (most recent call last):\n  deprecated()\n"),
                        "HSSSSS");
    rig_close(rig);
    rig = rig_open("drop event kind=bar");
    assert_string_equal(rig_fates(rig, "event kind=bar\nevent\n"), "HS");
    rig_close(rig);
}

static void assert_prefix(const char *prefix, const char *message)
{
    struct buffer line = {0};
    buffer_print(&line, "%s%s", prefix, message);
    struct ql_reading reading;
    ql_read(&reading, buffer_span(&line));
    assert_span(ql_message_text(&reading), message);
    buffer_release(&line);
}

TEST(the_message_starts_behind_the_loggers_fields)
{
    static const char *const prefixes[] = {
        "",
        "INFO:app.data:",
        "app - INFO - ",
        "2026-03-01 09:00:00,120 - app - WARNING - ",
        "2026-03-01 09:00:00,120 - INFO - app - ",
        "2026-03-01 09:00:00.120 | DEBUG    | app:main:4 - ",
        "[2026-03-01 09:00:00,120][app][ERROR] - ",
        "[WARNING|trainer.py:81] 2026-03-01 09:00:00,120 >> ",
        "W0301 09:00:00.000120   812 main.cc:6] ",
        "[W301 09:00:00.000120346 socket.cpp:20] [c10d] ",
        "2026-03-01 09:00:00.000120: W core/a.cc:15] ",
        "INFO 03-01 09:00:00 [config.py:9] ",
        "/srv/my project/x.py:71: UserWarning: ",
        "<string>:1: UserWarning: ",
        "[talker-1] [WARN] [1772355600.120] [talker]: ",
        "gpu7:81:95 [0] NCCL INFO ",
        "Sun Mar  1 09:00:00 2026 ERROR ",
        "┌ Warning: ",
    };
    for (size_t i = 0; i < QL_COUNT(prefixes); i++) {
        assert_prefix(prefixes[i], "image 12 has no labels");
        assert_prefix(prefixes[i], "loss: 0.3");
        assert_prefix(prefixes[i], "took 01:09:59");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_is_a_measurement_a_milestone_or_a_label),
        cmocka_unit_test(text_before_a_python_warning_is_a_results_label),
        cmocka_unit_test(trouble_is_grave_and_a_failure_need_not_be),
        cmocka_unit_test(the_other_kinds_go_by_form),
        cmocka_unit_test(a_rule_names_kinds),
        cmocka_unit_test(the_message_starts_behind_the_loggers_fields),
    };
    return cmocka_run_group_tests_name("kind", tests, NULL, NULL);
}

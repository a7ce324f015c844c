/* Real frameworks, from the Python environments that scripts/install-frameworks makes. */
#include <stdio.h>
#include <stdlib.h>

#include "frameworks/environments.h"

enum { RANKS = 2, EPOCHS = 3, STEPS = 100 };

static void expect_only_kineto_gone(const char *environment, const char *setting, const char *noise)
{
    launch how = {.argv = ARGS(need_python(environment), script("profiled.py")),
                  .env = ENV(setting),
                  .timeout_seconds = SLOW_SECONDS};
    process *plain = finish(start_process(&how));
    expect_exit(plain, 0);
    expect_contains(plain->err, noise);

    how.preload = library_path();
    process *quiet = finish(start_process(&how));
    expect_exit(quiet, 0);
    expect_bytes(quiet->out, plain->out);
    expect_lacks(quiet->err, "STAGE:");
    expect_lacks(quiet->err, "USDT:");
    expect_times(quiet->err, "\rtrain:", count_of(plain->err, "\rtrain:"));
}

static void pytorch_2_5_loses_its_kineto_lines_and_nothing_else(void **state)
{
    expect_only_kineto_gone("torch-2.5.1", "KINETO_LOG_LEVEL=3", "Completed Stage: Warm Up");
}

static void pytorch_2_14_loses_its_kineto_lines_and_nothing_else(void **state)
{
    expect_only_kineto_gone("torch-2.14", "KINETO_LOG_LEVEL=", "USDT:");
}

static void pytorch_keeps_its_bar_and_its_error_under_the_command(void **state)
{
    process *p = RUN(.argv = QUIETLOG("run", "--", need_python("torch-2.14"), script("profiled.py"), "fail"),
                     .wiring = ON_PTY, .timeout_seconds = SLOW_SECONDS);
    expect_exit(p, 1);
    expect_lacks(p->out, "USDT:");
    expect_contains(p->out, "10/10");
    expect_contains(p->out, "Traceback (most recent call last):");
    expect_contains(p->out, "mat1 and mat2 shapes cannot be multiplied");
}

static void from_distinguishes_onednn_from_python(void **state)
{
    launch how = {.argv = ARGS(need_python("torch-2.5.1"), script("profiled.py")),
                  .env = ENV("ONEDNN_VERBOSE=1"),
                  .timeout_seconds = SLOW_SECONDS};
    expect_contains(finish(start_process(&how))->out, "onednn_verbose");

    how.preload = library_path();
    how.rules = "drop * from=libtorch_cpu.so\ndrop * from=libdnnl.so*";
    process *p = finish(start_process(&how));
    expect_exit(p, 0);
    expect_lacks(p->out, "onednn_verbose");
    expect_times(p->out, " loss ", 10);
}

static process *torchrun(const char *const *flags, const char *counts)
{
    const char *const *command =
        ARGS(need_python("torch-2.5.1"), "-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend",
             "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1");
    process *p = RUN_PRELOADED(.argv = joined(joined(command, flags), ARGS(script("ranks.py"))),
                               .env = ENV("GLOO_SOCKET_IFNAME=lo", "QUIETLOG_DIR=logs"),
                               .rules = "use default\n"
                                        "once \"UserWarning: this image\" lines=1 name=upside-down\n"
                                        "redirect \"^detail\" to=rank{rank}.log\n"
                                        "copy \"step 0 loss\"\n",
                               .timeout_seconds = SLOW_SECONDS);
    expect_exit(p, 0);
    expect_text(read_file("logs/latest/rank0.log"), "detail of rank 0\ndetail of rank 0\ndetail of rank 0\n");
    expect_text(read_file("logs/latest/rank1.log"), "detail of rank 1\ndetail of rank 1\ndetail of rank 1\n");
    expect_times(read_file("logs/latest/summary.log"), "\n", (size_t)RANKS * EPOCHS);
    /* Two workers for each rank and epoch, and two lines for each warning. */
    expect_contains(read_file("logs/latest/stats.json"), formatted("\"upside-down\", %s", counts));
    expect_lacks(p->err, "OMP_NUM_THREADS");
    return p;
}

static void expect_whole_lines_and_one_warning(bytes out, bytes err)
{
    size_t count = 0;
    for (bytes line; next_line(&out, &line); count++)
        expect_match(bytes_of(formatted("%.*s", (int)line.length, line.data)),
                     "^(\\[default[01]\\]:)?rank [01] step [0-9]+ loss 0\\.5$");
    assert_int_equal(count, RANKS * EPOCHS * STEPS);
    expect_times(err, "UserWarning: this image is upside down", 1);
    expect_times(err, "warnings.warn(", 1);
}

static void torchrun_ranks_share_one_limit_and_print_whole_lines(void **state)
{
    process *p = torchrun(NULL, "\"matched\": 24, \"hidden\": 22");
    expect_whole_lines_and_one_warning(p->out, p->err);
}

static void a_line_that_torchrun_tees_counts_once(void **state)
{
    /* Each file shows the warning, and the console then hides one of the two. */
    process *p = torchrun(ARGS("--tee", "3", "--log-dir", "elastic"), "\"matched\": 26, \"hidden\": 22");
    expect_whole_lines_and_one_warning(p->out, p->err);
}

static void the_files_that_torchrun_redirects_to_are_filtered(void **state)
{
    expect_text(torchrun(ARGS("--redirects", "3", "--log-dir", "elastic"), "\"matched\": 24, \"hidden\": 20")->out, "");
    for (int rank = 0; rank < RANKS; rank++)
        expect_whole_lines_and_one_warning(read_files("elastic/*/*/*/stdout.log"),
                                           without_notes(read_files(formatted("elastic/*/*/%d/stderr.log", rank))));
}

static void a_notebook_is_filtered_with_streams_stderr(void **state)
{
    launch how = {.argv = ARGS(need_python("torch-2.5.1"), script("notebook.py")),
                  .preload = library_path(),
                  .timeout_seconds = SLOW_SECONDS};
    how.env = ENV("QUIETLOG_STREAMS=stderr");
    how.rules = "drop \"NOISE\" stream=stderr";
    process *p = finish(start_process(&how));
    expect_exit(p, 0);
    expect_text(p->out, "wanted from C\nwanted from Python\n");

    how.env = NULL;
    expect_text(finish(start_process(&how))->out, "NOISE from C\nwanted from C\nwanted from Python\n");
}

static void tensorflow_keeps_its_bar_and_its_error_under_the_command(void **state)
{
    const char *const *command = ARGS(need_python("tensorflow"), script("fit.py"));
    launch how = {.argv = command, .env = ENV("NO_GCE_CHECK=true"), .wiring = ON_PTY, .timeout_seconds = SLOW_SECONDS};
    expect_contains(finish(start_process(&how))->out, "Compiled cluster using XLA!");

    how.argv = joined(QUIETLOG("run", "--"), command);
    process *p = finish(start_process(&how));
    expect_exit(p, 1);
    expect_lacks(p->out, "Compiled cluster using XLA!");
    expect_lacks(p->out, "absl::InitializeLog");
    expect_lacks(p->out, "oneDNN custom operations");
    expect_contains(p->out, "Epoch 2/2");
    expect_contains(p->out, "20/20");
    expect_contains(p->out, "InvalidArgumentError");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pytorch_2_5_loses_its_kineto_lines_and_nothing_else),
        TEST(pytorch_2_14_loses_its_kineto_lines_and_nothing_else),
        TEST(pytorch_keeps_its_bar_and_its_error_under_the_command),
        TEST(from_distinguishes_onednn_from_python),
        TEST(torchrun_ranks_share_one_limit_and_print_whole_lines),
        TEST(a_line_that_torchrun_tees_counts_once),
        TEST(the_files_that_torchrun_redirects_to_are_filtered),
        TEST(a_notebook_is_filtered_with_streams_stderr),
        TEST(tensorflow_keeps_its_bar_and_its_error_under_the_command),
    };
    return RUN_TESTS(tests);
}

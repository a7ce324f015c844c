/* Logs are filtered wherever a descriptor leads to them, and data is never touched. */
#include "preload/common.h"

static void a_duplicate_of_a_log_is_filtered(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("open 3 data", "write 3 noise\n", "close 3", formatted("dup 1 3 %s", (char *)*state),
                                  "write 3 noise\n", "write 3 wanted\n"),
                      .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void a_file_that_takes_a_logs_number_is_data(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("dup 1 3", "write 3 noise\n", formatted("close 3 %s", (char *)*state),
                                           "lowest 3 data", "write 3 noise\n"),
                               .rules = NOISE);
    expect_run(p, "", "");
    expect_file("data", "noise\n");
}

static void a_log_is_filtered_again_once_it_is_put_back(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("dup 1 9", "out noise\n", "open 1 data", "out noise\n", "dup 9 1",
                                           "out noise\n", "out wanted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
    expect_file("data", "noise\n");
}

static void a_log_at_a_high_number_is_filtered(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("rlimit descriptors 10000", "dup 1 9999", "write 9999 noise\n", "write 9999 wanted",
                                  "close 3 upwards", "lowest 3 data", "dup 3 9999", "write 9999 noise\n"),
                      .rules = NOISE);
    expect_run(p, "wanted", "");
    expect_file("data", "noise\n");
}

static void stdout_reopened_on_a_file_is_data(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("printf noise\n", "freopen data", "printf noise\n", "fflush", "out noise\n"),
                               .rules = NOISE);
    expect_run(p, "", "");
    expect_file("data", "noise\nnoise\n");
}

static void a_threaded_hosts_buffered_lines_go_where_they_would_have(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf before\n", "freopen data", "printf noise\n"),
                      .rules = NOISE);
    expect_run(p, "before\n", "");
    expect_file("data", "noise\n");
}

static void a_log_opened_by_name_is_filtered(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("open 7 /dev/stderr", "write 7 noise\n", "write 7 wanted\n"), .rules = NOISE);
    expect_run(p, "", "wanted\n");
}

static void a_reopened_terminal_is_filtered(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("open 7 terminal", "write 7 noise\n", "write 7 wanted\n"), .rules = NOISE,
                               .wiring = ON_PTY);
    expect_run(p, "wanted\n", "");
}

static void a_vfork_childs_descriptors_are_not_the_parents(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("open 5 data", "out noise\n", "write 5 noise 1\n", "vfork {", "dup 1 6",
                                           "dup 5 1", "dup 6 5", "out noise 2\n", "close 6 upwards", "}", "wait",
                                           "out noise\n", "write 5 noise 3\n", "out wanted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
    expect_file("data", "noise 1\nnoise 2\nnoise 3\n");
}

static void a_childs_captured_output_is_data(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(formatted("pipe %s5 6", (char *)*state), "fork {", "dup 6 1", "dup 6 2",
                                           "exec {", "out noise 1\n", "err noise 2\n", "printf noise 3", "}", "}",
                                           "close 6", "open 7 data", "drain 5 7", "wait"),
                               .rules = NOISE);
    expect_run(p, "", "");
    expect_file("data", "noise 1\nnoise 2\nnoise 3");
}

static void capture_files_with_no_name_are_data(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("unnamed 1", "unnamed 2", "out noise 1\n", "err noise 2\n", "open 7 data",
                                           "drain 1 7", "drain 2 7"),
                               .rules = NOISE);
    expect_exit(p, 0);
    expect_file("data", "noise 1\nnoise 2\n");
}

static void a_stderr_in_a_named_file_is_a_log(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("open 2 log", "open 1 data", "err noise\n", "err wanted\n", "out noise\n"),
                               .rules = NOISE);
    expect_exit(p, 0);
    expect_file("log", "wanted\n");
    expect_file("data", "noise\n");
}

static process *run_script(const char *shell, const char *script)
{
    return RUN_PRELOADED(.argv = ARGS(need_program(shell), "-c", script), .env = ENV(path_with_hosts()),
                         .rules = NOISE);
}

static void a_scripts_substitutions_pipes_and_files_are_data(void **state)
{
    process *p = run_script(
        *state, "a=$(act 'out noise\n'); b=$(echo noise 2>&1); echo noise > file; act 'out noise\n' >> file\n"
                "act 'out noise\n' | wc -c; echo noise; echo noise >&2; echo ${#a} ${#b}");
    expect_run(p, "6\n5 5\n", "");
    expect_file("file", "noise\nnoise\n");
}

static void stdout_that_shares_a_file_with_stderr_is_a_log(void **state)
{
    expect_exit(run_script("sh", "act 'out noise\n' 'err noise\n' 'out wanted\n' > log 2>&1; true"), 0);
    expect_file("log", "wanted\n");
}

static void an_archive_survives_a_pipeline(void **state)
{
    write_file("in/file", repeated("noise\n", 5000));
    process *p = run_script("sh", "tar c in | gzip > a.tgz; rm -r in; gzip -d < a.tgz | tar x");
    expect_run(p, "", "");
    expect_file("in/file", repeated("noise\n", 5000));
}

static void stdout_is_data_from_its_first_nul(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("out noise\n", "out noise%0\nnoise\n", "out noise\n", "err noise\n"), .rules = NOISE);
    static const char expected[] = "noise\0\nnoise\nnoise\n";
    expect_exit(p, 0);
    expect_bytes(p->out, copied(expected, sizeof expected - 1));
    expect_text(p->err, "");
}

static void stdout_stays_data_for_other_threads_descriptors_and_processes(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("dup 1 5", "write 5 noise\n", "out %0", "write 5 noise 1\n", "threads 1 {",
                                           "out noise 2\n", "}", "join", "spawn {", "out noise 3\n", "}", "wait"),
                               .rules = NOISE);
    expect_exit(p, 0);
    expect_text(copied(p->out.data + 1, p->out.length - 1), "noise 1\nnoise 2\nnoise 3\n");
}

static void a_nul_changes_nothing_on_a_terminal_or_beside_stderr(void **state)
{
    const wiring kinds[] = {ON_PTY, ON_ONE_PIPE};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        process *p = RUN_PRELOADED(.argv = ACT("out a%0b\n", "out noise\n"), .rules = NOISE, .wiring = kinds[i]);
        expect_exit(p, 0);
        expect_bytes(without_notes(p->out), copied("a\0b\n", 4));
    }
}

static void notes_never_land_in_captured_data(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("dup 1 9", "unnamed 2", "write 9 moved\n", "repeat 3 {", "write 9 flood\n",
                                           "}", "open 7 data", "drain 2 7"),
                               .rules = "redirect \"moved\"\nonce \"flood\"");
    expect_run(p, "flood\n", "");
    expect_file("data", "");
}

static void after_a_bare_export_wildcards_exempt_the_shells_substitutions(void **state)
{
    need_native("the shell starts the host");
    const char *script =
        formatted("export LD_PRELOAD=%s; a=$(act 'out value\n'); unset LD_PRELOAD; echo \"[$a]\"", library_path());
    process *p =
        RUN(.argv = ARGS(need_program(*state), "-c", script), .env = ENV(path_with_hosts()), .rules = "redirect *");
    expect_run(p, "[value]\n", "");
    p = RUN(.argv = ARGS(need_program(*state), "-c", script), .env = ENV(path_with_hosts(), "QUIETLOG_SPLIT=thread"));
    expect_run(p, "[value]\n", "");
}

static void a_threaded_host_can_seek_in_a_file_that_it_made_its_stdout(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "open 1 seekable data", "printf ????body",
                                           "rewind 8", "printf HEAD"));
    expect_run(p, "", "");
    expect_file("data", "HEADbody");
}

static void a_header_stays_ahead_of_another_threads_binary_data(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "}", "join", "printf MAGIC", "fflush", "threads 1 {",
                                           "out %0body", "}", "join"));
    expect_exit(p, 0);
    expect_bytes(p->out, copied("MAGIC\0body", 10));
}

static void a_host_that_rewinds_its_log_overwrites_what_it_would_have(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out 12345", "rewind 5", "out ab"), .wiring = IN_FILES);
    expect_exit(p, 0);
    expect_text(read_files(home_path("output-*")), "ab345");
}

static void the_controlling_terminal_is_filtered(void **state)
{
    need_native("qemu cannot tell which terminal /dev/tty is");
    process *p = RUN_PRELOADED(.argv = ACT("open 7 /dev/tty", "write 7 noise\n", "write 7 wanted\n"), .rules = NOISE,
                               .wiring = ON_PTY);
    expect_run(p, "wanted\n", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_log_is_filtered_again_once_it_is_put_back),
        TEST(a_log_at_a_high_number_is_filtered),
        TEST(stdout_reopened_on_a_file_is_data),
        TEST(a_threaded_hosts_buffered_lines_go_where_they_would_have),
        TEST(a_log_opened_by_name_is_filtered),
        TEST(a_reopened_terminal_is_filtered),
        TEST(a_vfork_childs_descriptors_are_not_the_parents),
        TEST(capture_files_with_no_name_are_data),
        TEST(a_stderr_in_a_named_file_is_a_log),
        TEST(stdout_that_shares_a_file_with_stderr_is_a_log),
        TEST(an_archive_survives_a_pipeline),
        TEST(stdout_is_data_from_its_first_nul),
        TEST(stdout_stays_data_for_other_threads_descriptors_and_processes),
        TEST(a_nul_changes_nothing_on_a_terminal_or_beside_stderr),
        TEST(notes_never_land_in_captured_data),
        TEST(a_threaded_host_can_seek_in_a_file_that_it_made_its_stdout),
        TEST(a_header_stays_ahead_of_another_threads_binary_data),
        TEST(a_host_that_rewinds_its_log_overwrites_what_it_would_have),
        TEST(the_controlling_terminal_is_filtered),
        CASE(a_duplicate_of_a_log_is_filtered, "dup", "dup"),
        CASE(a_duplicate_of_a_log_is_filtered, "dup2", ""),
        CASE(a_duplicate_of_a_log_is_filtered, "dup3", "dup3"),
        CASE(a_duplicate_of_a_log_is_filtered, "fcntl", "fcntl"),
        CASE(a_duplicate_of_a_log_is_filtered, "syscall", "syscall"),
        CASE(a_file_that_takes_a_logs_number_is_data, "close", ""),
        CASE(a_file_that_takes_a_logs_number_is_data, "close_range", "close_range"),
        CASE(a_file_that_takes_a_logs_number_is_data, "closefrom", "closefrom"),
        CASE(a_file_that_takes_a_logs_number_is_data, "fclose", "fclose"),
        CASE(a_file_that_takes_a_logs_number_is_data, "syscall", "syscall"),
        CASE(a_childs_captured_output_is_data, "pipe", ""),
        CASE(a_childs_captured_output_is_data, "socket", "socket "),
        CASE(a_scripts_substitutions_pipes_and_files_are_data, "sh", "sh"),
        CASE(a_scripts_substitutions_pipes_and_files_are_data, "bash", "bash"),
        CASE(after_a_bare_export_wildcards_exempt_the_shells_substitutions, "sh", "sh"),
        CASE(after_a_bare_export_wildcards_exempt_the_shells_substitutions, "bash", "bash"),
    };
    return RUN_TESTS(tests);
}

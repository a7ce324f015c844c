/* Tests `why` on runs, the cause that ends a failed run's log, and the ending in run.json. */
#include "cli/live.h"

#define TRACEBACK(exception) \
    "Traceback (most recent call last):\n  File \"fit.py\", line 9, in main\n    step()\n" exception "\n"
#define RAISES(exception) "'err " TRACEBACK(exception) "' "
#define STEPS "'repeat 3 {' 'out step %i loss 0.5\n' } "
#define PEER RAISES("RuntimeError: [gloo/pair.cc:554] Connection closed by peer [10.0.0.7]:4711") "'end 1'"
#define RECORDS FOLDER ".records-*"

static process *start_script(const char *script)
{
    need_native("it starts other programs");
    return START(.argv = QUIETLOG("run", "--auto", "bash", "-c", script), .env = ENV(path_with_hosts()),
                 .wiring = IN_ONE_FILE);
}

static bytes why_after(const char *script)
{
    finish(start_script(script));
    return said_by(QUIETLOG("why"));
}

/* Rank 2 ends first, and then the others do. */
static const char *job(const char *rank_2, const char *others)
{
    return formatted(
        "export WORLD_SIZE=4; for r in 0 1 3; do RANK=$r act 'out up\n' 'open 5 up.%%p' 'until go' %s & done;"
        "until [ $(ls | grep -c '^up') = 3 ]; do sleep .01; done; { RANK=2 act %s; } 2>&1; : >go; wait; exit 1",
        others, rank_2);
}

struct ending {
    const char *steps;
    const char *answer;
};

static void the_first_failure_is_the_cause(void **state)
{
    const struct ending *ending = *state;
    bytes answer = why_after(job(formatted("%s%s", STEPS, ending->steps), PEER));
    expect_match(answer, "^failed after [0-9]+s: bash ended with status 1\ncause     rank 2 on ");
    expect_match(answer, ending->answer);
    expect_contains(answer, "\nfollowed  ranks 0-1,3: Connection closed by peer [10.0.0.7]:4711\n");
}

static void the_order_of_the_ends_decides_where_no_message_is_known(void **state)
{
    expect_match(why_after(job(*state, RAISES("OddError: no partner") "'end 1'")), "^cause     rank 2 on ");
}

static void a_rank_that_alone_was_signalled_is_named(void **state)
{
    expect_match(why_after(job(STEPS "'raise TERM'", PEER)), "^cause     rank 2 on .*\n +stopped by SIGTERM");
}

static void a_stopped_launchers_last_line_is_not_quoted(void **state)
{
    bytes answer = why_after("echo '***** banner' >&2; export WORLD_SIZE=2;"
                             "for r in 0 1; do RANK=$r act 'out up\n'; done; kill $$");
    expect_match(answer, "^ +stopped by SIGTERM");
    expect_lacks(answer, "its last line");
}

static void the_last_attempt_counts(void **state)
{
    bytes answer = why_after(
        "RANK=1 act " RAISES("OSError: first try") "'end 1'; RANK=1 act " RAISES("KeyError: 'x'") "'end 1'; exit 1");
    expect_contains(answer, "KeyError");
    expect_lacks(answer, "first try");
}

static void a_script_stands_for_the_command_that_crashed(void **state)
{
    bytes answer =
        why_after("ls /nowhere; act " RAISES("KeyError: 3") "'end 1'; echo training failed; ls /nor/here; exit 1");
    expect_match(answer, "^cause .*\n +KeyError: 3\n +at fit.py:9, in main$");
}

static void the_answer_is(void **state)
{
    const struct ending *ending = *state;
    await_exit(start_script(ending->steps));
    expect_match(said_by(QUIETLOG("why")), ending->answer);
}

static void a_rank_that_left_early_is_a_guess(void **state)
{
    expect_match(why_after(job(STEPS, PEER)), "^cause     rank 2 on .*guess\\)\n +it ended with status 0 while");
}

static void a_saved_log_gives_the_ending_that_its_run_wrote(void **state)
{
    write_bytes("log", finish(start_script(job(STEPS "crash", PEER)))->out);
    bytes answer = said_by(QUIETLOG("why", "log"));
    expect_match(answer, "^failed\ncause     rank 2, line [0-9]+\n +act died of SIGSEGV$");
    expect_lacks(answer, "quietlog:");
}

static void the_run_is_named_where_the_user_named_none(void **state)
{
    RUN(.argv = QUIETLOG("run", "--name", "older", "true"));
    RUN(.argv = QUIETLOG("run", "false"));
    expect_match(said_by(QUIETLOG("why")), "^note +this is older___[0-9.-]+, the latest run that has a folder$");
    expect_lacks(said_by(QUIETLOG("why", "older")), "the latest run");
}

static void a_handled_error_is_no_cause(void **state)
{
    expect_match(why_after("act " RAISES("OSError: busy") STEPS),
                 "^finished after [0-9]+s\n.*\nerrors    once: OSError: busy$");
    expect_lacks(why_after("act " RAISES("OSError: busy") STEPS "'raise KILL'"), "busy");
    expect_contains(compact(said_by(QUIETLOG("why", "--json"))), "\"ending\":\"failed\"");
}

static void an_error_outlasts_a_long_stack_and_a_late_buffer(void **state)
{
    bytes answer = why_after("act 'repeat 50 {' 'printf step %i loss 0.5\n' } 'err ValueError: bad mesh\n' "
                             "'repeat 90 {' 'err frame #%i: f() + 0x10\n' } 'end 1'");
    expect_match(answer, "^cause .*\n +ValueError: bad mesh$");
}

static void the_log_ends_with_the_cause(void **state)
{
    process *p = finish(start_script(job(STEPS RAISES("ValueError: bad label") "'end 1'", PEER)));
    const char *ending = captured(p->out, "^quietlog: +[0-9]+  auto-ranks.*\n(quietlog: failed after (.*\n)*)");
    expect_match(bytes_of(ending),
                 "^quietlog: failed after [0-9]+s; the cause is rank 2 on .*:\n"
                 "quietlog:   ValueError: bad label\nquietlog:   at fit.py:9, in main\n"
                 "quietlog:   got to: step 2 loss 0.5\nquietlog:   ranks 0-1,3 followed: Connection .*\n$");
    expect_times(bytes_of(ending), "\n", 5);
}

static void the_log_ends_so_though_a_daemon_stays(void **state)
{
    process *p = start_script("act 'until go' & act " RAISES("KeyError: 3") "'end 1'; exit 1");
    await_exit(p);
    await_out(p, "quietlog:   KeyError: 3\n");
    expect_match(said_by(QUIETLOG("why")), "^failed after ");
    write_file("go", "");
    expect_times(finish(p)->out, "failed after", 1);
}

static void no_ending_is_printed(void **state)
{
    const launch quiet[] = {
        {.argv = ACT("err ERROR: survived\n"), .env = ENV("QUIETLOG_AUTO=1")},
        {.argv = ACT("end 1"), .env = ENV("QUIETLOG_AUTO=1")},
        {.argv = ACT("out a\n", "raise PIPE"), .env = ENV("QUIETLOG_AUTO=1")},
        {.argv = ACT("out a\n", "end 1"), .env = ENV("QUIETLOG_AUTO=1", "QUIETLOG_NOTES=0")},
        {.argv = ACT("out a\n", "end 1"), .env = ENV("QUIETLOG_DIR=logs")},
    };
    for (size_t i = 0; i < COUNT(quiet); i++)
        expect_lacks(RUN_PRELOADED(.argv = quiet[i].argv, .env = quiet[i].env)->err, "failed after");
    expect_contains(RUN_PRELOADED(.argv = ACT("out a\n", "end 1"), .env = ENV("QUIETLOG_AUTO=1"))->err, "failed after");
}

static void what_was_kept_from_the_log_is_not_quoted_at_its_end(void **state)
{
    write_file("job", formatted("%s; exit 1", (const char *)*state));
    RUN(.argv = SHELL(formatted("umask 22; x=$(%s run --auto --drop dropped bash job 2>log)", command_path())),
        .env = ENV(path_with_hosts()));
    expect_contains(read_file("log"), "failed after");
    expect_lacks(read_file("log"), "hunter2");
    expect_contains(said_by(QUIETLOG("why")), "hunter2");
    struct stat status;
    assert_return_code(stat(only_file(RECORDS), &status), errno);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void the_ending_does_not_wait_for_a_stuck_reader(void **state)
{
    process *p =
        START(.argv = joined(QUIETLOG("run", "--auto"), ACT("out up\n", "read", "end 3")), .wiring = ON_ONE_PIPE);
    await_out(p, "up\n");
    clog_out(p);
    send_text(p, "\n");
    await_exit(p);
    expect_exit(p, 3);
}

static void a_host_that_lives_on_is_running(void **state)
{
    process *p = START(.argv = joined(QUIETLOG("run", "--auto"), acting(*state)));
    await_out(p, "alive\n");
    expect_match(said_by(QUIETLOG("why", pid_of(p))), "^running for .*\nRANKS .*\n0 +[0-9]+s  alive$");
}

/* A single-threaded host may later call unshare in a way that no hook sees. */
static void the_timer_leaves_a_batch_job_once_its_lines_are_saved(void **state)
{
    need_native("it counts threads");
    process *p =
        START(.argv = joined(QUIETLOG("run", "--dir", "logs"), ACT("out first\n", "out last\n", "sleep forever")),
              .env = ENV("SLURM_JOB_ID=7"));
    await_file("logs/latest/.records-*", "last");
    await_file(formatted("/proc/%d/status", p->pid), "Threads:\t1\n");
}

static void the_last_text_outlives_a_kill_of_all(void **state)
{
    const struct ending *ending = *state;
    process *p =
        START(.argv = joined(QUIETLOG("run", "--auto", "--drop", "noise"),
                             ACT("out first\n", ending->steps, "open 5 ready", "write 5 yes", "sleep forever")));
    await_file("ready", "yes");
    send_signal(p, SIGKILL);
    finish(p);
    /* Any command or run of this user may be the one that rescues the records. */
    said_by(QUIETLOG("ps"));
    await_file(FOLDER "run.json", "\"status\": null,");
    bytes answer = said_by(QUIETLOG("why"));
    expect_contains(answer, "act was killed with no message");
    expect_contains(answer, formatted("its last line: %s\n", ending->answer));
}

static void a_schedulers_line_in_the_log_explains_a_kill(void **state)
{
    const char *job = formatted("%s run --auto act 'out loading\n' 'raise KILL'", command_path());
    const char *line = "echo 'slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.'";
    need_native("it starts other programs");
    RUN(.argv = SHELL(formatted("{ %s; %s; } >log 2>&1", job, line)), .env = ENV(path_with_hosts()));
    expect_match(said_by(QUIETLOG("why")), "^cause .*Detected 1 oom_kill event.*\n +its last line: loading$");
    RUN(.argv = SHELL(formatted("%s >>log 2>&1", job)), .env = ENV(path_with_hosts()));
    expect_lacks(said_by(QUIETLOG("why")), "oom_kill");
}

static void run_json_has_the_end(void **state)
{
    const struct ending *ending = *state;
    RUN(.argv = joined(QUIETLOG("run", "--name", "x"), ACT(ending->steps)));
    expect_match(read_file(FOLDER "run.json"),
                 formatted("^  \"ended\": \"20.*Z\",\n  \"status\": %s,$", ending->answer));
}

static void hundreds_of_ranks_are_ranges_with_the_odd_one_first(void **state)
{
    process *p = start_script("for r in $(seq 0 149); do [ $r = 77 ] && t=29 || t=30;"
                              "RANK=$r act \"out rank $r at step $t\n\" 'sleep forever' & done; wait");
    for (double deadline = seconds_now() + PATIENCE_SECONDS; count_of(p->out, " at step ") < 150; read_for_ms(p, 10))
        assert_true(seconds_now() < deadline);
    expect_match(said_by(QUIETLOG("why", pid_of(p))),
                 "^running for .*\nRANKS +SILENT  LAST LINE\n77 +[0-9]+s  rank 77 at step 29\n"
                 "0-76,78-149 +[0-9]+s  rank 0 at step 30$");
}

static void a_long_script_keeps_its_records_bounded(void **state)
{
    bytes answer =
        why_after("for i in $(seq 300); do act 'out fine\n'; done; act " RAISES("KeyError: 3") "'end 1'; exit 1");
    expect_contains(answer, "KeyError: 3");
    assert_in_range(read_files(RECORDS).length, 1, 600 * 1024);
}

static void warnings_are_counted_hidden_or_not(void **state)
{
    bytes answer =
        why_after("act 'repeat 24 {' 'err WARNING:pil:corrupt EXIF in image %i\n' } 'err WARNING:root:slow\n'");
    expect_contains(answer, "\nwarned    24 times: corrupt EXIF in image 0\n          once: slow\n");
}

static void under_env_a_rank_or_a_crash_fails_the_run(void **state)
{
    const struct ending *ending = *state;
    need_native("it starts other programs");
    RUN(.argv = ARGS("bash", "-c", formatted("eval \"$(%s env --auto)\"; %s; true", command_path(), ending->steps)),
        .env = ENV(path_with_hosts()));
    expect_match(said_by(QUIETLOG("why")), ending->answer);
}

static void the_relay_records_its_program(void **state)
{
    need_native("the relay starts the host");
    process *p = RUN(.argv = joined(QUIETLOG("run", "--auto", "--relay", "env", "-u", "LD_PRELOAD"),
                                    ACT("err " TRACEBACK("KeyError: 3"), "end 1")));
    expect_contains(p->err, "quietlog:   KeyError: 3\n");
    expect_match(said_by(QUIETLOG("why")), "^failed after .*\ncause .*\n +KeyError: 3$");
}

static void a_program_that_ends_unseen_has_no_known_ending(void **state)
{
    finish(start_script("echo starting; exec env -u LD_PRELOAD act 'end 0'"));
    expect_exit(RUN(.argv = QUIETLOG("wait", "quietlog-logs")), 2);
    expect_match(said_by(QUIETLOG("why")), "^how the run ended is unknown$");
}

static void a_jobs_text_stays_text(void **state)
{
    bytes answer = why_after("act 'err KeyError: \a\xc2\x9b\xff x\n' 'end 1'");
    expect_contains(answer, "KeyError: ??? x\n");
}

static void a_folder_without_sound_records_opens(void **state)
{
    why_after("act " RAISES("KeyError: 3") "'end 1'");
    const char *path = only_file(RECORDS);
    bytes records = read_file(path);
    char *damaged = memcpy(scratch_memory(records.length), records.data, records.length);
    for (size_t step = 97; step > 1; step /= 2) {
        for (size_t i = 0; i < records.length; i += step)
            damaged[i] = (char)(0xff - i % 3);
        write_bytes(path, (bytes){damaged, records.length - step % 2});
        said_by(QUIETLOG("why"));
        said_by(QUIETLOG("why", "--json"));
    }
    assert_return_code(unlink(path), errno);
    expect_match(said_by(QUIETLOG("why")), "^how the run ended is unknown\nnote .*an older quietlog");
}

#define ENDS(test, label, steps, answer) CASE(test, label, (&(struct ending){steps, answer}))

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENDS(the_first_failure_is_the_cause, "an exception", RAISES("KeyError: 3") "'end 1'",
             "^ +KeyError: 3\n +at fit.py:9, in main\ngot to    step 2 loss 0.5$"),
        ENDS(the_first_failure_is_the_cause, "a kill", "'raise KILL'",
             "killed with no message .*\n +its last line: step 2 loss"),
        ENDS(the_first_failure_is_the_cause, "a stack overflow", "overflow", "or a stack overflow"),
        ENDS(the_first_failure_is_the_cause, "a fault", "crash", "act died of SIGSEGV"),
        ENDS(the_first_failure_is_the_cause, "a reason on stdout", "'printf cell 17 is flat\n' 'end 3'",
             "status 3\n +its last line: cell 17 is flat$"),
        CASE(the_order_of_the_ends_decides_where_no_message_is_known, "an exception", RAISES("KeyError: 3") "'end 1'"),
        CASE(the_order_of_the_ends_decides_where_no_message_is_known, "a kill", "'raise KILL'"),
        CASE(the_order_of_the_ends_decides_where_no_message_is_known, "a status", "'end 3'"),
        TEST(a_rank_that_alone_was_signalled_is_named),
        TEST(a_stopped_launchers_last_line_is_not_quoted),
        TEST(the_last_attempt_counts),
        TEST(a_script_stands_for_the_command_that_crashed),
        ENDS(the_answer_is, "the last traceback of a process",
             "act " RAISES("ImportError: no apex") "'err falling back\n' " RAISES("KeyError: 3") "'end 1'",
             "^cause     [0-9:]+\n +KeyError: 3$"),
        ENDS(the_answer_is, "a guess where it went on",
             "act " RAISES("ImportError: no apex") "'err no checkpoint given\n' 'end 1'",
             "guess\\)\n(.*\n)+ +its last line: no checkpoint given$"),
        ENDS(the_answer_is, "the step that failed, not a probe",
             "act " RAISES("ImportError: no apex") "'end 1' || true; cp /nowhere .; exit",
             "^cause     [0-9:]+\n +cp: cannot stat"),
        ENDS(the_answer_is, "the work that crashed, not a chore",
             "act " STEPS RAISES("KeyError: 3") "'end 1'; cp /nowhere .; exit", "^cause     [0-9:]+\n +KeyError: 3$"),
        ENDS(the_answer_is, "a signal that was handled",
             "timeout 600 act 'handle TERM {' 'end 0' } 'out up\n' \"system kill -ALRM \\$(cut -d' ' -f4 "
             "/proc/%p/stat)\" 'sleep forever'",
             "^ +stopped by SIGTERM from timeout$"),
        ENDS(the_answer_is, "a rank whose abort is still under way",
             "RANK=1 act 'err Error: no mesh\napplication called MPI_Abort(W, 1)\n' 'open 5 up' 'until gone' >&- & "
             "until [ -e up ]; do sleep .01; done; exit 1",
             "^cause     rank 1 on .*\n +Error: no mesh$"),
        TEST(a_rank_that_left_early_is_a_guess),
        TEST(a_saved_log_gives_the_ending_that_its_run_wrote),
        TEST(the_run_is_named_where_the_user_named_none),
        TEST(a_handled_error_is_no_cause),
        TEST(an_error_outlasts_a_long_stack_and_a_late_buffer),
        TEST(the_log_ends_with_the_cause),
        TEST(the_log_ends_so_though_a_daemon_stays),
        TEST(no_ending_is_printed),
        CASE(what_was_kept_from_the_log_is_not_quoted_at_its_end, "another log",
             "act " RAISES("KeyError: hunter2") "'end 1' 2>other"),
        CASE(what_was_kept_from_the_log_is_not_quoted_at_its_end, "a later log",
             "echo up >&2; exec 3>&2 2>other; echo 'KeyError: hunter2' >&2; exec 2>&3"),
        CASE(what_was_kept_from_the_log_is_not_quoted_at_its_end, "captured", "echo hunter2"),
        CASE(what_was_kept_from_the_log_is_not_quoted_at_its_end, "dropped", "echo dropped hunter2 >&2"),
        CASE(what_was_kept_from_the_log_is_not_quoted_at_its_end, "a dropped frame",
             "echo up >&2; printf '\\rdropped hunter2: 9%%|#| 9/99 [00:01<00:02]' >&2"),
        CASE(what_was_kept_from_the_log_is_not_quoted_at_its_end, "dropped, unfinished and killed",
             "act 'err dropped hunter2' 'raise KILL'; exit"),
        TEST(the_ending_does_not_wait_for_a_stuck_reader),
        CASE(a_host_that_lives_on_is_running, "after SIGABRT",
             ARGS("out up\n", "handle ABRT {", "}", "raise ABRT", "out alive\n", "sleep forever")),
        CASE(a_host_that_lives_on_is_running, "without its first thread",
             ARGS("threads 1 {", "sleep 100", "out alive\n", "sleep forever", "}", "pthread_exit")),
        TEST(the_timer_leaves_a_batch_job_once_its_lines_are_saved),
        ENDS(the_last_text_outlives_a_kill_of_all, "unfinished", "out loading...", "loading..."),
        ENDS(the_last_text_outlives_a_kill_of_all, "hidden", "out noise\n", "noise"),
        ENDS(the_last_text_outlives_a_kill_of_all, "a frame",
             "err \rfit: 1%|#| 1/99 [00:01<00:02]\r\033[1mfit: 9%|#| 9/99 [00:01<00:02]",
             "fit: 9%|#| 9/99 [00:01<00:02]"),
        ENDS(run_json_has_the_end, "success", "end 0", "0"),
        ENDS(run_json_has_the_end, "a status", "end 3", "3"),
        ENDS(run_json_has_the_end, "a signal", "raise TERM", "143"),
        TEST(hundreds_of_ranks_are_ranges_with_the_odd_one_first),
        TEST(a_long_script_keeps_its_records_bounded),
        TEST(warnings_are_counted_hidden_or_not),
        ENDS(under_env_a_rank_or_a_crash_fails_the_run, "a rank", "RANK=1 act 'end 3'", "^failed .*\ncause     rank 1"),
        ENDS(under_env_a_rank_or_a_crash_fails_the_run, "a crash", "act " RAISES("KeyError: 3") "'end 1'",
             "^ +KeyError: 3$"),
        ENDS(under_env_a_rank_or_a_crash_fails_the_run, "a chore that failed", "act " STEPS "; ls /nowhere",
             "^finished"),
        ENDS(under_env_a_rank_or_a_crash_fails_the_run, "the only command", "act 'err no checkpoint\n' 'end 3'",
             "^failed"),
        ENDS(under_env_a_rank_or_a_crash_fails_the_run, "a probe",
             "act " RAISES("ImportError: x") "'end 1'; act " STEPS, "^finished"),
        ENDS(under_env_a_rank_or_a_crash_fails_the_run, "a monitor that the script kills",
             "act 'open 5 up' 'sleep forever' & until [ -e up ]; do :; done; act " STEPS "; kill -9 $!; wait",
             "^finished"),
        TEST(a_schedulers_line_in_the_log_explains_a_kill),
        TEST(the_relay_records_its_program),
        TEST(a_program_that_ends_unseen_has_no_known_ending),
        TEST(a_jobs_text_stays_text),
        TEST(a_folder_without_sound_records_opens),
    };
    return RUN_TESTS(tests);
}

/* QUIETLOG_AUTO in real processes: what waits must get out, however they end, and nothing may be lost. */
#include "preload/common.h"

#define AUTO "QUIETLOG_AUTO=1"
#define FRAME(done) "fit: 1%|#| " done "/900 [00:01<00:09, 1it/s]"
#define DRAW "repeat 378 {", "err \rfit: 1%|#| %i/900 [00:01<00:09, 1it/s]", "}"
#define FIRST_AND_NEWEST FRAME("0") "\n" FRAME("377") "\n"
#define TRACEBACK "Traceback (most recent call last):\n  File \"t.py\", line 9, in f\n    g()\n"

static process *run_auto(const char *const *argv)
{
    return RUN_PRELOADED(.argv = argv, .env = ENV(AUTO, path_with_hosts()), .wiring = IN_ONE_FILE);
}

static bytes hidden_lines(void)
{
    return RUN(.argv = QUIETLOG("show", "quietlog-logs", "--hidden"))->out;
}

static void the_log_says_how_far_the_bar_got(void **state)
{
    process *p = run_auto(joined(ACT(DRAW), *state));
    expect_text(lines_where(without_notes(p->out), "qemu: ", false), FIRST_AND_NEWEST);
    expect_times(hidden_lines(), "fit: ", 376);
}

static void the_first_row_of_a_display_that_waits_shows_at_a_fatal_signal(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err load 1\n", "err \x1b[1Aload 2\n", "err \x1b[1Aload 3\n", "raise TERM"),
                               .rules = "thin *", .wiring = IN_FILES);
    expect_contains(p->err, "load 1\nload 2\nload 3\n");
}

static void a_bar_outlives_its_threads_and_goes_on_past_children(void **state)
{
    process *p = run_auto(ACT("repeat 378 {", "threads 1 {", "err \rfit: 1%|#| %i/900 [00:01<00:09, 1it/s]", "}",
                              "join", "fork {", "}", "wait", "}"));
    expect_text(without_notes(p->out), FIRST_AND_NEWEST);
}

static void a_shell_draws_and_crashes_through_a_descriptor_that_it_replaces_each_time(void **state)
{
    write_file("rank", "for i in 1 2 3; do printf '\\rrank %s at %s' $PMI_RANK $i >&2; done; echo >&2\n"
                       "echo 'Traceback (most recent call last):' >&2; echo '  at f' >&2; echo 'OSError: lost' >&2");
    process *p = RUN_PRELOADED(.argv = SHELL("for r in 0 1; do PMI_RANK=$r bash rank; done"), .env = ENV(AUTO),
                               .wiring = *(wiring *)*state);
    expect_text(without_notes(p->err.length ? p->err : p->out),
                "rank 0 at 1\nrank 0 at 3\nTraceback (most recent call last):\n  at f\nOSError: lost\nrank 1 at "
                "1\nrank 1 at 3\n");
}

static void an_error_on_the_other_stream_shows_the_newest_frame_first(void **state)
{
    expect_text(without_notes(run_auto(ACT(DRAW, "out ERROR: no\n"))->out), FIRST_AND_NEWEST "ERROR: no\n");
}

static void a_bar_on_a_terminal_is_left_alone(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(DRAW), .env = ENV(AUTO), .wiring = ON_PTY);
    expect_times(p->out, "\rfit: ", 378);
}

static void a_bar_that_stands_still_shows_its_newest_frame(void **state)
{
    process *p = START_PRELOADED(.argv = acting(joined(*state, ARGS("sleep forever"))), .rules = "thin 1s *");
    await_err(p, "377");
    read_for_ms(p, 1200);
    expect_times(p->err, "377", 1);
}

static void a_line_is_not_kept_waiting_by_a_frame_that_is_due_much_later(void **state)
{
    process *p = START_PRELOADED(.argv = ACT(DRAW, "sleep 800", "out saving", "sleep forever"), .rules = "thin 1h *");
    await_out(p, "saving");
    expect_text(p->err, FRAME("0") "\n");
}

static void a_frame_that_is_due_cuts_no_line(void **state)
{
    process *p =
        START_PRELOADED(.argv = acting(joined(ARGS(DRAW), *state)), .rules = "thin 1s *", .wiring = ON_ONE_PIPE);
    await_out(p, "0.91\n");
    expect_contains(p->out, "accuracy 0.91\n");
    await_out(p, "377");
}

static void a_frame_that_waits_holds_up_no_raw_exit(void **state)
{
    const char *code = "import ctypes, os, platform\n"
                       "for i in range(9): os.write(2, b'\\rfit: 1%%|#| %d/900 [00:01<00:09, 1it/s]' % i)\n"
                       "ctypes.CDLL(None).syscall(60 if platform.machine() == 'x86_64' else 93, 3)";
    need_native("Python is the host");
    process *p = RUN_PRELOADED(.argv = ARGS(need_program("python3"), "-c", code), .rules = "thin 1h *");
    expect_exit(p, 3);
    expect_text(p->err, FRAME("0") "\n" FRAME("8") "\n");
}

static void python_forks_without_a_second_thread_while_a_frame_waits(void **state)
{
    const char *code = "import os\n"
                       "for i in range(9): os.write(2, b'\\rfit: 1%%|#| %d/900 [00:01<00:09, 1it/s]' % i)\n"
                       "os.fork() or os._exit(0)\n"
                       "os.write(2, b'\\rfit: 1%|#| 9/900 [00:01<00:09, 1it/s]'); os.fork() or os._exit(0)\n"
                       "print(len(os.listdir('/proc/self/task')), flush=True); os.kill(os.getpid(), 9)";
    need_native("Python is the host");
    process *p = RUN_PRELOADED(.argv = ARGS(need_program("python3"), "-c", code), .rules = "thin 1h *");
    expect_text(p->out, "1\n");
    expect_text(p->err, FRAME("0") "\n" FRAME("8") "\n");
}

static void a_plain_first_frame_shows_while_the_host_waits(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("err \rstep 1", "read"), .rules = "thin *");
    await_err(p, "step 1\n");
    send_text(p, "\n");
    expect_text(finish(p)->err, "step 1\n");
}

static void a_prompt_that_replaces_another_shows_while_the_host_waits(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("err \rEnter key 1: ", "read", "err \rEnter key 2: ", "sleep 200", "read"),
                                 .rules = "thin *");
    await_err(p, "Enter key 1:\n");
    send_text(p, "\n");
    await_err(p, "Enter key 2:\n");
    send_text(p, "\n");
    expect_exit(finish(p), 0);
}

static void data_behind_a_bar_is_left_as_it_is(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 5 {", "out \rstep %i", "}", "out \rstep 5\r", "out %0\b\rdata"),
                               .rules = "thin *", .wiring = IN_FILES);
    static const char expected[] = "step 0\nstep 4\n\rstep 5\r\0\b\rdata";
    assert_int_equal(p->out.length, sizeof expected - 1);
    assert_memory_equal(p->out.data, expected, sizeof expected - 1);
}

static void a_question_that_ends_in_a_return_shows_while_the_host_waits(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("repeat 3 {", "out Keep %i? [y/n]\r", "read", "}"), .rules = "thin *",
                                 .wiring = *(wiring *)*state);
    for (int round = 0; round < 3; round++) {
        await_out(p, formatted("Keep %d? [y/n]\n", round));
        send_text(p, "\n");
    }
    expect_exit(finish(p), 0);
}

static void records_on_a_stdout_that_may_be_data_are_left_as_they_are(void **state)
{
    const char *json = "{\"level\":\"warning\",\"text\":\"a.py:3: UserWarning: slow\"}\n";
    process *p =
        RUN_PRELOADED(.argv = ACT("repeat 5 {", formatted("out %s", json), "out 1,WARNING,offline \r", "out \n", "}"),
                      .env = ENV(AUTO), .wiring = IN_FILES);
    expect_text(p->out, repeated(formatted("%s1,WARNING,offline \r\n", json), 5));
}

static void frames_that_end_in_a_return_are_thinned_on_a_stdout_that_may_be_data(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 50 {", "out got %i\r", "}", "out done\n"), .rules = "thin *",
                               .wiring = IN_FILES);
    expect_text(p->out, "got 0\ngot 49\ndone\n");
}

static void frames_between_two_returns_are_judged_apart_from_the_next_line(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 900 {", "out \rDownloading %i\r", "}", "out score 0.93\n"),
                               .rules = "thin *\ndrop Downloading", .wiring = IN_FILES);
    expect_text(p->out, "score 0.93\n");
}

static void a_bar_is_thinned_while_its_host_waits_for_a_pipe(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("repeat 5 {", "err \rgot %i", "out more\n", "read", "}"), .rules = "thin *");
    for (int round = 0; round < 5; round++) {
        await_out(p, "more\n");
        read_for_ms(p, 20);
        send_text(p, "\n");
    }
    expect_text(finish(p)->err, "got 0\ngot 4\n");
}

static void the_newest_frame_shows_before_the_host_stops_itself(void **state)
{
    process *p = START_PRELOADED(.argv = ACT(DRAW, "raise STOP"), .rules = "thin *");
    await_err(p, FIRST_AND_NEWEST);
}

static void where_nothing_is_held_no_frame_waits(void **state)
{
    need_native("the filter would be the emulator's");
    process *p = RUN_PRELOADED(.argv = ACT("noclone", DRAW, "raise KILL"), .rules = "thin *", .wiring = IN_FILES);
    expect_times(p->err, "\rfit: ", 378);
}

static void a_bar_ends_in_its_own_log_though_its_thread_has_turned_to_another(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("dup 2 7", "open 2 other", "repeat 378 {",
                                           "write 7 \rfit: 1%|#| %i/900 [00:01<00:09, 1it/s]", "}", "err aside\n"),
                               .rules = "thin *", .wiring = IN_FILES);
    expect_text(p->err, FIRST_AND_NEWEST);
    expect_file("other", "aside\n");
}

static void a_bar_ends_in_its_log_though_only_a_copy_of_stderr_leads_there(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err start\n", "dup 2 7", "open 2 /dev/null", "threads 1 {", "repeat 5 {",
                                           "write 7 \rstep %i", "}", "}", "join"),
                               .rules = "thin *", .wiring = IN_FILES);
    expect_text(p->err, "start\nstep 0\nstep 4\n");
}

static void another_threads_fragment_is_no_part_of_a_frame(void **state)
{
    process *p = run_auto(ACT("err \rstep 0", "err \r(loaded)\n", "err \rstep 1", "err \r(ready)\n", "err \rstep 2",
                              "threads 1 {", "err saving", "}", "join", "err \rstep 3", "err \rstep 4", "err \n"));
    expect_contains(p->out, "\nsaving\n");
}

static void a_line_is_not_joined_to_another_threads_frame(void **state)
{
    process *p = run_auto(
        ACT("err \rstep 0", "threads 2 {", "repeat 20000 {", "err \rstep %i", "err \r(saved)\n", "}", "}", "join"));
    expect_text(lines_where(p->out, "(saved)", true), repeated("(saved)\n", 40000));
    expect_times(p->out, "\r", 0);
}

static void bars_are_still_thinned_after_jumps_out_of_their_writes(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("storm", "jumps_from_bars"), .rules = "thin *", .wiring = IN_FILES);
    expect_exit(p, 0);
    expect_times(p->out, "val: ", 2);
}

static void a_handler_that_exits_and_closes_the_log_loses_no_frame(void **state)
{
    for (int round = 0; round < 30; round++) {
        process *p = RUN_PRELOADED(.argv = HOST("storm", "exit_in_bar"),
                                   .env = ENV(AUTO, formatted("QUIETLOG_DIR=logs%d", round)), .wiring = IN_FILES);
        long done = strtol(captured(p->err, "printed ([0-9]+)"), NULL, 10);
        bytes hidden = RUN(.argv = QUIETLOG("show", formatted("logs%d", round), "--hidden"))->out;
        const char *newest = formatted(" %ld/", done);
        /* The write that was interrupted may have replaced it. */
        assert_true(count_of(p->out, newest) || count_of(hidden, newest) ||
                    count_of(p->out, formatted(" %ld/", done + 1)));
    }
}

static void a_frame_that_waits_shows_once_its_rule_is_gone(void **state)
{
    write_file("script",
               "printf '\\rstep %s' 1 2 3 4 >&2; echo ready; while [ ! -e go ]; do sleep .1; echo tick; done");
    process *p = START_PRELOADED(.argv = ARGS("bash", "script"), .rules = "thin *\ndrop tick");
    await_out(p, "ready\n");
    replace_file(rules_path(), "drop nothing");
    await_out(p, "tick\n");
    write_file("go", "");
    expect_text(without_notes(finish(p)->err), "step 1\nstep 3\nstep 4\n");
}

static void the_relay_thins_and_folds_each_line_once(void **state)
{
    need_native("the relay starts the host");
    const char *const *steps = ACT("repeat 5 {", "err WARNING: slow %i\n", "}", DRAW);
    process *p =
        RUN(.argv = joined(joined(QUIETLOG("run", "--auto", "--relay", "--"), *state), steps), .wiring = IN_ONE_FILE);
    expect_text(without_notes(p->out), "WARNING: slow 0\nWARNING: slow 1\nWARNING: slow 2\n" FIRST_AND_NEWEST);
}

static void notes_count_a_folded_message_at_each_power_of_ten_and_at_the_end(void **state)
{
    process *p = run_auto(ACT("repeat 250 {", "err /a/fit.py:7: UserWarning: slow after %i\n\nScale it.\n", "}"));
    expect_times(without_notes(p->out), "Scale it.", 3);
    expect_text(lines_where(p->out, "folded", true),
                "quietlog: folded 10 repeats so far: fit.py:7: UserWarning: slow after 3\n"
                "quietlog: folded 100 repeats so far: fit.py:7: UserWarning: slow after 3\n"
                "quietlog: folded 247 repeats so far: fit.py:7: UserWarning: slow after 3\n");
    expect_contains(p->out, "741  auto-python-warnings: Repeats of a Python warning, after the first 3 in an hour.\n");
}

static void a_parent_that_prints_a_workers_warning_again_shows_it(void **state)
{
    process *p = run_auto(
        SHELL("for i in 1 2 3 4 5; do act 'err WARNING: slow\n'; done 2> worker; sed 's/^/(f pid=7) /' worker"));
    expect_text(lines_where(p->out, "quietlog: ", false), repeated("(f pid=7) WARNING: slow\n", 3));
}

static void ranks_that_die_alike_give_one_traceback(void **state)
{
    write_file("rank", "act 'err " TRACEBACK "' \"err $1\n\" 'end 1'");
    process *p = run_auto(SHELL("for r in 0 1 2 3 4 5 6; do PMI_RANK=$r sh rank 'OSError: lost' & done; wait;"
                                "PMI_RANK=7 sh rank 'KeyError: 3'"));
    /* A rank that has no processor for 100 ms is not waited for, so the only sure thing is that each is accounted for.
     */
    assert_int_equal(
        count_of(without_notes(p->out), "OSError: lost\n") + count_of(p->out, " printed the same error as rank "), 7);
    expect_contains(p->out, " printed the same error as rank ");
    expect_contains(p->out, TRACEBACK "KeyError: 3\n");
}

static void a_rank_that_hangs_after_its_error_still_says_so(void **state)
{
    write_file("rank", "act 'err " TRACEBACK "OSError: lost\n' $1");
    process *p = START_PRELOADED(.argv = SHELL("PMI_RANK=0 sh rank; PMI_RANK=3 sh rank read"),
                                 .env = ENV(AUTO, path_with_hosts()));
    await_err(p, "quietlog: rank 3 printed the same error as rank 0\n");
    send_text(p, "\n");
    expect_text(without_notes(finish(p)->err), TRACEBACK "OSError: lost\n");
}

static void a_refused_line_keeps_its_newline_before_an_error_that_waits(void **state)
{
    write_file("rank", "PMI_RANK=0 act 'out " TRACEBACK "OSError: lost\n'\n"
                       "PMI_RANK=1 act 'err ready\n' 'nonblocking 1' read 'out wanted\n" TRACEBACK "' 'err taken\n'");
    process *p = START_PRELOADED(.argv = ARGS("sh", "rank"), .rules = "merge *", .env = ENV(path_with_hosts()));
    await_out(p, "OSError: lost\n");
    await_err(p, "ready\n");
    clog_out(p);
    send_text(p, "\n");
    await_err(p, "taken\n");
    neglect_out(p, false);
    expect_exit(finish(p), 0);
    expect_contains(p->out, "\nwanted\n" TRACEBACK);
}

static void a_buffers_tail_stays_behind_the_error_that_it_continues(void **state)
{
    const char *start = TRACEBACK "    h(";
    const char *full = formatted("%s%s", repeated("\n", 1024 - strlen(start)), start);
    write_file("rank", "PMI_RANK=0 act 'err " TRACEBACK "OSError: lost\n'\n"
                       "PMI_RANK=1 act \"err $1\" 'fork {' } wait 'err )\nKeyError: 3\n'");
    expect_contains(run_auto(ARGS("sh", "rank", full))->out, TRACEBACK "    h()\nKeyError: 3\n");
}

static void a_killed_rank_holds_nobody_up(void **state)
{
    process *p = run_auto(SHELL("PMI_RANK=0 act 'err " TRACEBACK "' 'raise 9' & wait;"
                                "PMI_RANK=1 act 'err " TRACEBACK "OSError: lost\n' 'err bye\n'"));
    expect_contains(p->out, TRACEBACK "OSError: lost\nbye\n");
}

static void workers_of_one_rank_and_ranks_with_files_of_their_own_are_not_merged(void **state)
{
    process *p = run_auto(SHELL("PMI_RANK=0 act 'threads 2 {' 'err up\n' '}' join 'fork {' 'err up\n' '}' wait;"
                                "for r in 1 2; do PMI_RANK=$r act 'err up\n' 2> $r.err; done; cat 1.err 2.err"));
    expect_text(without_notes(p->out), repeated("up\n", 5));
}

#define ROWS "for r in 0 1; do PMI_RANK=$r act 'out 7 3\n' 'out WARNING:app:disk is full\n'; done"
#define LAUNCH_ROWS                                                                                               \
    "act 'repeat 2 {' 'pipe 5 6' 'fork {' 'dup 6 1' 'setenv PMI_RANK=%i' 'exec {' 'out 8 4\n' '}' '}' 'close 6' " \
    "'drain 5 1' wait '}'"

static process *run_apart(const char *script, const char *setting)
{
    need_native("the shell starts the hosts");
    return RUN_PRELOADED(.argv = SHELL(script), .env = ENV(AUTO, path_with_hosts(), setting), .wiring = IN_FILES);
}

static void a_stdout_that_may_be_data_keeps_its_rows_and_a_note_says_so(void **state)
{
    process *p = run_apart(ROWS "; " LAUNCH_ROWS, "A=1");
    expect_text(p->out, "7 3\nWARNING:app:disk is full\n7 3\n8 4\n8 4\n");
    expect_times(p->err, "add 2>&1", 1);
    expect_lacks(run_apart("act 'out 7 3\n7 3\n'", "A=1")->err, "2>&1");
    expect_text(without_notes(run_auto(SHELL(LAUNCH_ROWS))->out), "8 4\n");
}

static void a_batch_jobs_own_stdout_is_a_log_and_a_file_in_its_script_is_not(void **state)
{
    process *p = run_apart(ROWS, "SLURM_JOB_ID=7");
    expect_text(p->out, "7 3\nWARNING:app:disk is full\n");
    expect_lacks(p->err, "2>&1");
    write_file("rows", ROWS);
    RUN(.argv = ARGS("bash", "-c", "(\"$0\" run --auto -- sh rows > data); true", command_path()),
        .env = ENV(path_with_hosts(), "SLURM_JOB_ID=8"));
    expect_file("data", "7 3\nWARNING:app:disk is full\n7 3\n");
}

static void all_of_it_fits_the_smallest_stacks(void **state)
{
    const char *const *steps =
        ARGS("err \r" FRAME("1") "\r" FRAME("2") "\r" FRAME("3"), "repeat 15 {",
             "err a.py:1: UserWarning: slow\n  f()\n", "}", "err " TRACEBACK "KeyError: 3\n", "err bye\n", "}");
    const char *const *around = *state;
    const char *const *argv = joined(joined(ACT(around[0]), steps), ARGS(around[1]));
    process *p = run_auto(joined(ARGS("sh", "-c", "PMI_RANK=0 \"$@\" && PMI_RANK=1 \"$@\"", "-"), argv));
    expect_exit(p, 0);
    expect_times(p->out, "KeyError: 3\n", 1);
}

static void explain_names_the_rule_of_each_frame_and_line(void **state)
{
    process *p = RUN(.argv = QUIETLOG("filter", "--auto", "--explain"),
                     .input = bytes_of("\r" FRAME("0") "\r" FRAME("1") "\r" FRAME("2") "\n[rank0]: up\n[rank1]: up\n"));
    expect_text(p->out, "shown\t-\t" FRAME("0") "\nhidden\tauto-bars\t" FRAME("1") "\nshown\t-\t" FRAME(
                            "2") "\n"
                                 "shown\t-\t[rank0]: up\nhidden\tauto-ranks\t[rank1]: up\n");
}

static void filter_folds_a_message_that_lies_across_two_reads(void **state)
{
    const char *warning = "fit.py:7: UserWarning: slow\n\nScale it:\n    see the guide\n  fit(x)\n";
    write_file("log", repeated(warning, 50000));
    expect_text(RUN(.argv = QUIETLOG("filter", "--auto", "log"))->out, repeated(warning, 3));
}

enum { RANK_COUNT = 3, FRAGMENTS = 600, KINDS = 6 };

/* Each line has a word in capitals that says of which kind and round it is. Ranks share most of theirs. */
static const char *roll_fragment(unsigned *seed, size_t printed[KINDS][FRAGMENTS], int round)
{
    int kind = rand_r(seed) % KINDS;
    int variant = rand_r(seed) % 2;
    printed[kind][round]++;
    const char *mark = formatted("<%d:%d>", kind, round);
    const char *fragments[KINDS] = {
        formatted("\rfit: 1%%|#| %d/900 [00:01<00:09, 1it/s, at=%s]", round, mark),
        formatted("step %s\n", mark),
        formatted("a.py:1: UserWarning: slow\n  f(%s)\n", mark),
        formatted(TRACEBACK "KeyError: %d %s\n", variant, mark),
        formatted("ERROR: %s\n", mark),
        formatted("\rcopied %s", mark),
    };
    return fragments[kind];
}

static void what_shows_and_hidden_log_account_for_every_line(void **state)
{
    static size_t printed[KINDS][FRAGMENTS];
    unsigned seed = getenv("TEST_SEED") ? (unsigned)strtoul(getenv("TEST_SEED"), NULL, 10) : 1;
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        const char *text = "";
        for (int round = 0; round < FRAGMENTS; round++)
            text = formatted("%s%s", text, roll_fragment(&seed, printed, round));
        write_file(formatted("%d.txt", rank), text);
    }
    process *p =
        run_auto(SHELL("for r in 0 1 2; do PMI_RANK=$r dd if=$r.txt bs=$((4096 << r)) status=none >&2 & done; wait"));
    bytes hidden = hidden_lines();
    bytes shown = without_notes(p->out);
    size_t tracebacks = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        for (int round = 0; round < FRAGMENTS; round++) {
            const char *mark = formatted("<%d:%d>", kind, round);
            assert_int_equal(count_of(shown, mark) + count_of(hidden, mark), printed[kind][round]);
            if (kind == 1 || kind == 3 || kind == 4)
                assert_int_equal(count_of(shown, mark) > 0, printed[kind][round] > 0);
            tracebacks += kind == 3 ? printed[kind][round] : 0;
        }
    }
    assert_int_equal(count_of(shown, "    g()\n") + count_of(hidden, "    g()\n"), tracebacks);
    assert_in_range(count_of(shown, "    g()\n"), 1, count_of(shown, "KeyError: "));
    expect_contains(hidden, "<0:");
    expect_contains(hidden, "<1:");
    expect_contains(hidden, "<2:");
    expect_contains(hidden, "<3:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_log_says_how_far_the_bar_got, "exit", ARGS("end 0")),
        CASE(the_log_says_how_far_the_bar_got, "abort", ARGS("abort")),
        CASE(the_log_says_how_far_the_bar_got, "SIGTERM", ARGS("raise 15")),
        CASE(the_log_says_how_far_the_bar_got, "close", ARGS("close 2", "close 1")),
        TEST(the_first_row_of_a_display_that_waits_shows_at_a_fatal_signal),
        TEST(a_bar_outlives_its_threads_and_goes_on_past_children),
        CASE(a_shell_draws_and_crashes_through_a_descriptor_that_it_replaces_each_time, "one file",
             &(wiring){IN_ONE_FILE}),
        CASE(a_shell_draws_and_crashes_through_a_descriptor_that_it_replaces_each_time, "two", &(wiring){IN_FILES}),
        TEST(an_error_on_the_other_stream_shows_the_newest_frame_first),
        TEST(a_bar_on_a_terminal_is_left_alone),
        CASE(a_bar_that_stands_still_shows_its_newest_frame, "tqdm's", ARGS(DRAW)),
        CASE(a_bar_that_stands_still_shows_its_newest_frame, "a plain one",
             ARGS("repeat 378 {", "err \rstep %i of 900", "}")),
        CASE(a_bar_that_stands_still_shows_its_newest_frame, "after its thread's end",
             ARGS("threads 1 {", DRAW, "}", "join")),
        CASE(a_bar_that_stands_still_shows_its_newest_frame, "after a fork", ARGS(DRAW, "fork {", "}", "wait")),
        TEST(a_line_is_not_kept_waiting_by_a_frame_that_is_due_much_later),
        CASE(a_frame_that_is_due_cuts_no_line, "a child's",
             ARGS("fork {", "out accuracy ", "sleep 1500", "out 0.91\n", "}", "sleep forever")),
        TEST(a_frame_that_waits_holds_up_no_raw_exit),
        TEST(python_forks_without_a_second_thread_while_a_frame_waits),
        TEST(a_plain_first_frame_shows_while_the_host_waits),
        TEST(a_prompt_that_replaces_another_shows_while_the_host_waits),
        TEST(data_behind_a_bar_is_left_as_it_is),
        CASE(a_question_that_ends_in_a_return_shows_while_the_host_waits, "apart", &(wiring){ON_PIPES}),
        CASE(a_question_that_ends_in_a_return_shows_while_the_host_waits, "beside stderr", &(wiring){ON_ONE_PIPE}),
        TEST(records_on_a_stdout_that_may_be_data_are_left_as_they_are),
        TEST(frames_that_end_in_a_return_are_thinned_on_a_stdout_that_may_be_data),
        TEST(frames_between_two_returns_are_judged_apart_from_the_next_line),
        TEST(a_bar_is_thinned_while_its_host_waits_for_a_pipe),
        TEST(the_newest_frame_shows_before_the_host_stops_itself),
        TEST(where_nothing_is_held_no_frame_waits),
        TEST(a_bar_ends_in_its_own_log_though_its_thread_has_turned_to_another),
        TEST(a_bar_ends_in_its_log_though_only_a_copy_of_stderr_leads_there),
        TEST(another_threads_fragment_is_no_part_of_a_frame),
        TEST(a_line_is_not_joined_to_another_threads_frame),
        TEST(bars_are_still_thinned_after_jumps_out_of_their_writes),
        TEST(a_handler_that_exits_and_closes_the_log_loses_no_frame),
        TEST(a_frame_that_waits_shows_once_its_rule_is_gone),
        CASE(the_relay_thins_and_folds_each_line_once, "with the library", ARGS("env")),
        CASE(the_relay_thins_and_folds_each_line_once, "alone", ARGS("env", "-u", "LD_PRELOAD")),
        TEST(notes_count_a_folded_message_at_each_power_of_ten_and_at_the_end),
        TEST(a_parent_that_prints_a_workers_warning_again_shows_it),
        TEST(ranks_that_die_alike_give_one_traceback),
        TEST(a_rank_that_hangs_after_its_error_still_says_so),
        TEST(a_refused_line_keeps_its_newline_before_an_error_that_waits),
        TEST(a_buffers_tail_stays_behind_the_error_that_it_continues),
        TEST(a_killed_rank_holds_nobody_up),
        TEST(workers_of_one_rank_and_ranks_with_files_of_their_own_are_not_merged),
        TEST(a_stdout_that_may_be_data_keeps_its_rows_and_a_note_says_so),
        TEST(a_batch_jobs_own_stdout_is_a_log_and_a_file_in_its_script_is_not),
        CASE(all_of_it_fits_the_smallest_stacks, "thread", ARGS("threads 1 smallest {", "join")),
        CASE(all_of_it_fits_the_smallest_stacks, "handler", ARGS("handle USR1 altstack {", "raise USR1")),
        TEST(explain_names_the_rule_of_each_frame_and_line),
        TEST(filter_folds_a_message_that_lies_across_two_reads),
        TEST(what_shows_and_hidden_log_account_for_every_line),
    };
    return RUN_TESTS(tests);
}

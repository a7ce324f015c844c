/* Tests `why` on saved logs, however they were stored. */
#include "cli/live.h"

#define CRASH "Traceback (most recent call last):\n  File \"fit.py\", line 9, in main\nKeyError: 'lr'\n"
#define PEER "RuntimeError: Connection closed by peer [10.0.0.7]:4711"

static bytes answer_for(const char *log)
{
    write_file("log", log);
    return said_by(QUIETLOG("why", "--json", "log"));
}

static void the_answer_has_the_cause_its_followers_and_the_warnings(void **state)
{
    write_file("log", formatted("%s%s%s", numbered("WARNING:loader:image ", 24, " has no labels\n"),
                                "step 1 loss 0.52\nstep 2 loss 0.47\n[rank2]: KeyError: 'lr'\n",
                                "[rank0]: " PEER "\n[rank1]: " PEER "\n[rank3]: " PEER "\n"));
    bytes answer = said_by(QUIETLOG("why", "log"));
    expect_match(answer, "^cause +rank 2, line 27$");
    expect_match(answer, "^got to +step 2 loss 0.47$");
    expect_match(answer, "^followed +ranks 0-1,3: .*Connection closed by peer");
    expect_match(answer, "^warned +24 times: .*has no labels$");
}

static void gzip_and_stdin_give_the_same(void **state)
{
    bytes plain = answer_for(formatted("%s" CRASH, numbered("step ", 50000, " loss 0.5\n")));
    expect_contains(plain, "\"line\": 50003");
    said_by(SHELL("gzip -k log"));
    expect_bytes(said_by(QUIETLOG("why", "--json", "log.gz")), plain);
    expect_bytes(RUN(.argv = QUIETLOG("why", "--json", "-"), .input = read_file("log.gz"))->out, plain);
}

static void terminal_codes_and_long_lines_keep_the_text_and_its_number(void **state)
{
    const char *logs[] = {
        "\xEF\xBB\xBFone\r\ntwo\r\nKeyError: 'lr'\r\n",
        "one\n\n\x1b[31mKeyError\x1b[0m: 'lr'",
        "one\ntwo\n\r 10%|# | 1/10 [00:01<00:09, 1.0it/s]\r 20%|# | 2/10 [00:02<00:08, 1.0it/s]KeyError: 'lr'\n",
        "one\ntwo\n2026-03-02T12:00:07.123456789Z KeyError: 'lr'\n",
        formatted("one\n%s\nKeyError: 'lr'\n", repeated("long ", 200000)),
    };
    for (size_t i = 0; i < sizeof logs / sizeof logs[0]; i++) {
        bytes answer = answer_for(logs[i]);
        expect_contains(answer, "\"text\": \"KeyError: 'lr'\"");
        expect_match(answer, "\"line\": 3[,}]");
    }
    expect_contains(answer_for("\xEF\xBB\xBFKilled\n"), "\"text\": \"Killed\"");
}

static void a_hole_of_nuls_is_left_out(void **state)
{
    said_by(SHELL("{ echo one; head -c 1000000 /dev/zero; echo Killed; } >log"));
    bytes answer = said_by(QUIETLOG("why", "log"));
    expect_match(answer, "^cause +line 2$");
    expect_match(answer, "^ +Killed$");
}

static void a_labelled_log_gives_each_ranks_last_line(void **state)
{
    bytes answer = answer_for("1: 2026-03-02 12:00:00 INFO reading\n0: 2026-03-02 12:00:40 INFO entering barrier\n");
    expect_contains(answer, "\"ending\": \"unknown\"");
    expect_match(answer, "\"rank\": 0.*entering barrier");
    expect_match(answer, "\"rank\": 1.*reading.*\"silent_seconds\": 40");
    expect_times(answer_for(numbered("[rank", 5000, "]: entering barrier\n")), "entering barrier", 5000);
    expect_lacks(answer_for("choose a mesh\n1: coarse\n2: fine\nchose the first\nsolving\n"), "coarse");
}

static void torchruns_summary_gives_the_global_rank(void **state)
{
    write_file("log",
               "E0302 12:00:07.311000 9 api.py:869] failed (exitcode: -9) local_rank: 2 (pid: 92) of binary: py\n"
               "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n"
               "========\nRoot Cause (first observed failure):\n[0]:\n"
               "  rank      : 10 (local_rank: 2)\n  exitcode  : -9 (pid: 92)\n========\n");
    expect_match(said_by(QUIETLOG("why", "log")), "^cause +rank 10, line 1$");
}

static void follow_ons_alone_show_a_failure_without_a_cause(void **state)
{
    bytes answer = answer_for(PEER "\n");
    expect_contains(answer, "\"ending\": \"failed\"");
    expect_contains(answer, "\"cause\": null");
    expect_contains(answer, "not in this log");
}

static void what_is_no_log_is_refused(void **state)
{
    said_by(SHELL("touch empty; echo one | gzip | head -c 11 >cut.gz"));
    const char *cases[][2] = {{"empty", "is empty"}, {command_path(), "is binary"}, {"cut.gz", "cannot read"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        process *p = RUN(.argv = QUIETLOG("why", cases[i][0]));
        expect_exit(p, 1);
        expect_contains(p->err, cases[i][1]);
        expect_text(p->out, "");
    }
}

static void a_damaged_end_is_noted(void **state)
{
    write_file("log", CRASH);
    said_by(SHELL("gzip <log | head -c -4 >cut.gz"));
    bytes answer = said_by(QUIETLOG("why", "cut.gz"));
    expect_contains(answer, "KeyError");
    expect_contains(answer, "could not be read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_answer_has_the_cause_its_followers_and_the_warnings),
        TEST(gzip_and_stdin_give_the_same),
        TEST(terminal_codes_and_long_lines_keep_the_text_and_its_number),
        TEST(a_hole_of_nuls_is_left_out),
        TEST(a_labelled_log_gives_each_ranks_last_line),
        TEST(torchruns_summary_gives_the_global_rank),
        TEST(follow_ons_alone_show_a_failure_without_a_cause),
        TEST(what_is_no_log_is_refused),
        TEST(a_damaged_end_is_noted),
    };
    return RUN_TESTS(tests);
}

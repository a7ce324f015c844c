/* Tests `quietlog show`: merging, selecting and following logs, and --counts. */
#include "support/support.h"

#include <stdio.h>
#include <sys/resource.h>

#define AT(second) "2026-01-05T10:11:0" #second ".000000Z"
#define JSONL(second, tid, thread, line)                                                                     \
    "{\"time\":\"" AT(second) "\",\"host\":\"h\",\"rank\":0,\"pid\":5,\"tid\":" #tid ",\"thread\":\"" thread \
                              "\",\"stream\":\"stdout\",\"rule\":\"r\",\"line\":\"" line "\"}\n"

static bytes shown(const char *const *arguments)
{
    process *p = RUN(.argv = joined(QUIETLOG("show"), arguments));
    expect_exit(p, 0);
    return p->out;
}

static void append(const char *path, const char *text)
{
    FILE *file = fopen(path, "a");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void stamped_files_are_merged_by_time(void **state)
{
    write_file("run/a.log", AT(1) " 0 5 6 one\n" AT(3) " 0 5 6  three\n");
    write_file("run/sub/b.txt", AT(2) " 1 7 8 two\ntorn rec\n" AT(4) " 1 7 8 \n");
    expect_text(shown(ARGS("run")), AT(1) " [rank0 5.6] one\n" AT(2) " [rank1 7.8] two\n[sub/b.txt] torn rec\n" AT(
                                        3) " [rank0 5.6]  three\n" AT(4) " [rank1 7.8] \n");
    expect_text(shown(ARGS("run", "--thread", "8", "--rank", "1-2")),
                AT(2) " [rank1 7.8] two\n" AT(4) " [rank1 7.8] \n");
}

static void jsonl_is_decoded_and_threads_go_by_name(void **state)
{
    write_file("run/a.log",
               JSONL(1, 6, "loader", "a\\t\\\"b\\\\ \\u00e9\\ud83d\\ude00\\ud800") JSONL(2, 7, "main", "c"));
    expect_text(shown(ARGS("run", "--thread", "load*")), AT(1) " [rank0 5.6 loader] a\t\"b\\ \u00e9\U0001F600\uFFFD\n");
}

static void plain_files_come_in_turn_without_quietlogs_own(void **state)
{
    write_file("run/rank10.h.5.6.log", "c");
    write_file("run/rank2.h.7.8.log", "a\nb\n");
    write_file("run/.counts", "own\n");
    write_file("run/run.json", "{}\n");
    write_file("run/rules", "drop x\n");
    expect_text(shown(ARGS("run")), "[rank2.h.7.8.log] a\n[rank2.h.7.8.log] b\n[rank10.h.5.6.log] c\n");
    expect_text(shown(ARGS("run", "--rank", "10")), "[rank10.h.5.6.log] c\n");
    expect_text(shown(ARGS("run", "--thread", "6")), "[rank10.h.5.6.log] c\n");
}

static void other_compression_is_left_out_with_one_note(void **state)
{
    write_file("run/a.log", "new\n");
    write_file("run/a.log.1.bz2", "BZh\n\033c");
    write_file("run/a.log.2.zst", "\x28\xb5\x2f\xfd\n");
    write_file("run/text.gz", "named by a rule\n");
    process *p = RUN(.argv = QUIETLOG("show", "run"));
    expect_exit(p, 0);
    expect_text(p->out, "[a.log] new\n[text.gz] named by a rule\n");
    expect_times(p->err, "only gzip", 1);
}

static void a_search_by_rank_tells_of_lines_that_have_none(void **state)
{
    write_file("run/all.log", "ERROR: lost\n");
    expect_contains(RUN(.argv = QUIETLOG("show", "run", "--rank", "1", "--grep", "lost"))->err, "skipped 1 lines");
    expect_contains(RUN(.argv = QUIETLOG("show", "run", "--rank", "1", "--level", "error"))->err, "skipped 1 lines");
}

static void a_very_long_line_stays_whole(void **state)
{
    const char *line = repeated("0123456789", 100000);
    write_file("run/a.log", formatted("%s\nnext\n", line));
    expect_text(shown(ARGS("run")), formatted("[a.log] %s\n[a.log] next\n", line));
}

static void a_copied_line_is_printed_as_often_as_it_was_written(void **state)
{
    static const char *const formats[] = {"plain", "stamped", "jsonl"};
    for (size_t i = 0; i < 3; i++) {
        RUN_PRELOADED(.argv = SHELL("echo both; echo both; echo moved; echo copied"),
                      .rules = "redirect \"both|moved\"\ncopy \"both|copied\"\ncopy \"both\" to=more/{pid}.txt",
                      .env = ENV(formatted("QUIETLOG_FORMAT=%s", formats[i])));
        bytes out = shown(NULL);
        expect_times(out, "] both\n", 2);
        expect_times(out, "] moved\n", 1);
        expect_times(out, "] copied\n", 1);
    }
}

static void the_latest_run_is_the_default_and_others_go_by_name(void **state)
{
    RUN_PRELOADED(.argv = SHELL("echo old"), .rules = "redirect *", .env = ENV("QUIETLOG_DIR=logs", "QUIETLOG_NAME=a"));
    RUN_PRELOADED(.argv = SHELL("echo new"), .rules = "redirect *", .env = ENV("QUIETLOG_DIR=logs", "QUIETLOG_NAME=b"));
    const char *name = captured(bytes_of(only_file("logs/a_*")), "logs/(.*)");
    expect_contains(RUN(.argv = QUIETLOG("show"), .env = ENV("QUIETLOG_DIR=logs"))->out, "] new\n");
    expect_contains(RUN(.argv = QUIETLOG("show", name), .env = ENV("QUIETLOG_DIR=logs"))->out, "] old\n");
    expect_contains(shown(ARGS("logs")), "] new\n");
    assert_int_equal(remove("logs/latest"), 0);
    expect_contains(shown(ARGS("logs")), "] new\n");
}

static void allow_few_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
}

static void thousands_of_files_need_few_descriptors(void **state)
{
    enum { FILES = 2000 };
    for (int i = 0; i < FILES; i++)
        write_file(
            formatted("run/%d.log", i),
            formatted("2026-01-05T10:11:01.%06dZ 0 5 %d a\n2026-01-05T10:11:02.%06dZ 0 5 %d b\n", FILES - i, i, i, i));
    process *p = RUN(.argv = QUIETLOG("show", "run"), .prepare = allow_few_descriptors);
    expect_exit(p, 0);
    expect_times(p->out, "\n", (size_t)2 * FILES);
    expect_exit(RUN(.argv = ARGS("sort", "-c"), .input = p->out), 0);
}

static void follow_takes_new_files_and_waits_for_whole_lines(void **state)
{
    write_file("run/a.log", "one\ntw");
    process *p = START(.argv = QUIETLOG("show", "-f", "run"));
    await_out(p, "[a.log] one\n");
    write_file("run/b.log", "new\n");
    await_out(p, "[b.log] new\n");
    append("run/a.log", "o\n");
    await_out(p, "[a.log] two\n");
    close_out(p);
    await_exit(p);
}

static void follow_ends_with_the_run(void **state)
{
    process *host = START_PRELOADED(.argv = SHELL("echo first; read x; echo last"), .rules = "redirect \"st$\"");
    await_file("quietlog-logs/latest/*.log", "first\n");
    process *p = START(.argv = QUIETLOG("show", "--follow"));
    await_out(p, "] first\n");
    finish(host);
    expect_exit(finish(p), 0);
    expect_times(p->out, "] last\n", 1);
}

static void counts_are_given_live_and_when_finished(void **state)
{
    process *host = START_PRELOADED(.argv = SHELL("echo a; echo a; echo a; echo ready; read x; echo a"),
                                    .rules = "once \"^a\" name=chatter", .env = ENV("QUIETLOG_DIR=logs"));
    await_out(host, "ready\n");
    expect_match(shown(ARGS("logs", "--counts")), "^ +3 +2 +0  chatter$");
    finish(host);
    expect_match(shown(ARGS("logs", "--counts")), "^ +4 +3 +0  chatter$");
}

static void counts_say_what_a_rule_of_auto_hides(void **state)
{
    RUN_PRELOADED(.argv = SHELL("for i in 1 2 3 4; do echo \"a.py:1: UserWarning: slow\" >&2; done"),
                  .env = ENV("QUIETLOG_DIR=logs", "QUIETLOG_AUTO=1"));
    expect_match(shown(ARGS("logs", "--counts")),
                 "^ +hides  Repeats of a Python warning, after the first 3 in an hour.$");
    expect_lacks(shown(ARGS("logs", "--counts")), "pattern");
}

static void expect_refusal_of_counts(const char *stats, const char *reason)
{
    write_file("run/stats.json", stats);
    process *p = RUN(.argv = QUIETLOG("show", "--counts", "run"));
    expect_exit(p, 1);
    expect_contains(p->err, reason);
    expect_text(p->out, "");
}

static void newer_or_damaged_counts_are_refused(void **state)
{
    expect_refusal_of_counts("{\"rules\": {}, \"format\": 2}", "has format 2");
    expect_refusal_of_counts("{\"format\": 1, \"rules\": [{\"name\": \"a\", \"matched\": 1", "damaged");
    expect_refusal_of_counts("{\"format\": 1, \"rules\": [{\"name\": \"a\", \"matched\": \"x\"}]}", "damaged");
    expect_refusal_of_counts("", "damaged");
}

static void a_missing_run_or_a_wrong_option_is_explained(void **state)
{
    /* With exactly one live run on the machine, show would default to that run, so start two. */
    for (int i = 0; i < 2; i++)
        await_out(START_PRELOADED(.argv = SHELL("echo ready; read x"), .rules = "drop noise"), "ready\n");
    process *p = RUN(.argv = QUIETLOG("show"));
    expect_exit(p, 1);
    expect_match(p->err, "quietlog-logs: no such file");
    make_folder("empty");
    expect_contains(RUN(.argv = QUIETLOG("show", "empty"))->err, "there is no run in empty");
    expect_exit(RUN(.argv = QUIETLOG("show", "--rank", "first")), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(stamped_files_are_merged_by_time),
        TEST(jsonl_is_decoded_and_threads_go_by_name),
        TEST(plain_files_come_in_turn_without_quietlogs_own),
        TEST(other_compression_is_left_out_with_one_note),
        TEST(a_search_by_rank_tells_of_lines_that_have_none),
        TEST(a_very_long_line_stays_whole),
        TEST(a_copied_line_is_printed_as_often_as_it_was_written),
        TEST(the_latest_run_is_the_default_and_others_go_by_name),
        TEST(thousands_of_files_need_few_descriptors),
        TEST(follow_takes_new_files_and_waits_for_whole_lines),
        TEST(follow_ends_with_the_run),
        TEST(counts_are_given_live_and_when_finished),
        TEST(counts_say_what_a_rule_of_auto_hides),
        TEST(newer_or_damaged_counts_are_refused),
        TEST(a_missing_run_or_a_wrong_option_is_explained),
    };
    return RUN_TESTS(tests);
}

/* The run's folder and what is in it. */
#include "preload/common.h"

#include <sys/utsname.h>

#define TIMESTAMP "[0-9]{4}\\.[0-9]{2}\\.[0-9]{2}-[0-9]{6}"
#define TIME "[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\\.[0-9]{6}Z"

static struct utsname machine(void)
{
    struct utsname names;
    assert_return_code(uname(&names), errno);
    return names;
}

static void the_folder_is_named_by_experiment_and_time_and_said_once(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 3 {", "fork {", "out moved\n", "}", "}", "wait"),
                               .env = ENV("QUIETLOG_NAME=bert"), .rules = "redirect *");
    expect_run(p, "", "");
    const char *folder = only_file("quietlog-logs/b*");
    expect_match(bytes_of(folder), "/bert___" TIMESTAMP "$");
    expect_times(p->err, folder, 1);
    expect_files(THREAD_FILES, 3);
}

static void runs_in_the_same_second_get_folders_of_their_own(void **state)
{
    process *runs[4];
    for (size_t i = 0; i < COUNT(runs); i++)
        runs[i] = START_PRELOADED(.argv = ACT("out moved\n"), .rules = "redirect *");
    for (size_t i = 0; i < COUNT(runs); i++)
        expect_exit(finish(runs[i]), 0);
    listing folders = list_files("quietlog-logs/2*");
    assert_int_equal(folders.count, COUNT(runs));
    for (size_t i = 0; i < folders.count; i++) {
        expect_match(bytes_of(folders.paths[i]), "/" TIMESTAMP "(-[234])?$");
        expect_file(formatted("%s/*.log", folders.paths[i]), "moved\n");
    }
}

static void latest_points_at_the_newest(void **state)
{
    expect_exit(RUN_PRELOADED(.argv = ACT("out first\n"), .rules = "redirect *"), 0);
    expect_exit(RUN_PRELOADED(.argv = ACT("out second\n"), .rules = "redirect *"), 0);
    assert_return_code(rename("quietlog-logs", "archived"), errno);
    expect_file("archived/latest/*.log", "second\n");
}

static void the_folder_is_made_only_at_first_need(void **state)
{
    expect_exit(RUN_PRELOADED(.argv = ACT("out noise\n"), .rules = NOISE "redirect \"moved\""), 0);
    expect_exit(RUN_PRELOADED(.argv = ACT("out wanted\n"), .env = ENV("QUIETLOG_DIR=deep/logs"), .rules = NOISE), 0);
    expect_files("*", 0);
    expect_exit(RUN_PRELOADED(.argv = ACT("out noise\n"), .env = ENV("QUIETLOG_DIR=deep/logs"), .rules = NOISE), 0);
    expect_files("deep/logs/latest/stats.json", 1);
}

static void a_threads_file_is_named_by_rank_host_pid_and_tid(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out a\n"), .rules = "redirect *");
    expect_file(formatted(FOLDER "%s.%d.%d.log", machine().nodename, p->pid, p->pid), "a\n");
    p = RUN_PRELOADED(.argv = ACT("out b\n"), .env = ENV("RANK=2"), .rules = "redirect *");
    expect_file(formatted(FOLDER "rank2.%s.%d.%d.log", machine().nodename, p->pid, p->pid), "b\n");
}

static void a_target_may_use_every_placeholder(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("name boss", "err a\n"), .env = ENV("RANK=5"),
                               .rules = "redirect * to={pid}-{tid}-{thread}-{rank}-{host}-{program}-{stream}");
    expect_file(formatted(FOLDER "%d-%d-boss-5-%s-act-stderr", p->pid, p->pid, machine().nodename), "a\n");
}

static void no_name_leads_out_of_the_folder(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("api name ../../out", "out a\n", "api name ..", "out b\n"),
                               .env = ENV("QUIETLOG_NAME=../up"), .rules = "redirect * to={thread}/x.log");
    expect_run(p, "", "");
    expect_files("*", 1);
    expect_files("quietlog-logs/*.log", 0);
    assert_int_equal(list_files(FOLDER "*/x.log").count + list_files(FOLDER ".[!.]*/x.log").count +
                         list_files(FOLDER "..?*/x.log").count,
                     2);
}

static void the_plain_format_keeps_lines_as_printed(void **state)
{
    expect_exit(RUN_PRELOADED(.argv = ACT("out \x1b[31mred\xff\x1b[0m\r\n"), .rules = "redirect *"), 0);
    expect_file(THREAD_FILES, "\x1b[31mred\xff\x1b[0m\r\n");
}

static void the_stamped_format_gives_time_rank_pid_and_tid(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out one\nt", "out wo\n"), .env = ENV("QUIETLOG_FORMAT=stamped", "RANK=4"),
                               .rules = "redirect *");
    const char *timestamp = formatted(TIME " 4 %d %d", p->pid, p->pid);
    expect_match(read_files(THREAD_FILES), formatted("^%s one\n%s two\n$", timestamp, timestamp));
}

static void the_jsonl_format_escapes_and_repairs_text(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("name boss", "err a \"b\" \\ \x01 \xff \xc3\xa9\n"),
                               .env = ENV("QUIETLOG_FORMAT=jsonl"), .rules = "redirect * name=all to=all");
    bytes record = compact(read_file(FOLDER "all"));
    expect_match(record, "^\\{\"time\":\"" TIME "\",");
    expect_contains(record, formatted("\"host\":\"%s\",\"rank\":0,\"pid\":%d,\"tid\":%d,\"thread\":\"boss\",\"stream\":"
                                      "\"stderr\",\"rule\":\"all\",",
                                      machine().nodename, p->pid, p->pid));
    expect_match(record, "\"line\":\"a \\\\\"b\\\\\" \\\\\\\\ \\\\u0001 (\xef\xbf\xbd|\\\\ufffd) \xc3\xa9\"\\}$");
}

static void every_json_file_parses_whatever_the_text(void **state)
{
    const char *jq = need_program("jq");
    process *p = RUN_PRELOADED(.argv = ACT("api name \"\\\xff", "out \"quoted\" \xff\x1b\t\\\n", "out x",
                                           "repeat 3000 {", "out \xe2\x82\xac\"", "}", "out \n"),
                               .env = ENV("QUIETLOG_FORMAT=jsonl", "QUIETLOG_NAME=\"\\", "CUDA_VISIBLE_DEVICES=\"\n"),
                               .rules = "redirect * to=all");
    expect_exit(p, 0);
    expect_exit(RUN(.argv = ARGS(jq, "-e", ".format", only_file(FOLDER "run.json"), only_file(FOLDER "stats.json"))),
                0);
    p = RUN(.argv = ARGS(jq, "-j", ".line", only_file(FOLDER "all")));
    expect_exit(p, 0);
    expect_times(p->out, "\xe2\x82\xac\"", 3000);
}

static void one_file_takes_whole_lines_from_many_processes(void **state)
{
    const char *padding = repeated("x", 200);
    process *p = RUN_PRELOADED(.argv = ACT("repeat 6 {", "fork {", "repeat 1000 {",
                                           formatted("out child %%t: %%i %s\n", padding), "}", "}", "}", "wait"),
                               .rules = "redirect * to=all.log");
    expect_run(p, "", "");
    bytes all = read_file(FOLDER "all.log");
    for (int child = 0; child < 6; child++) {
        const char *label = formatted("child %d: ", child);
        expect_text(lines_where(all, label, true), numbered(label, 1000, formatted(" %s\n", padding)));
    }
}

static void long_lines_from_many_processes_stay_whole_in_one_file(void **state)
{
    const char *line = formatted("start %s end\n", repeated("x", 30000));
    process *p = RUN_PRELOADED(.argv = ACT("repeat 4 {", "fork {", "repeat 100 {", formatted("out %s", line), "}", "}",
                                           "}", "wait"),
                               .rules = "redirect * to=all.log");
    expect_run(p, "", "");
    expect_file(FOLDER "all.log", repeated(line, 400));
}

static void run_json_describes_the_run(void **state)
{
    write_file(".git/HEAD", "ref: refs/heads/topic\n");
    write_file(".git/refs/heads/topic", "0123456789012345678901234567890123456789\n");
    expect_exit(RUN_PRELOADED(.argv = ACT("out a b\n"), .env = ENV("CUDA_VISIBLE_DEVICES=1"), .rules = "redirect *"),
                0);
    bytes record = compact(read_file(FOLDER "run.json"));
    expect_match(record, "\"format\":[0-9]+");
    expect_contains(record, formatted("\"command\":[\"%s\",\"out a b\\n\"]", host_path("act")));
    expect_contains(record, formatted("\"cwd\":\"%s\"", scratch_path("")));
    expect_contains(record, formatted("\"host\":\"%s\"", machine().nodename));
    expect_contains(record, formatted("\"kernel\":\"%s\"", machine().release));
    expect_match(record, "\"started\":\"2[0-9]{3}-");
    expect_match(record, "\"os\":\".");
    expect_match(record, "\"cpus\":[1-9]");
    expect_contains(record, "\"gpus\":");
    expect_contains(record, "\"commit\":\"0123456789012345678901234567890123456789\"");
    expect_contains(record, "\"branch\":\"topic\"");
    expect_contains(record, "\"CUDA_VISIBLE_DEVICES\":\"1\"");
}

static void run_json_leaves_secrets_out(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = HOST("hello", "--token=hush1", "--api-key", "hush2", "https://me:hush3@example.invalid/",
                                   "--epochs=3"),
                      .env = ENV("HF_TOKEN=hush4", "NCCL_SECRET=hush5", "UNLISTED=hush6"), .rules = "redirect *");
    expect_exit(p, 0);
    expect_lacks(read_file(FOLDER "run.json"), "hush");
    expect_contains(read_file(FOLDER "run.json"), "--epochs=3");
}

static void the_folder_keeps_the_active_rules(void **state)
{
    write_file(home_path("team.rules"), "drop \"from the team\"\n");
    expect_exit(RUN_PRELOADED(.argv = ACT("out moved\n"), .env = ENV("QUIETLOG_INLINE=drop \"typed inline\""),
                              .rules = "include team.rules\nredirect \"moved\""),
                0);
    bytes rules = read_file(FOLDER "rules");
    expect_contains(rules, "typed inline");
    expect_contains(rules, "from the team");
    expect_contains(rules, "redirect");
}

static void stats_json_counts_over_all_processes_however_they_end(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 3 {", "fork {", "out noise\nflood\nflood\n", "}", "}", "wait",
                                           "fork {", "out noise\n", "raise KILL", "}", "wait 9"),
                               .env = ENV("QUIETLOG_DIR=quietlog-logs"), .rules = NOISE "limit 2 \"flood\" name=tide");
    expect_exit(p, 0);
    assert_int_equal(counted("noise", "matched"), 4);
    assert_int_equal(counted("noise", "hidden"), 4);
    assert_int_equal(counted("tide", "matched"), 6);
    assert_int_equal(counted("tide", "hidden"), 4);
}

static void stats_json_is_refreshed_as_processes_end(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT("fork {", "out noise\nnoise\n", "}", "wait", "out ready\n", "sleep forever"),
                        .env = ENV("QUIETLOG_DIR=quietlog-logs"), .rules = NOISE);
    await_out(p, "ready\n");
    assert_int_equal(counted("noise", "hidden"), 2);
}

static void stats_json_is_written_when_a_signal_ends_the_run(void **state)
{
    expect_signal(RUN_PRELOADED(.argv = ACT("out noise\nnoise\n", "raise TERM"),
                                .env = ENV("QUIETLOG_DIR=quietlog-logs"), .rules = NOISE),
                  SIGTERM);
    assert_int_equal(counted("noise", "hidden"), 2);
}

static void thousands_of_threads_leave_the_host_its_descriptors(void **state)
{
    need_native("so many threads take it minutes");
    process *p = RUN_PRELOADED(.argv = ACT("rlimit descriptors 32", "threads 2000 {", "out first\n", "cue 0", "await 1",
                                           "out second\n", "}", "repeat 2000 {", "await 0", "}", "repeat 20 {",
                                           "lowest any data", "}", "repeat 2000 {", "cue 1", "}", "join"),
                               .rules = "redirect *");
    expect_run(p, "", "");
    expect_files(THREAD_FILES, 2000);
    expect_text(read_files(THREAD_FILES), repeated("first\nsecond\n", 2000));
}

static void sigkill_loses_no_redirected_line(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("repeat 1000 {", "out line %i\n", "}", "threads 1 {", "printf flushed\n",
                                           "fflush", "raise KILL", "}", "join"),
                               .rules = "redirect * to=all.log");
    expect_signal(p, SIGKILL);
    expect_file(FOLDER "all.log", formatted("%sflushed\n", numbered("line ", 1000, "\n")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_folder_is_named_by_experiment_and_time_and_said_once),
        TEST(runs_in_the_same_second_get_folders_of_their_own),
        TEST(latest_points_at_the_newest),
        TEST(the_folder_is_made_only_at_first_need),
        TEST(a_threads_file_is_named_by_rank_host_pid_and_tid),
        TEST(a_target_may_use_every_placeholder),
        TEST(no_name_leads_out_of_the_folder),
        TEST(the_plain_format_keeps_lines_as_printed),
        TEST(the_stamped_format_gives_time_rank_pid_and_tid),
        TEST(the_jsonl_format_escapes_and_repairs_text),
        TEST(every_json_file_parses_whatever_the_text),
        TEST(one_file_takes_whole_lines_from_many_processes),
        TEST(long_lines_from_many_processes_stay_whole_in_one_file),
        TEST(run_json_describes_the_run),
        TEST(run_json_leaves_secrets_out),
        TEST(the_folder_keeps_the_active_rules),
        TEST(stats_json_counts_over_all_processes_however_they_end),
        TEST(stats_json_is_refreshed_as_processes_end),
        TEST(stats_json_is_written_when_a_signal_ends_the_run),
        TEST(thousands_of_threads_leave_the_host_its_descriptors),
        TEST(sigkill_loses_no_redirected_line),
    };
    return RUN_TESTS(tests);
}

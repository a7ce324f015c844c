/* Tests the packing of hidden.log: each line is shown or can be read back, once, whatever happens to its writers. */
#include <fcntl.h>

#include "cli/live.h"

#define HIDDEN "QUIETLOG_HIDDEN=1"
#define LOG FOLDER "hidden.log"
#define GAP "quietlog: removed "
#define TORN " [quietlog: torn record]\n"
#define AT "2026-01-05T10:11:00.000000Z "
#define ONE_RUN HIDDEN, "QUIETLOG_RUN=one", "QUIETLOG_NOTES=0"
#define FLOOD(count, writer) "repeat " #count " {", "err noise " writer " %i is a line of a flood\n", "}"
#define FLOODS "repeat 6 {", "fork {", FLOOD(20000, "%t"), "}", "}", "wait"

enum { MAX_WRITERS = 64 };

struct line_counts {
    long next[MAX_WRITERS];
    long lines;
    long removed;
};

/* A writer's numbers must follow each other, and may jump only where lines were removed. */
static struct line_counts count_in_order(bytes shown, bool may_jump)
{
    struct line_counts counts = {0};
    for (bytes line; next_line(&shown, &line);) {
        char *gap = memmem(line.data, line.length, GAP, strlen(GAP));
        char *rest = memmem(line.data, line.length, "noise ", strlen("noise "));
        counts.removed += gap ? strtol(gap + strlen(GAP), NULL, 10) : 0;
        if (!rest || count_of(line, TORN))
            continue;
        long writer = strtol(rest + strlen("noise "), &rest, 10);
        long number = strtol(rest, &rest, 10);
        assert_in_range(writer, 0, MAX_WRITERS - 1);
        assert_memory_equal(rest, " is a line of a flood", strlen(" is a line of a flood"));
        assert_in_range(number, counts.next[writer], may_jump ? INT32_MAX : counts.next[writer]);
        counts.next[writer] = number + 1;
        counts.lines++;
    }
    return counts;
}

static bytes hidden_lines(void)
{
    return said_by(QUIETLOG("show", "--hidden"));
}

static void flood(const char *const *argv, const char *const *env)
{
    process *p = RUN_PRELOADED(.argv = argv, .rules = NOISE, .env = env);
    expect_run(p, "", "");
}

static void each_line_of_many_writers_comes_back(void **state)
{
    flood(*state ? ACT("threads 6 {", FLOOD(20000, "%t"), "}", "join") : ACT(FLOODS), ENV(HIDDEN, *state));
    assert_int_equal(count_in_order(hidden_lines(), false).lines, 120000);
    assert_int_equal(count_in_order(said_by(SHELL("zcat " LOG ".part*; cat " LOG)), false).lines, 120000);
    assert_in_range(list_files(LOG "*").count, 2, 3);
}

static void writers_without_shared_memory_lose_nothing(void **state)
{
    need_root();
    const char *const *steps =
        ARGS("tmpfs readonly 64 /dev/shm", formatted("setenv LD_PRELOAD=%s", library_path()), "repeat 6 {", "spawn {",
             "repeat 10000 {", "err noise %p %i\n", "}", "}", "}", "wait");
    expect_exit(RUN(.argv = acting(steps), .rules = NOISE, .env = ENV(ONE_RUN)), 0);
    const char *counts = formatted("%s show --hidden | cut -d')' -f2 | sort | uniq -u | wc -l", command_path());
    expect_text(said_by(SHELL(counts)), "60000\n");
}

static void a_flood_takes_half_the_disk_in_few_files(void **state)
{
    flood(ACT(FLOOD(20000, "0")), ENV(HIDDEN, *state));
    assert_in_range(read_files(LOG "*").length, 1, 20000 * 35 / 2);
    expect_files(LOG "*", 2);
}

static void a_writer_that_slept_through_the_packing_loses_nothing(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT(FLOOD(1, "0"), "fork {", FLOOD(5000, "1"), "}", "wait", FLOOD(1, "2")),
                                .rules = NOISE, .env = ENV(HIDDEN));
    expect_run(p, "", "");
    assert_int_equal(count_in_order(hidden_lines(), false).lines, 5002);
    expect_contains(read_file(LOG), "noise 2 0 ");
}

/* Each writer reports on stdout which of its writes have returned. */
static void killed_writers_leave_each_line_once(void **state)
{
    enum { ROUNDS = 10, AT_ONCE = 3 };
    long returned[ROUNDS * AT_ONCE];
    for (int round = 0; round < ROUNDS; round++) {
        process *writers[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) {
            const char *step = formatted("err noise %d %%i is a line of a flood\n", round * AT_ONCE + i);
            writers[i] = START_PRELOADED(.argv = ACT("repeat 30000 {", step, "out .\n", "}", "sleep forever"),
                                         .rules = NOISE, .env = ENV(ONE_RUN), .wiring = IN_FILES);
        }
        for (int i = 0; i < AT_ONCE; i++)
            await_out(writers[i], ".\n");
        for (int i = 0; i < AT_ONCE; i++) {
            sleep_ms(2 + (round + i) % 5);
            send_signal(writers[i], SIGKILL);
        }
        for (int i = 0; i < AT_ONCE; i++)
            returned[round * AT_ONCE + i] = (long)count_of(finish(writers[i])->out, ".\n");
        struct line_counts counts = count_in_order(hidden_lines(), false);
        for (int i = 0; i < (round + 1) * AT_ONCE; i++)
            assert_in_range(counts.next[i], returned[i], returned[i] + 1);
    }
}

static void a_signal_during_the_packing_still_lets_held_text_out(void **state)
{
    for (int round = 0; round < 15; round++) {
        process *p = START(.argv = ACT("out noi", FLOOD(9000000, "0")), .rules = NOISE, .env = ENV(HIDDEN),
                           .preload = with_still_clock(library_path()));
        await_err(p, "this run's files");
        await_file(LOG ".part000001.gz", "\x1f\x8b");
        sleep_ms(round);
        send_signal(p, SIGTERM);
        expect_signal(finish(p), SIGTERM);
        expect_text(p->out, "noi");
    }
}

/* The script does what a packer had done when it was killed. */
static void the_next_writer_finishes_what_a_killed_one_began(void **state)
{
    flood(ACT(FLOOD(3000, "0"), FLOOD(1, "1")), ENV(ONE_RUN));
    said_by(SHELL(formatted("cd " FOLDER "; part=hidden.log.part000001.gz; "
                            "echo '" AT "0 1 1 hidden:noise\tnoise 2 0 is a line of a flood' >>hidden.log; "
                            "gzip <hidden.log >../member; segment=hidden.log.packing-1-$(wc -c <$part)-0; "
                            "mv hidden.log $segment; %s",
                            (const char *)*state)));
    assert_int_equal(count_in_order(hidden_lines(), false).lines, 3002);
    flood(ACT(FLOOD(3000, "3")), ENV(ONE_RUN));
    assert_int_equal(count_in_order(hidden_lines(), false).lines, 6002);
    assert_int_equal(count_in_order(said_by(SHELL("zcat " LOG ".part*; cat " LOG)), false).lines, 6002);
}

static void a_stopped_packer_holds_nobody_up(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT(FLOOD(1, "0"), "out first\n", "read", FLOOD(20000, "1"), "out second\n", "read",
                                    "sleep 200", FLOOD(1, "2"), "out third\n", "read", FLOOD(2000, "3")),
                        .rules = NOISE, .env = ENV(HIDDEN));
    await_out(p, "first\n");
    int fd = open(FOLDER ".lock-hidden.log", O_RDWR | O_CLOEXEC);
    assert_return_code(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}), errno);
    send_text(p, "\n");
    await_out(p, "second\n");
    expect_files(LOG "*", 1);
    close(fd);
    send_text(p, "\n");
    await_out(p, "third\n");
    /* One write packs only part of what has accumulated. */
    expect_files(LOG ".packing-*", 1);
    assert_int_equal(count_in_order(hidden_lines(), false).lines, 20002);
    send_text(p, "\n");
    expect_run(finish(p), "first\nsecond\nthird\n", "");
    assert_int_equal(count_in_order(said_by(SHELL("zcat " LOG ".part*; cat " LOG)), false).lines, 22002);
}

static void on_a_full_disk_each_line_shows_or_comes_back(void **state)
{
    need_root();
    make_folder("disk");
    write_file("job", formatted("head -c 300000 /dev/zero >disk/filler\n"
                                "say() { seq $1 $2 | sed 's/^/noise /' >&2; }\n"
                                "%s run --dir disk --hidden -- sh -c \"$(sed -n 2p job)\n"
                                "say 1 60000; rm disk/filler; sleep 0.2; say 60001 65000\" 2>&1 | cat >shown\n"
                                "%s show disk --hidden >hidden\n",
                                command_path(), command_path()));
    expect_exit(RUN(.argv = ACT("tmpfs 600 disk", "system sh job"), .rules = NOISE), 0);
    expect_times(read_file("shown"), "no space left", 1);
    expect_contains(read_file("hidden"), "noise 65000\n");
    expect_text(said_by(SHELL("cat shown hidden | grep -o 'noise [0-9]*$' | sort | uniq -u | wc -l")), "65000\n");
}

static void a_torn_record_leaves_the_next_whole(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT(FLOOD(1, "0"), formatted("rlimit %d", 250), FLOOD(5, "1"),
                                           "rlimit 100000000", FLOOD(1, "2"), FLOOD(2000, "3")),
                               .rules = NOISE, .env = ENV(HIDDEN, *state));
    bytes hidden = hidden_lines();
    expect_times(hidden, TORN, 1);
    expect_contains(hidden, "] (noise) noise 2 0 is a line of a flood\n");
    assert_int_equal(count_in_order(hidden, false).lines + (long)count_of(p->err, "noise 1"), 2007);
    expect_text(said_by(QUIETLOG("show")), "");
}

static void at_a_gibibyte_lines_show_again(void **state)
{
    flood(ACT(FLOOD(1, "0")), ENV(ONE_RUN));
    write_file(LOG ".part000001.gz", "");
    assert_return_code(truncate(LOG ".part000001.gz", 1 << 30), errno);
    process *p = RUN_PRELOADED(.argv = ACT("fork {", FLOOD(2000, "1"), "}", "wait", FLOOD(10, "2")), .rules = NOISE,
                               .env = ENV(ONE_RUN));
    expect_times(p->err, "have reached 1 GiB", 1);
    expect_times(p->err, "noise 2", 10);
    assert_return_code(unlink(LOG ".part000001.gz"), errno);
    assert_int_equal(count_in_order(hidden_lines(), false).lines + (long)count_of(p->err, "noise"), 2011);
}

#define RARE_RULES NOISE "drop \"rare\" name=rare\nredirect \"moved\" to=hidden.log\n"
#define RARE_LINES "repeat 40 {", "err rare %i\n", "err moved %i\n", "repeat 1000 {", "err noise 9 0 filler\n", "}", "}"

static void under_a_bound_only_the_flood_loses_lines(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("err noise first\n", RARE_LINES, "err noise last\n"), .rules = RARE_RULES,
                               .env = ENV(HIDDEN, "QUIETLOG_MAX_SIZE=64K", "QUIETLOG_NOTES=1", *state));
    expect_run(p, "", "");
    assert_in_range(read_files(LOG "*").length, 32 * 1024, 64 * 1024);
    bytes hidden = hidden_lines();
    expect_times(hidden, GAP, 1);
    expect_contains(p->err,
                    formatted("removed %s lines from the middle of hidden.log\n", captured(hidden, GAP "([0-9]+)")));
    expect_contains(hidden, "noise first\n");
    expect_contains(hidden, "noise last\n");
    assert_int_equal((long)count_of(hidden, "filler") + strtol(captured(hidden, GAP "([0-9]+)"), NULL, 10), 40000);
    expect_times(said_by(QUIETLOG("show", "--hidden", "--rule", "rare")), ") rare ", 40);
    expect_times(said_by(QUIETLOG("show")), "] moved ", 40);
}

static void a_rule_that_outgrows_its_share_keeps_its_first_lines(void **state)
{
    RUN_PRELOADED(.argv = ACT("repeat 900 {", "err rare %i\n", "repeat 60 {", "err noise 9 0 filler\n", "}", "}"),
                  .rules = RARE_RULES, .env = ENV(HIDDEN, "QUIETLOG_MAX_SIZE=64K"));
    bytes rare = said_by(QUIETLOG("show", "--hidden", "--rule", "rare"));
    assert_in_range(count_of(rare, ") rare "), 250, 899);
    expect_contains(rare, ") rare 200\n");
}

static void a_writer_with_a_smaller_bound_costs_another_no_line(void **state)
{
    process *first = START_PRELOADED(.argv = ACT("err noise 1 0 is a line of a flood\n", "out ready\n", "read",
                                                 "err noise 1 1 is a line of a flood\n"),
                                     .rules = NOISE, .env = ENV(ONE_RUN));
    await_out(first, "ready\n");
    RUN_PRELOADED(.argv = ACT(FLOOD(150, "2")), .rules = NOISE, .env = ENV(ONE_RUN, "QUIETLOG_MAX_SIZE=100K"));
    expect_files(LOG ".part*", 1);
    send_text(first, "\n");
    expect_exit(finish(first), 0);
    assert_int_equal(count_in_order(hidden_lines(), false).lines, 152);
}

static void long_lines_are_packed_as_fast_as_they_come(void **state)
{
    write_file("long", repeated(formatted("noise %s\n", repeated("x", 1500000)), 12));
    need_native("dd is the host");
    RUN_PRELOADED(.argv = ARGS("dd", "if=long", "bs=1500007", "status=none"), .rules = NOISE, .env = ENV(HIDDEN));
    assert_in_range(read_files(LOG "*").length, 1, 2000000);
}

static void a_sandboxed_host_leaves_the_packing_to_others(void **state)
{
    need_native("it installs a seccomp filter");
    flood(ACT("err noise first\n", "noclone", FLOOD(2000, "0")), ENV(HIDDEN));
    expect_files(LOG ".pa*", 0);
    assert_int_equal(count_of(hidden_lines(), "\n"), 2001);
}

static void a_deleted_directory_comes_back_private(void **state)
{
    const char *const *host = ACT("err noise 1\n", "system rm -r quietlog-logs", "sleep 1100", "err noise 2\n");
    RUN_PRELOADED(.argv = host, .rules = NOISE, .env = ENV(HIDDEN));
    struct stat status;
    assert_return_code(stat("quietlog-logs", &status), errno);
    assert_int_equal(status.st_mode & 0777, 0700);
    expect_contains(hidden_lines(), "noise 2\n");
}

static void a_follower_gets_each_line_once_or_is_told_how_many_it_missed(void **state)
{
    process *p =
        START_PRELOADED(.argv = ACT(FLOOD(1, "63"), "read", FLOODS), .rules = NOISE, .env = ENV(HIDDEN, *state));
    await_file(LOG, "63");
    process *show = START(.argv = QUIETLOG("show", "--hidden", "--follow"));
    await_out(show, "noise 63");
    send_text(p, "\n");
    await_exit(show);
    struct line_counts counts = count_in_order(finish(show)->out, *state != NULL);
    expect_exit(show, 0);
    assert_int_equal(counts.lines + counts.removed, 120001);
}

static void lines_that_a_rule_sends_there_stay_apart(void **state)
{
    const char *const *host = ACT("out moved, unfinished", "api flush", FLOOD(2000, "0"), "out \n");
    RUN_PRELOADED(.argv = host, .rules = RARE_RULES, .env = ENV(HIDDEN));
    assert_int_equal(count_in_order(hidden_lines(), false).lines, 2000);
    expect_contains(said_by(QUIETLOG("show")), "] moved, unfinished\n");
    RUN_PRELOADED(.argv = ACT("out moved\n"), .rules = RARE_RULES);
    expect_file(LOG, "moved\n");
}

static void the_plain_parts_of_an_earlier_release_are_read(void **state)
{
    write_file("run/hidden.log.part000001", AT "0 5 5 hidden:a\tfirst\n");
    write_file("run/hidden.log.part000007.removed-5120", GAP "5120 lines here to bound the log's size\n");
    write_file("run/hidden.log.part000008", AT "0 5 5 hidden:a\tlater\n\n{\"own\":{\"time\":\"now\"}}\n");
    write_file("run/hidden.log", AT "0 5 5 hidden:b\tlast\n");
    expect_text(said_by(QUIETLOG("show", "run", "--hidden")),
                AT "[rank0 5.5] (a) first\n[hidden.log] " GAP "5120 lines here to bound the log's size\n" AT
                   "[rank0 5.5] (a) later\n" AT "[rank0 5.5] (b) last\n");
    expect_text(said_by(QUIETLOG("show", "run")), "[hidden.log] \n[hidden.log] {\"own\":{\"time\":\"now\"}}\n");
}

static void a_damaged_part_is_named_and_the_others_are_read(void **state)
{
    flood(ACT(FLOOD(3000, "0")), ENV(HIDDEN, "QUIETLOG_MAX_SIZE=100K"));
    assert_return_code(truncate(LOG ".part000001.gz", 500), errno);
    process *p = RUN(.argv = QUIETLOG("show", "--hidden"));
    expect_exit(p, 1);
    expect_match(p->err, "part000001.gz: its gzip data is truncated");
    expect_contains(p->out, "noise 0 2999 ");
}

static void with_usual_umask(void)
{
    umask(022);
}

static unsigned mode_of(const char *path)
{
    struct stat status;
    assert_return_code(stat(path, &status), errno);
    return status.st_mode & 0777;
}

static void what_is_kept_unasked_is_private(void **state)
{
    RUN_PRELOADED(.argv = ACT(FLOOD(9000, "0")), .rules = NOISE, .prepare = with_usual_umask,
                  .env = ENV(ONE_RUN, "QUIETLOG_MAX_SIZE=64K", "QUIETLOG_DIR=logs"));
    listing files = list_files("logs/latest/hidden.log*");
    expect_files("logs/latest/hidden.log*removed*", 1);
    for (size_t i = 0; i < files.count; i++)
        assert_int_equal(mode_of(files.paths[i]), 0600);
    assert_int_equal(mode_of("logs/latest/stats.json"), 0600);
    assert_int_equal(mode_of(only_file("logs/latest/.counts-*")), 0600);
    assert_int_equal(mode_of("logs"), 0755);
    assert_false(exists("logs/.gitignore"));
}

static void the_default_directory_is_private(void **state)
{
    if (*state)
        said_by(SHELL(*state));
    RUN_PRELOADED(.argv = ACT(FLOOD(1, "0")), .rules = NOISE, .env = ENV(HIDDEN), .prepare = with_usual_umask);
    assert_int_equal(mode_of("quietlog-logs"), 0700);
    expect_file("quietlog-logs/.gitignore", "*\n");
}

static void a_linked_directory_is_left_as_it_is(void **state)
{
    said_by(SHELL("mkdir -m 755 shared; ln -s shared quietlog-logs"));
    flood(ACT(FLOOD(1, "0")), ENV(HIDDEN));
    assert_int_equal(mode_of("shared"), 0755);
    assert_int_equal(mode_of(LOG), 0600);
}

#define SEALED "printf '\\30\\n" AT "0 1 1 hidden:noise\tnoise 3 0 is a line of a flood\\n' >>$segment; "

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_line_of_many_writers_comes_back, "processes", NULL),
        CASE(each_line_of_many_writers_comes_back, "threads", "QUIETLOG_FORMAT=jsonl"),
        TEST(writers_without_shared_memory_lose_nothing),
        CASE(a_flood_takes_half_the_disk_in_few_files, "stamped", NULL),
        CASE(a_flood_takes_half_the_disk_in_few_files, "jsonl", "QUIETLOG_FORMAT=jsonl"),
        TEST(a_writer_that_slept_through_the_packing_loses_nothing),
        TEST(killed_writers_leave_each_line_once),
        TEST(a_signal_during_the_packing_still_lets_held_text_out),
        CASE(the_next_writer_finishes_what_a_killed_one_began, "renamed", ""),
        CASE(the_next_writer_finishes_what_a_killed_one_began, "half", SEALED "head -c 50 ../member >>$part"),
        CASE(the_next_writer_finishes_what_a_killed_one_began, "written", SEALED "cat ../member >>$part"),
        TEST(a_stopped_packer_holds_nobody_up),
        TEST(on_a_full_disk_each_line_shows_or_comes_back),
        CASE(a_torn_record_leaves_the_next_whole, "stamped", NULL),
        CASE(a_torn_record_leaves_the_next_whole, "jsonl", "QUIETLOG_FORMAT=jsonl"),
        TEST(at_a_gibibyte_lines_show_again),
        CASE(under_a_bound_only_the_flood_loses_lines, "stamped", NULL),
        CASE(under_a_bound_only_the_flood_loses_lines, "jsonl", "QUIETLOG_FORMAT=jsonl"),
        CASE(a_follower_gets_each_line_once_or_is_told_how_many_it_missed, "unbounded", NULL),
        CASE(a_follower_gets_each_line_once_or_is_told_how_many_it_missed, "bounded", "QUIETLOG_MAX_SIZE=100K"),
        TEST(a_rule_that_outgrows_its_share_keeps_its_first_lines),
        TEST(a_writer_with_a_smaller_bound_costs_another_no_line),
        TEST(long_lines_are_packed_as_fast_as_they_come),
        TEST(a_sandboxed_host_leaves_the_packing_to_others),
        TEST(a_deleted_directory_comes_back_private),
        TEST(lines_that_a_rule_sends_there_stay_apart),
        TEST(the_plain_parts_of_an_earlier_release_are_read),
        TEST(a_damaged_part_is_named_and_the_others_are_read),
        TEST(what_is_kept_unasked_is_private),
        CASE(the_default_directory_is_private, "new", NULL),
        CASE(the_default_directory_is_private, "of an earlier release", "mkdir -m 755 quietlog-logs"),
        TEST(a_linked_directory_is_left_as_it_is),
    };
    return RUN_TESTS(tests);
}

/* Tests `quietlog runs`. */
#include "cli/live.h"

#define TRACEBACK "echo 'Traceback (most recent call last):'; echo '  File \"t.py\", line 1, in f'; "

static void run_named(const char *name, const char *script)
{
    RUN(.argv = QUIETLOG("run", "--name", name, "sh", "-c", script));
}

static void past_and_live_runs_are_listed_once_with_the_newest_first(void **state)
{
    run_named("good", "true");
    run_named("bad", TRACEBACK "echo 'KeyError: lr'; exit 1");
    await_out(START(.argv = QUIETLOG("run", "--name", "live", "sh", "-c", "echo ready; read x")), "ready\n");
    bytes table = said_by(QUIETLOG("runs"));
    expect_match(table, "^RUN +STARTED +TOOK  ENDING    COMMIT    CAUSE\n"
                        "live___[0-9.-]+ +[0-9-]+ [0-9:]+ +[0-9]+s  running   -\n"
                        "bad___.* failed    - +KeyError: lr\n"
                        "good___.* finished  -$");
    expect_times(table, "\n", 4);

    need_program("jq");
    process *p =
        RUN(.argv = ARGS("jq", "-cj", "map([.name, .ending, .cause])"), .input = said_by(QUIETLOG("runs", "--json")));
    expect_text(p->out,
                "[[\"live\",\"running\",null],[\"bad\",\"failed\",\"KeyError: lr\"],[\"good\",\"finished\",null]]");
}

static void the_first_column_names_the_run(void **state)
{
    run_named("here", "true");
    RUN(.argv = QUIETLOG("run", "--dir", "logs", "false"));
    expect_match(said_by(QUIETLOG("why", captured(said_by(QUIETLOG("runs")), "\n([^ ]+)"))), "^finished");
    expect_match(said_by(QUIETLOG("why", captured(said_by(QUIETLOG("runs", "logs")), "\n([^ ]+)"))), "^failed");
}

static void a_name_stands_for_its_newest_run(void **state)
{
    run_named("fit", "false");
    run_named("fit", "true");
    run_named("fitter", "false");
    expect_match(said_by(QUIETLOG("why", "fit")), "^finished");
}

static void the_table_fits_a_terminal_and_shows_text_as_text(void **state)
{
    run_named("bad", formatted(TRACEBACK "echo 'ValueError: \a%s'; exit 1", repeated("long ", 40)));
    process *p = RUN(.argv = QUIETLOG("runs"), .wiring = ON_PTY, .env = ENV("NO_COLOR=1"));
    expect_match(p->out, "ValueError: \\?long .*\\.\\.\\.$");
    assert_false(matches(p->out, "^.{81}"));
}

static void folders_of_earlier_releases_give_what_they_know(void **state)
{
    write_file("logs/a/run.json", "{\"name\": \"old\", \"started\": \"2026-01-05T10:11:12.345678Z\", "
                                  "\"git\": {\"commit\": \"0123456789\", \"dirty\": true}}");
    write_file("logs/b/stats.json", "{}");
    write_file("logs/c/run.json", "{\"name\": ");
    write_file("logs/d/notes.txt", "");
    process *p = RUN(.argv = QUIETLOG("runs", "logs/"), .env = ENV("TZ=UTC0"));
    expect_text(p->out, "RUN     STARTED              TOOK  ENDING    COMMIT    CAUSE\n"
                        "logs/a  2026-01-05 10:11        -  unknown   0123456+\n"
                        "logs/c  -                       -  unknown   -\n"
                        "logs/b  -                       -  unknown   -\n");
}

static void a_directory_without_runs_says_so(void **state)
{
    process *p = RUN(.argv = QUIETLOG("runs"));
    expect_exit(p, 1);
    expect_contains(p->err, "cannot list the runs in quietlog-logs");

    make_folder("empty");
    p = RUN(.argv = QUIETLOG("runs", "empty", "--json"));
    expect_exit(p, 0);
    expect_text(p->out, "[]\n");
    expect_contains(p->err, "there is no run in empty");

    run_named("one", "true");
    expect_contains(RUN(.argv = QUIETLOG("runs", FOLDER))->err, "is one run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(past_and_live_runs_are_listed_once_with_the_newest_first),
        TEST(the_first_column_names_the_run),
        TEST(a_name_stands_for_its_newest_run),
        TEST(the_table_fits_a_terminal_and_shows_text_as_text),
        TEST(folders_of_earlier_releases_give_what_they_know),
        TEST(a_directory_without_runs_says_so),
    };
    return RUN_TESTS(tests);
}

/* The commands read gzip files as they read plain ones. */
#include "cli/live.h"

static void write_logs(void)
{
    write_file("log", formatted("%s%s\nlast", numbered("WARNING:loader:image ", 30000, " has no labels\n"),
                                repeated("long ", 100000)));
    said_by(SHELL("{ head -c 1000 log | gzip; gzip </dev/null; tail -c +1001 log | gzip; } >log.gz"));
}

static void filter_and_suggest_give_the_same(void **state)
{
    write_logs();
    bytes plain = said_by(QUIETLOG("filter", "--drop", "image 1", "log", "log"));
    expect_contains(plain, "image 29999 has");
    expect_bytes(said_by(QUIETLOG("filter", "--drop", "image 1", "log.gz", "log")), plain);
    expect_bytes(RUN(.argv = QUIETLOG("filter", "--drop", "image 1", "log", "-"), .input = read_file("log.gz"))->out,
                 plain);
    plain = said_by(QUIETLOG("filter", "--auto", "log"));
    expect_contains(plain, "\nlast");
    expect_bytes(said_by(QUIETLOG("filter", "--auto", "log.gz")), plain);
    expect_bytes(said_by(QUIETLOG("suggest", "log.gz")), said_by(QUIETLOG("suggest", "log")));
}

static void show_gives_the_same(void **state)
{
    write_logs();
    said_by(SHELL("mkdir plain packed; touch plain/run.json packed/run.json; "
                  "cp log plain/a.log.1.gz; cp log.gz packed/a.log.1.gz"));
    expect_bytes(said_by(QUIETLOG("show", "packed")), said_by(QUIETLOG("show", "plain")));
}

static void a_pipe_stays_prompt(void **state)
{
    process *p = START(.argv = QUIETLOG("filter"));
    send_text(p, "\n");
    await_out(p, "\n");
    const char *script = "{ printf '\\37'; sleep 0.1; echo one | gzip | tail -c +2; read go; } | %s filter";
    p = START(.argv = SHELL(formatted(script, command_path())));
    await_out(p, "one\n");
    expect_exit(finish(p), 0);
}

static void damage_is_named_after_what_could_be_read(void **state)
{
    const char *const kinds[][2] = {{"head -c -20 log.gz", "its gzip data is truncated"},
                                    {"head -c -8 log.gz; echo 12345678", "its gzip data is corrupt"}};
    write_logs();
    write_file("run/run.json", "{}");
    for (size_t i = 0; i < COUNT(kinds); i++) {
        write_bytes("run/bad.gz", said_by(SHELL(kinds[i][0])));
        process *readers[] = {RUN(.argv = QUIETLOG("filter", "run/bad.gz")), RUN(.argv = QUIETLOG("show", "run"))};
        for (size_t k = 0; k < COUNT(readers); k++) {
            expect_exit(readers[k], 1);
            expect_times(readers[k]->err, formatted("bad.gz: %s\n", kinds[i][1]), 1);
            expect_contains(readers[k]->out, "image 29999 has");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(filter_and_suggest_give_the_same),
        TEST(show_gives_the_same),
        TEST(a_pipe_stays_prompt),
        TEST(damage_is_named_after_what_could_be_read),
    };
    return RUN_TESTS(tests);
}

/* Who printed a line: from=, QUIETLOG_BLAME, and the functions of quietlog.h. */
#include "preload/common.h"

#include "base/version.h"

static void from_takes_only_that_librarys_lines(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out host\n", "library by write\n", "library printf by printf\n",
                                           "printf host again\n"),
                               .rules = "drop * from=libchat*.so");
    expect_run(p, "host\nhost again\n", "");
}

static void from_names_the_program_too(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out host\n", "printf host\n", "library printf library\n"),
                               .rules = "drop * from=act");
    expect_run(p, "library\n", "");
}

static void from_looks_past_the_cxx_library(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("iostreams", "cerr"),
                               .rules = "drop \"noise\" from=iostreams\ndrop * from=libstdc*");
    expect_run(p, "", "wanted 1\nwanted 3\n");
}

static void a_librarys_fragment_does_not_take_the_hosts_line(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("library printf 1, 2, ", "printf the host's line\n"),
                               .rules = "drop * from=libchatty.so");
    expect_run(p, "the host's line\n", "");
}

static void from_works_in_a_constructor(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("dependent"), .env = ENV("CHATTY_GREETS=1"),
                               .rules = "redirect * from=libchatty.so to=chatty.log");
    expect_run(p, "", "");
    expect_contains(read_file(FOLDER "chatty.log"), "wanted at load\n");
}

static void blame_puts_the_printer_before_each_line(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("out one\ntwo\n", "library printf three\n", "printf noise\n"),
                               .env = ENV("QUIETLOG_BLAME=1"), .rules = NOISE);
    expect_exit(p, 0);
    expect_match(p->out, "^.?act.* one\n.?act.* two\n.?libchatty.so.* three\n$");
}

static void blame_leaves_data_alone(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("open 1 data", "out value\n", "printf more\n"), .env = ENV("QUIETLOG_BLAME=1"));
    expect_exit(p, 0);
    expect_file("data", "value\nmore\n");
}

static void the_library_tells_its_version(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("api version"));
    expect_run(p, QL_VERSION "\n", "");
}

static void a_given_thread_name_holds_until_it_is_withdrawn(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "name system", "api name a-name-longer-than-the-systems",
                                           "out given\n", "api name", "out withdrawn\n", "}", "join", "threads 1 {",
                                           "out heir\n", "}", "join"),
                               .rules = "redirect \"given|withdrawn\" to={thread}.log\ndrop * thread=a-name*");
    expect_run(p, "heir\n", "");
    expect_file(FOLDER "a-name-longer-than-the-systems.log", "given\n");
    expect_file(FOLDER "system.log", "withdrawn\n");
}

static void the_functions_are_harmless_when_the_library_is_off(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT("api name x", "out noise", "api flush"), .env = ENV("QUIETLOG=0"), .rules = NOISE);
    expect_run(p, "noise", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(from_takes_only_that_librarys_lines),
        TEST(from_names_the_program_too),
        TEST(from_looks_past_the_cxx_library),
        TEST(a_librarys_fragment_does_not_take_the_hosts_line),
        TEST(from_works_in_a_constructor),
        TEST(blame_puts_the_printer_before_each_line),
        TEST(blame_leaves_data_alone),
        TEST(the_library_tells_its_version),
        TEST(a_given_thread_name_holds_until_it_is_withdrawn),
        TEST(the_functions_are_harmless_when_the_library_is_off),
    };
    return RUN_TESTS(tests);
}

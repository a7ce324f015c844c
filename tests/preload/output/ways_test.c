/* Every way to print is filtered, and what shows is what the host prints without the library. */
#include "preload/common.h"

static void expect_only_the_noise_to_go(const char *const *host, wiring kind)
{
    process *bare = RUN(.argv = host, .wiring = kind);
    expect_exit(bare, 0);
    expect_contains(bare->out, "noise");
    expect_times(bare->out, "wanted", 2);
    process *p = RUN_PRELOADED(.argv = host, .env = ENV("QUIETLOG_NOTES=0"), .rules = NOISE, .wiring = kind);
    expect_exit(p, 0);
    expect_bytes(p->out, lines_where(bare->out, "noise", false));
}

static void noise_is_hidden(void **state)
{
    const char *way = *state;
    bool needs_file = strcmp(way, "copy_file_range") == 0;
    expect_only_the_noise_to_go(HOST("ways", way), needs_file ? IN_ONE_FILE : ON_ONE_PIPE);
    expect_only_the_noise_to_go(HOST("ways", way, "threaded"), needs_file ? IN_ONE_FILE : ON_ONE_PIPE);
    if (!needs_file && strcmp(way, "splice") != 0)
        expect_only_the_noise_to_go(HOST("ways", way), ON_PTY);
}

static void noise_from_a_cxx_stream_is_hidden(void **state)
{
    expect_only_the_noise_to_go(HOST("iostreams", *state), IN_ONE_FILE);
    expect_only_the_noise_to_go(HOST("iostreams", *state), ON_PTY);
}

static void a_dependencys_constructor_and_destructor_are_filtered(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("dependent"), .env = ENV("CHATTY_GREETS=1"), .rules = NOISE);
    expect_run(p, "main\n", "wanted at load\nwanted at unload\n");
}

static void a_library_loaded_later_is_filtered(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("library main\n"), .env = ENV("CHATTY_GREETS=1"), .rules = NOISE);
    expect_run(p, "main\n", "wanted at load\nwanted at unload\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_dependencys_constructor_and_destructor_are_filtered),
        TEST(a_library_loaded_later_is_filtered),
#define WAY(name, statement) CASE(noise_is_hidden, #name, #name),
#include "hosts/ways.h"
        CASE(noise_from_a_cxx_stream_is_hidden, "cout", "cout"),
        CASE(noise_from_a_cxx_stream_is_hidden, "cerr", "cerr"),
        CASE(noise_from_a_cxx_stream_is_hidden, "clog", "clog"),
        CASE(noise_from_a_cxx_stream_is_hidden, "wcout", "wcout"),
        CASE(noise_from_a_cxx_stream_is_hidden, "unsynced", "unsynced"),
    };
    return RUN_TESTS(tests);
}

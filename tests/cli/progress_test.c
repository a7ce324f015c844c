/* The progress line of the commands that read a log. */
#include "preload/common.h"

#include <string.h>

#define ERASURE "\r\033[K"

/* The first part overfills the pipe, so the command is reading when the pause begins, however slow the machine is. */
#define SLOW_INPUT "(yes 'step 1' | head -c 300000; sleep 1.2; echo 'KeyError: 1') | "

static bytes screen_of(const char *script)
{
    process *p = RUN(.argv = ARGS("sh", "-c", script, command_path()), .wiring = ON_PTY);
    expect_exit(p, 0);
    return p->out;
}

static void slow_input_gets_a_line_that_is_erased_before_the_answer(void **state)
{
    bytes screen = screen_of(formatted(SLOW_INPUT "\"$0\" %s", (const char *)*state));
    expect_contains(screen, "\rquietlog: 0.3 MB read");
    expect_times(screen, "\033[K\r" ERASURE, 1);
    const char *erasure = strstr(screen.data, ERASURE);
    assert_null(memchr(screen.data, '\n', (size_t)(erasure - screen.data)));
    expect_lacks(bytes_of(erasure), "MB read");
}

static void an_error_erases_the_line(void **state)
{
    (void)state;
    expect_contains(screen_of(SLOW_INPUT "\"$0\" suggest - none; true"), ERASURE "quietlog: cannot read none");
}

/* The file is one hole, which takes no room and is too long for any machine to read in a second. */
static void a_file_gets_its_percentage(void **state)
{
    (void)state;
    expect_exit(RUN(.argv = ARGS("truncate", "-s", "500GB", "log")), 0);
    await_out(START(.argv = QUIETLOG("suggest", "log"), .wiring = ON_PTY), "% of 500000 MB: log\033[K\r");
}

static void a_note_of_filter_erases_the_line(void **state)
{
    (void)state;
    bytes screen = screen_of("(yes 'step 1' | head -c 300000; sleep 1.2; yes 'WARNING: x' | head -n 50) | "
                             "\"$0\" filter --auto >out");
    expect_contains(screen,
                    "\rquietlog: 0.3 MB read: stdin\033[K\r" ERASURE "quietlog: folded 10 repeats so far: WARNING: x");
}

static void there_is_no_line(void **state)
{
    expect_lacks(screen_of(formatted(SLOW_INPUT "\"$0\" %s", (const char *)*state)), "\033[K");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(slow_input_gets_a_line_that_is_erased_before_the_answer, "filter", "filter >out"),
        CASE(slow_input_gets_a_line_that_is_erased_before_the_answer, "suggest", "suggest"),
        CASE(slow_input_gets_a_line_that_is_erased_before_the_answer, "why", "why -"),
        TEST(an_error_erases_the_line),
        TEST(a_file_gets_its_percentage),
        TEST(a_note_of_filter_erases_the_line),
        CASE(there_is_no_line, "where stderr is a file", "why - >out 2>err; cat err"),
        CASE(there_is_no_line, "where filter prints to the terminal", "filter"),
        CASE(there_is_no_line, "where filter prints to a pipe", "filter | tail -n 1"),
    };
    return RUN_TESTS(tests);
}

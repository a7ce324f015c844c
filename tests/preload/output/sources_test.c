/* Text from two sources is never judged as one line, and the tail of a full buffer stays with that buffer. */
#include "preload/common.h"

/* A way to print, and the step that flushes it. */
static const char *const sources[][2] = {
    {"out", "sleep 0"}, {"printf", "fflush"}, {"file 2", "sleep 0"},
    {"err", "sleep 0"}, {"file 3", "file 3"}, {"file 4", "file 4"},
};

static void expect_of_each_pair(const char *const *start, const char *first, const char *second, const char *shown)
{
    for (size_t a = 0; a < COUNT(sources); a++) {
        for (size_t b = 0; b < COUNT(sources); b++) {
            const char *const *steps = ARGS(formatted("%s %s", sources[a][0], first), sources[a][1],
                                            formatted("%s %s", sources[b][0], second), sources[b][1]);
            if (a != b)
                expect_run(RUN_IN_NO_TIME(.argv = acting(joined(start, steps)), .rules = NOISE, .wiring = ON_ONE_PIPE),
                           shown, "");
        }
    }
}

static void one_sources_noise_does_not_take_anothers_fragment(void **state)
{
    expect_of_each_pair(*state, "wanted ", "noise\n", "wanted ");
}

static void one_sources_fragment_of_noise_does_not_take_anothers_line(void **state)
{
    expect_of_each_pair(*state, "noise ", "wanted\n", "wanted\n");
}

static void a_line_that_two_sources_make_keeps_its_order(void **state)
{
    expect_of_each_pair(*state, "noi", "se\n", "noise\n");
}

static void a_long_line_of_noise_ends_where_another_source_ends_it(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT(formatted("out noise %s", repeated("x", 9000)), "printf .\n", "fflush",
                                            "out wanted\n"),
                                .rules = NOISE);
    expect_run(p, ".\nwanted\n", "");
}

static void a_tail_stays_with_its_buffer(void **state)
{
    const char *const *ways = *state;
    process *p =
        RUN_IN_NO_TIME(.argv = acting(joined(ways + 3, ARGS("repeat 2000 {", formatted("%s wanted %%i\n", ways[0]),
                                                            formatted("%s noise\n", ways[1]), ways[2], "}"))),
                       .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, numbered("wanted ", 2000, "\n"), "");
}

static void more_files_than_have_writers_lose_nothing(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("repeat 30 {", "file %i wanted ", "file %i", "out noise\n", "}"),
                                .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, repeated("wanted ", 30), "");
}

static void a_direct_write_costs_a_kept_line_nothing(void **state)
{
    const char *const *ends = *state;
    const char *block = repeated("x", 4200);
    process *p =
        RUN_IN_NO_TIME(.argv = acting(joined(ends + 2, ARGS(formatted("fputs %s %s", ends[0], block), "out direct\n",
                                                            formatted("printf %s\n", ends[1])))),
                       .rules = "keep \"wanted\"\n" NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, formatted("direct\n%s %s%s\n", ends[0], block, ends[1]), "");
}

static void a_line_that_a_direct_write_passes_is_whole_in_its_file(void **state)
{
    const char *const *rules_and_file = *state;
    const char *block = repeated("x", 4200);
    RUN_IN_NO_TIME(.argv = ACT(formatted("fputs first %s", block), "out direct\n", "printf end\n"),
                   .rules = rules_and_file[0], .wiring = ON_ONE_PIPE);
    expect_text(read_files(rules_and_file[1]), formatted("first %send\n", block));
}

static void a_flushed_fragment_stays_ahead_though_a_full_buffer_continues_it(void **state)
{
    const char *const *steps =
        ARGS("printf first ", "fflush", formatted("fputs %sy", repeated("x", 4096)), "out second\n");
    process *p = RUN_IN_NO_TIME(.argv = acting(joined(*state, steps)));
    expect_run(p, formatted("first %ssecond\ny", repeated("x", 4096)), "");
}

static void threads_are_distinguished_where_stdio_takes_no_lock(void **state)
{
    process *p = RUN_PRELOADED(.argv = ACT("ownlock", "fputs wan", "threads 1 {", "fputs noi", "fputs se\n", "}",
                                           "join", "fputs ted\n"),
                               .rules = NOISE);
    expect_run(p, "wanted\n", "");
}

static void a_files_block_does_not_take_another_threads_line(void **state)
{
    process *p =
        RUN_IN_NO_TIME(.argv = ACT("file 3 noise\n", "file 3", "threads 1 {", "file 3 wanted\n", "file 3", "}", "join"),
                       .rules = "drop \"noise\" lines=1");
    expect_run(p, "wanted\n", "");
}

static void a_forks_copy_of_the_buffer_does_not_join_threads(void **state)
{
    need_native("it fails when the child of a threaded process starts a thread");
    process *p = RUN_PRELOADED(.argv = ACT("threads 1 {", "printf wanted ", "}", "join", "printf noise\n", "fork {",
                                           "end 0", "}", "wait", "end 0 _exit"),
                               .rules = NOISE);
    expect_run(p, "wanted ", "");
}

static void pythons_buffer_is_distinguished_from_os_write(void **state)
{
    const char *const *script_and_shown = *state;
    need_native("it starts another program");
    const char *script = formatted("import os\n%s", script_and_shown[0]);
    process *p =
        RUN_IN_NO_TIME(.argv = ARGS(need_program("python3"), "-c", script), .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, script_and_shown[1], "");
}

/* 8 KiB, as from a full buffer of the host's own. */
static const char *full_buffer_ending_in(const char *tail)
{
    return formatted("out %s%s", repeated("\n", 8192 - strlen(tail)), tail);
}

static void a_write_past_the_hosts_own_buffer_loses_nothing(void **state)
{
    const char *const *texts = *state;
    process *p = RUN_IN_NO_TIME(.argv = ACT(full_buffer_ending_in(texts[0]), formatted("out %s\n", texts[1])),
                                .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_times(p->out, "wanted", 1);
}

static void full_buffers_from_several_threads_are_joined(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 1 {", full_buffer_ending_in("some "), "}", "join", "err aside\n",
                                            formatted("out noise%s", repeated("\n", 8187))),
                                .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, formatted("%saside\n%s", repeated("\n", 8187), repeated("\n", 8186)), "");
}

static void a_fragment_behind_another_threads_tail_is_joined_to_its_rest(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("threads 1 {", full_buffer_ending_in("wan"), "}", "join", "out ted\nnoi",
                                            "out se\n"),
                                .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, formatted("%swanted\n", repeated("\n", 8189)), "");
}

static void what_only_looks_like_a_tail_stays_ahead_on_its_stream(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT(full_buffer_ending_in("first "), "printf second\n"), .wiring = ON_ONE_PIPE);
    expect_contains(p->out, "\nfirst second\n");
}

static void a_block_ends_where_its_thread_turns_to_another_source(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = acting(joined(*state, ARGS("out first\n", "printf noise\n", "fflush",
                                                                   "out its detail\n", "printf wanted\n"))),
                                .rules = "drop \"noise\" lines=1");
    expect_run(p, "first\nits detail\nwanted\n", "");
}

#define CUT_NOISE "act 'err noise ' 'printf other\n' fflush 'err wanted\n'"

static void a_line_that_shows_for_one_part_is_not_hidden_by_the_next_judge(void **state)
{
    need_native("it starts another program");
    const char *const *argv = *state ? QUIETLOG("run", "--relay", "--", "sh", "-c", formatted("%s 2>&1", CUT_NOISE))
                                     : SHELL(formatted("%s 2>&1 | tee copy", CUT_NOISE));
    process *p = RUN_PRELOADED(.argv = argv, .env = ENV(path_with_hosts()), .rules = NOISE, .wiring = ON_ONE_PIPE);
    expect_run(p, "other\nnoise wanted\n", "");
}

static void a_fragment_is_not_hidden_with_the_next_line_by_the_next_judge(void **state)
{
    need_native("it starts another program");
    process *p = RUN_PRELOADED(.argv = SHELL("act 'out loss 0.41 ' 'err kept noise\n' 2>&1 | { sleep 0.3; tee copy; }"),
                               .env = ENV(path_with_hosts(), "QUIETLOG_STREAMS=all"), .rules = NOISE "keep \"^kept\"",
                               .wiring = ON_ONE_PIPE);
    expect_run(p, "loss 0.41 kept noise\n", "");
}

static void held_text_stays_ahead_of_another_processes_data(void **state)
{
    const char *block = repeated("x", 4200);
    process *p = RUN_IN_NO_TIME(.argv = ACT("fork {", "await 0", "out %0\n", "}", formatted("fputs first %s", block),
                                            "cue 0", "wait", "printf end\n", "fflush", "out last\n"));
    expect_contains(p->out, formatted("first %send\nlast\n", block));
}

static void a_moved_start_does_not_take_a_later_message_along(void **state)
{
    process *p = RUN_IN_NO_TIME(.argv = ACT("err noise ", "printf other\n", "fflush", "err wanted\n"),
                                .rules = "redirect \"noise\" to=noise.log", .wiring = ON_ONE_PIPE);
    expect_run(p, "other\nnoise wanted\n", "");
}

static void held_text_goes_out_before_its_log_turns_to_data(void **state)
{
    RUN_IN_NO_TIME(.argv = ACT("open 1 log", "dup 1 2", "dup 2 7", "out checking ", "open 2 /dev/null", "out ok\n",
                               "dup 7 2", "out noise ", "open 2 /dev/null", "out \n", "dup 7 2", "out wanted\n"),
                   .rules = NOISE);
    expect_file("log", "checking ok\n\nwanted\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(one_sources_noise_does_not_take_anothers_fragment, "one thread", ARGS("sleep 0")),
        CASE(one_sources_noise_does_not_take_anothers_fragment, "threads", ARGS(THREADED)),
        CASE(one_sources_fragment_of_noise_does_not_take_anothers_line, "one thread", ARGS("sleep 0")),
        CASE(a_line_that_two_sources_make_keeps_its_order, "threads", ARGS(THREADED)),
        TEST(a_long_line_of_noise_ends_where_another_source_ends_it),
        CASE(a_tail_stays_with_its_buffer, "stdout's, beside a FILE", ARGS("printf", "file 3", "file 3")),
        CASE(a_tail_stays_with_its_buffer, "a share's, beside a FILE", ARGS("printf", "file 3", "file 3", THREADED)),
        CASE(a_tail_stays_with_its_buffer, "a FILE's, beside stdout", ARGS("file 3", "printf", "fflush")),
        CASE(a_tail_stays_with_its_buffer, "a FILE's, beside another that fills", ARGS("file 3", "file 4", "sleep 0")),
        CASE(a_tail_stays_with_its_buffer, "a FILE's, beside write", ARGS("file 3", "out", "sleep 0")),
        TEST(more_files_than_have_writers_lose_nothing),
        CASE(a_direct_write_costs_a_kept_line_nothing, "kept by its start", ARGS("wanted", "noise")),
        CASE(a_direct_write_costs_a_kept_line_nothing, "kept by its end", ARGS("noise", "wanted")),
        CASE(a_direct_write_costs_a_kept_line_nothing, "threads", ARGS("wanted", "noise", THREADED)),
        CASE(a_line_that_a_direct_write_passes_is_whole_in_its_file, "moved", ARGS("redirect \"first\"", THREAD_FILES)),
        CASE(a_line_that_a_direct_write_passes_is_whole_in_its_file, "copied",
             ARGS("copy \"first\" to=copy.log", FOLDER "copy.log")),
        CASE(a_flushed_fragment_stays_ahead_though_a_full_buffer_continues_it, "one thread", ARGS("sleep 0")),
        CASE(a_flushed_fragment_stays_ahead_though_a_full_buffer_continues_it, "threads", ARGS(THREADED)),
        TEST(threads_are_distinguished_where_stdio_takes_no_lock),
        TEST(a_files_block_does_not_take_another_threads_line),
        CASE(a_write_past_the_hosts_own_buffer_loses_nothing, "noise goes past", ARGS("wanted", "noise")),
        CASE(a_write_past_the_hosts_own_buffer_loses_nothing, "the tail is noise", ARGS("noise", "wanted")),
        TEST(full_buffers_from_several_threads_are_joined),
        TEST(a_fragment_behind_another_threads_tail_is_joined_to_its_rest),
        TEST(what_only_looks_like_a_tail_stays_ahead_on_its_stream),
        TEST(a_forks_copy_of_the_buffer_does_not_join_threads),
        CASE(pythons_buffer_is_distinguished_from_os_write, "a label, then noise",
             ARGS("print('wanted ', end='', flush=True); os.write(1, b'noise\\n')", "wanted noise\n")),
        CASE(pythons_buffer_is_distinguished_from_os_write, "noise by os.write",
             ARGS("os.write(1, b'some '); os.write(1, b'noise\\n')", "")),
        CASE(pythons_buffer_is_distinguished_from_os_write, "noise by flushes",
             ARGS("print('some ', end='', flush=True); print('noise', flush=True)", "")),
        CASE(pythons_buffer_is_distinguished_from_os_write, "noise by full buffers",
             ARGS("for i in range(5000): print('noise %d' % i)", "")),
        CASE(a_block_ends_where_its_thread_turns_to_another_source, "one thread", ARGS("sleep 0")),
        CASE(a_block_ends_where_its_thread_turns_to_another_source, "threads", ARGS(THREADED)),
        CASE(a_line_that_shows_for_one_part_is_not_hidden_by_the_next_judge, "tee", NULL),
        CASE(a_line_that_shows_for_one_part_is_not_hidden_by_the_next_judge, "the relay", "--relay"),
        TEST(a_fragment_is_not_hidden_with_the_next_line_by_the_next_judge),
        TEST(held_text_stays_ahead_of_another_processes_data),
        TEST(a_moved_start_does_not_take_a_later_message_along),
        TEST(held_text_goes_out_before_its_log_turns_to_data),
    };
    return RUN_TESTS(tests);
}

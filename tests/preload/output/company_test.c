/* Other libraries, other C libraries, and processes with special rights or limits. */
#include "preload/common.h"

#include <sys/statvfs.h>

static const char *system_library(const char *name)
{
    need_native("it needs one of this machine's libraries");
    listing found = list_files(formatted("/usr/lib/*-linux-gnu/%s", name));
    found = found.count ? found : list_files(formatted("/usr/lib64/%s", name));
    if (!found.count)
        skip_because("%s is not installed", name);
    if (RUN(.argv = HOST("hello"), .preload = found.paths[0])->status)
        skip_because("%s does not work with the hosts' C library", name);
    return found.paths[0];
}

static void expect_the_job_done(const char *preload)
{
    process *p = RUN(.argv = ACT("threads 2 {", "printf noise\n", "err in ", "err pieces\n", "printf moved\n", "}",
                                 "join", "fork {", "out noise\n", "out child", "}", "wait"),
                     .preload = with_still_clock(preload), .rules = NOISE "redirect \"moved\"\ncopy \"child\"");
    expect_run(p, "child", "in pieces\nin pieces\n");
    expect_text(read_files(THREAD_FILES), "moved\nmoved\n");
    expect_times(read_file(FOLDER "summary.log"), "child", 1);
}

static void another_allocator_may_come_first(void **state)
{
    expect_the_job_done(formatted("%s:%s", system_library(*state), library_path()));
}

static void another_allocator_may_come_second(void **state)
{
    expect_the_job_done(formatted("%s:%s", library_path(), system_library(*state)));
}

static void the_library_may_be_listed_twice(void **state)
{
    expect_the_job_done(formatted("%s:%s", library_path(), library_path()));
}

static void two_copies_of_the_library_count_a_line_once(void **state)
{
    write_bytes("libcopy.so", read_file(library_path()));
    process *p = RUN(.argv = ACT("repeat 3 {", "out flood %i\n", "printf buffered %i\n", "}"),
                     .preload = formatted("%s:%s", library_path(), scratch_path("libcopy.so")),
                     .rules = "every 2 \"flood\"\nevery 2 \"buffered\"");
    expect_run(p, "flood 0\nflood 2\nbuffered 0\nbuffered 2\n", "");
}

static void the_library_may_be_loaded_and_unloaded(void **state)
{
    process *p = RUN(.argv = HOST("loader", library_path()));
    expect_run(p, "", "noise\nbegun\nloaded\nunloaded\n");
}

static void printing_leaves_the_hosts_dlerror_alone(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("loader", library_path()), .rules = NOISE);
    expect_run(p, "", "begun\nloaded\nunloaded\n");
}

static const char *hello_built_with(const char *compiler, const char *flag)
{
    need_native("it builds a program for this machine");
    if (RUN(.argv = ARGS(need_program(compiler), flag, source_path("tests/hosts/hello.c"), "-o", "hello"))->status ||
        RUN(.argv = ARGS("./hello"))->status)
        skip_because("%s %s makes no program that runs here", compiler, flag);
    return scratch_path("hello");
}

static void a_sanitized_host_starts_and_is_filtered(void **state)
{
    process *p = RUN_PRELOADED(.argv = ARGS(hello_built_with(*state, "-fsanitize=address")), .rules = NOISE);
    expect_run(p, "", "hello there\n");
}

static void a_musl_child_still_runs(void **state)
{
    const char *hello = hello_built_with("musl-gcc", "-O");
    process *p = RUN_PRELOADED(.argv = ACT(formatted("system %s", hello), "out noise\n"), .rules = NOISE);
    expect_exit(p, 0);
    expect_contains(p->err, "hello there\n");
    expect_text(p->out, "");
}

static void patterns_match_where_executable_memory_is_denied(void **state)
{
    process *p =
        RUN_PRELOADED(.argv = ACT(formatted("noexec %s", (char *)*state), "repeat 3000 {", "out step %i of many\n", "}",
                                  "printf step 1 of many\n", "out step x of many\n"),
                      .rules = "drop \"^step \\d+ of (many|few)$\"");
    expect_run(p, "step x of many\n", "");
}

static void a_host_that_gives_up_root_is_still_filtered(void **state)
{
    need_root();
    process *p =
        RUN_PRELOADED(.argv = ACT("out flood\n", "out held ", "user 54321", "out line\n", "out flood\n", "out noise\n"),
                      .rules = NOISE "once \"flood\"");
    expect_run(p, "flood\nheld line\n", "");
}

/* The loader ignores LD_PRELOAD in such a process, so the host is linked to the library instead. */
static void a_set_uid_process_reads_no_setting(void **state)
{
    need_root();
    need_native("it builds a program for this machine");
    struct statvfs mount;
    if (statvfs(".", &mount) || (mount.f_flag & ST_NOSUID))
        skip_because("the scratch folder is mounted nosuid");
    write_bytes("libquietlog.so", read_file(library_path()));
    expect_exit(RUN(.argv = ARGS(need_program("cc"), source_path("tests/hosts/hello.c"), "-o", "hello", "-L.",
                                 "-Wl,--no-as-needed", "-lquietlog", formatted("-Wl,-rpath,%s", scratch_path("")))),
                0);
    const char *const *env = ENV("QUIETLOG_INLINE=" NOISE "redirect \"hello\"", "QUIETLOG_DIR=open/logs");
    process *p = RUN(.argv = ARGS("./hello"), .env = ENV(env[0], "QUIETLOG_DIR=0"));
    expect_run(p, "", "");

    make_folder("open");
    assert_true(!chmod("open", 0777) && !chown("hello", 54321, 54321) && !chmod("hello", 04755));
    p = RUN(.argv = ARGS("./hello"), .env = env);
    expect_exit(p, 0);
    expect_text(p->err, "noise\nhello there\n");
    expect_files("open/*", 0);
}

static void a_host_that_needs_only_libc_may_print_in_fragments(void **state)
{
    process *p = RUN_PRELOADED(.argv = HOST("hello"), .rules = NOISE);
    expect_run(p, "", "hello there\n");
}

static void a_fragment_shows_where_no_thread_can_be_started(void **state)
{
    need_native("it needs threads of its own");
    const char *const *unprivileged = geteuid() ? ACT("rlimit threads 0") : ACT("rlimit threads 0", "user 54321");
    process *p = START_PRELOADED(.argv = joined(unprivileged, ARGS("out noise\n", "out Loading", "sleep forever")),
                                 .rules = NOISE);
    await_out(p, "Loading");
    expect_text(p->out, "Loading");
}

static void a_host_with_no_memory_left_keeps_its_lines(void **state)
{
    need_native("the memory is the emulator's");
    process *p = RUN_PRELOADED(.argv = ACT("rlimit memory 0", "out wanted ", "out line\n", "out moved\n"),
                               .rules = "redirect \"moved\"");
    expect_exit(p, 0);
    expect_text(bytes_of(formatted("%s%s", p->out.data, read_files(THREAD_FILES).data)), "wanted line\nmoved\n");
}

static void the_job_is_done_without_proc(void **state)
{
    process *p = START_PRELOADED(.argv = ACT("tmpfs 4 /proc", "out noise\nmoved\n", "fork {", "out noise\nLoading",
                                             "read", "}", "wait"),
                                 .rules = NOISE "redirect \"moved\"");
    await_out(p, "Loading");
    send_text(p, "\n");
    finish(p);
    expect_run(p, "Loading", "");
    expect_file(THREAD_FILES, "moved\n");
}

static void forking_beside_jemalloc_and_partial_lines_does_not_deadlock(void **state)
{
    process *p = RUN(.argv = HOST("storm", "fork_and_end_threads"),
                     .preload = formatted("%s:%s", library_path(), system_library("libjemalloc.so.2")));
    expect_exit(p, 0);
    expect_text(p->out, "end\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_library_may_be_listed_twice),
        TEST(two_copies_of_the_library_count_a_line_once),
        TEST(the_library_may_be_loaded_and_unloaded),
        TEST(printing_leaves_the_hosts_dlerror_alone),
        TEST(a_musl_child_still_runs),
        TEST(a_host_that_gives_up_root_is_still_filtered),
        TEST(a_set_uid_process_reads_no_setting),
        TEST(a_host_that_needs_only_libc_may_print_in_fragments),
        TEST(a_fragment_shows_where_no_thread_can_be_started),
        TEST(a_host_with_no_memory_left_keeps_its_lines),
        TEST(the_job_is_done_without_proc),
        TEST(forking_beside_jemalloc_and_partial_lines_does_not_deadlock),
        CASE(another_allocator_may_come_first, "jemalloc", "libjemalloc.so.2"),
        CASE(another_allocator_may_come_first, "tcmalloc", "libtcmalloc_minimal.so.4"),
        CASE(another_allocator_may_come_second, "jemalloc", "libjemalloc.so.2"),
        CASE(another_allocator_may_come_second, "tcmalloc", "libtcmalloc_minimal.so.4"),
        CASE(a_sanitized_host_starts_and_is_filtered, "gcc", "gcc"),
        CASE(a_sanitized_host_starts_and_is_filtered, "clang", "clang"),
        CASE(patterns_match_where_executable_memory_is_denied, "prctl", "prctl"),
        CASE(patterns_match_where_executable_memory_is_denied, "seccomp", "seccomp"),
    };
    return RUN_TESTS(tests);
}

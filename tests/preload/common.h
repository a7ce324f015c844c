/* What the tests of the preload share. Most run the host `act`, whose steps tests/hosts/act/main.c explains. */
#ifndef TESTS_PRELOAD_COMMON_H
#define TESTS_PRELOAD_COMMON_H

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/support.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define NOISE "drop \"noise\" name=noise\n"
#define FOLDER "quietlog-logs/latest/"
#define THREAD_FILES FOLDER "*.[0-9]*.[0-9]*.log"

#define ACT(...) acting(ARGS(__VA_ARGS__))

#define THREADED "threads 1 {", "}", "join"

/* Two threads that live on take turns, as a pool's do. */
#define IN_TURNS(first, second, third) \
    ACT("threads 1 {", "await 0", second, "cue 1", "sleep forever", "}", first, "cue 0", "await 1", third, "end 0")

/* One test for each row of a table, which it finds in its state. */
#define CASE(function, label, row)                                                  \
    {                                                                               \
#function ": " label, function, enter_scratch, leave_scratch, (void *)(row) \
    }

static inline const char *const *acting(const char *const *steps)
{
    for (const char *const *step = steps; *step; step++) {
        if (matches(copied(*step, strcspn(*step, " ")), "^(exec|spawn|system)$"))
            need_native("it starts another program");
    }
    return joined(HOST("act"), steps);
}

/* For a line in fragments, which would be flushed early if a busy machine made the host wait 100 ms between them. */
static inline const char *with_still_clock(const char *preload)
{
    return formatted("%s:%s", preload, host_path("libstill.so"));
}

#define RUN_IN_NO_TIME(...) RUN(.preload = with_still_clock(library_path()), __VA_ARGS__)

/* For a shell's script: `act` is then on the PATH. */
static inline const char *path_with_hosts(void)
{
    return formatted("PATH=%s:%s", host_path(""), getenv("PATH"));
}

/* It exited with 0, and printed this besides quietlog's own lines. */
#define expect_run(p, out_text, err_text)               \
    do {                                                \
        expect_exit(p, 0);                              \
        expect_text(without_notes((p)->out), out_text); \
        expect_text(without_notes((p)->err), err_text); \
    } while (0)

#define expect_file(pattern, text) expect_text(read_file(only_file(pattern)), text)
#define expect_files(pattern, number) assert_int_equal(list_files(pattern).count, number)

/* The lines that hold `text`, or those that do not. */
static inline bytes lines_where(bytes content, const char *text, bool holds)
{
    char *chosen = scratch_memory(content.length + 1);
    char *end = chosen;
    for (bytes line; next_line(&content, &line);)
        if ((count_of(line, text) > 0) == holds)
            end = mempcpy(end, line.data, line.length);
    return (bytes){chosen, (size_t)(end - chosen)};
}

/* `before` and `after` around each number from 0 up to `count`. */
static inline const char *numbered(const char *before, size_t count, const char *after)
{
    size_t capacity = count * (strlen(before) + strlen(after) + 20) + 1;
    size_t length = 0;
    char *all = scratch_memory(capacity);
    for (size_t i = 0; i < count; i++)
        length += (size_t)snprintf(all + length, capacity - length, "%s%zu%s", before, i, after);
    return all;
}

/* JSON without the blanks between its tokens. */
static inline bytes compact(bytes json)
{
    char *kept = scratch_memory(json.length + 1);
    char *end = kept;
    bool in_string = false, is_escaped = false;
    for (size_t i = 0; i < json.length; i++) {
        char byte = json.data[i];
        in_string ^= byte == '"' && !is_escaped;
        is_escaped = byte == '\\' && !is_escaped;
        if (in_string || (byte != ' ' && byte != '\n'))
            *end++ = byte;
    }
    return (bytes){kept, (size_t)(end - kept)};
}

/* A rule's "matched" or "hidden" in stats.json. */
static inline long counted(const char *rule, const char *field)
{
    bytes stats = compact(read_file(FOLDER "stats.json"));
    return strtol(captured(stats, formatted("\"name\":\"%s\"[^}]*\"%s\":([0-9]+)", rule, field)), NULL, 10);
}

/* Other runs share /dev/shm, so a run's own file is known by who maps it. */
static inline const char *shared_memory_of(const process *p)
{
    return captured(read_file(formatted("/proc/%d/maps", p->pid)), "(/dev/shm/quietlog[^ ]*)$");
}

#endif

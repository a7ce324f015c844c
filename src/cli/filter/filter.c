/* quietlog filter: feeds saved logs or stdin through the library's write path. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/feed.h"
#include "cli/common/flags.h"
#include "cli/common/start.h"
#include "cli/filter/explain.h"
#include "job/destination.h"
#include "lifecycle/exit.h"
#include "lifecycle/fork.h"
#include "output/flush.h"
#include "output/source.h"

enum { EXPLAIN, KINDS, AS_STDERR };

static const struct ql_option filter_options[] = {
    [EXPLAIN] = {"explain", NULL, "filter nothing; prefix each line with what would happen to it, and by\nwhich rule",
                 0},
    [KINDS] = {"kinds", NULL, "filter nothing; prefix each line with what level= and kind= see in it", 0},
    [AS_STDERR] = {"as-stderr", NULL, "treat the input as stderr, for rules with stream= (default: stdout)", 0},
    {0},
};

static const struct ql_option help_overrides[] = {
    {.name = "redirect", .help = "move matching lines to a log file"},
    {.name = "auto",
     .help = "hide most progress bar updates, repeated warnings and copies of one line\nfrom many ranks"},
    {.name = "split",
     .help = "thread, process or rank: move lines that no rule takes to one log file;\nerrors still show"},
    {.name = "hidden", .help = "ignored: the hidden lines are still in the input"},
    {.name = "streams", .help = "ignored: all input is filtered"},
    {.name = "blame", .help = "ignored: a saved log does not say which library printed a line"},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "filter",
    .usage = "[OPTION...] [FILE...]",
    .description = "Prints each FILE (plain or gzip), or stdin, without the lines that the rules hide. The rules\n"
                   "are those that `quietlog run` would use here; `quietlog check` lists them. Flags add rules.\n"
                   "\n"
                   "Exit status: 1 if a file cannot be read or written; 2 for a wrong option or rule.\n",
    .examples = "quietlog filter train.log | less\n"
                "tail -f slurm-1234.out | quietlog filter --once 'UserWarning'\n"
                "quietlog filter --explain train.log | grep -v ^shown\n",
    .options = filter_options,
    .groups = {&ql_rule_flags, &ql_setting_flags},
    .help_overrides = help_overrides,
};

/* Treats any stdout as a regular log file: writes are large, and NUL or a screen switch never stops the filter. */
static ql_fd_class class_of_stdout(enum ql_stream stream)
{
    ql_run_add_stream(STDOUT_FILENO, QL_SERVES_STDOUT);
    ql_fd_class destination = ql_fd_destination(ql_fd_classify(STDOUT_FILENO));
    return destination << QL_FD_FLAG_BITS | QL_FD_LOG | QL_FD_REGULAR | (stream == QL_STDERR ? QL_FD_STDERR : 0);
}

/* Returns 0 or the errno of a failed write. Each file starts on a line of its own. */
static int filter_file(struct ql_reader *reader, ql_fd_class class, bool *is_in_mid_line)
{
    ql_span chunk = ql_next_chunk(reader);
    int error = chunk.length && *is_in_mid_line ? ql_feed(STDOUT_FILENO, class, QL_SPAN("\n"), false) : 0;
    while (chunk.length && !error) {
        *is_in_mid_line = !ql_span_ends(chunk, "\n");
        bool holds_tail = reader->is_regular || ql_is_full_buffer(reader->last_read_length, QL_ANY_READ);
        error = ql_feed(STDOUT_FILENO, class, chunk, holds_tail);
        if (!error)
            chunk = ql_next_chunk(reader);
    }
    return error;
}

/* With a class of 0, as under QUIETLOG=0, the files are copied unfiltered. */
static int filter_files(struct ql_reader *reader, ql_fd_class class)
{
    int error = 0;
    for (bool is_in_mid_line = false; !error && ql_reader_next_file(reader);)
        error = filter_file(reader, class, &is_in_mid_line);
    if (!error)
        error = ql_flush_and_wait(QL_ANY_FD, QL_FLUSH_AT_END);
    ql_progress_clear();
    if (error)
        ql_error("cannot write to stdout: %s", strerror(error));
    ql_process_end((struct ql_exit){0});
    return error ? QL_EXIT_FAILURE : 0;
}

/* Detects `filter log >> log`, which would never end. */
static bool reads_own_output(char *const *paths)
{
    struct stat output;
    struct stat input;
    if (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode))
        return false;
    for (; *paths; paths++) {
        int result = strcmp(*paths, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*paths, &input);
        if (result == 0 && ql_identity_of(&input) == ql_identity_of(&output)) {
            ql_error("%s is also the output; write to another file", strcmp(*paths, "-") == 0 ? "stdin" : *paths);
            return true;
        }
    }
    return false;
}

/* Behind a pipe there may be a pager. Some shells make their pipes of sockets. */
static bool may_reach_terminal(int fd)
{
    struct stat status;
    return isatty(fd) || fstat(fd, &status) != 0 || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

int ql_filter_command(char **arguments)
{
    bool given[AS_STDERR + 1] = {false};
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;)
        given[option] = true;
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0) {
        ql_error("cannot write to stdout: %s", strerror(errno));
        return QL_EXIT_FAILURE;
    }
    ql_traits.reads_saved_log = true;
    enum ql_start_result started = ql_start_run(QL_START_UNSHARED, (const char *const[]){"quietlog", "filter", NULL});
    if (started == QL_NOT_STARTED)
        return QL_EXIT_USAGE;
    static struct ql_reader reader;
    reader = ql_reader_of(options.operands);
    reader.hides_progress = may_reach_terminal(STDOUT_FILENO);
    if (reads_own_output(reader.paths))
        return QL_EXIT_FAILURE;

    enum ql_stream stream = given[AS_STDERR] ? QL_STDERR : QL_STDOUT;
    int status = 0;
    if (given[EXPLAIN] || given[KINDS]) {
        ql_explain(&reader, stream, (struct ql_columns){given[EXPLAIN], given[KINDS]});
    } else if (started == QL_STARTED) {
        ql_run.settings.blame = false; /* A log does not say who printed it. */
        ql_activate(NULL);
        ql_config_refresh();
        status = filter_files(&reader, class_of_stdout(stream));
    } else {
        status = filter_files(&reader, 0);
    }
    return reader.has_failed ? QL_EXIT_FAILURE : status;
}

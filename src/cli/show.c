/* quietlog show: a run's files merged and labelled, or its counts. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/hash.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/show_counts.h"
#include "cli/show_folder.h"
#include "cli/show_merge.h"

enum { PAUSE_MS = 100, FILES_PER_EXTRA_MS = 10 };

enum { FOLLOW, RANK, THREAD, COUNTS };
static const struct ql_option own_options[] = {
    [FOLLOW] = {"follow", NULL, "go on with new lines and new files", 'f'},
    [RANK] = {"rank", "LIST", "only these ranks, as in 0,2-3", 0},
    [THREAD] = {"thread", "THREAD", "only this thread: its id, or its name (a glob) in jsonl files", 0},
    [COUNTS] = {"counts", NULL, "print how many lines each rule matched and hid, also while the run goes on", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "show",
    .usage = "[OPTION...] [RUN]",
    .description =
        "Prints a run's log files as one, each line labelled with where it came from. RUN is a run's folder, its\n"
        "name, or a directory of runs, of which the latest is taken. By default that directory is QUIETLOG_DIR,\n"
        "or else ./quietlog-logs.\n"
        "\n"
        "Files in the formats stamped and jsonl are merged by time. Plain files come one after another, and only\n"
        "their names tell rank and thread. A line that was also copied, as to summary.log, is printed once.\n"
        "--follow ends with the run if that was going on here and on no other machine; else end it with Ctrl-C.\n",
    .examples = "quietlog show\n"
                "quietlog show logs/latest --rank 0 --follow\n"
                "quietlog show --counts\n",
    .options = own_options,
};

struct view {
    ql_span ranks; /* this and the next are empty for all */
    ql_span thread;
    const char *reset;
    uint64_t printed;
    uint64_t unattributed; /* left out, because nothing tells their rank */
};

static bool is_wanted(struct view *view, const struct ql_source *source)
{
    if (!view->ranks.length && !view->thread.length)
        return true;
    struct ql_record origin = source->record.is_stamped ? source->record : ql_record_by_name(source->name);
    uint64_t rank;
    bool is_listed = !view->ranks.length;
    if (!is_listed && ql_span_to_number(origin.rank, &rank))
        ql_rank_list_read(view->ranks, rank, &is_listed);
    else
        view->unattributed += !is_listed;
    return is_listed && (!view->thread.length || ql_span_equal(view->thread, origin.tid) ||
                         (origin.thread.length && ql_glob_matches(view->thread, origin.thread)));
}

/* One thread's labels have one colour. */
static const char *colour_of(const struct view *view, ql_span identity)
{
    static const enum ql_style colours[] = {QL_CYAN, QL_GREEN, QL_YELLOW, QL_BLUE, QL_MAGENTA};
    return *view->reset ? ql_style(stdout, colours[ql_hash_span(0, identity) % QL_COUNT(colours)]) : "";
}

static bool print_record(const struct ql_source *source, void *context)
{
    struct view *view = context;
    const struct ql_record *record = &source->record;
    if (!is_wanted(view, source))
        return true;
    if (record->is_stamped)
        printf("%.*s %s[rank%.*s %.*s.%.*s%s%.*s]%s ", QL_STAMP_BYTES, source->time, colour_of(view, record->tid),
               QL_SPAN_ARGS(record->rank), QL_SPAN_ARGS(record->pid), QL_SPAN_ARGS(record->tid),
               record->thread.length ? " " : "", (int)record->thread.length,
               record->thread.length ? record->thread.bytes : "", view->reset);
    else
        printf("%s[%s]%s ", colour_of(view, source->name), source->name.bytes, view->reset);
    ql_print_span(stdout, record->line);
    putchar('\n');
    view->printed++;
    return !ferror(stdout);
}

static void note_if_alone(const struct ql_shared *shared, void *is_alone)
{
    *(bool *)is_alone = !shared->header.folder_is_joinable;
}

/* Returns when the run is known to have ended, or the output is of no more use. */
static void follow(struct ql_merge *merge, struct view *view)
{
    bool is_alone = false;
    while (ql_visit_live_run(merge->folder, note_if_alone, &is_alone) || !is_alone) {
        ql_merge_read(merge, false, print_record, view);
        /* Asking for no event still tells of a reader that has left. */
        struct pollfd output = {.fd = STDOUT_FILENO};
        if (fflush(stdout) != 0 || ferror(stdout) || access(merge->folder, F_OK) != 0 ||
            poll(&output, 1, PAUSE_MS + (int)(merge->count / FILES_PER_EXTRA_MS)) > 0)
            return;
        /* A killed run leaves its memory behind, and would seem to go on. */
        if (is_alone)
            ql_shared_sweep();
    }
}

static bool show_lines(const char *folder, struct view *view, bool follows)
{
    struct ql_merge merge = ql_merge_of(folder);
    if (follows)
        follow(&merge, view);
    if (!ferror(stdout))
        ql_merge_read(&merge, true, print_record, view);
    fflush(stdout);
    if (!merge.count && !merge.has_failed)
        ql_error("%s has no log files; --counts tells what its rules hid", folder);
    else if (!view->printed && (view->ranks.length || view->thread.length))
        ql_error("no line is known to be of that rank or thread; the format jsonl records both, with threads' names");
    else if (view->unattributed)
        ql_error("left out %lu lines of plain files whose names tell no rank", view->unattributed);
    bool has_failed = merge.has_failed;
    ql_merge_release(&merge);
    return !has_failed;
}

int ql_show_command(int count, char **arguments)
{
    (void)count;
    const char *given[COUNTS + 1] = {0};
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;)
        given[option] = own_options[option].value_name ? options.value : "";
    bool is_listed;
    if (options.operand_count > 1)
        ql_usage_error(syntax.command, "show takes one run, not %d", options.operand_count);
    if (given[RANK] && !ql_rank_list_read(ql_span_of(given[RANK]), 0, &is_listed))
        ql_usage_error(syntax.command, "--rank takes numbers and ranges, as in 0,2-3, not \"%s\"", given[RANK]);
    if (given[THREAD] && !*given[THREAD])
        ql_usage_error(syntax.command, "--thread takes a thread's id or name");
    if (given[COUNTS] && (given[FOLLOW] || given[RANK] || given[THREAD]))
        ql_usage_error(syntax.command, "--counts is for the whole run, and takes no other option");

    char *folder = ql_find_run_folder(options.operands[0]);
    struct view view = {ql_span_of(given[RANK]), ql_span_of(given[THREAD]), .reset = ql_style(stdout, QL_STYLE_RESET)};
    bool succeeded = folder && (given[COUNTS] ? ql_show_counts(folder) : show_lines(folder, &view, given[FOLLOW]));
    free(folder);
    return succeeded ? 0 : QL_EXIT_FAILURE;
}

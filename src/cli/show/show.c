/* quietlog show: a run's files merged and labelled, or its counts. */
#include <poll.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/show/counts.h"
#include "cli/show/merge.h"
#include "cli/show/pick.h"
#include "shm/header.h"

enum { POLL_MS = 100, FILES_PER_EXTRA_MS = 10 };

enum { FOLLOW, GREP, LEVEL, RANK, THREAD, HIDDEN, RULE, COUNTS };
static const struct ql_option own_options[] = {
    [FOLLOW] =
        {"follow", NULL,
         "keep printing new lines until the run ends; use Ctrl-C if the run\nis on other machines or had already ended",
         'f'},
    [GREP] = {"grep", "PATTERN", "only lines that match this regular expression; repeat for alternatives", 0},
    [LEVEL] = {"level", "LEVEL", "only this level and above: debug, info, warning, error, fatal", 0},
    [RANK] = {"rank", "LIST", "only these ranks, as in 0,2-3", 0},
    [THREAD] = {"thread", "THREAD", "only this thread: its id, or its name (a glob) in jsonl files", 0},
    [HIDDEN] = {"hidden", NULL, "print the hidden lines instead; needs a run started with --hidden or --auto", 0},
    [RULE] = {"rule", "NAME", "with --hidden: only what this rule hid", 0},
    [COUNTS] = {"counts", NULL, "print how many lines each rule matched and hid, even during the run", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "show",
    .usage = "[OPTION...] [RUN]",
    .description =
        "Prints the log files in a run's folder as one log, and labels each line with where it came from. Files\n"
        "written with --format stamped or jsonl are merged by time; plain files follow one another. A line that a\n"
        "rule copied to a second file is printed once.\n"
        "\n" QL_RUN_HELP
        "The default is the latest run in QUIETLOG_DIR or ./quietlog-logs, or else your only live run.\n",
    .examples = "quietlog show\n"
                "quietlog show logs/latest --rank 0 --follow\n"
                "quietlog show --level warning --grep 'NCCL|CUDA'\n"
                "quietlog show --hidden --rule quietlog.rules:2\n"
                "quietlog show --counts\n",
    .options = own_options,
};

struct view {
    struct ql_pick pick;
    const char *reset;
    uint64_t printed;
};

/* All labels of one thread get the same colour. */
static const char *colour_of(const struct view *view, ql_span identity)
{
    static const enum ql_style colours[] = {QL_CYAN, QL_GREEN, QL_YELLOW, QL_BLUE, QL_MAGENTA};
    return *view->reset ? ql_style(stdout, colours[ql_hash_span(0, identity) % QL_COUNT(colours)]) : "";
}

static bool print_entry(const struct ql_log_cursor *cursor, void *context)
{
    struct view *view = context;
    const struct ql_log_entry *entry = &cursor->entry;
    if (!ql_is_picked(&view->pick, cursor))
        return true;
    if (entry->is_stamped)
        printf("%.*s %s[rank%.*s %.*s.%.*s%s%.*s]%s ", QL_ENTRY_TIME_BYTES, cursor->time, colour_of(view, entry->tid),
               QL_SPAN_ARGS(entry->rank), QL_SPAN_ARGS(entry->pid), QL_SPAN_ARGS(entry->tid),
               entry->thread.length ? " " : "", (int)entry->thread.length,
               entry->thread.length ? entry->thread.bytes : "", view->reset);
    else
        printf("%s[%s]%s ", colour_of(view, cursor->name), cursor->name.bytes, view->reset);
    if (entry->is_hidden)
        printf("%s(%.*s)%s ", ql_style(stdout, QL_DIM), QL_SPAN_ARGS(entry->rule), view->reset);
    ql_print_span(stdout, entry->line);
    puts(entry->is_torn ? " [quietlog: torn record]" : "");
    view->printed++;
    return !ferror(stdout);
}

/* Returns when the run is known to have ended, the folder is gone, or stdout is closed. */
static void follow(struct ql_choice *choice, struct ql_merge *merge, struct view *view)
{
    while (!choice->run || ql_shared_folder_is_joinable() || ql_choice_is_running(choice)) {
        ql_merge_read(merge, false, print_entry, view);
        /* Even with no events requested, poll reports that the reader has closed the pipe. */
        struct pollfd output = {.fd = STDOUT_FILENO};
        if (fflush(stdout) != 0 || ferror(stdout) || access(choice->folder, F_OK) != 0 ||
            poll(&output, 1, POLL_MS + (int)(merge->logs.count / FILES_PER_EXTRA_MS)) > 0)
            return;
    }
}

static void explain_empty_output(const struct ql_logs *logs, const struct view *view)
{
    const struct ql_pick *pick = &view->pick;
    if (!logs->count && pick->hidden)
        ql_error("%s has no hidden.log; a run writes one with --hidden or --auto, once it hides a line", logs->folder);
    else if (!logs->count)
        ql_error("%s has no log files; --counts shows what its rules hid", logs->folder);
    else if (view->printed || pick->grep || pick->writers)
        return;
    else if (pick->rule.length)
        ql_error("found no lines hidden by a rule of that name; --counts lists the rules");
    else if (pick->ranks.length || pick->thread.length)
        ql_error("found no lines of that rank or thread; run the job with --format jsonl to record both for each line");
    else if (!pick->hidden && ql_may_hold_hidden_lines(logs->cursors[0]->name))
        ql_error("%s has only hidden lines; --hidden prints them", logs->folder);
}

static bool show_lines(struct ql_choice *choice, struct view *view, bool follows)
{
    if (!choice->folder) {
        ql_error("that run has written no log files; `quietlog top` shows what it prints");
        return false;
    }
    struct ql_merge merge = ql_merge_of(choice->folder, view->pick.hidden);
    if (follows)
        follow(choice, &merge, view);
    if (!ferror(stdout))
        ql_merge_read(&merge, true, print_entry, view);
    fflush(stdout);
    bool has_failed = merge.logs.has_failed;
    if (!has_failed)
        explain_empty_output(&merge.logs, view);
    if ((view->printed || view->pick.grep || view->pick.writers) && view->pick.unattributed)
        ql_error("skipped %lu lines of unknown rank: their files are plain, with no rank in the name",
                 view->pick.unattributed);
    return !has_failed;
}

static void check_options(const char *const given[COUNTS + 1])
{
    bool is_listed;
    if (given[RANK] && !ql_parse_rank_list(ql_span_of(given[RANK]), 0, &is_listed))
        ql_usage_error(syntax.command, "--rank takes numbers and ranges, as in 0,2-3, not \"%s\"", given[RANK]);
    if (given[THREAD] && !*given[THREAD])
        ql_usage_error(syntax.command, "--thread takes a thread's id or name");
    if (given[RULE] && (!*given[RULE] || !given[HIDDEN]))
        ql_usage_error(syntax.command, "--rule takes a rule's name, and needs --hidden");
    for (int option = 0; given[COUNTS] && option < COUNTS; option++)
        if (given[option])
            ql_usage_error(syntax.command, "--counts cannot be combined with other options");
}

int ql_show_command(char **arguments)
{
    const char *given[COUNTS + 1] = {0};
    struct ql_options options = ql_options_of(&syntax, arguments);
    struct view view = {.reset = ql_style(stdout, QL_STYLE_RESET)};
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;) {
        if (option == GREP)
            ql_pick_by_pattern(&view.pick, options.value);
        else if (given[option] && options.value)
            ql_error("warning: only the last --%s counts", own_options[option].name);
        given[option] = own_options[option].value_name ? options.value : "";
    }
    if (options.operand_count > 1)
        ql_usage_error(syntax.command, "expected one run, but got %d", options.operand_count);
    check_options(given);
    view.pick.ranks = ql_span_of(given[RANK]);
    view.pick.thread = ql_span_of(given[THREAD]);
    view.pick.rule = ql_span_of(given[RULE]);
    view.pick.hidden = given[HIDDEN];
    if (given[LEVEL])
        ql_pick_by_level(&view.pick, given[LEVEL]);

    struct ql_choice choice;
    bool succeeded = ql_choose_run(&choice, options.operands[0], QL_THE_LATEST_FOLDER) &&
                     (given[COUNTS] ? ql_show_counts(&choice) : show_lines(&choice, &view, given[FOLLOW]));
    ql_choice_release(&choice);
    return succeeded ? 0 : QL_EXIT_FAILURE;
}

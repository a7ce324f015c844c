/* quietlog ps: lists the user's live runs on this machine. */
#include "base/calendar.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/common/text.h"
#include "cli/runs/live.h"

static const struct ql_option own_options[] = {{"json", NULL, "print the list as JSON", 0}, {0}};

static const struct ql_syntax syntax = {
    .command = "ps",
    .usage = "[--json]",
    .description = "Lists your jobs that are running under quietlog on this machine, oldest first. SHOWN and HIDDEN\n"
                   "count lines. Pass a row's ID, PID or FOLDER to `quietlog top`, `add`, `why`, `wait` or `show`.\n",
    .examples = "quietlog ps\n"
                "quietlog ps --json | jq '.[].hidden'\n",
    .options = own_options,
};

static void print_row(const struct ql_live_run *run, int folder_columns)
{
    if (run->id)
        printf("%08lx", run->id >> 32);
    printf("%s %7d", run->id ? "" : "-       ", run->first_pid);
    printf(" %7s %5zu", ql_duration_text(run->age_seconds, (char[QL_DURATION_BYTES]){0}), run->process_count);
    if (run->id)
        printf(" %10lu %10lu  ", run->shown, run->hidden);
    else
        printf(" %10s %10s  ", "-", "-");
    ql_print_column(ql_span_of(run->folder ? run->folder : "-"), folder_columns);
    putchar(' ');
    int room = ql_terminal_size().columns - folder_columns -
               (int)sizeof "01234567 1234567 123d00h 12345 1234567890 1234567890  ";
    room = ql_terminal_size().columns ? (room < 20 ? 20 : room) : QL_ANY_WIDTH;
    for (ql_span rest = run->command; rest.length && room > 1;) {
        putchar(' ');
        room -= 1 + ql_print_sanitized(stdout, ql_span_split(&rest, '\0'), room - 1);
    }
    putchar('\n');
    if (!run->id)
        printf("%s         (%s)%s\n", ql_style(stdout, QL_DIM), QL_UNREACHABLE_REASON,
               ql_style(stdout, QL_STYLE_RESET));
}

static void print_table(const struct ql_live_runs *live)
{
    int folder_columns = (int)strlen("FOLDER");
    for (size_t i = 0; i < live->count; i++) {
        int columns = ql_print_sanitized(NULL, ql_span_of(live->runs[i].folder), QL_ANY_WIDTH);
        folder_columns = columns > folder_columns ? columns : folder_columns;
    }
    printf("%s%-8s %7s %7s %5s %10s %10s  %-*s  COMMAND%s\n", ql_style(stdout, QL_BOLD), "ID", "PID", "AGE", "PROCS",
           "SHOWN", "HIDDEN", folder_columns, "FOLDER", ql_style(stdout, QL_STYLE_RESET));
    for (size_t i = 0; i < live->count; i++)
        if (!live->runs[i].is_shell)
            print_row(&live->runs[i], folder_columns);
}

static void print_object(const struct ql_live_run *run)
{
    if (run->id)
        printf("{\"id\": \"%016lx\"", run->id);
    else
        fputs("{\"id\": null", stdout);
    printf(", \"pid\": %d, \"age\": %lu, \"processes\": %zu", run->first_pid, run->age_seconds, run->process_count);
    ql_print_number_member("shown", run->shown, run->id);
    ql_print_number_member("hidden", run->hidden, run->id);
    ql_print_text_member("problem", ql_span_of(run->id ? "" : QL_UNREACHABLE_REASON));
    ql_print_text_member("folder", ql_span_of(run->folder));
    fputs(", \"command\": [", stdout);
    for (ql_span rest = run->command; rest.length;) {
        ql_print_json(ql_span_split(&rest, '\0'));
        fputs(rest.length ? ", " : "", stdout);
    }
    fputs("]}", stdout);
}

static void print_array(const struct ql_live_runs *live)
{
    size_t printed = 0;
    putchar('[');
    for (size_t i = 0; i < live->count; i++) {
        if (live->runs[i].is_shell)
            continue;
        fputs(printed++ ? ",\n  " : "\n  ", stdout);
        print_object(&live->runs[i]);
    }
    puts(printed ? "\n]" : "]");
}

int ql_ps_command(char **arguments)
{
    bool wants_json = false;
    struct ql_options options = ql_options_of(&syntax, arguments);
    while (ql_options_next(&options) != QL_NO_MORE_OPTIONS)
        wants_json = true;
    if (options.operand_count)
        ql_usage_error(syntax.command, "unexpected argument \"%s\"; ps always lists all your runs",
                       options.operands[0]);
    struct ql_live_runs live;
    ql_live_runs_read(&live);
    (wants_json ? print_array : print_table)(&live);
    ql_live_runs_release(&live);
    return 0;
}

/* quietlog top: shows what a live run is printing. */
#include <stdlib.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/common/text.h"
#include "cli/top/display.h"
#include "sys/clock.h"

enum { MEASURE_MS = 2000, REDRAW_MS = 1000, MAX_SECONDS = 24 * 60 * 60 };

enum { ONCE, SECONDS, JSON };
static const struct ql_option own_options[] = {
    [ONCE] = {"once", NULL, "print one table and exit (the default without a terminal)", 0},
    [SECONDS] = {"seconds", "N", "time between redraws (default 1), or to measure for --once (default 2)", 0},
    [JSON] = {"json", NULL, "like --once, but print JSON", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "top",
    .usage = "[OPTION...] [RUN]",
    .description =
        "Shows what a running job is printing on this machine, most frequent first. Lines that differ only in "
        "numbers,\n"
        "paths or hosts share a row. Select a row with the arrow keys; m mutes it by adding a `drop` rule to the job,\n"
        "u undoes that, and q quits and prints the added rules, which stay active.\n"
        "\n"
        "RUN is a live run's id or pid (see `quietlog ps`), --name or folder. The default is your only live run.\n",
    .examples = "quietlog top\n"
                "quietlog top 4711 --once --seconds 10\n",
    .options = own_options,
};

static void print_table(const struct ql_tally *tally)
{
    int columns = ql_terminal_size().columns;
    struct ql_table table = ql_table_for(tally, tally->sorted_count, columns ? columns : QL_ANY_WIDTH);
    fputs(ql_style(stdout, QL_BOLD), stdout);
    ql_print_table_row(table, NULL);
    puts(ql_style(stdout, QL_STYLE_RESET));
    for (size_t i = 0; i < tally->sorted_count; i++) {
        ql_print_table_row(table, tally->rows[i]);
        putchar('\n');
    }
    if (!tally->sorted_count)
        ql_error("the run printed nothing in that time, or is buffering its stdout; try a longer --seconds, "
                 "or `quietlog why` for each rank's last line");
}

static void measure_once(struct ql_choice *choice, uint64_t period_ms, bool wants_json)
{
    static struct ql_tally tally;
    uint64_t end_ms = ql_steady_ms() + period_ms;
    ql_tally_poll(&tally);
    for (bool is_running = true; is_running && ql_steady_ms() < end_ms; is_running = ql_choice_is_running(choice)) {
        ql_sleep_us((uint64_t)QL_TALLY_POLL_MS * 1000);
        ql_tally_poll(&tally);
    }
    ql_tally_end_period(&tally);
    (wants_json ? ql_print_rows_as_json : print_table)(&tally);
}

static uint64_t read_seconds(const char *value)
{
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds >= 0.1 && seconds <= MAX_SECONDS))
        ql_usage_error(syntax.command, "--seconds takes a number from 0.1 to %d, not \"%s\"", MAX_SECONDS, value);
    return (uint64_t)(seconds * 1000);
}

int ql_top_command(char **arguments)
{
    bool given[JSON + 1] = {0};
    uint64_t period_ms = 0;
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;) {
        given[option] = true;
        period_ms = option == SECONDS ? read_seconds(options.value) : period_ms;
    }
    if (options.operand_count > 1)
        ql_usage_error(syntax.command, "expected one run, but got %d", options.operand_count);

    struct ql_choice choice;
    if (ql_choose_run(&choice, options.operands[0], QL_THE_LIVE_RUN) && !choice.run)
        ql_error("the run in %s has ended or is on other machines; top works only where the job runs", choice.folder);
    bool can_watch = choice.run && ql_watch_is_possible();
    if (choice.run && !can_watch)
        ql_error("cannot watch the run: /dev/shm is full");
    if (can_watch && !given[ONCE] && !given[JSON] && ql_screen_enter())
        ql_top_view(&choice, period_ms ? period_ms : REDRAW_MS);
    else if (can_watch)
        measure_once(&choice, period_ms ? period_ms : MEASURE_MS, given[JSON]);
    ql_choice_release(&choice);
    return can_watch ? 0 : QL_EXIT_FAILURE;
}

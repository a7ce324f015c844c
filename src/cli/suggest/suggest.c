/* quietlog suggest: rules for a log's repeated lines. */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/suggest/floods.h"

enum { DEFAULT_MIN_COUNT = 3, DEFAULT_MAX_FLOODS = 50 };

enum { MIN_COUNT, TOP };
static const struct ql_option own_options[] = {
    [MIN_COUNT] = {"min-count", "N", "skip lines that occur fewer than N times (default 3)", 0},
    [TOP] = {"top", "N", "list at most N repeated messages (default 50)", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "suggest",
    .usage = "[OPTION...] [FILE...]",
    .description =
        "Finds the lines that a log repeats, and prints rules to quiet them, most frequent first. It reads each FILE\n"
        "(plain or gzip), or stdin. Lines that differ only in numbers, paths or names count as one message.\n"
        "\n"
        "Most messages get `fold`, which shows the first few and counts the rest, and progress bars get `thin`. Only\n"
        "debug lines and native libraries' lines with no value in them get `drop`. For what may be an error, a result\n"
        "or progress, the rule is commented out. Review the rules: only you know which lines you need.\n",
    .examples = "quietlog suggest train.log >> quietlog.rules\n"
                "python train.py 2>&1 | quietlog suggest --min-count 100\n",
    .options = own_options,
};

static void print_rules(const struct ql_flood_table *table, size_t count, uint64_t min_count, uint64_t max_floods)
{
    printf("# Proposed by `quietlog suggest` from %lu line%s. Remove the rules for lines that you need.\n",
           table->line_count, ql_plural(table->line_count));
    if (table->has_evicted)
        puts("# The log has very many different lines, so the counts may be too low.");
    uint64_t floods = table->frame_count >= min_count;
    if (floods)
        printf("\n# %lu progress bar updates; in a log file, one per minute still shows\nthin *\n", table->frame_count);
    for (size_t i = 0; i < count; i++)
        if (table->floods[i]->count >= min_count && floods++ < max_floods)
            ql_propose(table->floods[i], table->line_count);
    if (!floods)
        puts("\n# No line is repeated often enough for a rule; see --min-count.");
    else if (floods > max_floods)
        printf("\n# These are the first %lu of %lu repeated messages; raise --top for more.\n", max_floods, floods);
}

/* Returns -1 unless stdout is a regular file. */
static off_t stdout_size(void)
{
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

int ql_suggest_command(char **arguments)
{
    uint64_t amounts[] = {[MIN_COUNT] = DEFAULT_MIN_COUNT, [TOP] = DEFAULT_MAX_FLOODS};
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;)
        if (!ql_span_to_number(ql_span_of(options.value), &amounts[option]) || !amounts[option])
            ql_usage_error(syntax.command, "--%s takes a positive whole number, not \"%s\"", own_options[option].name,
                           options.value);

    struct ql_reader reader = ql_reader_of(options.operands);
    static struct ql_flood_table table;
    ql_scan_floods(&reader, &table);
    off_t size = stdout_size();
    bool has_input = table.line_count || !reader.has_failed;
    /* An existing rules file may lack its last newline, and has already decided whether it uses the pack default. */
    if (has_input && size > 0)
        putchar('\n');
    if (has_input)
        print_rules(&table, ql_join_families(table.floods), amounts[MIN_COUNT], amounts[TOP]);
    /* Print this even after an error: the empty file that the shell created would switch the built-in rules off. */
    if (size == 0 || (size < 0 && has_input))
        puts("\n# Without this line, a rules file replaces the built-in rules.\nuse default");
    else if (has_input)
        puts("\n# Unless the file has this line elsewhere, it replaces the built-in rules:\n# use default");
    return reader.has_failed ? QL_EXIT_FAILURE : 0;
}

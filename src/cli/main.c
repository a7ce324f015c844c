/* The entry point of the quietlog command: dispatches to a subcommand. */
#include "base/spelling.h"
#include "base/version.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"

/* A preloaded libquietlog that finds this symbol stays idle, so the command's own output is never filtered. */
extern const char quietlog_is_the_command;
__attribute__((visibility("default"), used)) const char quietlog_is_the_command = 1;

static const struct command {
    const char *name;
    int (*run)(char **arguments);
    const char *summary;
} commands[] = {
    {"run", ql_run_command, "run a program with its output filtered"},
    {"env", ql_env_command, "filter the rest of a shell script: eval \"$(quietlog env)\""},
    {"filter", ql_filter_command, "filter a saved log or stdin, or show which rule matches each line"},
    {"check", ql_check_command, "find mistakes in rules, or list the rules that apply here"},
    {"suggest", ql_suggest_command, "find a log's repeated lines and propose rules"},
    {"why", ql_why_command, "say why a run or a saved log failed, or which rank is stuck"},
    {"runs", ql_runs_command, "list past runs and how each ended"},
    {"diff", ql_diff_command, "say what differs between two runs, or two saved logs"},
    {"wait", ql_wait_command, "wait until a run prints a given line, goes silent or ends"},
    {"ps", ql_ps_command, "list your running jobs"},
    {"top", ql_top_command, "see which lines a running job prints most, and mute them"},
    {"add", ql_add_command, "add rules to a running job"},
    {"show", ql_show_command, "print a run's log files, its hidden lines or its counts by rule"},
    {"packs", ql_packs_command, "list the built-in sets of rules, or print one"},
    {"init", ql_init_command, "write a starter quietlog.rules"},
};

static void print_help(FILE *stream)
{
    const char *bold = ql_style(stream, QL_BOLD);
    const char *reset = ql_style(stream, QL_STYLE_RESET);
    fprintf(stream,
            "%sUsage:%s quietlog COMMAND [ARGUMENT...]\n\n"
            "Hides, limits or redirects the lines that programs and their libraries print.\n\n"
            "%sExamples:%s\n"
            "  quietlog run python train.py                   # hide the known noise of common libraries\n"
            "  quietlog run --auto python train.py            # and repeats: progress bars, warnings, ranks\n"
            "  quietlog run --drop 'cache miss' ./server      # hide the lines that match a pattern\n"
            "  quietlog suggest train.log >> quietlog.rules   # propose rules for a noisy log\n\n"
            "%sCommands:%s\n",
            bold, reset, bold, reset, bold, reset);
    for (size_t i = 0; i < QL_COUNT(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`quietlog help COMMAND` describes one command; `quietlog --version` gives the version.\n", stream);
}

static const struct command *command_named(const char *name)
{
    struct ql_spelling spelling = {.typed = ql_span_of(name)};
    for (size_t i = 0; i < QL_COUNT(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
        ql_spelling_consider(&spelling, commands[i].name);
    }
    ql_spelling_consider(&spelling, "help");
    ql_spelling_consider(&spelling, "--help");
    ql_spelling_consider(&spelling, "--version");
    if (spelling.best)
        ql_usage_error("", "unknown command \"%s\"; did you mean %s?", name, spelling.best);
    if (name[0] == '-')
        ql_usage_error("", "a command comes before its options, as in: quietlog run %s ...", name);
    ql_usage_error("", "unknown command \"%s\"; to filter a program, type: quietlog run %s ...", name, name);
}

static bool asks_for_help(const char *word)
{
    return ql_span_in_list(ql_span_of(word), QL_SPAN("help,--help,-h"), ',');
}

static int dispatch(int count, char **arguments)
{
    if (count < 1) {
        print_help(stderr);
        return QL_EXIT_USAGE;
    }
    if (ql_span_in_list(ql_span_of(arguments[0]), QL_SPAN("version,--version,-V"), ',')) {
        puts("quietlog " QL_VERSION);
        return 0;
    }
    if (!asks_for_help(arguments[0]))
        return command_named(arguments[0])->run(arguments);
    if (count > 1 && !asks_for_help(arguments[1]))
        return command_named(arguments[1])->run((char *[]){arguments[1], "--help", NULL});
    print_help(stdout);
    return 0;
}

int main(int count, char **arguments)
{
    return ql_finish_output(dispatch(count - 1, arguments + 1));
}

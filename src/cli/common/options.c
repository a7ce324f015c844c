#include "cli/common/options.h"

#include <stdlib.h>

#include "base/spelling.h"
#include "base/version.h"
#include "cli/common/console.h"

enum { HELP_COLUMN = 26, TABLE_COUNT = 4 };
enum { HELP, VERSION };

static const struct ql_option universal_options[] = {
    [HELP] = {"help", NULL, "print this help", 'h'},
    [VERSION] = {"version", NULL, "print quietlog's version", 0},
    {0},
};

/* The command's own options, the universal ones, then its groups. */
static const struct ql_option *table_of(const struct ql_syntax *syntax, size_t table)
{
    if (table < 2)
        return table == 0 ? syntax->options : universal_options;
    return syntax->groups[table - 2] ? syntax->groups[table - 2]->options : NULL;
}

static void print_heading(const char *title)
{
    printf("\n%s%s:%s\n", ql_style(stdout, QL_BOLD), title, ql_style(stdout, QL_STYLE_RESET));
}

/* The Python package, the completion scripts and the man page test all parse this layout. */
static void print_option(const struct ql_syntax *syntax, const struct ql_option *option)
{
    const char *help = option->help;
    for (const struct ql_option *override = syntax->help_overrides; override && override->name; override++)
        if (strcmp(override->name, option->name) == 0)
            help = override->help;
    int width = option->letter ? printf("  -%c, --%s", option->letter, option->name) : printf("  --%s", option->name);
    if (option->value_name)
        width += printf(" %s", option->value_name);
    for (ql_span rest = ql_span_of(help); rest.length; width = 0) {
        ql_span line = ql_span_split(&rest, '\n');
        printf("%*s%.*s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", QL_SPAN_ARGS(line));
    }
}

static void print_help(const struct ql_syntax *syntax)
{
    printf("%sUsage:%s quietlog %s %s\n\n%s", ql_style(stdout, QL_BOLD), ql_style(stdout, QL_STYLE_RESET),
           syntax->command, syntax->usage, syntax->description);
    print_heading("Examples");
    for (ql_span rest = ql_span_of(syntax->examples); rest.length;) {
        ql_span line = ql_span_split(&rest, '\n');
        printf("  %.*s\n", QL_SPAN_ARGS(line));
    }
    print_heading("Options");
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        const struct ql_option *option = table_of(syntax, table);
        if (option && table >= 2)
            print_heading(syntax->groups[table - 2]->title);
        for (; option && option->name; option++)
            print_option(syntax, option);
    }
}

static bool option_matches(const struct ql_option *option, ql_span word)
{
    if (ql_span_starts(word, "--"))
        return ql_span_is(ql_span_from(word, 2), option->name);
    return word.length == 2 && word.bytes[1] == option->letter;
}

static _Noreturn void reject_unknown_option(const struct ql_syntax *syntax, ql_span word)
{
    struct ql_spelling spelling = {.typed = ql_span_from(word, ql_span_starts(word, "--") ? 2 : 1)};
    const char *completion = NULL;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        for (const struct ql_option *option = table_of(syntax, table); option && option->name; option++) {
            ql_spelling_consider(&spelling, option->name);
            if (!completion && spelling.typed.length > 1 &&
                strncmp(option->name, spelling.typed.bytes, spelling.typed.length) == 0)
                completion = option->name;
        }
    }
    const char *suggestion = completion ? completion : spelling.best;
    if (suggestion)
        ql_usage_error(syntax->command, "unknown option %.*s; did you mean --%s?", QL_SPAN_ARGS(word), suggestion);
    ql_usage_error(syntax->command, "unknown option %.*s", QL_SPAN_ARGS(word));
}

static const char *take_value(struct ql_options *options, const struct ql_option *option, const char *attached)
{
    if (attached && !option->value_name)
        ql_usage_error(options->syntax->command, "--%s takes no value", option->name);
    if (attached || !option->value_name)
        return attached;
    if (!*options->next)
        ql_usage_error(options->syntax->command, "--%s needs a value: --%s %s", option->name, option->name,
                       option->value_name);
    return *options->next++;
}

static _Noreturn void run_universal_option(const struct ql_syntax *syntax, size_t index)
{
    if (index == HELP)
        print_help(syntax);
    else
        puts("quietlog " QL_VERSION);
    exit(ql_finish_output(0));
}

/* Returns the index of one of the command's own options. A group's option is applied, and gives QL_NO_MORE_OPTIONS. */
static int take_option(struct ql_options *options, const char *argument)
{
    const struct ql_syntax *syntax = options->syntax;
    ql_span word = {argument, strcspn(argument, "=")};
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        const struct ql_option *known = table_of(syntax, table);
        for (size_t index = 0; known && known[index].name; index++) {
            if (!option_matches(&known[index], word))
                continue;
            options->value =
                take_value(options, &known[index], argument[word.length] ? argument + word.length + 1 : NULL);
            if (known == universal_options)
                run_universal_option(syntax, index);
            if (known == syntax->options)
                return (int)index;
            syntax->groups[table - 2]->apply(index, options->value);
            return QL_NO_MORE_OPTIONS;
        }
    }
    reject_unknown_option(syntax, word);
}

struct ql_options ql_options_of(const struct ql_syntax *syntax, char **arguments)
{
    return (struct ql_options){.syntax = syntax, .operands = arguments + 1, .next = arguments + 1};
}

int ql_options_next(struct ql_options *options)
{
    bool only_operands_follow = false;
    while (*options->next) {
        char *argument = *options->next++;
        if (only_operands_follow || argument[0] != '-' || !argument[1]) {
            options->operands[options->operand_count++] = argument;
            only_operands_follow |= options->syntax->ends_at_first_operand;
        } else if (strcmp(argument, "--") == 0) {
            only_operands_follow = true;
        } else {
            int index = take_option(options, argument);
            if (index != QL_NO_MORE_OPTIONS)
                return index;
        }
    }
    options->operands[options->operand_count] = NULL;
    return QL_NO_MORE_OPTIONS;
}

/* quietlog packs: lists or prints the built-in packs. */
#include "base/spelling.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "config/load.h"

static const struct ql_syntax syntax = {
    .command = "packs",
    .usage = "[NAME...]",
    .description = "Lists the packs: built-in sets of rules, most for the noise of one library. Those marked * apply\n"
                   "by default; add others with `--use NAME`. With a NAME, prints that pack's rules.\n",
    .examples = "quietlog packs\n"
                "quietlog packs pytorch\n"
                "quietlog packs nccl >> quietlog.rules   # a copy to edit\n",
};

static bool has_rule_from(const struct ql_ruleset *set, const char *pack)
{
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next)
        if (strcmp(rule->source.file, pack) == 0)
            return true;
    return false;
}

/* A pack's first line is a comment that describes the pack. */
static void list_packs(void)
{
    struct ql_loaded_rules *by_default = ql_check_alloc(ql_rules_load(&(struct ql_rules_request){.packs = ql_packs}));
    for (const struct ql_pack *pack = ql_packs; pack->name; pack++) {
        ql_span text = {pack->text, pack->length};
        ql_span title = ql_span_trim(ql_span_from(ql_span_split(&text, '\n'), strlen("#")));
        printf("%s%-12s%s %c %.*s\n", ql_style(stdout, QL_BOLD), pack->name, ql_style(stdout, QL_STYLE_RESET),
               has_rule_from(&by_default->set, pack->name) ? '*' : ' ', QL_SPAN_ARGS(title));
    }
    ql_rules_release(by_default);
}

static bool print_pack(const char *name)
{
    struct ql_spelling spelling = {.typed = ql_span_of(name)};
    const struct ql_pack *pack = ql_find_pack(ql_packs, spelling.typed);
    if (pack) {
        ql_print_span(stdout, (ql_span){pack->text, pack->length});
        return true;
    }
    for (pack = ql_packs; pack->name; pack++)
        ql_spelling_consider(&spelling, pack->name);
    if (spelling.best)
        ql_error("unknown pack \"%s\"; did you mean %s?", name, spelling.best);
    else
        ql_error("unknown pack \"%s\"; `quietlog packs` lists them", name);
    return false;
}

int ql_packs_command(char **arguments)
{
    struct ql_options options = ql_options_of(&syntax, arguments);
    ql_options_next(&options);
    if (!options.operand_count)
        list_packs();
    int status = 0;
    for (char **name = options.operands; *name; name++)
        if (!print_pack(*name))
            status = QL_EXIT_FAILURE;
    return status;
}

/* quietlog add: gives a running job more rules. */
#include <stdlib.h>

#include "cli/add/change.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "cli/common/mistakes.h"
#include "config/load.h"
#include "match/pattern.h"
#include "shm/counters.h"

enum { DROP, ONCE, KEEP, USE, INLINE, SHOW, LIST, CLEAR };
static const struct ql_option own_options[] = {
    [DROP] = {"drop", "PATTERN", "hide matching lines (a PCRE2 regular expression, or * for all)", 0},
    [ONCE] = {"once", "PATTERN", "show the next matching line and hide the rest", 0},
    [KEEP] = {"keep", "PATTERN", "always show matching lines, whatever other rules say", 0},
    [USE] = {"use", "PACK", "add a built-in set of rules; `quietlog packs` lists them", 0},
    [INLINE] = {"inline", "RULE", "add a rule in the syntax of a rules file; `quietlog init -` has examples", 0},
    [SHOW] = {"show", "NAME", "switch off the pack or rule NAME, so that its lines show again", 0},
    [LIST] = {"list", NULL, "print the rules added so far, as a rules file", 0},
    [CLEAR] = {"clear", NULL, "remove the rules added so far", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "add",
    .usage = "[RUN] OPTION...",
    .description = "Adds rules to a running job. They take effect within two seconds, ahead of the job's own rules.\n"
                   "If a rule is wrong, nothing changes.\n"
                   "\n"
                   "RUN is an id from `quietlog ps`, the pid of one of the job's processes, or the run's folder.\n"
                   "Leave it out if you have only one running job. To reach every machine of a job, even from a\n"
                   "login node, give its folder on a shared file system.\n",
    .examples = "quietlog add --drop 'cache miss'\n"
                "quietlog add logs/latest --inline 'limit 1/1m \"retrying\"'\n"
                "quietlog init; quietlog add 4711 --list >> quietlog.rules   # keep them for later runs\n",
    .options = own_options,
};

static bool has_matched(ql_span name)
{
    const struct ql_counters *counters;
    for (size_t i = 0; (counters = ql_counters_at(i)); i++) {
        /* Match by prefix, because a file's name stands for all its rules (FILE:LINE). */
        ql_span counted = ql_counters_describe(counters).name;
        if (ql_span_equal(ql_span_first(counted, name.length), name))
            return true;
    }
    return false;
}

static void warn_of_unknown_names(const struct ql_loaded_rules *loaded)
{
    for (const struct ql_off_name *off = loaded->set.off_names; off; off = off->next)
        if (!ql_rules_know_name(loaded, ql_lean_packs, off->name) && !has_matched(off->name))
            ql_error("warning: \"%.*s\" is not a pack, and no rule of that name has matched a line; "
                     "`quietlog show --counts` lists the rules that have",
                     QL_SPAN_ARGS(off->name));
}

static int add(const char *run, enum ql_added_change change, const char *rules, bool lists)
{
    /* Parse the flags alone first, so that an error can name its flag. ql_change_added refuses includes. */
    struct ql_rules_request request = {.inline_rules = rules, .files = "", .directory = ".", .packs = ql_lean_packs};
    struct ql_loaded_rules *loaded = ql_check_alloc(ql_rules_load(&request));
    ql_check_patterns(&loaded->set);
    if (loaded->set.problems && !loaded->files) {
        ql_report_rule_problem(loaded->set.problems);
        ql_rules_release(loaded);
        return QL_EXIT_FAILURE;
    }
    struct ql_choice choice;
    struct ql_change_result result = {0};
    if (ql_choose_run(&choice, run, QL_THE_LIVE_RUN))
        result = ql_change_added(&choice, change, rules);
    if (result.problem)
        ql_error("%s", result.problem);
    if (result.rules)
        ql_report_mistakes(&loaded->set);
    if (result.rules && choice.run)
        warn_of_unknown_names(loaded);
    if (result.rules && lists)
        fputs(result.rules, stdout);
    int status = result.rules ? 0 : QL_EXIT_FAILURE;
    free(result.rules);
    free(result.problem);
    ql_choice_release(&choice);
    ql_rules_release(loaded);
    return status;
}

int ql_add_command(char **arguments)
{
    bool given[CLEAR + 1] = {0};
    const char *rules = NULL;
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;) {
        given[option] = true;
        if (options.value)
            rules = ql_add_rule_flag(own_options[option].name, options.value);
    }
    if (options.operand_count > 1)
        ql_usage_error(syntax.command, "add takes one RUN, but got %d arguments; quote a pattern that contains spaces",
                       options.operand_count);
    if (!rules && !given[LIST] && !given[CLEAR])
        ql_usage_error(syntax.command, "what should be added? As in: quietlog add --drop 'cache miss'");
    enum ql_added_change change = given[CLEAR] ? QL_REPLACE_ALL : (rules ? QL_ADD : QL_LIST_ADDED);
    return add(options.operands[0], change, rules ? rules : "", given[LIST]);
}

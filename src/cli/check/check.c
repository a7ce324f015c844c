/* quietlog check: validates rules, runs their examples, and lists the active rules. */
#include <unistd.h>

#include "cli/check/examples.h"
#include "cli/check/reach.h"
#include "cli/common/commands.h"
#include "cli/common/console.h"
#include "cli/common/flags.h"
#include "cli/common/mistakes.h"
#include "cli/program/program.h"
#include "config/discovery.h"
#include "config/load.h"
#include "job/settings.h"
#include "match/pattern.h"
#include "sys/os.h"

enum { PROGRAM, STRICT, AUTO };
static const struct ql_option own_options[] = {
    [PROGRAM] = {"program", "CMD", "say whether the output of the program CMD can be filtered", 0},
    [STRICT] = {"strict", NULL, "fail on warnings too", 0},
    [AUTO] = {"auto", NULL, "with no FILE: include the rules of `quietlog run --auto`", 0},
    {0},
};

static const struct ql_syntax syntax = {
    .command = "check",
    .usage = "[OPTION...] [FILE...]",
    .description = "Checks each rules FILE for errors and likely mistakes, and tests its `expect` examples.\n"
                   "With no FILE, lists and checks the rules that `quietlog run` would use in this directory.\n"
                   "The flags under Rules apply only then.\n"
                   "\n"
                   "Each example is tested alone, as if every limit were reached and no variable were set:\n"
                   "  expect shown LINE    passes if LINE shows on both stdout and stderr, at rank 0\n"
                   "  expect hidden LINE   passes if a rule can hide, cut or redirect LINE on either stream\n"
                   "\n"
                   "Exit status: 1 after an error or a failed example, else 0.\n",
    .examples = "quietlog check quietlog.rules\n"
                "quietlog check\n"
                "quietlog check --program ./trainer\n",
    .options = own_options,
    .groups = {&ql_rule_flags},
};

static void print_heading(const char *label, bool passes)
{
    printf("%s: %s%s%s: ", label, ql_style(stdout, passes ? QL_GREEN : QL_RED), passes ? "ok" : "failed",
           ql_style(stdout, QL_STYLE_RESET));
}

static void warn_of_unknown_names(const struct ql_loaded_rules *rules, struct ql_ruleset *warnings)
{
    for (const struct ql_off_name *off = rules->set.off_names; off; off = off->next)
        if (!ql_rules_know_name(rules, ql_lean_packs, off->name))
            ql_ruleset_add_problem(warnings, &off->source, off->name.bytes,
                                   "warning: \"%.*s\" is not a pack or rule name; `quietlog packs` lists the packs",
                                   QL_SPAN_ARGS(off->name));
}

static bool check_valid_rules(const char *label, const struct ql_loaded_rules *rules, bool is_strict)
{
    const struct ql_ruleset *set = &rules->set;
    struct ql_ruleset failures = {.arena = set->arena};
    struct ql_ruleset warnings = {.arena = set->arena};
    warn_of_unknown_names(rules, &warnings);
    ql_warn_of_mistakes(set, &warnings);
    ql_warn_of_unreachable(set, &warnings);
    size_t examples = ql_check_examples(set, &failures);
    ql_report_rule_problems(&warnings, "warning");
    ql_report_rule_problems(&failures, "failed example");

    bool passes = !failures.problem_count && !(is_strict && warnings.problem_count);
    print_heading(label, passes);
    printf("%zu rule%s, %zu example%s", set->rule_count, ql_plural(set->rule_count), examples, ql_plural(examples));
    if (failures.problem_count)
        printf(" (%zu failed)", failures.problem_count);
    if (warnings.problem_count)
        printf(", %zu warning%s", warnings.problem_count, ql_plural(warnings.problem_count));
    putchar('\n');
    return passes;
}

static bool check_rules(const char *label, struct ql_loaded_rules *rules, bool is_strict)
{
    struct ql_ruleset *set = &rules->set;
    fflush(stdout);
    ql_check_patterns(set);
    if (!set->problems)
        return check_valid_rules(label, rules, is_strict);
    ql_report_rule_problems(set, "error");
    print_heading(label, false);
    printf("%zu error%s, so nothing would be filtered\n", set->problem_count, ql_plural(set->problem_count));
    return false;
}

static bool check_file(const char *path, bool is_strict)
{
    if (!*path) {
        ql_error("a rules file's name cannot be empty");
        return false;
    }
    /* ql_lean_packs omits the packs' examples, which would fail where the file overrides a pack on purpose. */
    struct ql_loaded_rules *rules =
        ql_check_alloc(ql_rules_load(&(struct ql_rules_request){.found_file = path, .packs = ql_lean_packs}));
    bool passes = check_rules(path, rules, is_strict);
    ql_rules_release(rules);
    return passes;
}

static void print_candidate_file(const char *path, enum ql_discovery finding)
{
    static const char *const texts[] = {
        [QL_ABSENT] = "not found",
        [QL_OWNED_BY_ANOTHER] = "ignored, because neither you nor root owns it",
        [QL_CHOSEN] = "applies",
    };
    printf("  %s: %s\n", path, texts[finding]);
}

static struct ql_rules_request choose_rules(const struct ql_settings *settings, const char *directory,
                                            struct ql_arena *arena)
{
    struct ql_rules_request request = {
        .inline_rules = settings->inline_rules,
        .files = settings->rules,
        .show = settings->show,
        .directory = directory,
        .packs = ql_lean_packs,
        .adds_auto = settings->is_auto,
    };
    if (settings->off)
        puts("QUIETLOG=0 switches quietlog off. Without it:");
    if (settings->inline_rules)
        puts("Rules from flags or QUIETLOG_INLINE come first.");
    if (settings->rules) {
        printf("%s names the rules: %s\n", ql_flag_or_variable("QUIETLOG_RULES"), settings->rules);
    } else {
        puts("QUIETLOG_RULES is unset, so the first file that is found applies:");
        request.found_file = ql_discover_rules(directory, (const char *const *)environ, arena, print_candidate_file);
        if (!*request.found_file)
            puts("No rules file was found, so the default packs apply.");
    }
    if (settings->is_auto)
        printf("%s adds the pack auto at the end.\n", ql_flag_or_variable("QUIETLOG_AUTO"));
    if (settings->show)
        printf("%s switches off: %s\n", ql_flag_or_variable("QUIETLOG_SHOW"), settings->show);
    return request;
}

static void list_sources(const struct ql_ruleset *set)
{
    size_t count = 0;
    if (set->rules)
        puts("Rules are tried in this order:");
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next) {
        count += !rule->switched_off;
        bool is_typed = ql_is_from_flag(&rule->source);
        if (rule->next && rule->next->source.file == rule->source.file &&
            ql_is_from_flag(&rule->next->source) == is_typed)
            continue;
        printf("  %4zu %s from %s%s\n", count, count == 1 ? "rule " : "rules", rule->from_pack ? "the pack " : "",
               is_typed ? "the command line" : rule->source.file);
        count = 0;
    }
}

static bool check_active_rules(bool is_strict)
{
    struct ql_settings settings;
    char directory[PATH_MAX];
    ql_settings_read(&settings, (const char *const *)environ);
    if (settings.problem[0])
        ql_report_setting_problem(settings.problem);
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_rules_request request =
        choose_rules(&settings, getcwd(directory, sizeof directory) ? directory : ".", &arena);
    struct ql_loaded_rules *rules = ql_check_alloc(ql_rules_load(&request));
    if (!rules->set.problems)
        list_sources(&rules->set);
    ql_span unknown = ql_rules_unknown_in_show(rules, &request);
    if (unknown.length)
        ql_error("warning: %s: \"%.*s\" is not a pack or rule name; `quietlog packs` lists the packs",
                 ql_flag_or_variable("QUIETLOG_SHOW"), QL_SPAN_ARGS(unknown));
    bool passes = check_rules("the rules here", rules, is_strict);
    ql_rules_release(rules);
    ql_arena_release(&arena);
    return passes && !settings.problem[0] && !(is_strict && unknown.length);
}

static bool check_program(const char *command)
{
    struct ql_program program;
    ql_program_inspect(command, &program);
    const char *kind = ql_program_kind_text(program.kind);
    if (program.kind == QL_PROGRAM_MISSING || program.kind == QL_PROGRAM_NOT_EXECUTABLE) {
        ql_error("%s %s", program.is_script ? program.executable : command, kind);
        return false;
    }
    if (program.is_script)
        printf("%s is a script for %s.\n", program.path, program.executable);
    printf("%s %s.\n", program.executable, kind);
    if (program.kind == QL_PROGRAM_DYNAMIC)
        puts("It can be filtered, with LD_PRELOAD or `quietlog run`.");
    else if (ql_program_needs_relay(program.kind))
        puts("LD_PRELOAD cannot filter it. `quietlog run` can: it switches to --relay automatically.");
    else
        puts("LD_PRELOAD may not reach it. `quietlog run --relay` filters any program.");
    return true;
}

int ql_check_command(char **arguments)
{
    bool is_strict = false;
    bool has_program = false;
    bool passes = true;
    struct ql_options options = ql_options_of(&syntax, arguments);
    for (int option; (option = ql_options_next(&options)) != QL_NO_MORE_OPTIONS;) {
        is_strict |= option == STRICT;
        has_program |= option == PROGRAM;
        if (option == AUTO)
            ql_set_flag_variable("auto", "1");
        if (option == PROGRAM)
            passes &= check_program(options.value);
    }
    for (char **path = options.operands; *path; path++)
        passes &= check_file(*path, is_strict);
    if (!options.operand_count && !has_program)
        passes = check_active_rules(is_strict);
    return passes ? 0 : QL_EXIT_FAILURE;
}

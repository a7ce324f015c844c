#include "cli/common/flags.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/common/console.h"

enum { DROP, KEEP, ONCE, REDIRECT, USE, INLINE, RULES, SHOW };

static const struct ql_option rule_options[] = {
    [DROP] = {"drop", "PATTERN", "hide matching lines (a PCRE2 regular expression, or * for all)", 0},
    [KEEP] = {"keep", "PATTERN", "always show matching lines, whatever other rules say", 0},
    [ONCE] = {"once", "PATTERN", "show the first matching line and hide the rest", 0},
    [REDIRECT] = {"redirect", "PATTERN", "move matching lines to a log file, one file per thread", 0},
    [USE] = {"use", "PACK", "add a built-in set of rules; `quietlog packs` lists them", 0},
    [INLINE] = {"inline", "RULE", "add a rule in the syntax of a rules file; `quietlog init -` has examples", 0},
    [RULES] = {"rules", "FILE", "read rules from FILE instead of ./quietlog.rules or the default packs", 0},
    [SHOW] = {"show", "NAME", "switch off the pack or rule NAME, so that its lines show again", 0},
    {0},
};

static const struct ql_option setting_options[] = {
    {"auto", NULL,
     "hide most progress bar updates, repeated warnings, and lines that every\n"
     "rank prints; the hidden lines are saved, as with --hidden",
     0},
    {"dir", "DIR",
     "make the run's folder of log files in DIR (default: ./quietlog-logs).\n"
     "With - or 1, write no files and show redirected lines; with 0, write\n"
     "no files and only count redirected lines",
     0},
    {"name", "NAME", "start the name of the run's folder with NAME", 0},
    {"split", "HOW", "move lines that no rule takes to one file per thread, process or rank;\nerrors still show", 0},
    {"tee", "RANKS", "with --split: also show the lines of these ranks (0,2-3 or all)", 0},
    {"format", "FORMAT", "log file format: plain (default), stamped (with timestamps) or jsonl", 0},
    {"max-size", "SIZE", "limit each log file to SIZE, such as 200M; its oldest and newest lines stay", 0},
    {"hidden", NULL, "save hidden lines in hidden.log; `quietlog show --hidden` prints them", 0},
    {"streams", "WHICH",
     "logs (default): leave output that a script captures alone; stderr: also\n"
     "filter captured stderr; all: also filter captured stdout",
     0},
    {"run", "ID", "separately started processes with the same ID share one run and folder", 0},
    {"notes", "0|1",
     "quietlog's own messages. 0: only errors; 1: print the final count of\n"
     "hidden lines even if stderr is not a terminal",
     0},
    {"blame", NULL, "prefix each line with the library or program that printed it", 0},
    {0},
};

static bool has_dir_flag;

static void set_variable(const char *option_name, const char *value)
{
    char *name = ql_format("QUIETLOG_%s", option_name);
    for (char *c = name; *c; c++)
        *c = *c == '-' ? (char)'_' : (char)toupper((unsigned char)*c);
    if (setenv(name, value, 1) != 0)
        ql_must_have(NULL);
    free(name);
}

static void append(char **list, const char *separator, const char *item)
{
    char *longer = ql_format("%s%s%s", *list ? *list : "", *list ? separator : "", item);
    free(*list);
    *list = longer;
}

/* Ahead of those that the environment brought: the first rule that matches decides. */
static void add_inline_rule(const char *rule)
{
    static char *inherited;
    static char *typed;
    if (!inherited)
        inherited = ql_format("%s", ql_span_of(getenv("QUIETLOG_INLINE")).bytes);
    append(&typed, "\n", rule);
    char *all = ql_format("%s%s%s", typed, *inherited ? "\n" : "", inherited);
    set_variable("inline", all);
    free(all);
}

/* Between \Q and \E nothing is an escape, so that span is left for a moment. */
static void add_escape(struct ql_text *text, const char *escape, bool is_verbatim)
{
    ql_text_format(text, is_verbatim ? "\\E%s\\Q" : "%s", escape);
}

/* A PCRE2 pattern in quotes, as a rules file needs it for the same meaning. From malloc. */
static char *quote_pattern(const char *pattern)
{
    size_t capacity = strlen(pattern) * strlen("\\E\\n\\Q") + sizeof "\"\"";
    struct ql_text text = ql_text_in(ql_must_have(malloc(capacity)), capacity);
    bool is_verbatim = false;
    ql_text_add_char(&text, '"');
    for (const char *c = pattern; *c; c++) {
        if (*c == '\n' || *c == '\r') {
            add_escape(&text, *c == '\n' ? "\\n" : "\\r", is_verbatim);
        } else if (*c == '"') {
            ql_text_add(&text, QL_SPAN("\\\""));
        } else if (*c != '\\') {
            ql_text_add_char(&text, *c);
        } else if (!c[1] || (is_verbatim && c[1] != 'E')) {
            add_escape(&text, "\\\\", is_verbatim);
        } else if (!strchr("\n\r\"", c[1])) {
            is_verbatim = c[1] == 'Q';
            ql_text_format(&text, "\\%c", *++c);
        }
    }
    ql_text_add_char(&text, '"');
    return text.bytes;
}

char *ql_rule_of_flag(const char *statement, const char *value)
{
    bool is_wildcard = strcmp(value, "*") == 0 && !ql_span_in_list(ql_span_of(statement), QL_SPAN("use,off"), ',');
    char *quoted = quote_pattern(value);
    char *rule = ql_format("%s %s", statement, is_wildcard ? "*" : quoted);
    free(quoted);
    return rule;
}

static void apply_rule_flag(size_t index, const char *value)
{
    static char *lists[SHOW + 1];
    const char *name = rule_options[index].name;
    if (index == RULES || index == SHOW) {
        append(&lists[index], index == RULES ? ":" : ",", value);
        set_variable(name, lists[index]);
    } else if (index == INLINE) {
        add_inline_rule(value);
    } else {
        char *rule = ql_rule_of_flag(name, value);
        add_inline_rule(rule);
        free(rule);
    }
}

bool ql_dir_flag_was_given(void)
{
    return has_dir_flag;
}

static void apply_setting_flag(size_t index, const char *value)
{
    has_dir_flag |= strcmp(setting_options[index].name, "dir") == 0;
    set_variable(setting_options[index].name, value ? value : "1");
}

const struct ql_option_group ql_rule_flags = {"Rules (each may be repeated)", rule_options, apply_rule_flag};
const struct ql_option_group ql_setting_flags = {
    "Settings (also variables: --max-size is QUIETLOG_MAX_SIZE, and so on)", setting_options, apply_setting_flag};

#include "cli/common/flags.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/common/console.h"

enum { DROP, KEEP, ONCE, REDIRECT, USE, INLINE, RULES, SHOW };

static const struct ql_option rule_options[] = {
    [DROP] = {"drop", "PATTERN", "hide the lines that match", 0},
    [KEEP] = {"keep", "PATTERN", "show them, whatever other rules say", 0},
    [ONCE] = {"once", "PATTERN", "show only the first of them", 0},
    [REDIRECT] = {"redirect", "PATTERN", "send them to their thread's file", 0},
    [USE] = {"use", "PACK", "add a pack of rules; `quietlog packs` lists them", 0},
    [INLINE] = {"inline", "RULE", "add a whole rule, as in a rules file", 0},
    [RULES] = {"rules", "FILE", "read these rules instead of ./quietlog.rules or the default", 0},
    [SHOW] = {"show", "NAME", "switch a pack or a rule off", 0},
    {0},
};

static const struct ql_option setting_options[] = {
    {"auto", NULL, "thin progress bars, fold repeated warnings and merge ranks;\nwhat is hidden goes to hidden.log", 0},
    {"dir", "DIR",
     "where run folders go (./quietlog-logs); - or 1: no files,\nlines stay; 0: no files, lines are counted", 0},
    {"name", "NAME", "the experiment's name, for the folder", 0},
    {"split", "HOW", "thread, process or rank: send other lines to such files", 0},
    {"tee", "RANKS", "with --split: these ranks' lines also show (0,2-3 or all)", 0},
    {"format", "FORMAT", "of files: plain, stamped or jsonl", 0},
    {"max-size", "SIZE", "bound each log, as in 200M; its start and newest lines stay", 0},
    {"hidden", NULL, "keep the hidden lines, for `quietlog show --hidden`", 0},
    {"streams", "WHICH", "what is filtered: logs, stderr or all", 0},
    {"run", "ID", "joins processes that start apart into one run", 0},
    {"notes", "0|1", "0: only errors; 1: the closing summary, terminal or not", 0},
    {"blame", NULL, "put before each line the library that printed it", 0},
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
const struct ql_option_group ql_setting_flags = {"Settings (--dir is QUIETLOG_DIR, and so on)", setting_options,
                                                 apply_setting_flag};

#include "cli/common/flags.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/utf8.h"
#include "cli/common/console.h"

#define INLINE_VARIABLE "QUIETLOG_INLINE"

enum { MAX_QUOTED_BYTES = 200 };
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
     "hide most progress bar updates, repeated warnings and copies of one line\nfrom many ranks; implies --hidden", 0},
    {"dir", "DIR",
     "make the run's folder of log files in DIR (default: ./quietlog-logs).\n"
     "With - or 1, write no files and show redirected lines; with 0, write\n"
     "no files and only count redirected lines",
     0},
    {"name", "NAME", "start the name of the run's folder with NAME", 0},
    {"split", "HOW", "move lines that no rule takes to one file per thread, process or rank;\nerrors still show", 0},
    {"tee", "RANKS", "with --split: also show the lines of these ranks (0,2-3 or all)", 0},
    {"format", "FORMAT", "log file format: plain (default), stamped (with timestamps) or jsonl", 0},
    {"max-size", "SIZE", "limit each log to SIZE, such as 200M; its oldest and newest lines stay", 0},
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

/* The flags as they were typed, newest first. */
static struct typed_flag {
    struct typed_flag *next;
    char *flag; /* with the dashes */
    const char *value;
    char *variable;                 /* the variable that the flag set, or NULL */
    char *rules;                    /* the rules that the flag stands for, or NULL */
    unsigned first_line, last_line; /* of `rules` within QUIETLOG_INLINE */
} * typed_flags;
static unsigned typed_line_count;

static struct typed_flag *record_flag(const char *name, const char *value)
{
    struct typed_flag *typed = ql_check_alloc(malloc(sizeof *typed));
    *typed = (struct typed_flag){.next = typed_flags, .flag = ql_format("--%s", name), .value = value};
    return typed_flags = typed;
}

void ql_set_flag_variable(const char *name, const char *value)
{
    char *variable = record_flag(name, NULL)->variable = ql_format("QUIETLOG_%s", name);
    for (char *c = variable; *c; c++)
        *c = *c == '-' ? (char)'_' : (char)toupper((unsigned char)*c);
    if (setenv(variable, value, 1) != 0)
        ql_check_alloc(NULL);
}

/* PCRE2 reads no escapes between \Q and \E, so close the verbatim section around this escape. */
static void add_escape(struct ql_text *text, const char *escape, bool is_verbatim)
{
    ql_text_format(text, is_verbatim ? "\\E%s\\Q" : "%s", escape);
}

/* Quotes a PCRE2 pattern for a rules file, on one line and with the same meaning. From malloc. */
static char *quote_pattern(const char *pattern)
{
    size_t capacity = strlen(pattern) * strlen("\\E\\n\\Q") + sizeof "\"\"";
    struct ql_text text = ql_text_in(ql_check_alloc(malloc(capacity)), capacity);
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

const char *ql_add_rule_flag(const char *name, const char *value)
{
    static char *all;
    struct typed_flag *typed = record_flag(name, value);
    const char *statement = strcmp(name, "show") == 0 ? "off" : name;
    typed->rules = strcmp(name, "inline") == 0 ? ql_format("%s", value) : ql_rule_of_flag(statement, value);
    typed->first_line = ++typed_line_count;
    /* As in the parser, one or two \r before a \n are part of that line ending. */
    for (const char *c = typed->rules; *c; c++)
        typed_line_count += *c == '\n' || (*c == '\r' && !strchr("\n", c[1 + (c[1] == '\r')]));
    typed->last_line = typed_line_count;
    ql_append_item(&all, "\n", ql_span_of(typed->rules));
    return all;
}

static void apply_rule_flag(size_t index, const char *value)
{
    static char *lists[SHOW + 1];
    static char *inherited;
    const char *name = rule_options[index].name;
    if (index == RULES || index == SHOW) {
        ql_append_item(&lists[index], index == RULES ? ":" : ",", ql_span_of(value));
        ql_set_flag_variable(name, lists[index]);
        return;
    }
    if (!inherited)
        inherited = ql_format("%s", ql_span_of(getenv(INLINE_VARIABLE)).bytes);
    /* The first matching rule decides, so the flags' rules go ahead of the inherited ones. */
    char *all = ql_format("%s%s%s", ql_add_rule_flag(name, value), *inherited ? "\n" : "", inherited);
    ql_set_flag_variable("inline", all);
    free(all);
}

static void apply_setting_flag(size_t index, const char *value)
{
    ql_set_flag_variable(setting_options[index].name, value ? value : "1");
}

const struct ql_option_group ql_rule_flags = {"Rules (each may be repeated)", rule_options, apply_rule_flag};
const struct ql_option_group ql_setting_flags = {
    "Settings (also variables: --max-size is QUIETLOG_MAX_SIZE, and so on)", setting_options, apply_setting_flag};

static const char *flag_of_variable(ql_span variable)
{
    for (const struct typed_flag *typed = typed_flags; typed; typed = typed->next)
        if (typed->variable && ql_span_is(variable, typed->variable))
            return typed->flag;
    return NULL;
}

bool ql_dir_flag_was_given(void)
{
    return flag_of_variable(QL_SPAN("QUIETLOG_DIR")) != NULL;
}

const char *ql_flag_or_variable(const char *variable)
{
    const char *flag = flag_of_variable(ql_span_of(variable));
    return flag ? flag : variable;
}

void ql_report_setting_problem(const char *problem)
{
    ql_span variable = {problem, strcspn(problem, " ")};
    const char *flag = flag_of_variable(variable);
    ql_error("%s%s", flag ? flag : "", flag ? problem + variable.length : problem);
}

static const struct typed_flag *flag_at_line(uint64_t number)
{
    const struct typed_flag *typed = typed_flags;
    while (typed && !(typed->rules && typed->first_line <= number && number <= typed->last_line))
        typed = typed->next;
    return typed;
}

bool ql_is_from_flag(const struct ql_source_line *line)
{
    return strcmp(line->file, INLINE_VARIABLE) == 0 && flag_at_line(line->number);
}

char *ql_describe_line(const struct ql_source_line *line)
{
    if (strcmp(line->file, INLINE_VARIABLE) != 0)
        return ql_format("%s:%u", line->file, line->number);
    const struct typed_flag *typed = flag_at_line(line->number);
    if (!typed)
        return ql_format(INLINE_VARIABLE ":%u", line->number - typed_line_count);
    if (typed->first_line != typed->last_line)
        return ql_format("%s, line %u", typed->flag, line->number - typed->first_line + 1);
    ql_span start = ql_utf8_first(ql_span_of(typed->value), MAX_QUOTED_BYTES);
    return ql_format("%s \"%.*s%s\"", typed->flag, QL_SPAN_ARGS(start), typed->value[start.length] ? "..." : "");
}

/* The part of a one-line value that precedes a column of its rule. Quoting has only inserted characters. */
static ql_span value_before(const struct typed_flag *typed, uint64_t column)
{
    ql_span rules = ql_span_of(typed->rules);
    size_t end = 0;
    for (size_t length; end < rules.length && --column; end += length ? length : 1)
        length = ql_utf8_sequence_length(ql_span_from(rules, end));
    size_t start = ql_span_is(rules, typed->value) ? 0 : ql_span_find_byte(rules, ' ') + strlen(" \"");
    ql_span before = {typed->value, 0};
    for (size_t i = start; i < end; i++)
        before.length += rules.bytes[i] == typed->value[before.length];
    return before;
}

void ql_report_rule_problem(const struct ql_problem *problem)
{
    ql_span rest = ql_span_of(problem->message);
    uint64_t number;
    uint64_t column;
    if (!ql_span_take(&rest, INLINE_VARIABLE ":") || !ql_span_take_number(&rest, &number) ||
        !ql_span_take(&rest, ":") || !ql_span_take_number(&rest, &column)) {
        ql_error("%s", problem->message);
        return;
    }
    char *line = ql_describe_line(&(struct ql_source_line){.file = INLINE_VARIABLE, .number = (unsigned)number});
    const struct typed_flag *typed = flag_at_line(number);
    ql_span before = typed && !strpbrk(typed->value, "\r\n") ? value_before(typed, column) : QL_SPAN("");
    if (!typed || typed->first_line != typed->last_line)
        ql_error("%s%s%lu: %s", line, typed ? ", character " : ":", column, problem->reason);
    else if (!before.length)
        ql_error("%s: %s", line, problem->reason);
    else if (!typed->value[before.length])
        ql_error("%s, at the end: %s", line, problem->reason);
    else
        ql_error("%s, character %zu: %s", line, ql_utf8_count_characters(before) + 1, problem->reason);
    free(line);
}

void ql_report_rule_problems(const struct ql_ruleset *set, const char *kind)
{
    size_t reported = 0;
    for (const struct ql_problem *problem = set->problems; problem; problem = problem->next, reported++)
        ql_report_rule_problem(problem);
    if (reported < set->problem_count)
        ql_error("and %zu more %s%s", set->problem_count - reported, kind, ql_plural(set->problem_count - reported));
}

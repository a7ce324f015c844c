#include "rules/statement.h"

#include "base/spelling.h"
#include "rules/options.h"

#define MS_PER_HOUR (3600 * 1000UL)
#define DEFAULT_THIN_PERIOD_MS (60 * 1000UL)
#define MAX_PERIOD_MS (MS_PER_HOUR * 24 * 366)

static const struct {
    const char *word;
    enum ql_action action;
    bool has_amount;
} actions[] = {
    {"drop", QL_DROP, false},  {"cut", QL_CUT, false},           {"limit", QL_LIMIT, true},  {"once", QL_LIMIT, false},
    {"every", QL_EVERY, true}, {"redirect", QL_REDIRECT, false}, {"copy", QL_COPY, false},   {"keep", QL_KEEP, false},
    {"thin", QL_THIN, false},  {"fold", QL_FOLD, true},          {"merge", QL_MERGE, false},
};

static bool report_unknown_action(struct ql_lexer *lexer, ql_span word)
{
    if (ql_span_starts(word, "\x1b["))
        return QL_PARSE_ERROR(lexer, word.bytes, "this is a terminal's colour code; save the file without colours");
    struct ql_spelling spelling = {.typed = word};
    for (size_t i = 0; i < QL_COUNT(actions); i++)
        ql_spelling_consider(&spelling, actions[i].word);
    ql_spelling_consider(&spelling, "use");
    ql_spelling_consider(&spelling, "off");
    ql_spelling_consider(&spelling, "include");
    ql_spelling_consider(&spelling, "expect");
    if (spelling.best)
        return QL_PARSE_ERROR(lexer, word.bytes, "unknown action \"%.*s\"; did you mean %s?", QL_EXCERPT(word),
                              spelling.best);
    return QL_PARSE_ERROR(
        lexer, word.bytes,
        "unknown action \"%.*s\"; start the line with drop, cut, limit, once, every, thin, fold, merge, "
        "redirect, copy, keep, use, off, include, expect or #, then a space",
        QL_EXCERPT(word));
}

bool ql_parse_period(ql_span text, uint64_t *period_ms)
{
    static const struct {
        const char *name;
        uint64_t ms;
    } units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", MS_PER_HOUR}};
    uint64_t count = 1;
    if (ql_is_digit(ql_span_at(text, 0)) && !ql_span_take_number(&text, &count))
        return false;
    for (size_t i = 0; i < QL_COUNT(units); i++)
        if (ql_span_is_nocase(text, units[i].name) && count && count <= MAX_PERIOD_MS / units[i].ms)
            *period_ms = count * units[i].ms;
    return *period_ms > 0;
}

static bool parse_amount(struct ql_lexer *lexer, struct ql_rule *rule)
{
    ql_span word = ql_lexer_word(lexer);
    ql_span rest = word;
    uint64_t amount;
    bool may_have_period = rule->action != QL_EVERY;
    const char *example =
        rule->action == QL_FOLD ? "fold 3 \"PATTERN\" or fold 3/1h" : "limit 5 \"PATTERN\" or limit 5/10s";
    if (!ql_span_take_number(&rest, &amount) || (rest.length && (!may_have_period || rest.bytes[0] != '/')))
        return QL_PARSE_ERROR(lexer, word.bytes, "expected a whole number, as in %s \"PATTERN\"",
                              may_have_period ? example : "every 100");
    if (amount == 0 || amount > QL_MAX_AMOUNT)
        return QL_PARSE_ERROR(lexer, word.bytes, "the amount must be from 1 to %d; to show none, use drop",
                              QL_MAX_AMOUNT);
    rule->amount = (uint32_t)amount;
    if (rest.length && !ql_parse_period(ql_span_from(rest, 1), &rule->period_ms))
        return QL_PARSE_ERROR(
            lexer, rest.bytes + 1,
            "\"%.*s\" is not a period; write a whole number and ms, s, m or h, as in 5/10s, up to a year",
            QL_EXCERPT(ql_span_from(rest, 1)));
    return true;
}

/* The period is optional, so only a word that starts with a digit is parsed as a period. */
static bool parse_thin_period(struct ql_lexer *lexer, struct ql_rule *rule)
{
    struct ql_lexer ahead = *lexer;
    ql_span word = ql_lexer_word(&ahead);
    if (!ql_is_digit(ql_span_at(word, 0))) {
        rule->period_ms = DEFAULT_THIN_PERIOD_MS;
        return true;
    }
    *lexer = ahead;
    return ql_parse_period(word, &rule->period_ms) ||
           QL_PARSE_ERROR(lexer, word.bytes,
                          "\"%.*s\" is not a period; write a whole number and ms, s, m or h, as in thin 10s *, or "
                          "quote the pattern",
                          QL_EXCERPT(word));
}

static bool is_between_slashes(ql_span text)
{
    ql_span flags = ql_span_base_name(text);
    return text.bytes[0] == '/' && text.length - flags.length > 1 &&
           (!flags.length || ql_span_in_list(flags, QL_SPAN("i,g,gi,ig"), ','));
}

static const char *usage_of(const struct ql_rule *rule)
{
    if (rule->action == QL_MERGE)
        return "merge takes no amount, only a pattern or *";
    return rule->action == QL_THIN ? "thin takes at most a period before its pattern, as in thin 10s *"
                                   : "fold takes one amount before its pattern, as in fold 3/1h *";
}

/* Rejects an unquoted pattern that is ambiguous. */
static bool check_unquoted(struct ql_lexer *lexer, const struct ql_rule *rule, ql_span text)
{
    struct ql_lexer words = {.rest = text};
    ql_span first = ql_lexer_word(&words);
    bool ends_in_quote = ql_span_ends(text, "\"") || ql_span_ends(text, "'") || ql_span_ends(text, "\u201D");
    ql_span last = first;
    bool is_in_value = false;
    while (!ql_lexer_at_end(&words)) {
        ql_span word = ql_lexer_word(&words);
        if (is_in_value)
            continue;
        last = word;
        /* An option's quoted value may contain blanks. */
        is_in_value =
            ends_in_quote && ql_is_option(word) && (ql_span_contains(word, "=\"") || ql_span_contains(word, "='"));
    }
    if (words.rest.length)
        return QL_PARSE_ERROR(lexer, words.rest.bytes,
                              "this may be a comment or part of the pattern; quote the pattern");
    if (ql_is_option(last) && (!ql_option_may_end_pattern(last) || ql_rule_falls_through(rule)))
        return QL_PARSE_ERROR(lexer, last.bytes, "this may be an option or part of the pattern; quote the pattern");
    /* The other actions accept such patterns for compatibility, and `quietlog check` only warns. */
    if (ql_rule_falls_through(rule) && first.length < text.length &&
        (ql_is_digit(ql_span_at(first, 0)) || ql_span_is(last, "*")))
        return QL_PARSE_ERROR(lexer, text.bytes, "%s; if this is part of the pattern, quote the pattern",
                              usage_of(rule));
    if (is_between_slashes(text))
        return QL_PARSE_ERROR(lexer, text.bytes,
                              "the slashes may be delimiters or part of the pattern; quote the pattern, "
                              "without them if they are delimiters");
    bool starts_like_amount =
        ql_is_digit(ql_span_at(first, 0)) || ql_span_starts(first, "/") || ql_span_is_nocase(first, "per");
    if (ends_in_quote && first.length < text.length &&
        ((ql_is_option(first) && !ql_option_may_end_pattern(first)) || starts_like_amount))
        return QL_PARSE_ERROR(lexer, text.bytes,
                              "this may be an amount, an option or part of the pattern; write ACTION [AMOUNT] "
                              "\"PATTERN\" [OPTION...], with no space inside the amount, and quote the whole pattern");
    return true;
}

static bool parse_pattern(struct ql_lexer *lexer, struct ql_rule *rule)
{
    struct ql_pattern_text *pattern = &rule->pattern;
    if (ql_lexer_at_end(lexer))
        return QL_PARSE_ERROR(lexer, lexer->rest.bytes,
                              "the pattern is missing; add one in quotes, or * for every line");
    if (ql_lexer_at_quote(lexer))
        return ql_lexer_string(lexer, pattern) && ql_check_pattern_size(lexer, pattern);

    ql_span text = lexer->rest;
    ql_span first = ql_lexer_word(lexer);
    if (ql_span_is(first, "*")) {
        pattern->text = pattern->as_typed = ql_span_first(first, 0);
        return true;
    }
    pattern->text = pattern->as_typed = text;
    lexer->rest = ql_span_from(text, text.length);
    return ql_check_pattern_size(lexer, pattern) && check_unquoted(lexer, rule, text);
}

bool ql_parse_rule(struct ql_lexer *lexer, ql_span action, struct ql_rule *rule)
{
    size_t index = 0;
    while (index < QL_COUNT(actions) && !ql_span_is_nocase(action, actions[index].word))
        index++;
    if (index == QL_COUNT(actions))
        return report_unknown_action(lexer, action);
    *rule = (struct ql_rule){
        .source = lexer->line,
        .action = actions[index].action,
        .amount = 1,
        .streams = QL_ALL_STREAMS,
        .levels = QL_ALL_LEVELS,
    };
    if (rule->action == QL_FOLD)
        rule->key = QL_KEY_SHAPE;
    if ((actions[index].has_amount && !parse_amount(lexer, rule)) ||
        (rule->action == QL_THIN && !parse_thin_period(lexer, rule)) || !parse_pattern(lexer, rule) ||
        !ql_parse_options(lexer, rule))
        return false;
    if (rule->action == QL_FOLD && !rule->block) {
        rule->block = QL_BLOCK_WHOLE;
        rule->block_lines = QL_MAX_BLOCK_LINES;
    }
    return true;
}

bool ql_parse_example(struct ql_lexer *lexer, struct ql_example *example)
{
    ql_span verdict = ql_lexer_word(lexer);
    *example = (struct ql_example){.source = lexer->line, .shown = ql_span_is_nocase(verdict, "shown")};
    if ((!example->shown && !ql_span_is_nocase(verdict, "hidden")) || ql_lexer_at_end(lexer))
        return QL_PARSE_ERROR(lexer, verdict.bytes, "write expect shown \"LINE\" or expect hidden \"LINE\"");
    if (!ql_lexer_at_quote(lexer)) {
        example->line = lexer->rest;
        return true;
    }
    struct ql_pattern_text line;
    if (!ql_lexer_string(lexer, &line))
        return false;
    example->line = line.text;
    return ql_lexer_at_end(lexer) ||
           QL_PARSE_ERROR(lexer, lexer->rest.bytes, "an example takes no options; write \\\" for a quote inside it");
}

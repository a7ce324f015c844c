#include "rules/options.h"

#include "base/spelling.h"
#include "rules/target.h"

enum relation { ALONE = 1, IS = 2, IS_NOT = 4, AT_LEAST = 8, AT_MOST = 16, OTHER_RELATION = 32 };

/* One option as the user typed it. */
struct typed_option {
    struct ql_lexer *lexer;
    struct ql_rule *rule;
    const struct known_option *known;
    enum relation relation;
    struct ql_pattern_text value;
};

struct known_option {
    const char *name;
    unsigned relations;
    bool (*apply)(const struct typed_option *option);
    int variant;
    const char *example;
};

static const char *value_position(const struct typed_option *option)
{
    return option->value.as_typed.bytes;
}

/* Returns the word's index in the comma-separated `choices`, or -1 after reporting a problem. */
static int choose_word(const struct typed_option *option, ql_span word, const char *choices)
{
    ql_span rest = ql_span_of(choices);
    for (int index = 0; rest.length; index++) {
        char buffer[16];
        struct ql_text choice = QL_TEXT(buffer);
        ql_text_add(&choice, ql_span_trim(ql_span_split(&rest, ',')));
        if (ql_span_is_nocase(word, buffer))
            return index;
    }
    (void)QL_PARSE_ERROR(option->lexer, value_position(option), "unknown %s \"%.*s\"; use one of: %s",
                         option->known->name, QL_EXCERPT(word), choices);
    return -1;
}

static int choose(const struct typed_option *option, const char *choices)
{
    return choose_word(option, option->value.text, choices);
}

static bool apply_literal(const struct typed_option *option)
{
    option->rule->pattern.literal = true;
    return true;
}

static bool apply_nocase(const struct typed_option *option)
{
    option->rule->pattern.nocase = true;
    return true;
}

static bool apply_unprefixed(const struct typed_option *option)
{
    option->rule->is_unprefixed = true;
    return true;
}

static bool apply_repeated(const struct typed_option *option)
{
    option->rule->needs_repeat = true;
    return true;
}

static bool apply_stream(const struct typed_option *option)
{
    int stream = choose(option, "stdout, stderr");
    if (stream < 0)
        return false;
    option->rule->streams &= (uint8_t)(option->relation == IS ? 1U << stream : ~(1U << stream));
    return true;
}

static bool apply_level(const struct typed_option *option)
{
    bool is_warn = ql_span_is_nocase(option->value.text, "warn");
    int level = is_warn ? QL_WARNING : choose(option, "debug, info, warning, error, fatal");
    if (level < 0)
        return false;
    unsigned exactly = 1U << level;
    unsigned below = exactly - 1;
    unsigned levels = option->relation == IS_NOT ? ~exactly : exactly;
    if (option->relation == AT_LEAST)
        levels = ~below;
    if (option->relation == AT_MOST)
        levels = below | exactly;
    option->rule->levels &= (uint8_t)levels;
    return true;
}

static bool apply_kind(const struct typed_option *option)
{
    uint16_t *kinds = option->relation == IS ? &option->rule->kinds : &option->rule->excluded_kinds;
    if (option->relation == IS && *kinds)
        return QL_PARSE_ERROR(option->lexer, value_position(option),
                              "a rule can have only one kind=; kind=A,B takes a line of either kind");
    for (ql_span rest = option->value.text; rest.length;) {
        int kind = choose_word(option, ql_span_trim(ql_span_split(&rest, ',')), QL_KIND_NAMES);
        if (kind < 0)
            return false;
        *kinds |= (uint16_t)(1U << kind);
    }
    return true;
}

static bool add_condition(const struct typed_option *option, enum ql_condition_kind kind, bool negated)
{
    struct ql_ruleset *set = option->lexer->set;
    struct ql_condition *condition = ql_ruleset_check_alloc(set, QL_NEW(set->arena, struct ql_condition, 1));
    if (!condition)
        return false;
    *condition = (struct ql_condition){option->rule->conditions, kind, negated, option->value.text};
    option->rule->conditions = condition;
    return true;
}

static bool apply_glob(const struct typed_option *option)
{
    if (option->known->variant != QL_IF_THREAD && ql_span_find_byte(option->value.text, '/') != QL_NOT_FOUND)
        return QL_PARSE_ERROR(option->lexer, value_position(option),
                              "%s= matches only the base name; leave the directory out", option->known->name);
    return add_condition(option, (enum ql_condition_kind)option->known->variant, option->relation == IS_NOT);
}

static bool apply_rank(const struct typed_option *option)
{
    bool listed;
    if (!ql_parse_rank_list(option->value.text, 0, &listed))
        return QL_PARSE_ERROR(option->lexer, value_position(option),
                              "\"%.*s\" is not a list of ranks; write it like 0,2-3", QL_EXCERPT(option->value.text));
    return add_condition(option, QL_IF_RANK, option->relation == IS_NOT);
}

static bool apply_env(const struct typed_option *option)
{
    ql_span name = option->value.text;
    if (name.bytes[0] == '$' || ql_span_find_byte(name, '=') != QL_NOT_FOUND)
        return QL_PARSE_ERROR(option->lexer, value_position(option), "give only the variable's name, as in %s",
                              option->known->example);
    return add_condition(option, QL_IF_ENV, option->known->variant);
}

static bool apply_block(const struct typed_option *option)
{
    struct ql_rule *rule = option->rule;
    if (rule->action == QL_THIN || rule->action == QL_MERGE)
        return QL_PARSE_ERROR(option->lexer, value_position(option),
                              "thin and merge find out by themselves which lines belong together; remove this option");
    if (rule->block)
        return QL_PARSE_ERROR(option->lexer, value_position(option),
                              "a rule takes one of lines=, while=, until= and whole; remove the others");
    rule->block = (enum ql_block_kind)option->known->variant;
    uint64_t lines = QL_MAX_BLOCK_LINES;
    if (rule->block == QL_BLOCK_WHILE || rule->block == QL_BLOCK_UNTIL)
        rule->block_pattern = option->value;
    else if (rule->block == QL_BLOCK_LINES &&
             (!ql_span_to_number(option->value.text, &lines) || lines > QL_MAX_BLOCK_LINES))
        return QL_PARSE_ERROR(option->lexer, value_position(option), "lines= takes a whole number up to %d",
                              QL_MAX_BLOCK_LINES);
    rule->block_lines = (uint32_t)lines;
    return rule->block == QL_BLOCK_WHOLE || ql_check_pattern_size(option->lexer, &option->value);
}

static bool require_limit(const struct typed_option *option)
{
    return ql_rule_is_limit(option->rule) || option->rule->action == QL_FOLD ||
           QL_PARSE_ERROR(option->lexer, value_position(option),
                          "%s= applies only to limit, once, every and fold; remove it here", option->known->name);
}

static bool apply_key(const struct typed_option *option)
{
    int key = require_limit(option) ? choose(option, "rule, groups, shape, line, text") : -1;
    if (key >= 0)
        option->rule->key = (enum ql_key)key;
    return key >= 0;
}

static bool apply_per(const struct typed_option *option)
{
    int sharing = require_limit(option) ? choose(option, "run, process, thread") : -1;
    if (sharing >= 0)
        option->rule->sharing = (enum ql_sharing)sharing;
    return sharing >= 0;
}

static bool apply_to(const struct typed_option *option)
{
    struct ql_rule *rule = option->rule;
    const char *problem = ql_target_problem(option->value.text);
    if (rule->action != QL_REDIRECT && rule->action != QL_COPY && !ql_rule_is_limit(rule))
        problem = "this action writes no file; use redirect or copy, or remove to=";
    else if (rule->target.length)
        problem = "a rule can have only one to=; add a copy rule for the other file";
    rule->target = option->value.text;
    return !problem || QL_PARSE_ERROR(option->lexer, value_position(option), "%s", problem);
}

static bool apply_name(const struct typed_option *option)
{
    ql_span name = option->value.text;
    bool is_word = name.length <= QL_MAX_NAME_BYTES;
    for (size_t i = 0; i < name.length; i++)
        is_word &= (unsigned char)name.bytes[i] > ' ' && name.bytes[i] != ',';
    option->rule->name = name;
    return is_word || QL_PARSE_ERROR(option->lexer, value_position(option),
                                     "a name is one word of at most %d bytes, without commas", QL_MAX_NAME_BYTES);
}

static const struct known_option known_options[] = {
    {"name", IS, apply_name, 0, "name=kineto"},
    {"literal", ALONE, apply_literal, 0, "literal"},
    {"nocase", ALONE, apply_nocase, 0, "nocase"},
    {"unprefixed", ALONE, apply_unprefixed, 0, "unprefixed"},
    {"repeated", ALONE, apply_repeated, 0, "repeated"},
    {"stream", IS | IS_NOT, apply_stream, 0, "stream=stderr"},
    {"rank", IS | IS_NOT, apply_rank, 0, "rank=0,2-3"},
    {"program", IS | IS_NOT, apply_glob, QL_IF_PROGRAM, "program=python*"},
    {"thread", IS | IS_NOT, apply_glob, QL_IF_THREAD, "thread=worker*"},
    {"from", IS | IS_NOT, apply_glob, QL_IF_FROM, "from=libdnnl.so*"},
    {"level", IS | IS_NOT | AT_LEAST | AT_MOST, apply_level, 0, "level>=warning, level<=info or level=error"},
    {"kind", IS | IS_NOT, apply_kind, 0, "kind=complaint or kind!=result,trouble"},
    {"if-env", IS, apply_env, false, "if-env=CI"},
    {"unless-env", IS, apply_env, true, "unless-env=DEBUG"},
    {"lines", IS, apply_block, QL_BLOCK_LINES, "lines=1"},
    {"while", IS, apply_block, QL_BLOCK_WHILE, "while=\"^\\s\""},
    {"until", IS, apply_block, QL_BLOCK_UNTIL, "until=\"^\\S\""},
    {"whole", ALONE, apply_block, QL_BLOCK_WHOLE, "whole"},
    {"key", IS, apply_key, 0, "key=shape"},
    {"per", IS, apply_per, 0, "per=process"},
    {"to", IS, apply_to, 0, "to=noise.log"},
};

static ql_span take_option_name(ql_span *word)
{
    size_t length = 0;
    while (length < word->length && !strchr("=!<>", word->bytes[length]))
        length++;
    ql_span name = ql_span_first(*word, length);
    *word = ql_span_from(*word, length);
    return name;
}

static enum relation take_relation(ql_span *word)
{
    static const struct {
        const char *sign;
        enum relation relation;
    } signs[] = {{"==", OTHER_RELATION}, {"=", IS}, {"!=", IS_NOT}, {">=", AT_LEAST}, {"<=", AT_MOST}};
    for (size_t i = 0; i < QL_COUNT(signs); i++)
        if (ql_span_take(word, signs[i].sign))
            return signs[i].relation;
    return word->length ? OTHER_RELATION : ALONE;
}

static const struct known_option *find_option(ql_span name)
{
    for (size_t i = 0; i < QL_COUNT(known_options); i++)
        if (ql_span_is_nocase(name, known_options[i].name))
            return &known_options[i];
    return NULL;
}

bool ql_option_may_end_pattern(ql_span word)
{
    return ql_span_is_nocase(word, "whole") || ql_span_is_nocase(word, "repeated") ||
           ql_span_is_nocase(word, "unprefixed") || ql_span_starts(word, "kind=") || ql_span_starts(word, "kind!=");
}

bool ql_is_option(ql_span word)
{
    const struct known_option *known = find_option(take_option_name(&word));
    /* Log lines contain "kind=" too, so an unquoted pattern may well end in such a word. */
    return known && known->apply != apply_kind && (known->relations == ALONE) == (take_relation(&word) == ALONE);
}

bool ql_check_pattern_size(struct ql_lexer *lexer, const struct ql_pattern_text *pattern)
{
    if (!pattern->text.length)
        return QL_PARSE_ERROR(lexer, pattern->as_typed.bytes,
                              "the pattern is empty; write * for every line, or \"^$\" for empty lines");
    return pattern->text.length <= QL_MAX_PATTERN_BYTES ||
           QL_PARSE_ERROR(lexer, pattern->as_typed.bytes,
                          "the pattern is over the limit of 8 KiB; shorten or split it");
}

static bool report_unknown_option(struct ql_lexer *lexer, ql_span name)
{
    struct ql_spelling spelling = {.typed = name};
    for (size_t i = 0; i < QL_COUNT(known_options); i++)
        ql_spelling_consider(&spelling, known_options[i].name);
    if (spelling.best)
        return QL_PARSE_ERROR(lexer, name.bytes, "unknown option \"%.*s\"; did you mean %s?", QL_EXCERPT(name),
                              spelling.best);
    return QL_PARSE_ERROR(
        lexer, name.bytes,
        "unknown option \"%.*s\"; if it is part of the pattern, put one pair of quotes around all of it",
        QL_EXCERPT(name));
}

static bool parse_option(struct ql_lexer *lexer, struct ql_rule *rule)
{
    ql_span line_rest = lexer->rest;
    ql_span word = ql_lexer_word(lexer);
    ql_span name = take_option_name(&word);
    struct typed_option option = {.lexer = lexer, .rule = rule, .known = find_option(name)};
    option.value.as_typed = name; /* the error position for an option without a value */
    if (!option.known)
        return report_unknown_option(lexer, name);
    option.relation = take_relation(&word);
    lexer->rest = ql_span_from(line_rest, (size_t)(word.bytes - line_rest.bytes));
    if (option.relation != ALONE && !ql_lexer_string(lexer, &option.value))
        return false;
    if (!(option.known->relations & option.relation) || (option.relation != ALONE && !option.value.text.length))
        return QL_PARSE_ERROR(lexer, name.bytes, "write this option like %s, with no spaces", option.known->example);
    return option.known->apply(&option);
}

bool ql_parse_options(struct ql_lexer *lexer, struct ql_rule *rule)
{
    while (!ql_lexer_at_end(lexer))
        if (!parse_option(lexer, rule))
            return false;
    return true;
}

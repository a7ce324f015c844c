#include "cli/common/mistakes.h"

#include "cli/common/flags.h"
#include "match/pattern.h"
#include "match/token.h"
#include "rules/lexer.h"
#include "rules/options.h"

struct review {
    struct ql_ruleset *warnings;
    const struct ql_rule *rule;
    const struct ql_pattern_text *pattern;
};

#define WARN(review, offset, format, ...)                               \
    ql_ruleset_add_problem((review)->warnings, &(review)->rule->source, \
                           ql_pattern_position((review)->pattern, offset), "warning: " format, __VA_ARGS__)

static size_t count_among(ql_span text, const char *set)
{
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += strchr(set, text.bytes[i]) != NULL;
    return count;
}

static bool has_range(ql_span members)
{
    for (size_t i = 1; i + 1 < members.length; i++)
        if (members.bytes[i] == '-' && (ql_is_digit(members.bytes[i - 1]) || ql_is_letter(members.bytes[i - 1])))
            return true;
    return false;
}

/* Pasted text repeats a character or reads as a word. Real classes ([IWEF], [kMG], [smhd], [abcd]) do neither. */
static bool reads_as_text(ql_span members, bool is_repeated)
{
    if (ql_span_starts(members, "^") || ql_span_contains(members, "[:") || count_among(members, "\\") ||
        has_range(members))
        return false;
    size_t letters = 0;
    bool has_duplicate = false;
    bool is_sorted = true;
    for (size_t i = 0; i < members.length; i++) {
        letters += ql_is_letter(members.bytes[i]);
        has_duplicate |= ql_span_find_byte(members, members.bytes[i]) < i;
        is_sorted &= i == 0 || (members.bytes[i - 1] | 0x20) <= (members.bytes[i] | 0x20);
    }
    if (letters >= 3 && has_duplicate)
        return true;
    if (is_repeated)
        return false;
    if (ql_span_in_list(members, QL_SPAN("c10d,GPU,CPU,LOG,MPI,XLA,API,AMP,gpu,cpu,log"), ','))
        return true;
    size_t vowels = count_among(members, "aeiouAEIOU");
    return letters >= 4 && !is_sorted && vowels && vowels < letters &&
           count_among(members, "VDIWEFCTvdiwefctKMGBPkmgbp") < letters;
}

static const char *literal_hint(const struct review *review)
{
    return review->pattern == &review->rule->pattern
               ? ", or match plain text with a rule such as: drop \"TEXT\" literal"
               : "";
}

static size_t offset_of(const struct review *review, const struct ql_pattern_token *token)
{
    return (size_t)(token->typed.bytes - review->pattern->text.bytes);
}

static void review_class(const struct review *review, const struct ql_pattern_token *token)
{
    ql_span members = {token->typed.bytes + 1, token->typed.length - 2};
    if (reads_as_text(members, token->quantifier.length > 0))
        WARN(review, offset_of(review, token),
             "[%.*s] is a character class, and matches any one of its characters; for the text write \\[%.*s\\]%s",
             QL_EXCERPT(members), QL_EXCERPT(members), literal_hint(review));
}

/* A group of plain text has no effect, unless a quantifier, key=groups or a back reference uses it. */
static void review_group(const struct review *review, const struct ql_pattern_token *open)
{
    struct ql_pattern_token token = *open;
    if (open->typed.length > 1 || review->rule->key == QL_KEY_GROUPS)
        return;
    do {
        ql_next_pattern_token(&token);
        if (token.quantifier.length)
            return;
    } while (token.kind == QL_TOKEN_TEXT || ql_span_is(token.typed, "."));
    ql_span inside = ql_span_first(open->rest, (size_t)(token.typed.bytes - open->rest.bytes));
    if (token.kind != QL_TOKEN_CLOSE || inside.length + 2 == review->pattern->text.length)
        return;
    for (; token.kind != QL_TOKEN_END; ql_next_pattern_token(&token))
        if (token.kind == QL_TOKEN_REFERENCE || token.kind == QL_TOKEN_UNKNOWN)
            return;
    WARN(review, offset_of(review, open),
         "(%.*s) is a group, and matches no parentheses; for the text write \\(%.*s\\)%s", QL_EXCERPT(inside),
         QL_EXCERPT(inside), literal_hint(review));
}

static void review_pasted_text(const struct review *review)
{
    ql_span text = review->pattern->text;
    struct ql_pattern_token token;
    bool has_warned_of_bar = false;
    for (ql_first_pattern_token(&token, review->pattern); token.kind != QL_TOKEN_END; ql_next_pattern_token(&token)) {
        size_t offset = offset_of(review, &token);
        char next = ql_span_at(text, offset + 1);
        if (token.kind == QL_TOKEN_CLASS) {
            review_class(review, &token);
        } else if (token.kind == QL_TOKEN_CAPTURE) {
            review_group(review, &token);
        } else if (token.kind == QL_TOKEN_BAR && !token.depth && !has_warned_of_bar && next == ' ' &&
                   ql_span_ends(ql_span_first(text, offset), " ")) {
            WARN(review, offset, "| means \"or\", so either side alone matches; for the text write \\|%s",
                 literal_hint(review));
            has_warned_of_bar = true;
        } else if (ql_span_is(token.typed, "$") && (ql_is_letter(next) || ql_is_digit(next) || next == '{')) {
            WARN(review, offset, "$ is the end of the line, so no text can follow; for a dollar sign write \\$%s",
                 literal_hint(review));
        } else if (ql_span_is_nocase(token.typed, "c") && ql_span_is(token.quantifier, "++")) {
            WARN(review, offset + 1, "++ repeats the letter before it; for the text write \\+\\+%s",
                 literal_hint(review));
        }
    }
}

/* Editors and web pages insert such characters. The pattern looks right, but patterns match bytes. */
static void review_invisible_characters(const struct review *review)
{
    for (size_t offset = 0; offset < review->pattern->text.length; offset++) {
        ql_span rest = ql_span_from(review->pattern->text, offset);
        unsigned char second = (unsigned char)ql_span_at(rest, 1);
        const char *kind = NULL;
        if (ql_span_starts(rest, "\u00A0") || ql_span_starts(rest, "\u202F"))
            kind = "a no-break space";
        else if (ql_span_starts(rest, "\u200B") || ql_span_starts(rest, "\uFEFF"))
            kind = "a zero-width space";
        else if (second >= 0x80 && (rest.bytes[0] == '\xCC' || (rest.bytes[0] == '\xCD' && second <= 0xAF)))
            kind = "an accent stored as a separate combining character";
        if (kind) {
            WARN(review, offset,
                 "this is %s, and matches only the same bytes; retype it unless the log line has them too", kind);
            return;
        }
    }
}

static bool may_capture(const struct ql_pattern_text *pattern)
{
    struct ql_pattern_token token;
    for (ql_first_pattern_token(&token, pattern); token.kind != QL_TOKEN_END; ql_next_pattern_token(&token))
        if (token.kind == QL_TOKEN_CAPTURE ||
            (token.kind == QL_TOKEN_UNKNOWN && count_among(ql_span_from(token.typed, 1), "(<'")))
            return true;
    return false;
}

static bool matches_every_line(const struct ql_pattern_text *source, struct ql_arena *arena,
                               struct ql_match_scratch *scratch)
{
    static const char *const sample_lines[] = {"", "q", " 7", "~Z\t#", "Error: [a] (b), 0.5 c."};
    struct ql_compiler compiler = {.arena = arena, .without_jit = true};
    struct ql_pattern pattern;
    ql_pattern_init(&pattern, source, &compiler);
    bool matches = true;
    for (size_t i = 0; matches && i < QL_COUNT(sample_lines); i++)
        matches =
            ql_pattern_match(&pattern, (struct ql_subject){.text = ql_span_of(sample_lines[i])}, scratch) == QL_MATCH;
    ql_compiler_release(&compiler);
    return matches;
}

static void review_last_word(const struct review *review)
{
    ql_span typed = review->pattern->as_typed;
    ql_span line = ql_trim_blanks(review->rule->source.text);
    size_t start = typed.length;
    while (start && typed.bytes[start - 1] != ' ' && typed.bytes[start - 1] != '\t')
        start--;
    bool is_unquoted = typed.bytes + typed.length == line.bytes + line.length;
    if (start && is_unquoted && ql_option_may_end_pattern(ql_span_from(typed, start)))
        WARN(review, start, "%.*s is part of the pattern here; if it is meant as an option, quote the pattern",
             QL_SPAN_ARGS(ql_span_from(typed, start)));
    if (start && is_unquoted && ql_span_is(ql_span_from(typed, start), "*"))
        WARN(review, 0, "the pattern is \"%.*s\" here; * means every line only where it is the whole pattern",
             QL_EXCERPT(typed));
}

void ql_warn_of_mistakes(const struct ql_ruleset *set, struct ql_ruleset *warnings)
{
    struct ql_match_scratch scratch = {0};
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next) {
        if (rule->from_pack)
            continue;
        struct review review = {warnings, rule, &rule->pattern};
        struct review block_review = {warnings, rule, &rule->block_pattern};
        review_last_word(&review);
        review_pasted_text(&review);
        review_pasted_text(&block_review);
        review_invisible_characters(&review);
        review_invisible_characters(&block_review);
        if (rule->key == QL_KEY_GROUPS && !may_capture(&rule->pattern))
            WARN(&review, 0, "%s",
                 "key=groups counts all lines together here; put (...) around the part that distinguishes them");
        if (rule->key != QL_KEY_GROUPS && !ql_rule_is_wildcard(rule) &&
            matches_every_line(&rule->pattern, set->arena, &scratch))
            WARN(&review, 0, "\"%.*s\" matches every line; write * if that is meant, else look for a stray |, * or ?",
                 QL_EXCERPT(rule->pattern.as_typed));
    }
    ql_match_scratch_release(&scratch);
}

void ql_report_mistakes(const struct ql_ruleset *set)
{
    struct ql_ruleset warnings = {.arena = set->arena};
    ql_warn_of_mistakes(set, &warnings);
    ql_report_rule_problems(&warnings, "warning");
}

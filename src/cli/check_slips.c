#include "cli/check_slips.h"

#include "cli/check_syntax.h"
#include "match/pattern.h"
#include "rules/lexer.h"

struct review {
    struct ql_ruleset *warnings;
    const struct ql_rule *rule;
    const struct ql_pattern_text *pattern;
};

#define WARN(review, offset, format, ...)                                                                            \
    ql_ruleset_complain((review)->warnings, &(review)->rule->source, ql_pattern_position((review)->pattern, offset), \
                        "warning: " format, __VA_ARGS__)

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

/* Nobody lists a character twice, and real sets of letters ([IWEF], [kMG], [smhd], [abcd]) do not read as words. */
static bool reads_as_text(ql_span members, bool is_repeated)
{
    if (ql_span_starts(members, "^") || ql_span_find(members, QL_SPAN("[:")) != QL_NOT_FOUND ||
        count_among(members, "\\") || has_range(members))
        return false;
    size_t letters = 0;
    bool has_twin = false;
    bool is_sorted = true;
    for (size_t i = 0; i < members.length; i++) {
        letters += ql_is_letter(members.bytes[i]);
        has_twin |= ql_span_find_byte(members, members.bytes[i]) < i;
        is_sorted &= i == 0 || (members.bytes[i - 1] | 0x20) <= (members.bytes[i] | 0x20);
    }
    if (letters >= 3 && has_twin)
        return true;
    if (is_repeated)
        return false;
    if (ql_span_in_list(members, QL_SPAN("c10d,GPU,CPU,LOG,MPI,XLA,API,AMP,gpu,cpu,log"), ','))
        return true;
    size_t vowels = count_among(members, "aeiouAEIOU");
    return letters >= 4 && !is_sorted && vowels && vowels < letters &&
           count_among(members, "VDIWEFCTvdiwefctKMGBPkmgbp") < letters;
}

static const char *mend_for(const struct review *review)
{
    return review->pattern == &review->rule->pattern ? ", or add the option literal" : "";
}

static void review_class(const struct review *review, const struct ql_piece *piece)
{
    ql_span members = {piece->text.bytes + 1, piece->text.length - 2};
    if (reads_as_text(members, piece->quantifier.length > 0))
        WARN(review, piece->offset,
             "[%.*s] is a character class, and matches any one of its characters; for the text write \\[%.*s\\]%s",
             QL_EXCERPT(members), QL_EXCERPT(members), mend_for(review));
}

/* A group of plain text that is neither repeated nor counted by has no effect. */
static void review_group(const struct review *review, const struct ql_piece *open, struct ql_pieces pieces)
{
    struct ql_piece piece;
    if (open->text.length > 1 || review->rule->key == QL_KEY_GROUPS)
        return;
    do {
        if (!ql_next_piece(&pieces, &piece) || piece.quantifier.length)
            return;
    } while (piece.kind == QL_PIECE_TEXT || ql_span_is(piece.text, "."));
    ql_span inside = {open->text.bytes + 1, piece.offset - open->offset - 1};
    if (piece.kind != QL_PIECE_CLOSE || inside.length + 2 == review->pattern->text.length)
        return;
    /* What is not understood may refer back to the group. */
    while (ql_next_piece(&pieces, &piece))
        if (piece.kind == QL_PIECE_UNKNOWN)
            return;
    WARN(review, open->offset, "(%.*s) is a group, and matches no parentheses; for the text write \\(%.*s\\)%s",
         QL_EXCERPT(inside), QL_EXCERPT(inside), mend_for(review));
}

static void review_pasted_text(const struct review *review)
{
    ql_span text = review->pattern->text;
    struct ql_pieces pieces = {.pattern = review->pattern};
    bool bar_told = false;
    for (struct ql_piece piece; !review->pattern->literal && ql_next_piece(&pieces, &piece);) {
        char next = ql_span_at(text, piece.offset + 1);
        if (piece.kind == QL_PIECE_CLASS) {
            review_class(review, &piece);
        } else if (piece.kind == QL_PIECE_OPEN) {
            review_group(review, &piece, pieces);
        } else if (piece.kind == QL_PIECE_BAR && !piece.depth && !bar_told && next == ' ' &&
                   ql_span_ends(ql_span_first(text, piece.offset), " ")) {
            WARN(review, piece.offset, "| means \"or\", so either side alone matches; for the text write \\|%s",
                 mend_for(review));
            bar_told = true;
        } else if (ql_span_is(piece.text, "$") && (ql_is_letter(next) || ql_is_digit(next) || next == '{')) {
            WARN(review, piece.offset, "$ is the end of the line, so no text can follow; for the sign write \\$%s",
                 mend_for(review));
        } else if (ql_span_is_nocase(piece.text, "c") && ql_span_is(piece.quantifier, "++")) {
            WARN(review, piece.offset + 1, "++ repeats the letter before it; for the text write \\+\\+%s",
                 mend_for(review));
        }
    }
}

/* Editors and web pages slip these in. The pattern looks right, but patterns match bytes. */
static void review_hidden_characters(const struct review *review)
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
            kind = "an accent that is stored apart from its letter";
        if (kind) {
            WARN(review, offset, "this is %s, and matches only the same bytes; type it anew unless the line has them",
                 kind);
            return;
        }
    }
}

static bool may_capture(const struct ql_pattern_text *pattern)
{
    struct ql_pieces pieces = {.pattern = pattern};
    for (struct ql_piece piece; ql_next_piece(&pieces, &piece);)
        if ((piece.kind == QL_PIECE_OPEN && piece.text.length == 1) ||
            (piece.kind == QL_PIECE_UNKNOWN && count_among(ql_span_from(piece.text, 1), "(<")))
            return true;
    return false;
}

static bool matches_every_line(const struct ql_pattern_text *source, struct ql_arena *arena,
                               struct ql_match_scratch *scratch)
{
    static const char *const unlike_lines[] = {"", "q", " 7", "~Z\t#", "Error: [a] (b), 0.5 c."};
    struct ql_compiler compiler = {.arena = arena, .without_jit = true};
    struct ql_pattern pattern;
    ql_pattern_init(&pattern, source, &compiler);
    bool matches = true;
    for (size_t i = 0; matches && i < QL_COUNT(unlike_lines); i++)
        matches =
            ql_pattern_match(&pattern, (struct ql_subject){.text = ql_span_of(unlike_lines[i])}, scratch) == QL_MATCH;
    ql_compiler_release(&compiler);
    return matches;
}

void ql_warn_of_slips(const struct ql_ruleset *set, struct ql_ruleset *warnings)
{
    struct ql_match_scratch scratch = {0};
    for (const struct ql_rule *rule = set->rules; rule; rule = rule->next) {
        if (rule->from_pack)
            continue;
        struct review review = {warnings, rule, &rule->pattern};
        struct review block_review = {warnings, rule, &rule->block_pattern};
        review_pasted_text(&review);
        review_pasted_text(&block_review);
        review_hidden_characters(&review);
        review_hidden_characters(&block_review);
        if (rule->key == QL_KEY_GROUPS && !may_capture(&rule->pattern))
            WARN(&review, 0, "%s", "key=groups counts all lines together here; put (...) around what tells them apart");
        if (rule->key != QL_KEY_GROUPS && !ql_rule_is_wildcard(rule) &&
            matches_every_line(&rule->pattern, set->arena, &scratch))
            WARN(&review, 0, "\"%.*s\" matches every line; write * if that is meant, else look for a stray |, * or ?",
                 QL_EXCERPT(rule->pattern.as_typed));
    }
    ql_match_scratch_release(&scratch);
}

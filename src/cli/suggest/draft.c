/*
 * The samples are laid side by side, and cut into columns three times over: at the group's words, then into terms,
 * then at numbers. Where a column's texts are built alike they are cut further. A few ways of being built become
 * alternatives, and many leave the column open.
 */
#include "cli/suggest/draft.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "cli/suggest/numbers.h"
#include "reading/shape.h"

enum { MOST_GAP_CHOICES = 4, MOST_NAME_CHOICES = 2, MOST_WORD_CHOICES = 5, MOST_VALUES_IN_GAP = 24 };

struct column {
    ql_span *texts;
    size_t count;
};

struct draft {
    struct ql_text *pattern;
    enum ql_openness openness;
};

static void add(struct draft *draft, const char *syntax)
{
    ql_text_add(draft->pattern, ql_span_of(syntax));
}

static void add_escaped(struct draft *draft, ql_span text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (strchr("\\^$.|?*+()[]{}\"", text.bytes[i]))
            ql_text_add_char(draft->pattern, '\\');
        ql_text_add_char(draft->pattern, text.bytes[i]);
    }
}

static struct column new_column(size_t count)
{
    return (struct column){ql_must_have(calloc(count + 1, sizeof(ql_span))), count};
}

static bool are_equal(struct column column)
{
    for (size_t i = 1; i < column.count; i++)
        if (!ql_span_equal(column.texts[i], column.texts[0]))
            return false;
    return true;
}

static bool all_have_one_of(struct column column, const char *characters)
{
    for (size_t i = 0; i < column.count; i++) {
        const char *c = characters;
        while (*c && ql_span_find_byte(column.texts[i], *c) == QL_NOT_FOUND)
            c++;
        if (!*c)
            return false;
    }
    return true;
}

/* Adds each class of texts as an alternative. False, and adds nothing, if there are more than `most`. */
static bool add_choices(struct draft *draft, struct column column, size_t most, uint64_t (*class_of)(ql_span),
                        void (*add_class)(struct draft *, struct column))
{
    uint64_t classes[MOST_WORD_CHOICES];
    size_t count = 0;
    for (size_t i = 0; i < column.count; i++) {
        uint64_t class = class_of(column.texts[i]);
        size_t known = 0;
        while (known < count && classes[known] != class)
            known++;
        if (known == most)
            return false;
        classes[known] = class;
        count += known == count;
    }
    struct column members = new_column(column.count);
    for (size_t choice = 0; choice < count; choice++) {
        members.count = 0;
        for (size_t i = 0; i < column.count; i++)
            if (class_of(column.texts[i]) == classes[choice])
                members.texts[members.count++] = column.texts[i];
        add(draft, choice ? "|" : count > 1 ? "(?:" : "");
        add_class(draft, members);
    }
    add(draft, count > 1 ? ")" : "");
    free(members.texts);
    return true;
}

static uint64_t shape_of_term(ql_span term)
{
    return ql_is_day_or_month(term)      ? 1
           : ql_unprintable_length(term) ? 2
                                         : ql_shape_of(term, &(struct ql_prefix){0}).hash;
}

static void add_terms_of_one_shape(struct draft *draft, struct column terms)
{
    ql_span first = terms.texts[0];
    if (ql_is_day_or_month(first) || ql_unprintable_length(first)) {
        add(draft, ql_is_day_or_month(first) ? "\\w{3}" : "[^ -~]+");
        return;
    }
    /* Each of these is the part last read of its term. */
    struct column parts = new_column(terms.count);
    for (size_t at = 0; at < first.length; at += parts.texts[0].length) {
        unsigned forms = 0;
        for (size_t i = 0; i < terms.count; i++) {
            size_t start = at ? (size_t)(parts.texts[i].bytes - terms.texts[i].bytes) + parts.texts[i].length : 0;
            size_t number = ql_number_length(terms.texts[i], start);
            parts.texts[i] = ql_span_first(ql_span_from(terms.texts[i], start), number ? number : 1);
            forms |= number ? ql_number_form(parts.texts[i]) : 0;
        }
        /* "0 bad samples" says something else than "3 bad samples". */
        bool is_zero = ql_numbers_are_zero(forms) && parts.texts[0].length == first.length;
        if (!forms || (are_equal(parts) && (is_zero || ql_number_is_in_name(first, at))))
            add_escaped(draft, parts.texts[0]);
        else
            add(draft, ql_pattern_of_numbers(forms));
    }
    free(parts.texts);
}

/* What all texts start or end with, up to a mark, and short of any digit. They share at most `room` bytes. */
static size_t shared_length(struct column column, size_t room, bool is_end)
{
    size_t shared = 0;
    for (size_t length = 1; length <= room; length++) {
        char c = column.texts[0].bytes[is_end ? column.texts[0].length - length : length - 1];
        if (c < ' ' || c > '~' || ql_is_digit(c))
            break;
        for (size_t i = 1; i < column.count; i++)
            if (column.texts[i].bytes[is_end ? column.texts[i].length - length : length - 1] != c)
                return shared;
        shared = ql_is_letter(c) ? shared : length;
    }
    return shared;
}

static void add_open(struct draft *draft, struct column column, bool is_term)
{
    size_t room = SIZE_MAX;
    for (size_t i = 0; i < column.count; i++)
        room = ql_min(room, column.texts[i].length - is_term);
    size_t start = shared_length(column, room, false);
    size_t end = shared_length(column, room - start, true);
    add_escaped(draft, ql_span_first(column.texts[0], start));
    if (!is_term)
        add(draft, ".*");
    else if (!start && !end && all_have_one_of(column, "./0123456789"))
        add(draft, "\\S*[./\\d]\\S*"); /* So that no plain word, such as "failed", can stand here. */
    else
        add(draft, "\\S+");
    add_escaped(draft, ql_span_from(column.texts[0], column.texts[0].length - end));
    draft->openness = is_term && draft->openness != QL_OPEN_TEXT ? QL_OPEN_NAME : QL_OPEN_TEXT;
}

static void add_terms(struct draft *draft, struct column terms)
{
    size_t most = all_have_one_of(terms, "./0123456789") ? MOST_NAME_CHOICES : MOST_WORD_CHOICES;
    if (!add_choices(draft, terms, most, shape_of_term, add_terms_of_one_shape))
        add_open(draft, terms, true);
}

static void add_blanks(struct draft *draft, struct column blanks)
{
    bool has_none = false;
    bool has_tab = false;
    size_t longest = 0;
    for (size_t i = 0; i < blanks.count; i++) {
        has_none |= !blanks.texts[i].length;
        has_tab |= ql_span_find_byte(blanks.texts[i], '\t') != QL_NOT_FOUND;
        longest = blanks.texts[i].length > longest ? blanks.texts[i].length : longest;
    }
    add(draft, has_tab ? "\\s" : longest ? " " : "");
    add(draft, has_none && longest ? "*" : longest > 1 ? "+" : "");
}

static ql_span first_character(ql_span marks)
{
    size_t length = 1;
    while ((ql_span_at(marks, length) & 0xC0) == 0x80)
        length++;
    return ql_span_first(marks, length);
}

static void add_marks(struct draft *draft, struct column marks)
{
    ql_span mark = first_character(marks.texts[0]);
    if (are_equal(marks) && marks.texts[0].length <= 3 * mark.length) {
        add_escaped(draft, marks.texts[0]);
        return;
    }
    add(draft, mark.length > 1 ? "(?:" : "");
    add_escaped(draft, mark);
    add(draft, mark.length > 1 ? ")+" : "+");
}

static uint64_t outline_of_gap(ql_span gap)
{
    uint64_t outline = 0;
    for (struct ql_term term = {0}; (term = ql_next_term(gap, &term)).kind != QL_TERM_END;)
        outline = ql_hash_span(outline, term.kind == QL_TERM_MARK ? first_character(term.text) : QL_SPAN(""));
    return outline;
}

static void add_gaps_of_one_outline(struct draft *draft, struct column gaps)
{
    struct ql_term *terms = ql_must_have(calloc(gaps.count + 1, sizeof *terms));
    struct column blanks = new_column(gaps.count);
    struct column texts = new_column(gaps.count);
    do {
        for (size_t i = 0; i < gaps.count; i++) {
            terms[i] = ql_next_term(gaps.texts[i], &terms[i]);
            blanks.texts[i] = terms[i].blanks;
            texts.texts[i] = terms[i].text;
        }
        add_blanks(draft, blanks);
        if (terms[0].kind == QL_TERM_MARK)
            add_marks(draft, texts);
        else if (terms[0].kind != QL_TERM_END)
            add_terms(draft, texts);
    } while (terms[0].kind != QL_TERM_END);
    free(texts.texts);
    free(blanks.texts);
    free(terms);
}

static bool has_long_list(struct column gaps)
{
    for (size_t i = 0; i < gaps.count; i++) {
        size_t values = 0;
        for (struct ql_term term = {0}; (term = ql_next_term(gaps.texts[i], &term)).kind != QL_TERM_END;)
            values += term.kind != QL_TERM_MARK;
        if (values > MOST_VALUES_IN_GAP)
            return true;
    }
    return false;
}

/* Cuts a sample at the group's words. Its other words are those that turned out to be values. */
static void cut_sample(const struct ql_group *group, ql_span line, ql_span *gaps, size_t stride, ql_span *words)
{
    size_t found = 0;
    const char *start = line.bytes;
    for (struct ql_term term = {0};
         found < group->word_count && (term = ql_next_term(line, &term)).kind != QL_TERM_END;) {
        if (term.kind != QL_TERM_WORD || ql_hash_span(0, term.text) != group->words[found])
            continue;
        gaps[found * stride] = (ql_span){start, (size_t)(term.text.bytes - start)};
        words[found++] = term.text;
        start = term.text.bytes + term.text.length;
    }
    gaps[found * stride] = ql_span_from(line, (size_t)(start - line.bytes));
}

enum ql_openness ql_draft_pattern(struct ql_text *pattern, const struct ql_group *group)
{
    struct draft draft = {.pattern = pattern};
    struct column all = new_column(group->sample_count * (group->word_count + 1));
    ql_span words[QL_MAX_WORDS] = {0};
    ql_span *row = all.texts;
    for (const struct ql_sample *sample = group->samples; sample; sample = sample->next)
        cut_sample(group, ql_sample_text(sample), row++, group->sample_count, words);
    for (size_t i = 0; i <= group->word_count; i++) {
        struct column gaps = {all.texts + i * group->sample_count, group->sample_count};
        if (has_long_list(gaps) ||
            !add_choices(&draft, gaps, MOST_GAP_CHOICES, outline_of_gap, add_gaps_of_one_outline))
            add_open(&draft, gaps, false);
        if (i < group->word_count)
            add_escaped(&draft, words[i]);
    }
    add(&draft, group->kind.is_cut ? "" : "$");
    free(all.texts);
    return draft.openness;
}

#include "cli/suggest/group.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "cli/suggest/numbers.h"
#include "reading/shape.h"

enum { MAX_SAMPLE_BYTES = 16 * 1024, FORMS_OF_EACH_ASPECT = 12, MAX_TERMS_IN_GAP = 100, WORDS_BEFORE_VALUE = 4 };

uint64_t ql_kind_hash(struct ql_class kind)
{
    return ql_hash_number(0, (uint64_t)kind.level << 2 | (uint64_t)kind.role << 1 | kind.is_cut);
}

uint64_t ql_sighting_key(const struct ql_sighting *sighting)
{
    uint64_t key = ql_kind_hash(sighting->kind);
    for (size_t i = 0; i < sighting->words.count; i++)
        key = ql_hash_span(key, sighting->words.words[i]);
    if (sighting->words.count)
        return key;
    /* Rulers, rows of numbers and bare paths all have no words. */
    return sighting->words.gaps_with_values ? ql_hash_number(key, sighting->words.has_names)
                                            : ql_hash_span(key, ql_span_first(ql_span_trim(sighting->words.line), 2));
}

struct ql_group *ql_group_new(const struct ql_sighting *sighting)
{
    struct ql_group *group = ql_must_have(calloc(1, sizeof *group));
    group->kind = sighting->kind;
    group->word_count = sighting->words.count;
    for (size_t i = 0; i < group->word_count; i++)
        group->words[i] = ql_hash_span(0, sighting->words.words[i]);
    group->first_measurements = sighting->words.measurements;
    group->first_rest_shape = sighting->rest_shape;
    return group;
}

void ql_group_free(struct ql_group *group)
{
    for (struct ql_sample *sample = group->samples, *next; sample; sample = next) {
        next = sample->next;
        free(sample);
    }
    free(group);
}

/* Names may have endless forms, so only the first few count for each aspect of each place. */
static bool is_new_form(struct ql_group *group, uint64_t aspect, uint64_t form)
{
    size_t bit = ql_hash_number(aspect, form) % QL_FORM_BITS;
    uint8_t *count = &group->form_counts[ql_hash_number(0, aspect) % QL_FORM_COUNTS];
    if (*count == FORMS_OF_EACH_ASPECT || group->seen_forms[bit / 8] >> bit % 8 & 1)
        return false;
    group->seen_forms[bit / 8] |= (uint8_t)(1U << bit % 8);
    ++*count;
    return true;
}

/* The aspects are what a pattern may keep of a value: its shape, the forms of its numbers, its start and its end. */
static bool is_new_value(struct ql_group *group, uint64_t place, ql_span value)
{
    enum { SHAPE, FORMS, DIGITS_IN_NAME, DIRECTORY, FIRST_PART, LAST_PART, ASPECTS };
    uint64_t forms[ASPECTS] = {0};
    bool has_mark = false;
    for (size_t at = 0; at < value.length;) {
        char c = value.bytes[at];
        ql_span number = {value.bytes + at, ql_number_length(value, at)};
        forms[SHAPE] = forms[SHAPE] * 257 + (number.length ? 256 : (unsigned char)c);
        forms[LAST_PART] = forms[LAST_PART] * 257 + (number.length ? 256 : (unsigned char)c);
        if (number.length) {
            forms[FORMS] = forms[FORMS] * 257 + ql_number_form(number);
            if (ql_number_is_in_name(value, at))
                forms[DIGITS_IN_NAME] = ql_hash_span(forms[DIGITS_IN_NAME], number);
        } else if (!ql_is_letter(c)) {
            forms[DIRECTORY] = c == '/' ? forms[SHAPE] : forms[DIRECTORY];
            forms[FIRST_PART] = has_mark ? forms[FIRST_PART] : forms[SHAPE];
            forms[LAST_PART] = (unsigned char)c;
            has_mark = true;
        }
        at += number.length ? number.length : 1;
    }
    bool is_new = false;
    for (size_t aspect = 0; aspect < ASPECTS; aspect++)
        is_new |= is_new_form(group, ql_hash_number(place, aspect), forms[aspect]);
    return is_new;
}

static bool is_new_gap(struct ql_group *group, size_t index, ql_span gap)
{
    bool is_new = false;
    uint64_t outline = index + 1;
    struct ql_term term = {0};
    for (size_t count = 0; count < MAX_TERMS_IN_GAP && (!count || term.kind != QL_TERM_END); count++) {
        term = ql_next_term(gap, &term);
        uint64_t place = ql_hash_number(0, index * MAX_TERMS_IN_GAP + count);
        uint64_t blanks =
            ql_min(term.blanks.length, 2) + (ql_span_find_byte(term.blanks, '\t') != QL_NOT_FOUND ? 4 : 0);
        uint64_t mark = term.kind == QL_TERM_MARK ? ql_hash_span(0, term.text) : term.kind == QL_TERM_END;
        outline = ql_hash_number(outline, term.kind == QL_TERM_MARK ? (unsigned char)term.text.bytes[0] : 0);
        is_new |= is_new_form(group, place, mark + blanks);
        if (term.kind != QL_TERM_MARK && term.kind != QL_TERM_END)
            is_new |= is_new_value(group, place, term.text);
    }
    return is_new_form(group, ql_hash_number(0, ~index), outline) || is_new;
}

static void append_samples(struct ql_group *group, struct ql_sample *samples, size_t count)
{
    struct ql_sample **link = &group->samples;
    while (*link)
        link = &(*link)->next;
    *link = samples;
    group->sample_count += count;
}

static void consider_as_sample(struct ql_group *group, const struct ql_words *words)
{
    bool is_new = false;
    for (size_t i = 0; i <= words->count; i++)
        is_new |= is_new_gap(group, i, ql_gap_at(words, i));
    if (!is_new)
        return;
    struct ql_sample *sample = ql_must_have(malloc(sizeof *sample + words->line.length));
    *sample = (struct ql_sample){.length = words->line.length};
    memcpy(sample->bytes, words->line.bytes, sample->length);
    append_samples(group, sample, 1);
    group->sample_bytes += sizeof *sample + sample->length;
    group->signs |= ql_signs_of(words->line);
}

static void add_text(struct ql_group *group, uint64_t text)
{
    for (size_t i = 0; i < group->text_count; i++)
        if (group->texts[i] == text)
            return;
    if (group->text_count < QL_FEW_TEXTS)
        group->texts[group->text_count++] = text;
}

void ql_group_add(struct ql_group *group, const struct ql_sighting *sighting)
{
    group->counts[QL_ANYWHERE]++;
    group->gaps_with_values |= sighting->words.gaps_with_values;
    group->traits |= sighting->has_labels ? QL_LABELLED : 0U;
    group->traits |= sighting->follows_bar ? QL_FOLLOWS_BAR : 0U;
    group->traits |= sighting->words.measurements != group->first_measurements ? QL_MEASUREMENTS_VARY : 0U;
    group->traits |= sighting->rest_shape != group->first_rest_shape ? QL_REST_VARIES : 0U;
    group->traits |= sighting->words.has_names ? QL_HAS_NAMES : 0U;
    add_text(group, sighting->text_hash);
    if (group->sample_bytes < MAX_SAMPLE_BYTES)
        consider_as_sample(group, &sighting->words);
}

void ql_group_absorb(struct ql_group *group, struct ql_group *part)
{
    for (size_t i = 0; i < QL_PLACE_COUNT; i++)
        group->counts[i] += part->counts[i];
    group->inner_lines += part->inner_lines;
    group->traits |= part->traits;
    group->traits |= part->first_measurements != group->first_measurements ? QL_MEASUREMENTS_VARY : 0U;
    group->signs |= part->signs;
    for (size_t i = 0; i < part->text_count; i++)
        add_text(group, part->texts[i]);
    /* Behind the first, which stays the example. */
    append_samples(part, group->samples->next, 0);
    group->samples->next = part->samples;
    group->sample_count += part->sample_count;
    free(part);
}

bool ql_group_is_results(const struct ql_group *group)
{
    if (group->text_count < 2)
        return false;
    if (ql_group_has_sign(group, QL_HAS_MEASURE))
        return true;
    /* Warnings are about the program, whatever numbers they have. */
    if (group->kind.level > QL_INFO)
        return false;
    bool has_count = ql_group_has_sign(group, QL_HAS_COUNTER) || ql_group_has_sign(group, QL_HAS_NAMED_NUMBER);
    return group->traits & QL_MEASUREMENTS_VARY ||
           (ql_group_has_sign(group, QL_ENDS_WITH_VALUE) && group->word_count <= WORDS_BEFORE_VALUE) ||
           (!group->word_count && group->gaps_with_values && !(group->traits & QL_HAS_NAMES)) ||
           (has_count && !ql_group_has_sign(group, QL_HAS_PROSE));
}

/*
 * Builds a pattern from sample lines. Each gap between two words moves through ever wider stages, and stops at the
 * first where all its texts give one pattern, or a few alternatives. The samples are kept to try the next stage on.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "cli/suggest/pattern.h"

enum { MAX_SAMPLE_BYTES = 16 * 1024, MIN_WORDS_FOR_ANY_TEXT = 4 };
enum { ANY_PADDED_NUMBER = QL_ANY_DIGITS | QL_ANY_BLANKS | QL_ANY_NUMBER };

static const struct {
    unsigned wildcards;
    unsigned max_alternatives;
} stages[] = {
    {0, 1},
    {QL_ANY_DIGITS, 1},
    {QL_ANY_DIGITS | QL_ANY_BLANKS, 1},
    {QL_ANY_DIGITS | QL_ANY_NUMBER, 1},
    {QL_ANY_DIGITS, 3},
    {ANY_PADDED_NUMBER, 3},
    {QL_ANY_DIGITS | QL_ANY_FILE, 2},
    {QL_ANY_DIGITS | QL_ANY_NAME, 2},
    {ANY_PADDED_NUMBER | QL_ANY_NAME, QL_MAX_ALTERNATIVES},
    {QL_ANY_DIGITS | QL_ANY_MARKS, QL_MAX_ALTERNATIVES},
    {ANY_PADDED_NUMBER | QL_ANY_NAME | QL_ANY_MARKS, QL_MAX_ALTERNATIVES},
    {QL_ANY_TEXT, 1},
};

static void cut_into_gaps(const struct ql_draft *draft, const struct ql_words *line, ql_span *gaps)
{
    size_t found = 0;
    ql_span rest = line->line;
    for (size_t i = 0; i < line->count && found < draft->word_count; i++) {
        if (line->hashes[i] != draft->words[found])
            continue;
        gaps[found] = ql_span_first(rest, (size_t)(line->texts[i].bytes - rest.bytes));
        rest = ql_span_from(rest, gaps[found++].length + line->texts[i].length);
    }
    gaps[found] = rest;
}

static bool take_sample(ql_span *samples, struct ql_words *line)
{
    bool has_one = samples->length;
    ql_words_read(line, ql_span_split(samples, '\n'), SIZE_MAX, false);
    return has_one;
}

static ql_span text_of(const struct ql_draft *draft, size_t start, size_t end)
{
    return (ql_span){draft->samples + start, end - start};
}

static uint32_t hash_of_pattern(const struct ql_gap *gap, ql_span text)
{
    char buffer[QL_RULE_BYTES];
    struct ql_text pattern = QL_TEXT(buffer);
    ql_add_gap_pattern(&pattern, text, stages[gap->stage].wildcards);
    return (uint32_t)ql_hash_span(0, ql_text_span(&pattern)) | 1;
}

/* Returns the hash of the text's pattern, or 0 if the gap has that alternative. The gap must have at least one. */
static uint32_t new_pattern(const struct ql_draft *draft, struct ql_gap *gap, ql_span text)
{
    ql_span first = text_of(draft, gap->alternatives[0].start, gap->alternatives[0].end);
    if (ql_span_equal(text, first))
        return 0;
    if (!gap->alternatives[0].pattern)
        gap->alternatives[0].pattern = hash_of_pattern(gap, first);
    uint32_t hash = hash_of_pattern(gap, text);
    for (size_t i = 0; i < gap->alternative_count; i++)
        hash = gap->alternatives[i].pattern == hash ? 0 : hash;
    return hash;
}

static void add_alternative(struct ql_gap *gap, uint32_t pattern, size_t start, size_t length)
{
    gap->alternatives[gap->alternative_count++] =
        (struct ql_alternative){pattern, (uint16_t)start, (uint16_t)(start + length)};
}

/* Fits the gaps to the samples from `offset` on. Starts over from the first sample whenever a gap changes stage. */
static void fit(struct ql_draft *draft, size_t offset)
{
    /* With few words, a pattern with .* could match unrelated lines. */
    size_t last_stage = QL_COUNT(stages) - 1 - (draft->word_count < MIN_WORDS_FOR_ANY_TEXT);
    ql_span samples = text_of(draft, offset, draft->sample_bytes);
    memset(draft->matched_forms, 0, sizeof draft->matched_forms);
    for (struct ql_words line; take_sample(&samples, &line);) {
        ql_span texts[QL_MAX_WORDS + 1] = {0};
        cut_into_gaps(draft, &line, texts);
        for (size_t i = 0; i <= draft->word_count; i++) {
            struct ql_gap *gap = &draft->gaps[i];
            uint32_t pattern = gap->alternative_count ? new_pattern(draft, gap, texts[i]) : 0;
            if (!gap->alternative_count || (pattern && gap->alternative_count < stages[gap->stage].max_alternatives)) {
                add_alternative(gap, pattern, (size_t)(texts[i].bytes - draft->samples), texts[i].length);
            } else if (pattern && gap->stage < last_stage) {
                *gap = (struct ql_gap){.stage = gap->stage + 1};
                samples = text_of(draft, 0, draft->sample_bytes);
            }
        }
    }
}

static void add_sample(struct ql_draft *draft, ql_span line)
{
    draft->samples = ql_check_alloc(realloc(draft->samples, draft->sample_bytes + line.length + 1));
    *(char *)mempcpy(draft->samples + draft->sample_bytes, line.bytes, line.length) = '\n';
    draft->sample_bytes += line.length + 1;
}

static void begin(struct ql_draft *draft, const struct ql_words *line)
{
    draft->word_count = line->count;
    draft->is_cut = line->is_cut;
    memcpy(draft->words, line->hashes, line->count * sizeof *draft->words);
    add_sample(draft, line->line);
    ql_span texts[QL_MAX_WORDS + 1];
    cut_into_gaps(draft, line, texts);
    for (size_t i = 0; i <= draft->word_count; i++)
        add_alternative(&draft->gaps[i], 0, (size_t)(texts[i].bytes - line->line.bytes), texts[i].length);
}

static bool already_matches(struct ql_draft *draft, const struct ql_words *line)
{
    uint64_t form = ql_form_of(line->line);
    uint64_t *matched = &draft->matched_forms[form / 2 % QL_MATCHED_FORMS];
    if (*matched == form)
        return true;
    ql_span texts[QL_MAX_WORDS + 1];
    cut_into_gaps(draft, line, texts);
    for (size_t i = 0; i <= draft->word_count; i++)
        if (new_pattern(draft, &draft->gaps[i], texts[i]))
            return false;
    *matched = form;
    return true;
}

bool ql_draft_add_line(struct ql_draft *draft, const struct ql_words *line)
{
    size_t start = draft->sample_bytes;
    if (!start) {
        begin(draft, line);
    } else if (start < MAX_SAMPLE_BYTES && !already_matches(draft, line)) {
        add_sample(draft, line->line);
        fit(draft, start);
    }
    return draft->sample_bytes != start;
}

void ql_draft_merge(struct ql_draft *draft, const struct ql_draft *other)
{
    ql_span samples = {other->samples, other->sample_bytes};
    for (struct ql_words line; take_sample(&samples, &line);)
        ql_draft_add_line(draft, &line);
}

void ql_draft_turn_word_into_value(struct ql_draft *draft, size_t place)
{
    memmove(draft->words + place, draft->words + place + 1, (--draft->word_count - place) * sizeof *draft->words);
    memset(draft->gaps, 0, sizeof draft->gaps);
    fit(draft, 0);
}

bool ql_add_pattern(struct ql_text *rule, const struct ql_draft *draft)
{
    bool has_wildcard = false;
    for (const struct ql_gap *gap = draft->gaps; gap <= draft->gaps + draft->word_count; gap++) {
        unsigned wildcards = stages[gap->stage].wildcards;
        has_wildcard |= wildcards >= QL_ANY_FILE;
        if (gap > draft->gaps)
            ql_add_escaped(rule, text_of(draft, gap[-1].alternatives[0].end, gap->alternatives[0].start));
        for (size_t i = 0; i < gap->alternative_count; i++) {
            ql_text_format(rule, "%s", i ? "|" : gap->alternative_count > 1 ? "(?:" : "");
            ql_add_gap_pattern(rule, text_of(draft, gap->alternatives[i].start, gap->alternatives[i].end), wildcards);
        }
        ql_text_format(rule, "%s", gap->alternative_count > 1 ? ")" : "");
    }
    ql_text_format(rule, "%s", draft->is_cut ? "" : "$");
    return has_wildcard;
}

void ql_add_guard(struct ql_text *rule, unsigned own_kinds, bool has_wildcard)
{
    const char *result = own_kinds >> QL_KIND_RESULT & 1 ? "" : ",result";
    const char *trouble = own_kinds >> QL_KIND_TROUBLE & 1 ? "" : ",trouble";
    char *kinds =
        ql_format("%s%s%s", result, trouble, has_wildcard && !(own_kinds >> QL_KIND_FAILURE & 1) ? ",failure" : "");
    if (*kinds)
        ql_text_format(rule, " kind!=%s", kinds + 1);
    free(kinds);
}

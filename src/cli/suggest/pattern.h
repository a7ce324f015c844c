/*
 * Derives a pattern from lines, for `suggest` and `top`. A line's words identify its message. The gaps between the
 * words hold punctuation and values: numbers, paths, hosts and other names that vary within a flood.
 */
#ifndef QL_CLI_SUGGEST_PATTERN_H
#define QL_CLI_SUGGEST_PATTERN_H

#include "base/text.h"
#include "reading/reading.h"

/* An exit code or HTTP status counts as a word, since 0 and 1 mean different things. Its hash has QL_STATUS_BIT. */
enum { QL_MAX_WORDS = 63, QL_STATUS_BIT = 1, QL_MAX_ALTERNATIVES = 4, QL_RULE_BYTES = 16 * 1024 };
enum { QL_WORDS_BYTES = 1000, QL_MATCHED_FORMS = 16 };

struct ql_words {
    ql_span line; /* only the start, if the line is long */
    bool is_cut;
    uint64_t key; /* the same for lines with the same words */
    size_t count;
    bool has_status;
    bool has_value;              /* in the message */
    unsigned meanings;           /* of the message's words; a fraction means QL_METRIC */
    ql_span texts[QL_MAX_WORDS]; /* `texts` and `hashes` are set only up to `count` */
    uint64_t hashes[QL_MAX_WORDS];
};

/* `line` has no labels, and its message starts at `message_start`. `is_cut` says that the line was truncated. */
void ql_words_read(struct ql_words *words, ql_span line, size_t message_start, bool is_cut);
bool ql_is_day_or_month(ql_span word);

/* What a gap's pattern also matches. With no wildcard, it matches only other dates, and numbers of the same form. */
enum ql_wildcard {
    QL_ANY_DIGITS = 1, /* also for a 0, and in a name such as "fp16" */
    QL_ANY_BLANKS = 2,
    QL_ANY_NUMBER = 4, /* with a sign, a fraction or an exponent */
    QL_ANY_FILE = 8,   /* in the same folder, with the same extension */
    QL_ANY_NAME = 16,
    QL_ANY_MARKS = 32,
    QL_ANY_TEXT = 64,
};

/* All patterns are escaped to stand between double quotes. */
void ql_add_gap_pattern(struct ql_text *pattern, ql_span gap, unsigned wildcards);
/*
 * Hashes a line's form: its text with most digits masked. Lines with the same words and form give the same patterns.
 * The line must not exceed QL_WORDS_BYTES.
 */
uint64_t ql_form_of(ql_span line);
void ql_add_escaped(struct ql_text *pattern, ql_span text);

/* The tightest pattern that matches the lines added so far. Starts zeroed, and the owner frees `samples`. */
struct ql_draft {
    size_t word_count;
    uint64_t words[QL_MAX_WORDS]; /* their hashes */
    bool is_cut;
    char *samples; /* the first line, and each line that widened the pattern, with newlines */
    size_t sample_bytes;
    uint64_t matched_forms[QL_MATCHED_FORMS]; /* a cache of forms that the current pattern matches */
    struct ql_gap {
        uint8_t stage;
        uint8_t alternative_count;
        struct ql_alternative {
            uint32_t pattern; /* a hash; the first alternative's is 0 until needed */
            uint16_t start;   /* offsets in `samples` of a text with this pattern */
            uint16_t end;
        } alternatives[QL_MAX_ALTERNATIVES]; /* the first comes from the first line */
    } gaps[QL_MAX_WORDS + 1];
};

/* The line must have the draft's words; any extra words count as values. Returns whether the draft changed. */
bool ql_draft_add_line(struct ql_draft *draft, const struct ql_words *line);
void ql_draft_merge(struct ql_draft *draft, const struct ql_draft *other);
void ql_draft_turn_word_into_value(struct ql_draft *draft, size_t place);
/* Appends the pattern, without a leading anchor. Returns whether it has a wildcard for a name or for any text. */
bool ql_add_pattern(struct ql_text *rule, const struct ql_draft *draft);
/* Appends a kind!= condition that exempts results and errors, except for the kinds that the flood itself has. */
void ql_add_guard(struct ql_text *rule, unsigned own_kinds, bool has_wildcard);

#endif

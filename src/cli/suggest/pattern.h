/*
 * From lines to a pattern, for `suggest` and `top`. A line's words say which message it is. The gaps between them hold
 * marks, and values: numbers, paths, hosts and other names that may change from one line of a flood to the next.
 */
#ifndef QL_CLI_SUGGEST_PATTERN_H
#define QL_CLI_SUGGEST_PATTERN_H

#include "base/text.h"
#include "reading/reading.h"

/* A status is a word, since 0 and 1 mean different things. Only the hashes of statuses have QL_STATUS_BIT. */
enum { QL_MAX_WORDS = 63, QL_STATUS_BIT = 1, QL_MAX_ALTERNATIVES = 4, QL_RULE_BYTES = 16 * 1024 };
enum { QL_WORDS_BYTES = 1000, QL_MATCHED_FORMS = 16 };

struct ql_words {
    ql_span line; /* of a long one, only the start that was read */
    bool is_cut;
    uint64_t key; /* the same for lines with the same words */
    size_t count;
    bool has_status;
    bool has_value;              /* in the message */
    unsigned meanings;           /* of the message's words; a fraction means QL_METRIC */
    ql_span texts[QL_MAX_WORDS]; /* this and the next are set only up to the count */
    uint64_t hashes[QL_MAX_WORDS];
};

/* `line` is without labels, and its message starts at this offset. `is_cut` says that the line goes on. */
void ql_words_read(struct ql_words *words, ql_span line, size_t message_start, bool is_cut);
bool ql_is_day_or_month(ql_span word);

/* What else a gap's pattern takes. With none of these, it takes other dates, and other numbers of the same form. */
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
/* Lines with the same words and the same form have the same patterns. The line has at most QL_WORDS_BYTES. */
uint64_t ql_form_of(ql_span line);
void ql_add_escaped(struct ql_text *pattern, ql_span text);

/* The tightest pattern that takes some lines. Starts zeroed, and its owner frees `samples`. */
struct ql_draft {
    size_t word_count;
    uint64_t words[QL_MAX_WORDS]; /* their hashes */
    bool is_cut;
    char *samples; /* the first line, and each that the pattern did not yet take, with newlines */
    size_t sample_bytes;
    uint64_t matched_forms[QL_MATCHED_FORMS]; /* of some lines that the pattern takes as it now stands */
    struct ql_gap {
        uint8_t stage;
        uint8_t alternative_count;
        struct ql_alternative {
            uint32_t pattern; /* its hash; for the first, 0 until a text that differs asks for it */
            uint16_t start;   /* of a text with that pattern, among the samples */
            uint16_t end;
        } alternatives[QL_MAX_ALTERNATIVES]; /* the first is the first line's */
    } gaps[QL_MAX_WORDS + 1];
};

/* The line must have the draft's words. Any further ones count as values. Returns whether the draft changed. */
bool ql_draft_add_line(struct ql_draft *draft, const struct ql_words *line);
void ql_draft_merge(struct ql_draft *draft, const struct ql_draft *other);
void ql_draft_turn_word_into_value(struct ql_draft *draft, size_t place);
/* Without an anchor at its start. Returns whether the pattern leaves a name or some text open. */
bool ql_add_pattern(struct ql_text *rule, const struct ql_draft *draft);
/* A condition by which the rule spares results and errors, unless its own lines have those kinds. */
void ql_add_guard(struct ql_text *rule, unsigned own_kinds, bool has_wildcard);

#endif

/*
 * A line as `suggest` compares it. Its words say which message it is. The gaps between them hold marks, and values:
 * numbers, paths, hosts and other names that may change from one line of a flood to the next.
 */
#ifndef QL_CLI_SUGGEST_WORDS_H
#define QL_CLI_SUGGEST_WORDS_H

#include "reading/token.h"

enum { QL_MAX_WORDS = 63, QL_MAX_LINE_BYTES = 1000 };

enum ql_term_kind { QL_TERM_END, QL_TERM_MARK, QL_TERM_VALUE, QL_TERM_WORD };

struct ql_term {
    enum ql_term_kind kind;
    ql_span blanks; /* before it */
    ql_span text;
};

/* The term behind `last`, or the first if `last` is zeroed. A status code is a word: 0 and 1 mean different things. */
struct ql_term ql_next_term(ql_span line, const struct ql_term *last);

bool ql_is_day_or_month(ql_span text);
bool ql_is_unit(ql_span text);

struct ql_words {
    ql_span line; /* of a very long one, only the start that was read */
    bool is_cut;
    bool has_names; /* values that are no numbers */
    size_t count;
    ql_span words[QL_MAX_WORDS];
    uint64_t gaps_with_values; /* gap N is before word N */
    uint64_t measurements;     /* a hash of the fractions that are no time or size; 0 if there is none */
};

void ql_words_read(struct ql_words *words, ql_span line);
/* From 0 to the number of words. */
ql_span ql_gap_at(const struct ql_words *words, size_t index);

#endif

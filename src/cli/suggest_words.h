/* A line as `suggest` compares it: words of text and of parts that vary, such as numbers. */
#ifndef QL_CLI_SUGGEST_WORDS_H
#define QL_CLI_SUGGEST_WORDS_H

#include "base/span.h"

enum { QL_MAX_WORDS = 48 };

enum ql_part_kind { QL_PART_TEXT, QL_PART_NUMBER, QL_PART_DAY_OR_MONTH, QL_PART_UNPRINTABLE };

struct ql_part {
    enum ql_part_kind kind;
    size_t length;
};

/* The part at `offset`. Text comes one character at a time. A status code is text: 0 and 1 mean different things. */
struct ql_part ql_part_at(ql_span line, size_t offset);

struct ql_word {
    size_t gap_start; /* of the blanks before it */
    size_t start;
    size_t end;
    uint64_t hash;
    bool has_status;
};

struct ql_words {
    ql_span line; /* without trailing blanks */
    uint64_t shape;
    size_t count;
    bool is_open; /* the line is long, and only its start was read */
    struct ql_word words[QL_MAX_WORDS];
};

void ql_words_read(struct ql_words *words, ql_span line);
/* The same for all lines that differ only in that word. */
uint64_t ql_shape_without(const struct ql_words *words, size_t index);

static inline ql_span ql_word_text(const struct ql_words *words, size_t index)
{
    return ql_span_from(ql_span_first(words->line, words->words[index].end), words->words[index].start);
}

#endif

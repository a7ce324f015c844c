/* Lines of one shape: how many there were, how they varied, and the tightest pattern for them. */
#ifndef QL_CLI_SUGGEST_GROUP_H
#define QL_CLI_SUGGEST_GROUP_H

#include "cli/suggest_signs.h"
#include "cli/suggest_words.h"

enum { QL_EXAMPLE_BYTES = 1024, QL_SOURCE_BYTES = 200, QL_NUMBERS_IN_WORD = 12, QL_NO_WORD = QL_MAX_WORDS };

/* One line, without what stood before it. */
struct ql_message {
    struct ql_words words;
    struct ql_lead lead;
    bool has_trailing_blanks;
    bool is_warning;
    bool follows_exception;
};

struct ql_variety {
    uint8_t gap_forms;
    uint8_t number_forms[QL_NUMBERS_IN_WORD]; /* the last stands for all further ones */
    uint8_t small_values[QL_NUMBERS_IN_WORD];
};

struct ql_group {
    uint64_t count;
    struct ql_lead lead;
    bool has_trailing_blanks;
    bool is_warning;
    bool may_explain_exception; /* each line so far was the same, and stood just behind a traceback */

    size_t free_word; /* the one in which the lines differ, or QL_NO_WORD */
    size_t shortest_variant;
    size_t common_start;
    size_t common_end;
    unsigned common_marks;

    size_t example_length;
    size_t source_length;
    char example[QL_EXAMPLE_BYTES];
    char source[QL_SOURCE_BYTES]; /* the line of code that Python prints under a warning */
    struct ql_variety varieties[QL_MAX_WORDS];
};

static inline ql_span ql_group_example(const struct ql_group *group)
{
    return (ql_span){group->example, group->example_length};
}

/* A bit for each of the characters that mark a word as the name of a file, a layer or their like. */
unsigned ql_name_marks(ql_span word);

void ql_group_start(struct ql_group *group, const struct ql_message *message, size_t free_word);
/* Widens the group to hold the message. Counting is left to the caller. */
void ql_group_observe(struct ql_group *group, const struct ql_message *message);
/* Widens a group with a free word to hold the lines of `part`, whose example is `words`. */
void ql_group_absorb(struct ql_group *group, const struct ql_group *part, const struct ql_words *words);

/* These two are escaped to stand between double quotes. */
void ql_group_add_pattern(const struct ql_group *group, struct ql_text *pattern);
void ql_group_add_source_pattern(const struct ql_group *group, struct ql_text *pattern);

#endif

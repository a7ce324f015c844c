/* Random patterns with lines that they are likely to match, and PCRE2 itself as the authority. */
#ifndef TESTS_UNIT_SUPPORT_PATTERNS_H
#define TESTS_UNIT_SUPPORT_PATTERNS_H

#include "rules/rule.h"
#include "unit/support/heap.h"

struct sample {
    struct buffer pattern;
    struct buffer line;
    struct ql_pattern_text source;
    void *code;
};

/* Compiles `pattern` and sets `source`. False if PCRE2 refuses it. */
bool sample_compile(struct sample *sample);
/* Fills a zeroed sample with a pattern that compiles and holds no double quote. */
void sample_roll(struct sample *sample);
/* Where PCRE2's interpreter says the match starts, or QL_NOT_FOUND. */
size_t sample_find(const struct sample *sample, ql_span line, bool is_truncated);
void sample_release(struct sample *sample);

#endif

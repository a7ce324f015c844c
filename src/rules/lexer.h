/* Words and quoted strings within one line of a rules file. */
#ifndef QL_RULES_LEXER_H
#define QL_RULES_LEXER_H

#include "rules/rule.h"

struct ql_lexer {
    struct ql_ruleset *set;
    struct ql_source_line line;
    ql_span rest;
};

/* Reports a problem, and is false. */
#define QL_REFUSE(lexer, where, ...) (ql_ruleset_complain((lexer)->set, &(lexer)->line, (where), __VA_ARGS__), false)
/* For "%.*s": enough of what the user typed to recognise it. */
#define QL_EXCERPT(span) QL_SPAN_ARGS(ql_span_first((span), 60))

/* Blanks include the no-break and zero-width spaces that editors and web pages bring along. */
ql_span ql_trim_blanks(ql_span text);

/* Skips blanks; true if only a comment or nothing is left. */
bool ql_lexer_at_end(struct ql_lexer *lexer);
/* The next run of characters that are not blank. */
ql_span ql_lexer_word(struct ql_lexer *lexer);
bool ql_lexer_at_quote(const struct ql_lexer *lexer);
/* A quoted string, or else a word. */
bool ql_lexer_string(struct ql_lexer *lexer, struct ql_pattern_text *string);

#endif

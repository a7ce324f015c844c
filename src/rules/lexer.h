/* Splits one line of a rules file into words and quoted strings. */
#ifndef QL_RULES_LEXER_H
#define QL_RULES_LEXER_H

#include "rules/rule.h"

struct ql_lexer {
    struct ql_ruleset *set;
    struct ql_source_line line;
    ql_span rest;
};

/* Adds a problem to the ruleset, and evaluates to false. */
#define QL_PARSE_ERROR(lexer, where, ...) \
    (ql_ruleset_add_problem((lexer)->set, &(lexer)->line, (where), __VA_ARGS__), false)
/* The arguments of "%.*s" for quoting the user's text in a message, shortened to 60 bytes. */
#define QL_EXCERPT(span) QL_SPAN_ARGS(ql_span_first((span), 60))

/* Blanks include the no-break and zero-width spaces that editors and web pages insert. */
ql_span ql_trim_blanks(ql_span text);

/* Skips blanks. Returns true if only a comment or nothing is left. */
bool ql_lexer_at_end(struct ql_lexer *lexer);
/* Consumes and returns the next run of non-blank characters. */
ql_span ql_lexer_word(struct ql_lexer *lexer);
bool ql_lexer_at_quote(const struct ql_lexer *lexer);
/* Consumes a quoted string, or else a word. Returns false after reporting a problem. */
bool ql_lexer_string(struct ql_lexer *lexer, struct ql_pattern_text *string);

#endif

/*
 * Splits a regular expression into tokens, because PCRE2 does not expose its parse tree. Only common syntax is known.
 * The pattern need not be valid.
 */
#ifndef QL_MATCH_TOKEN_H
#define QL_MATCH_TOKEN_H

#include "rules/rule.h"

enum ql_pattern_token_kind {
    /* These four kinds end a sequence, and must come first. */
    QL_TOKEN_END,
    QL_TOKEN_UNKNOWN, /* may change the meaning of all that follows, so the token spans the rest of the pattern */
    QL_TOKEN_BAR,
    QL_TOKEN_CLOSE,

    QL_TOKEN_TEXT,      /* ordinary characters, or one escape. A character with a quantifier is a token of its own */
    QL_TOKEN_CLASS,     /* [abc] */
    QL_TOKEN_ANY,       /* a dot, \d and similar */
    QL_TOKEN_ASSERTION, /* ^, $, \b and similar, which test the surroundings of the match */
    QL_TOKEN_REFERENCE, /* \1 */

    /* These kinds open a group, and must come last. */
    QL_TOKEN_GROUP,      /* (?: */
    QL_TOKEN_CAPTURE,    /* ( or (?<name> */
    QL_TOKEN_LOOKAROUND, /* (?= and similar */
    QL_TOKEN_MODE,       /* changes how text matches: (?> or (?| or (?i: or the (?i of (?i) */
};

struct ql_pattern_token {
    enum ql_pattern_token_kind kind;
    unsigned depth; /* the number of enclosing groups */
    ql_span typed;
    ql_span quantifier; /* empty if none follows */
    ql_span text;       /* the bytes that a QL_TOKEN_TEXT matches; valid until the next token */
    ql_span rest;
    char decoded;
};

void ql_first_pattern_token(struct ql_pattern_token *token, const struct ql_pattern_text *pattern);
void ql_next_pattern_token(struct ql_pattern_token *token);

static inline bool ql_token_opens_group(const struct ql_pattern_token *token)
{
    return token->kind >= QL_TOKEN_GROUP;
}

#endif

/*
 * Splits a pattern into tokens, for all that must look inside one: PCRE2 does not show what it has parsed. Only common
 * syntax is understood. The pattern need not be valid.
 */
#ifndef QL_MATCH_TOKEN_H
#define QL_MATCH_TOKEN_H

#include "rules/rule.h"

enum ql_pattern_token_kind {
    /* These first kinds end a sequence. */
    QL_TOKEN_END,
    QL_TOKEN_UNKNOWN, /* may change the meaning of all that follows, so it takes the rest of the pattern */
    QL_TOKEN_BAR,
    QL_TOKEN_CLOSE,

    QL_TOKEN_TEXT,      /* ordinary characters, or one escape. A character with a quantifier is a token of its own */
    QL_TOKEN_CLASS,     /* [abc] */
    QL_TOKEN_ANY,       /* a dot, \d and their like */
    QL_TOKEN_ASSERTION, /* ^, $, \b and their like, which look at what surrounds the match */
    QL_TOKEN_REFERENCE, /* \1 */

    /* These last kinds open a group. */
    QL_TOKEN_GROUP,      /* (?: */
    QL_TOKEN_CAPTURE,    /* ( or (?<name> */
    QL_TOKEN_LOOKAROUND, /* (?= and its like */
    QL_TOKEN_MODE,       /* changes how text matches: (?> or (?| or (?i: or the (?i of (?i) */
};

struct ql_pattern_token {
    enum ql_pattern_token_kind kind;
    unsigned depth; /* of the groups around it */
    ql_span typed;
    ql_span quantifier; /* empty if none follows */
    ql_span text;       /* what a QL_TOKEN_TEXT stands for; valid until the next token */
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

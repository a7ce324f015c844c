/* Reads a valid pattern piece by piece, as far as the warnings need to understand it. */
#ifndef QL_CLI_CHECK_SYNTAX_H
#define QL_CLI_CHECK_SYNTAX_H

#include "rules/rule.h"

enum ql_piece_kind {
    QL_PIECE_TEXT,  /* stands for its last byte */
    QL_PIECE_CLASS, /* [abc] */
    QL_PIECE_ANY,   /* a dot, \d and their like */
    QL_PIECE_OPEN,  /* ( or (?: */
    QL_PIECE_CLOSE,
    QL_PIECE_BAR,
    QL_PIECE_ANCHOR,  /* it looks at what surrounds the match */
    QL_PIECE_UNKNOWN, /* may change the meaning of all that follows, so it takes the rest of the pattern */
};

struct ql_piece {
    enum ql_piece_kind kind;
    ql_span text;
    ql_span quantifier; /* empty if none follows */
    size_t offset;
    unsigned depth; /* of the groups around it */
};

struct ql_pieces {
    const struct ql_pattern_text *pattern;
    size_t offset;
    unsigned depth;
};

bool ql_next_piece(struct ql_pieces *pieces, struct ql_piece *piece);

#endif

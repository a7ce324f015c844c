/*
 * A flood is one message with other digits. A writer remembers a few such messages, and a line that equals one of them
 * but for its digits gets the same decision without any pattern being tried. A message is remembered only once it is
 * proved that no rule could tell its forms apart, so this changes no verdict.
 */
#ifndef QL_JUDGE_REPEAT_H
#define QL_JUDGE_REPEAT_H

#include "judge/judge.h"

enum { QL_REPEATS = 4 };

/* Starts zeroed. */
struct ql_repeats {
    unsigned count;       /* of all that were ever remembered */
    unsigned lines_since; /* that a rule decided, since the last proof */
    unsigned vain_proofs; /* since a line was last recalled */
    struct ql_repeat {
        size_t length;
        uint64_t key;
        struct ql_decision decision;
    } messages[QL_REPEATS];
};

/* As ql_judge, but it recalls the decision where it can. */
void ql_judge_repeats(struct ql_repeats *repeats, struct ql_context *context, struct ql_history *history,
                      const struct ql_line *line, struct ql_verdict *verdict);

#endif

/*
 * A flood is one message with other digits. A writer remembers a few such messages, and a line that equals one of them
 * but for its digits gets the same decision without any pattern being tried. A message is remembered only once it is
 * proved that no rule could tell its forms apart, so this changes no verdict.
 */
#ifndef QL_JUDGE_REPEAT_H
#define QL_JUDGE_REPEAT_H

#include "judge/judge.h"

enum { QL_REPEATS = 4, QL_REPEAT_BYTES = 256 };

/* A byte fits where it is at most `leeway` above `lowest`: 9 above '0' for a digit, and else exactly. */
struct ql_repeat {
    size_t length;
    struct ql_decision decision;
    unsigned char lowest[QL_REPEAT_BYTES];
    unsigned char leeway[QL_REPEAT_BYTES];
};

/* Starts zeroed. */
struct ql_repeats {
    unsigned count;
    unsigned next;        /* the one to replace */
    unsigned lines_since; /* that a rule decided, since the last proof */
    unsigned vain_proofs; /* these two since a line was last recalled */
    unsigned misses;
    struct ql_repeat messages[QL_REPEATS];
};

const struct ql_decision *ql_recall_among(struct ql_repeats *repeats, const struct ql_context *context,
                                          const struct ql_history *history, const struct ql_line *line);

/* NULL if the line must be judged. */
static inline const struct ql_decision *ql_recall(struct ql_repeats *repeats, const struct ql_context *context,
                                                  const struct ql_history *history, const struct ql_line *line)
{
    return repeats->count ? ql_recall_among(repeats, context, history, line) : NULL;
}

/* For each line that a rule decided outside a block. The proof is dear, so it is tried only now and then. */
void ql_remember(struct ql_repeats *repeats, const struct ql_context *context, const struct ql_line *line,
                 struct ql_decision decision);

static inline void ql_forget_repeats(struct ql_repeats *repeats)
{
    memset(repeats, 0, offsetof(struct ql_repeats, messages));
}

#endif

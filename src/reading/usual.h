/*
 * Most lines of a log are an earlier line with other digits. Reading a line's labels and level and looking for a bar
 * is slow, and the answers do not depend on which digits it has, so lines that had nothing to show are remembered.
 */
#ifndef QL_READING_USUAL_H
#define QL_READING_USUAL_H

#include "base/span.h"

enum { QL_USUAL_LINES = 128 };

/* Lines of level info that have no label and are no frame. Starts zeroed. */
struct ql_usual {
    uint64_t keys[QL_USUAL_LINES];
};

/* The same for all texts that differ only in their digits. */
uint64_t ql_usual_key(ql_span text);
/* For a text that was found to be of level info, and outside any report. */
void ql_usual_offer(struct ql_usual *usual, uint64_t key, ql_span text);

static inline bool ql_is_usual(const struct ql_usual *usual, uint64_t key)
{
    return usual->keys[key / 2 % QL_USUAL_LINES] == key;
}

#endif

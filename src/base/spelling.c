#include "base/spelling.h"

enum { LONGEST_WORD = 40 };

static bool same_letter(char a, char b)
{
    return (a | 0x20) == (b | 0x20);
}

/* Counts insertions, deletions, replacements and swaps of adjacent letters, ignoring case. */
static size_t edit_distance(ql_span a, ql_span b)
{
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t replaced = above[j - 1] + !same_letter(a.bytes[i - 1], b.bytes[j - 1]);
            row[j] = ql_min(replaced, ql_min(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a.bytes[i - 1], b.bytes[j - 2]) &&
                same_letter(a.bytes[i - 2], b.bytes[j - 1]))
                row[j] = ql_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.length % 3][b.length];
}

void ql_spelling_consider(struct ql_spelling *spelling, const char *word)
{
    ql_span known = ql_span_of(word);
    if (spelling->typed.length > LONGEST_WORD || known.length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(spelling->typed, known);
    size_t allowed = known.length <= 4 ? 1 : 2;
    if (distance <= allowed && (!spelling->best || distance < spelling->best_distance)) {
        spelling->best = word;
        spelling->best_distance = distance;
    }
}

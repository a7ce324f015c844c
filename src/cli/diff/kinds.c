/* The kinds of line that only one side has. */
#include <stdlib.h>

#include "cli/common/text.h"
#include "cli/diff/sides.h"

enum { MOST_ROWS = 15, UNKNOWN_COLUMNS = 300, SIGN_COLUMNS = 2 };

static int by_key(const void *left, const void *right)
{
    const struct ql_line_kind *a = left;
    const struct ql_line_kind *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static int most_frequent_first(const void *left, const void *right)
{
    const struct ql_tallied *a = &((const struct ql_line_kind *)left)->lines;
    const struct ql_tallied *b = &((const struct ql_line_kind *)right)->lines;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return memcmp(a->text.bytes, b->text.bytes, ql_min(a->text.length, b->text.length));
}

/* Both are sorted by key. Only the first of each kind that the other lacks keeps a count, which is that of all. */
static void count_own(struct ql_line_kinds own, struct ql_line_kinds other)
{
    for (size_t i = own.count; i--;) {
        struct ql_line_kind *kind = &own.kinds[i];
        bool follows_twin = i && kind[-1].key == kind->key;
        if (follows_twin)
            kind[-1].lines.count += kind->lines.count;
        if (follows_twin || bsearch(kind, other.kinds, other.count, sizeof *kind, by_key))
            kind->lines.count = 0;
    }
}

static const char *heading_of(enum ql_level level)
{
    return level >= QL_ERROR ? "errors" : level == QL_WARNING ? "warnings" : "other lines";
}

static bool print_kinds(struct ql_line_kinds own, enum ql_side side, const char *heading)
{
    int columns = ql_terminal_size().columns ? ql_terminal_size().columns : UNKNOWN_COLUMNS;
    size_t rows = 0;
    for (const struct ql_line_kind *kind = own.kinds; kind < own.kinds + own.count; kind++) {
        if (!kind->lines.count || strcmp(heading_of(kind->lines.level), heading) != 0 || rows++ >= MOST_ROWS)
            continue;
        ql_begin_difference(heading, side);
        int used = SIGN_COLUMNS + printf("%6lu  ", kind->lines.count);
        ql_print_cut(stdout, ql_span_trim(kind->lines.text), columns - used);
        ql_end_difference();
    }
    if (rows > MOST_ROWS) {
        ql_begin_difference(heading, side);
        printf("and %zu more", rows - MOST_ROWS);
        ql_end_difference();
    }
    return rows;
}

static void sort(struct ql_line_kinds sides[QL_SIDES], int (*order)(const void *, const void *))
{
    for (enum ql_side side = 0; side < QL_SIDES; side++)
        qsort(sides[side].kinds, sides[side].count, sizeof(struct ql_line_kind), order);
}

bool ql_diff_kinds(struct ql_line_kinds sides[QL_SIDES])
{
    sort(sides, by_key);
    count_own(sides[QL_FIRST], sides[QL_SECOND]);
    count_own(sides[QL_SECOND], sides[QL_FIRST]);
    sort(sides, most_frequent_first);
    bool differ = false;
    for (enum ql_level level = QL_ERROR; level >= QL_INFO; level--)
        for (enum ql_side side = 0; side < QL_SIDES; side++)
            differ |= print_kinds(sides[side], side, heading_of(level));
    return differ;
}

/* Prints the messages that only one side has: errors, warnings, then the rest, each most frequent first. */
#include <stdlib.h>

#include "cli/common/text.h"
#include "cli/diff/sides.h"

enum { MAX_ROWS = 15, DEFAULT_COLUMNS = 300, SIGN_COLUMNS = 2 };

static int by_key(const void *left, const void *right)
{
    const struct ql_counted_message *a = left;
    const struct ql_counted_message *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static int most_frequent_first(const void *left, const void *right)
{
    const struct ql_tallied *a = &((const struct ql_counted_message *)left)->lines;
    const struct ql_tallied *b = &((const struct ql_counted_message *)right)->lines;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return memcmp(a->text.bytes, b->text.bytes, ql_min(a->text.length, b->text.length));
}

/* Sums each key's counts into its first entry, and zeroes keys that `other` has too. Both must be sorted by key. */
static void keep_unique_counts(struct ql_counted_messages own, struct ql_counted_messages other)
{
    for (size_t i = own.count; i--;) {
        struct ql_counted_message *message = &own.messages[i];
        bool is_duplicate = i && message[-1].key == message->key;
        if (is_duplicate)
            message[-1].lines.count += message->lines.count;
        if (is_duplicate || bsearch(message, other.messages, other.count, sizeof *message, by_key))
            message->lines.count = 0;
    }
}

static const char *heading_of(enum ql_level level)
{
    return level >= QL_ERROR ? "errors" : level == QL_WARNING ? "warnings" : "other lines";
}

static bool print_messages(struct ql_counted_messages own, enum ql_side side, const char *heading)
{
    int columns = ql_terminal_size().columns ? ql_terminal_size().columns : DEFAULT_COLUMNS;
    size_t rows = 0;
    for (const struct ql_counted_message *message = own.messages; message < own.messages + own.count; message++) {
        if (!message->lines.count || strcmp(heading_of(message->lines.level), heading) != 0 || rows++ >= MAX_ROWS)
            continue;
        ql_begin_difference(heading, side);
        int used = SIGN_COLUMNS + printf("%6lu  ", message->lines.count);
        ql_print_truncated(ql_span_trim(message->lines.text), columns - used);
        ql_end_difference();
    }
    if (rows > MAX_ROWS) {
        ql_begin_difference(heading, side);
        printf("and %zu more", rows - MAX_ROWS);
        ql_end_difference();
    }
    return rows;
}

static void sort(struct ql_counted_messages sides[QL_SIDES], int (*order)(const void *, const void *))
{
    for (enum ql_side side = 0; side < QL_SIDES; side++)
        qsort(sides[side].messages, sides[side].count, sizeof(struct ql_counted_message), order);
}

bool ql_diff_messages(struct ql_counted_messages sides[QL_SIDES])
{
    sort(sides, by_key);
    keep_unique_counts(sides[QL_FIRST], sides[QL_SECOND]);
    keep_unique_counts(sides[QL_SECOND], sides[QL_FIRST]);
    sort(sides, most_frequent_first);
    bool differ = false;
    for (enum ql_level level = QL_ERROR; level >= QL_INFO; level--)
        for (enum ql_side side = 0; side < QL_SIDES; side++)
            differ |= print_messages(sides[side], side, heading_of(level));
    return differ;
}

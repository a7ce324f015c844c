/* A set-associative table that keeps the most frequent floods in bounded memory. */
#include <stdlib.h>

#include "cli/common/console.h"
#include "cli/suggest/floods.h"

enum { WAYS = 32 };

/* As in the Space-Saving algorithm, a new key inherits the weight that it evicts, so a frequent key always gets in. */
struct ql_flood *ql_flood_table_count(struct ql_flood_table *table, uint64_t key)
{
    size_t first = key % (QL_MAX_FLOODS / WAYS) * WAYS;
    size_t slot = first;
    for (size_t i = first; i < first + WAYS && table->keys[slot] != key; i++)
        slot = table->keys[i] == key || table->weights[i] < table->weights[slot] ? i : slot;
    struct ql_flood *flood = table->floods[slot];
    if (!flood) {
        flood = table->floods[slot] = ql_check_alloc(calloc(1, sizeof *flood));
    } else if (table->keys[slot] != key) {
        table->has_evicted = true;
        free(flood->draft.samples);
        *flood = (struct ql_flood){0};
    }
    flood->key = table->keys[slot] = key;
    table->weights[slot]++;
    return flood;
}

void ql_flood_add_text(struct ql_flood *flood, uint64_t text)
{
    size_t known = 0;
    while (known < flood->text_count && flood->texts[known] != text)
        known++;
    if (known == flood->text_count && known < QL_FEW_TEXTS)
        flood->texts[flood->text_count++] = text;
}

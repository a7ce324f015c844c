/* Merges each family: floods that differ only in one word, which is then taken for a value, such as a user's name. */
#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/console.h"
#include "cli/suggest/floods.h"

/* A few different words in one place are states, such as "queued" and "done". Many are names. */
enum { MIN_FAMILY_SIZE = 6, MIN_TWO_WORD_FAMILY_SIZE = 12 };
/* Large enough that two families seldom collide. */
enum { SLOTS = 1 << 22 };

/* Hashes all but `skipped` words from `place` on. Level and severity count too, since they decide the advice. */
static uint64_t hash_around(const struct ql_flood *flood, size_t place, size_t skipped)
{
    unsigned severity = flood->kinds & (1U << QL_KIND_TROUBLE | 1U << QL_KIND_FAILURE | QL_HAS_NAN);
    uint64_t hash = ql_hash_number(ql_hash_number(flood->level * 2 + flood->draft.is_cut, severity), place);
    for (size_t i = 0; i < flood->draft.word_count; i++)
        hash = i < place || i >= place + skipped ? ql_hash_number(hash, flood->draft.words[i]) : hash;
    return hash;
}

/* Counts the flood in one family for each word: the floods that agree in all other words. */
static void count_in_families(uint8_t *sizes, const struct ql_flood *flood)
{
    for (size_t place = 0; place < flood->draft.word_count; place++) {
        uint8_t *size = &sizes[hash_around(flood, place, 1) % SLOTS];
        *size = (uint8_t)ql_min(*size + 1U, UINT8_MAX);
    }
}

/* If the flood's largest family is large enough, turns the word that varies there into a value. */
static void generalise(const uint8_t *sizes, struct ql_flood *flood)
{
    size_t count = flood->draft.word_count;
    size_t best = count;
    size_t least = count > 2 ? MIN_FAMILY_SIZE : MIN_TWO_WORD_FAMILY_SIZE;
    for (size_t place = 0; place < count && count > 1; place++) {
        size_t size = sizes[hash_around(flood, place, 1) % SLOTS];
        if (size >= least && !(flood->draft.words[place] & QL_STATUS_BIT)) {
            least = size + 1;
            best = place;
        }
    }
    if (best < count)
        ql_draft_turn_word_into_value(&flood->draft, best);
    flood->key = count ? hash_around(flood, 0, 0) : flood->key;
}

static void merge_flood(struct ql_flood *flood, struct ql_flood *part)
{
    flood->count += part->count;
    flood->lines += part->lines;
    flood->count_after_result += part->count_after_result;
    flood->traits |= part->traits | QL_MUST_NOT_DROP;
    flood->kinds |= part->kinds;
    flood->meanings |= part->meanings;
    for (size_t i = 0; i < part->text_count; i++)
        ql_flood_add_text(flood, part->texts[i]);
    ql_draft_merge(&flood->draft, &part->draft);
    free(part->draft.samples);
    free(part);
}

/* Empty slots come last. */
static int by_lines(const void *left, const void *right)
{
    const struct ql_flood *a = *(struct ql_flood *const *)left;
    const struct ql_flood *b = *(struct ql_flood *const *)right;
    if (!a || !b)
        return !a - !b;
    return a->lines != b->lines ? (a->lines > b->lines ? -1 : 1) : (a->key > b->key) - (a->key < b->key);
}

static size_t sort(struct ql_flood **floods, size_t count)
{
    qsort((void *)floods, count, sizeof(struct ql_flood *), by_lines);
    while (count && !floods[count - 1])
        count--;
    return count;
}

size_t ql_join_families(struct ql_flood *floods[QL_MAX_FLOODS])
{
    size_t count = sort(floods, QL_MAX_FLOODS);
    for (size_t before = 0; count != before; count = sort(floods, before = count)) {
        uint8_t *sizes = ql_check_alloc(calloc(SLOTS, 1));
        uint64_t keys[QL_MAX_FLOODS];
        for (size_t i = 0; i < count; i++)
            count_in_families(sizes, floods[i]);
        for (size_t i = 0; i < count; i++) {
            generalise(sizes, floods[i]);
            keys[i] = floods[i]->key;
            size_t head = 0;
            while (keys[head] != keys[i])
                head++;
            if (head < i) {
                merge_flood(floods[head], floods[i]);
                floods[i] = NULL;
            }
        }
        free(sizes);
    }
    return count;
}

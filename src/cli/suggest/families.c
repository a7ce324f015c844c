#include "cli/suggest/families.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cli/common/console.h"

/* A few words in one place are states, such as "queued" and "done". More are names. */
enum { WORDS_OF_A_FAMILY = 6, WORDS_OF_A_LARGE_FAMILY = 24, LEAST_SHARED_WORDS = 2, WORDS_AFTER_ONE_SHARED = 12 };

/* A group without one of its words; or as it is, seen from a gap that holds a value. */
struct member {
    uint64_t family;
    size_t group;
    size_t place;
    bool has_word;
};

static uint64_t family_of(const struct ql_group *group, size_t place, bool has_word)
{
    /* Lines that would get different advice stay apart. */
    unsigned tone = group->signs & (1U << QL_SOUNDS_GRAVE | 1U << QL_SOUNDS_LIKE_TROUBLE);
    uint64_t family = ql_hash_number(ql_hash_number(ql_kind_hash(group->kind), tone), place);
    for (size_t i = 0; i < group->word_count; i++)
        if (i != place || !has_word)
            family = ql_hash_number(family, group->words[i]);
    return family;
}

static int by_family(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->family != b->family)
        return a->family < b->family ? -1 : 1;
    return (a->group > b->group) - (a->group < b->group);
}

static size_t list_members(struct ql_group *const *groups, size_t count, struct member *members)
{
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t place = 0; place <= groups[i]->word_count; place++) {
            if (place < groups[i]->word_count)
                members[listed++] = (struct member){family_of(groups[i], place, true), i, place, true};
            if (groups[i]->gaps_with_values >> place & 1)
                members[listed++] = (struct member){family_of(groups[i], place, false), i, place, false};
        }
    }
    qsort(members, listed, sizeof *members, by_family);
    return listed;
}

static void turn_word_into_value(struct ql_group *group, size_t place)
{
    uint64_t before = group->gaps_with_values & ((UINT64_C(1) << place) - 1);
    group->gaps_with_values = before | (group->gaps_with_values >> 1 >> place | 1) << place;
    group->word_count--;
    memmove(group->words + place, group->words + place + 1, (group->word_count - place) * sizeof *group->words);
}

struct round {
    struct ql_group **groups;
    bool *is_taken;
    size_t least_members;
};

static bool is_family(const struct round *round, const struct member *members, size_t count)
{
    size_t present = 0;
    size_t shared_words = 0;
    bool has_value = false;
    bool has_lone_word = false;
    for (const struct member *member = members; member < members + count; member++) {
        if (round->is_taken[member->group])
            continue;
        const struct ql_group *group = round->groups[member->group];
        present++;
        shared_words = group->word_count - member->has_word;
        has_value |= !member->has_word;
        has_lone_word |= member->has_word && !(group->gaps_with_values >> member->place & 3);
    }
    if (present < round->least_members || !shared_words)
        return false;
    if (shared_words < LEAST_SHARED_WORDS)
        return present >= WORDS_AFTER_ONE_SHARED;
    /* "user root" beside "user test1". A word beside a value would be something added, such as a "not". */
    return present >= WORDS_OF_A_FAMILY || (has_value && has_lone_word);
}

static void join(const struct round *round, const struct member *members, size_t count)
{
    struct ql_group *head = NULL;
    for (const struct member *member = members; member < members + count; member++) {
        if (round->is_taken[member->group])
            continue;
        round->is_taken[member->group] = true;
        struct ql_group *part = round->groups[member->group];
        if (member->has_word)
            turn_word_into_value(part, member->place);
        if (!head) {
            head = part;
            continue;
        }
        head->gaps_with_values |= part->gaps_with_values;
        ql_group_absorb(head, part);
        round->groups[member->group] = NULL;
    }
}

static uint64_t lines_of(const struct ql_group *group)
{
    return group->counts[QL_ANYWHERE] + group->inner_lines;
}

static int by_lines(const void *left, const void *right)
{
    const struct ql_group *a = *(struct ql_group *const *)left;
    const struct ql_group *b = *(struct ql_group *const *)right;
    if (!a || !b)
        return !a - !b;
    if (lines_of(a) != lines_of(b))
        return lines_of(a) > lines_of(b) ? -1 : 1;
    int order = memcmp(a->samples->bytes, b->samples->bytes, ql_min(a->samples->length, b->samples->length));
    return order ? order : (a->samples->length > b->samples->length) - (a->samples->length < b->samples->length);
}

/* A group joins at most one family in a round, and large families go first. */
static size_t run_round(struct ql_group **groups, size_t count, struct member *members)
{
    static const size_t sizes[] = {WORDS_OF_A_LARGE_FAMILY, WORDS_OF_A_FAMILY, 2};
    struct round round = {.groups = groups, .is_taken = ql_must_have(calloc(count + 1, sizeof(bool)))};
    size_t listed = list_members(groups, count, members);
    for (size_t pass = 0; pass < QL_COUNT(sizes); pass++) {
        round.least_members = sizes[pass];
        for (size_t start = 0, end = 0; start < listed; start = end) {
            while (end < listed && members[end].family == members[start].family)
                end++;
            if (is_family(&round, members + start, end - start))
                join(&round, members + start, end - start);
        }
    }
    free(round.is_taken);
    qsort((void *)groups, count, sizeof(struct ql_group *), by_lines);
    while (count && !groups[count - 1])
        count--;
    return count;
}

size_t ql_join_families(struct ql_group **groups, size_t count)
{
    struct member *members = ql_must_have(calloc(count * 2 * (QL_MAX_WORDS + 1) + 1, sizeof *members));
    qsort((void *)groups, count, sizeof(struct ql_group *), by_lines);
    for (size_t before = 0; count != before;) {
        before = count;
        count = run_round(groups, count, members);
    }
    free(members);
    return count;
}

#include "cli/suggest_census.h"

#include <stdlib.h>

#include "base/hash.h"
#include "cli/console.h"

enum { BUCKETS = 256, WAYS = 16, PLACES = BUCKETS * WAYS, FAMILIES = 64 * 1024, PROTECTED_BITS = 1 << 25 };
/* A few plain words may be states, and the next one "failed". Names, or very many words, are an open set. */
enum { NAMES_TO_MERGE = 3, WORDS_TO_MERGE = 12, MAX_HOLD = 16 };

/* A newcomer takes the lightest place in its bucket, and that weight: so a frequent shape cannot be kept out. */
struct place {
    uint64_t shape;
    uint64_t weight; /* 0 while it is free */
};

/* Lines that differ in one word, until there are enough variants for a group. */
struct family {
    uint64_t shape;
    uint64_t variants; /* a bit for each, by its hash */
    uint64_t uncounted;
    uint8_t hold; /* how many other families it turns away before it yields its place */
    bool has_plain_word;
};

struct ql_census {
    struct place places[PLACES];
    struct ql_group groups[PLACES];
    struct family families[FAMILIES];
    uint8_t protected_bits[PROTECTED_BITS / 8];
    const struct ql_group *ranking[PLACES];
    bool has_evicted;
};

struct ql_census *ql_census_new(void)
{
    return ql_must_have(calloc(1, sizeof(struct ql_census)));
}

void ql_census_free(struct ql_census *census)
{
    free(census);
}

/* The shape's own place, or else the one that it would take. */
static size_t place_for(const struct ql_census *census, uint64_t shape)
{
    size_t first = shape % BUCKETS * WAYS;
    size_t lightest = first;
    for (size_t i = first; i < first + WAYS; i++) {
        if (census->places[i].weight && census->places[i].shape == shape)
            return i;
        lightest = census->places[i].weight < census->places[lightest].weight ? i : lightest;
    }
    return lightest;
}

struct ql_group *ql_census_find(struct ql_census *census, uint64_t shape)
{
    size_t index = place_for(census, shape);
    return census->places[index].weight && census->places[index].shape == shape ? &census->groups[index] : NULL;
}

static void add_lines(struct ql_census *census, const struct ql_message *message, size_t free_word, uint64_t count)
{
    uint64_t shape = free_word == QL_NO_WORD ? message->words.shape : ql_shape_without(&message->words, free_word);
    size_t index = place_for(census, shape);
    struct place *place = &census->places[index];
    struct ql_group *group = &census->groups[index];
    if (!place->weight || place->shape != shape) {
        census->has_evicted |= place->weight > 0;
        place->shape = shape;
        ql_group_start(group, message, free_word);
    }
    place->weight += count;
    group->count += count;
    ql_group_observe(group, message);
}

static bool has_letter(ql_span word)
{
    for (size_t i = 0; i < word.length; i++)
        if (ql_is_letter(word.bytes[i]))
            return true;
    return false;
}

/* Not TASK_RUNNING, which is a state. */
static bool is_name(ql_span word)
{
    bool has_small_letter = false;
    bool has_digit = false;
    for (size_t i = 0; i < word.length; i++) {
        has_small_letter |= word.bytes[i] >= 'a' && word.bytes[i] <= 'z';
        has_digit |= ql_is_digit(word.bytes[i]);
    }
    return has_small_letter && (has_digit || ql_name_marks(word));
}

static void count_in_family(struct ql_census *census, const struct ql_message *message, size_t index)
{
    uint64_t shape = ql_shape_without(&message->words, index);
    struct family *family = &census->families[shape % FAMILIES];
    if (family->shape != shape && family->hold) {
        family->hold--;
        return;
    }
    if (family->shape != shape)
        *family = (struct family){.shape = shape};
    else if (family->hold < MAX_HOLD)
        family->hold++;
    uint64_t variant = 1UL << ql_hash_number(0, message->words.words[index].hash) % 64;
    if (!(family->variants & variant))
        family->has_plain_word |= !is_name(ql_word_text(&message->words, index));
    family->variants |= variant;
    family->uncounted++;
    if (__builtin_popcountl(family->variants) >= (family->has_plain_word ? WORDS_TO_MERGE : NAMES_TO_MERGE) ||
        (family->variants != variant && ql_census_find(census, shape))) {
        add_lines(census, message, index, family->uncounted);
        family->uncounted = 0;
    }
}

void ql_census_count(struct ql_census *census, const struct ql_message *message)
{
    const struct ql_words *words = &message->words;
    uint64_t lettered = 0;
    for (size_t i = 0; i < words->count; i++)
        lettered |= (uint64_t)has_letter(ql_word_text(words, i)) << i;
    add_lines(census, message, QL_NO_WORD, 1);
    /* Where a long line's shape ends depends on the length of each word. */
    if (words->is_open || __builtin_popcountl(lettered) < 2)
        return;
    for (size_t i = 0; i < words->count; i++)
        if ((lettered >> i & 1) && !words->words[i].has_status)
            count_in_family(census, message, i);
}

static void protect_shape(struct ql_census *census, uint64_t shape)
{
    for (int probe = 0; probe < 2; probe++, shape >>= 32)
        census->protected_bits[shape % PROTECTED_BITS / 8] |= (uint8_t)(1U << shape % 8);
}

void ql_census_protect(struct ql_census *census, const struct ql_words *words)
{
    protect_shape(census, words->shape);
    for (size_t i = 0; i < words->count; i++)
        protect_shape(census, ql_shape_without(words, i));
}

/* It may err, rarely, and only towards true. */
static bool is_protected(const struct ql_census *census, uint64_t shape)
{
    for (int probe = 0; probe < 2; probe++, shape >>= 32)
        if (!(census->protected_bits[shape % PROTECTED_BITS / 8] >> shape % 8 & 1))
            return false;
    return true;
}

/* A group with a free word comes before those that it holds. */
static int by_count(const void *left, const void *right)
{
    const struct ql_group *a = *(const struct ql_group *const *)left;
    const struct ql_group *b = *(const struct ql_group *const *)right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a->free_word != b->free_word)
        return a->free_word < b->free_word ? -1 : 1;
    int order = memcmp(a->example, b->example, sizeof a->example);
    return order ? order : (a > b) - (a < b);
}

/* Into a group that is already ranked, if one holds its example. */
static bool is_absorbed(struct ql_census *census, const struct ql_group *group, const bool is_ranked[PLACES])
{
    struct ql_words words;
    ql_words_read(&words, ql_group_example(group));
    for (size_t i = 0; !words.is_open && i < words.count; i++) {
        struct ql_group *wider = ql_census_find(census, ql_shape_without(&words, i));
        if (wider && is_ranked[wider - census->groups]) {
            ql_group_absorb(wider, group, &words);
            return true;
        }
    }
    return false;
}

struct ql_ranking ql_census_rank(struct ql_census *census, uint64_t least_count)
{
    size_t candidates = 0;
    for (size_t i = 0; i < PLACES; i++)
        if (census->places[i].weight && !is_protected(census, census->places[i].shape))
            census->ranking[candidates++] = &census->groups[i];
    qsort((void *)census->ranking, candidates, sizeof(struct ql_group *), by_count);

    struct ql_ranking ranking = {census->ranking, 0, census->has_evicted};
    bool is_ranked[PLACES] = {0};
    for (size_t i = 0; i < candidates; i++) {
        const struct ql_group *group = census->ranking[i];
        if (is_absorbed(census, group, is_ranked) || group->count < least_count || group->may_explain_exception)
            continue;
        is_ranked[group - census->groups] = true;
        ranking.groups[ranking.count++] = group;
    }
    return ranking;
}

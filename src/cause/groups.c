#include "cause/groups.h"

#include "base/hash.h"
#include "base/text.h"
#include "reading/reading.h"

enum { NO_GROUP = QL_MAX_RANK_GROUPS, LEAST_ODD_SILENCE_SECONDS = 10 };

/* How much of a line sets its rank apart. */
enum detail { FIGURES, WORDS, NOTHING };

struct sorting {
    const struct ql_rank_state *ranks;
    size_t count;
    enum ql_grouping by;
    uint8_t *places; /* each rank's group */
    struct ql_rank_groups result;
};

static bool follows_word_rank(ql_span before)
{
    while (before.length && strchr(" =:_#[", before.bytes[before.length - 1]))
        before.length--;
    return before.length >= 4 && ql_span_is_nocase(ql_span_from(before, before.length - 4), "rank");
}

/* "rank 3 waits" says what "rank 0 waits" does. */
static uint64_t hash_without_ranks(ql_span text)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (ql_is_digit(text.bytes[i]) && follows_word_rank(ql_span_first(text, i))) {
            while (ql_is_digit(ql_span_at(text, i + 1)))
                i++;
        } else {
            hash = ql_hash_number(hash, (unsigned char)text.bytes[i]);
        }
    }
    return hash;
}

static uint64_t key_of(ql_span line, enum detail detail)
{
    bool minds_figures = detail == FIGURES;
    struct ql_reading reading;
    ql_read(&reading, line);
    if (ql_frame(&reading)->kind)
        return ql_hash_number(ql_frame_identity(ql_frame(&reading)), minds_figures ? ql_frame(&reading)->done : 0);
    return minds_figures ? hash_without_ranks(ql_message_text(&reading)) : ql_wording(&reading);
}

/* A rank that stands still may have the same last line as those that go on. */
static uint64_t odd_silence(const struct sorting *sorting)
{
    uint64_t least = QL_UNKNOWN_TIME;
    for (size_t i = 0; i < sorting->count; i++)
        least = ql_min(least, sorting->ranks[i].silent_seconds);
    return least == QL_UNKNOWN_TIME ? least : 2 * least + LEAST_ODD_SILENCE_SECONDS;
}

static void fill_groups(struct sorting *sorting, enum detail detail)
{
    uint64_t keys[QL_MAX_RANK_GROUPS];
    uint64_t odd_seconds = odd_silence(sorting);
    struct ql_rank_groups *result = &sorting->result;
    result->count = result->ranks_left_out = 0;
    for (size_t i = 0; i < sorting->count; i++) {
        const struct ql_rank_state *rank = &sorting->ranks[i];
        sorting->places[i] = NO_GROUP;
        if (sorting->by == QL_BY_FOLLOW_ON && !rank->follow_on.length)
            continue;
        uint64_t key =
            sorting->by == QL_BY_FOLLOW_ON
                ? (detail == NOTHING ? 0 : key_of(rank->follow_on, WORDS))
                : key_of(rank->last_line, detail) + (rank->silent_seconds > odd_seconds) + (rank->has_ended ? 2 : 0);
        size_t place = 0;
        while (place < result->count && keys[place] != key)
            place++;
        if (place == QL_MAX_RANK_GROUPS) {
            result->ranks_left_out++;
            continue;
        }
        if (place == result->count)
            result->groups[result->count++] = (struct ql_rank_group){rank, .silent_seconds = QL_UNKNOWN_TIME};
        keys[place] = key;
        sorting->places[i] = (uint8_t)place;
        result->groups[place].count++;
        result->groups[place].silent_seconds = ql_min(result->groups[place].silent_seconds, rank->silent_seconds);
    }
}

static void write_ranges(const struct sorting *sorting, size_t place)
{
    struct ql_rank_group *group = &sorting->result.groups[place];
    struct ql_text text = QL_TEXT(group->ranges);
    size_t short_length = 0;
    for (size_t i = 0; i < sorting->count && !text.overflowed; i++) {
        if (sorting->places[i] != place)
            continue;
        size_t first = i;
        while (i + 1 < sorting->count && sorting->places[i + 1] == place &&
               sorting->ranks[i + 1].rank - 1 == sorting->ranks[i].rank)
            i++;
        ql_text_format(&text, "%s%d", text.length ? "," : "", sorting->ranks[first].rank);
        if (i > first)
            ql_text_format(&text, "-%d", sorting->ranks[i].rank);
        short_length = text.length + sizeof ",... (123456)" <= sizeof group->ranges ? text.length : short_length;
    }
    if (!text.overflowed)
        return;
    ql_text_truncate(&text, short_length);
    ql_text_format(&text, ",... (%zu)", group->count);
}

static bool is_odder(const struct ql_rank_group *a, const struct ql_rank_group *b)
{
    return a->count != b->count ? a->count < b->count : a->silent_seconds > b->silent_seconds;
}

struct ql_rank_groups ql_group_ranks(const struct ql_rank_state *ranks, size_t count, enum ql_grouping by,
                                     size_t wanted, struct ql_arena *arena)
{
    struct ql_rank_group *groups = QL_NEW(arena, struct ql_rank_group, QL_MAX_RANK_GROUPS);
    struct sorting sorting = {ranks, count, by, QL_NEW(arena, uint8_t, count + 1), {.groups = groups}};
    if (!groups || !sorting.places)
        return (struct ql_rank_groups){.ranks_left_out = count};
    fill_groups(&sorting, FIGURES);
    if (sorting.result.count > wanted)
        fill_groups(&sorting, by == QL_BY_FOLLOW_ON ? NOTHING : WORDS);
    for (size_t i = 0; i < sorting.result.count; i++)
        write_ranges(&sorting, i);
    for (size_t i = 1; i < sorting.result.count; i++) {
        struct ql_rank_group group = groups[i];
        size_t place = i;
        for (; place && is_odder(&group, &groups[place - 1]); place--)
            groups[place] = groups[place - 1];
        groups[place] = group;
    }
    return sorting.result;
}

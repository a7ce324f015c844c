#include "cause/groups.h"

#include "base/hash.h"
#include "base/text.h"
#include "reading/reading.h"

enum { NO_GROUP = QL_MAX_RANK_GROUPS, OUTLIER_MARGIN_SECONDS = 10 };

/* How much of a line distinguishes its rank from others. */
enum detail { NUMBERS, WORDS, NOTHING };

struct grouping {
    const struct ql_rank_state *ranks;
    size_t count;
    enum ql_grouping by;
    uint8_t *group_of; /* each rank's group */
    struct ql_rank_groups result;
};

static bool follows_word_rank(ql_span before)
{
    while (before.length && strchr(" =:_#[", before.bytes[before.length - 1]))
        before.length--;
    return before.length >= 4 && ql_span_is_nocase(ql_span_from(before, before.length - 4), "rank");
}

/* "rank 3 waits" and "rank 0 waits" get the same hash. */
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
    bool with_numbers = detail == NUMBERS;
    struct ql_reading reading;
    ql_read(&reading, line);
    if (ql_frame(&reading)->kind)
        return ql_hash_number(ql_frame_identity(ql_frame(&reading)), with_numbers ? ql_frame(&reading)->done : 0);
    return with_numbers ? hash_without_ranks(ql_message_text(&reading)) : ql_template_hash(&reading);
}

/* A hung rank may have the same last line as the running ranks, so a much longer silence makes a separate group. */
static uint64_t outlier_silence(const struct grouping *grouping)
{
    uint64_t least = QL_UNKNOWN_TIME;
    for (size_t i = 0; i < grouping->count; i++)
        least = ql_min(least, grouping->ranks[i].silent_seconds);
    return least == QL_UNKNOWN_TIME ? least : 2 * least + OUTLIER_MARGIN_SECONDS;
}

static void fill_groups(struct grouping *grouping, enum detail detail)
{
    uint64_t keys[QL_MAX_RANK_GROUPS];
    uint64_t outlier_seconds = outlier_silence(grouping);
    struct ql_rank_groups *result = &grouping->result;
    result->count = result->ranks_left_out = 0;
    for (size_t i = 0; i < grouping->count; i++) {
        const struct ql_rank_state *rank = &grouping->ranks[i];
        grouping->group_of[i] = NO_GROUP;
        if (grouping->by == QL_BY_FOLLOW_ON && !rank->follow_on.length)
            continue;
        uint64_t key = grouping->by == QL_BY_FOLLOW_ON
                           ? (detail == NOTHING ? 0 : key_of(rank->follow_on, WORDS))
                           : key_of(rank->last_line, detail) + (rank->silent_seconds > outlier_seconds) +
                                 (rank->has_ended ? 2 : 0);
        size_t index = 0;
        while (index < result->count && keys[index] != key)
            index++;
        if (index == QL_MAX_RANK_GROUPS) {
            result->ranks_left_out++;
            continue;
        }
        if (index == result->count)
            result->groups[result->count++] = (struct ql_rank_group){rank, .silent_seconds = QL_UNKNOWN_TIME};
        keys[index] = key;
        grouping->group_of[i] = (uint8_t)index;
        result->groups[index].count++;
        result->groups[index].silent_seconds = ql_min(result->groups[index].silent_seconds, rank->silent_seconds);
    }
}

static void write_ranges(const struct grouping *grouping, size_t index)
{
    struct ql_rank_group *group = &grouping->result.groups[index];
    struct ql_text text = QL_TEXT(group->ranges);
    size_t short_length = 0;
    for (size_t i = 0; i < grouping->count && !text.overflowed; i++) {
        if (grouping->group_of[i] != index)
            continue;
        size_t first = i;
        while (i + 1 < grouping->count && grouping->group_of[i + 1] == index &&
               grouping->ranks[i + 1].rank - 1 == grouping->ranks[i].rank)
            i++;
        ql_text_format(&text, "%s%d", text.length ? "," : "", grouping->ranks[first].rank);
        if (i > first)
            ql_text_format(&text, "-%d", grouping->ranks[i].rank);
        short_length = text.length + sizeof ",... (123456)" <= sizeof group->ranges ? text.length : short_length;
    }
    if (!text.overflowed)
        return;
    ql_text_truncate(&text, short_length);
    ql_text_format(&text, ",... (%zu)", group->count);
}

static bool sorts_before(const struct ql_rank_group *a, const struct ql_rank_group *b)
{
    return a->count != b->count ? a->count < b->count : a->silent_seconds > b->silent_seconds;
}

struct ql_rank_groups ql_group_ranks(const struct ql_rank_state *ranks, size_t count, enum ql_grouping by,
                                     size_t wanted, struct ql_arena *arena)
{
    struct ql_rank_group *groups = QL_NEW(arena, struct ql_rank_group, QL_MAX_RANK_GROUPS);
    struct grouping grouping = {ranks, count, by, QL_NEW(arena, uint8_t, count + 1), {.groups = groups}};
    if (!groups || !grouping.group_of)
        return (struct ql_rank_groups){.ranks_left_out = count};
    fill_groups(&grouping, NUMBERS);
    if (grouping.result.count > wanted)
        fill_groups(&grouping, by == QL_BY_FOLLOW_ON ? NOTHING : WORDS);
    for (size_t i = 0; i < grouping.result.count; i++)
        write_ranges(&grouping, i);
    for (size_t i = 1; i < grouping.result.count; i++) {
        struct ql_rank_group group = groups[i];
        size_t index = i;
        for (; index && sorts_before(&group, &groups[index - 1]); index--)
            groups[index] = groups[index - 1];
        groups[index] = group;
    }
    return grouping.result;
}

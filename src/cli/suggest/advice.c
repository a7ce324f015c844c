#include "cli/suggest/advice.h"

#include "cli/suggest/draft.h"

/* Below these counts each line may matter by itself, and hiding them gains little. */
enum { FLOOD_OF_TROUBLE = 100, FLOOD_OF_VALUES = 10, REPEATS_OF_EACH_TEXT = 20 };

/* A label is short, and shorter still if it reads as a sentence. */
enum { MOST_LABEL_WORDS = 6, MOST_PROSE_LABEL_WORDS = 3 };

enum { PATTERN_BYTES = 16 * 1024 };

static struct ql_advice leave(enum ql_remedy remedy, const char *reason)
{
    return (struct ql_advice){remedy, false, reason};
}

static struct ql_advice take(enum ql_remedy remedy, const char *reason)
{
    return (struct ql_advice){remedy, true, reason};
}

static bool sounds_grave(const struct ql_group *group)
{
    return ql_group_has_sign(group, QL_SOUNDS_GRAVE) || group->traits & QL_HAS_GRAVE_END;
}

bool ql_group_is_precious(const struct ql_group *group)
{
    return group->kind.level >= QL_ERROR || sounds_grave(group) || ql_group_is_results(group) ||
           (group->kind.level == QL_INFO &&
            (ql_group_has_sign(group, QL_SOUNDS_LIKE_TROUBLE) || ql_group_has_sign(group, QL_SOUNDS_LIKE_MILESTONE)));
}

static bool only_repeats_itself(const struct ql_group *group)
{
    uint64_t count = group->counts[QL_ANYWHERE];
    return count >= FLOOD_OF_TROUBLE && group->text_count < QL_FEW_TEXTS &&
           count >= group->text_count * REPEATS_OF_EACH_TEXT && !(group->traits & QL_REST_VARIES);
}

/* Folding the very same text loses nothing but how often it came, and a note tells that. */
static struct ql_advice advice_for_errors(const struct ql_group *group, const char *reason)
{
    if (only_repeats_itself(group) && !(group->traits & (QL_IN_REPORT | QL_HAS_GRAVE_END)))
        return take(QL_FOLD_REPEATS, "these may be errors, but they only repeat themselves; each text still shows");
    return leave(QL_FOLD_SHAPE, reason);
}

/* A heading, a ruler or a score that has not changed, which would leave the results around it unexplained. */
static bool belongs_to_results(const struct ql_group *group)
{
    const uint64_t *counts = group->counts;
    bool is_before = counts[QL_BEFORE_RESULT] * 2 >= counts[QL_ANYWHERE];
    bool is_near = (counts[QL_BEFORE_RESULT] + counts[QL_BEHIND_RESULT]) * 3 >= counts[QL_ANYWHERE];
    bool is_terse =
        group->text_count < QL_FEW_TEXTS &&
        group->word_count <= (ql_group_has_sign(group, QL_HAS_PROSE) ? MOST_PROSE_LABEL_WORDS : MOST_LABEL_WORDS);
    bool is_heading = ql_group_has_sign(group, QL_SOUNDS_LIKE_HEADING);
    if (group->traits & QL_REST_HAS_RESULTS || (is_before && (is_heading || is_terse)))
        return true;
    if (is_heading && ql_group_has_sign(group, QL_ENDS_WITH_VALUE) && group->word_count <= MOST_LABEL_WORDS)
        return true;
    return is_near && (!group->word_count || ql_group_has_sign(group, QL_HAS_MEASURE) ||
                       (is_terse && (is_heading || group->first_measurements)));
}

static struct ql_advice fold(const struct ql_group *group, const char *reason)
{
    if (group->traits & QL_REST_VARIES)
        return take(QL_SHOW_IT_ONCE, reason);
    return take(group->text_count == 1 ? QL_FOLD_REPEATS : QL_FOLD_SHAPE, reason);
}

/* Only the logger's header may vary. A value in the message may be what somebody printed the line for. */
static bool cannot_matter(const struct ql_group *group)
{
    if (group->inner_lines || group->kind.is_cut ||
        (group->kind.level != QL_DEBUG && !ql_group_has_sign(group, QL_HAS_SOURCE_PLACE)))
        return false;
    for (const struct ql_sample *sample = group->samples; sample; sample = sample->next)
        if (!ql_has_sign(ql_sample_text(sample), QL_IS_BARE_CHATTER))
            return false;
    char buffer[PATTERN_BYTES];
    struct ql_text pattern = QL_TEXT(buffer);
    return ql_draft_pattern(&pattern, group) == QL_OPEN_NUMBERS;
}

static struct ql_advice advice_for_info(const struct ql_group *group)
{
    uint64_t count = group->counts[QL_ANYWHERE];
    bool is_warning = ql_group_has_sign(group, QL_SOUNDS_LIKE_WARNING);
    if (!is_warning && (ql_group_has_sign(group, QL_SOUNDS_LIKE_MILESTONE) ||
                        (ql_group_has_sign(group, QL_HAS_COUNTER) && group->text_count > 1)))
        return leave(QL_SAMPLE_IT, "these tell how far the job has got");
    if (!is_warning && belongs_to_results(group))
        return leave(QL_SAMPLE_IT, "these may be results, or the labels of results");
    if (ql_group_has_sign(group, QL_SOUNDS_LIKE_TROUBLE))
        return count < FLOOD_OF_TROUBLE ? leave(QL_FOLD_SHAPE, "these sound like failures, and are few enough to read")
                                        : fold(group, "these sound like failures, so the first ones still show");
    if (is_warning)
        return fold(group, "this sounds like a warning");
    if (cannot_matter(group))
        return take(QL_DROP_IT, group->kind.level == QL_DEBUG ? "a debug line with no value in it"
                                                              : "a native library's line with no value in it");
    if (group->word_count == 1 && !group->gaps_with_values && count < FLOOD_OF_TROUBLE)
        return leave(QL_FOLD_SHAPE, "one word alone may be a result");
    if (group->text_count > 1 && count < FLOOD_OF_VALUES)
        return leave(QL_FOLD_SHAPE, "these differ, and are few enough to read");
    return fold(group, group->text_count == 1 ? "the same text again" : "the same message with other values");
}

struct ql_advice ql_advice_for(const struct ql_group *group)
{
    if (group->kind.level >= QL_ERROR)
        return advice_for_errors(group, "these are errors");
    if (ql_group_is_results(group))
        return leave(QL_SAMPLE_IT, "these look like metrics or results");
    /* A warning that names a NaN is still a warning, as long as it stays the same. */
    if (sounds_grave(group) && !(group->kind.level == QL_WARNING && group->text_count == 1))
        return advice_for_errors(group, "these sound like errors");
    if (group->kind.level == QL_WARNING)
        return fold(group, "a warning");
    if (group->kind.level == QL_INFO && group->counts[QL_BEHIND_ERROR] == group->counts[QL_ANYWHERE])
        return advice_for_errors(group, "these always follow an error, and may be part of it");
    return advice_for_info(group);
}

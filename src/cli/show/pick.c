#include "cli/show/pick.h"

#include <stdlib.h>

#include "base/glob.h"
#include "base/hash.h"
#include "cli/common/console.h"
#include "line/visible.h"

enum { WRITERS = 64 * 1024 };

void ql_pick_by_pattern(struct ql_pick *pick, const char *pattern)
{
    struct ql_grep *grep = ql_grep_new("show", "grep", pattern);
    grep->next = pick->grep;
    pick->grep = grep;
}

void ql_pick_by_level(struct ql_pick *pick, const char *level)
{
    while (pick->level < QL_LEVEL_COUNT && !ql_span_is_nocase(ql_span_of(level), ql_level_name(pick->level)))
        pick->level++;
    if (pick->level == QL_LEVEL_COUNT)
        ql_usage_error("show", "--level takes debug, info, warning, error or fatal, not \"%s\"", level);
    pick->writers = ql_must_have(calloc(WRITERS, sizeof pick->writers[0]));
}

static bool has_wanted_writer(struct ql_pick *pick, const struct ql_source *source)
{
    if (!pick->ranks.length && !pick->thread.length)
        return true;
    struct ql_record origin = source->record.is_stamped ? source->record : ql_record_by_name(source->name);
    uint64_t rank;
    bool is_listed = !pick->ranks.length;
    if (!is_listed && ql_span_to_number(origin.rank, &rank))
        ql_rank_list_read(pick->ranks, rank, &is_listed);
    else
        pick->unattributed += !is_listed;
    return is_listed && (!pick->thread.length || ql_span_equal(pick->thread, origin.tid) ||
                         (origin.thread.length && ql_glob_matches(pick->thread, origin.thread)));
}

static bool has_wanted_text(struct ql_pick *pick, const struct ql_source *source)
{
    const struct ql_record *record = &source->record;
    if (record->line.length >= pick->visible_capacity) {
        pick->visible_capacity = 2 * record->line.length + 1;
        pick->visible = ql_must_have(realloc(pick->visible, pick->visible_capacity));
    }
    ql_span text = ql_visible_text(record->line, pick->visible);
    /* The lines of a traceback have its level, so each writer's are followed apart. */
    uint64_t writer =
        record->is_stamped ? ql_hash_span(ql_hash_span(0, record->rank), record->tid) : ql_hash_span(0, source->name);
    struct ql_reading reading;
    ql_read(&reading, text);
    if (pick->writers && ql_read_level(&reading, &pick->writers[writer % WRITERS]) < pick->level)
        return false;
    for (struct ql_grep *grep = pick->grep; grep; grep = grep->next)
        if (ql_grep_match(grep, (struct ql_subject){text, false}) != QL_NO_MATCH)
            return true;
    return !pick->grep;
}

bool ql_is_picked(struct ql_pick *pick, const struct ql_source *source)
{
    const struct ql_record *record = &source->record;
    /* Any of the removed lines might have been wanted. */
    if (record->is_gap)
        return pick->hidden == ql_may_hold_hidden_lines(source->name);
    return record->is_hidden == pick->hidden && (!pick->rule.length || ql_span_equal(pick->rule, record->rule)) &&
           has_wanted_writer(pick, source) && ((!pick->grep && !pick->writers) || has_wanted_text(pick, source));
}

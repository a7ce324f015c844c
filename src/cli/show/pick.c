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
    pick->writers = ql_check_alloc(calloc(WRITERS, sizeof pick->writers[0]));
}

static bool has_wanted_writer(struct ql_pick *pick, const struct ql_log_cursor *cursor)
{
    if (!pick->ranks.length && !pick->thread.length)
        return true;
    struct ql_log_entry origin = cursor->entry.is_stamped ? cursor->entry : ql_entry_origin_from_name(cursor->name);
    uint64_t rank;
    bool is_listed = !pick->ranks.length;
    if (!is_listed && ql_span_to_number(origin.rank, &rank))
        ql_parse_rank_list(pick->ranks, rank, &is_listed);
    else
        pick->unattributed += !is_listed;
    return is_listed && (!pick->thread.length || ql_span_equal(pick->thread, origin.tid) ||
                         (origin.thread.length && ql_glob_matches(pick->thread, origin.thread)));
}

static bool has_wanted_text(struct ql_pick *pick, const struct ql_log_cursor *cursor)
{
    const struct ql_log_entry *entry = &cursor->entry;
    if (entry->line.length >= pick->visible_capacity) {
        pick->visible_capacity = 2 * entry->line.length + 1;
        pick->visible = ql_check_alloc(realloc(pick->visible, pick->visible_capacity));
    }
    ql_span text = ql_visible_text(entry->line, pick->visible);
    /* A traceback's lines inherit its level, so the level is tracked for each writer. */
    uint64_t writer =
        entry->is_stamped ? ql_hash_span(ql_hash_span(0, entry->rank), entry->tid) : ql_hash_span(0, cursor->name);
    struct ql_reading reading;
    ql_read(&reading, text);
    if (pick->writers && ql_read_level(&reading, &pick->writers[writer % WRITERS]) < pick->level)
        return false;
    for (struct ql_grep *grep = pick->grep; grep; grep = grep->next)
        if (ql_grep_match(grep, (struct ql_subject){text, false}) != QL_NO_MATCH)
            return true;
    return !pick->grep;
}

bool ql_is_picked(struct ql_pick *pick, const struct ql_log_cursor *cursor)
{
    const struct ql_log_entry *entry = &cursor->entry;
    /* Report a gap whatever the filters are, since any of the removed lines might have matched. */
    if (entry->is_gap)
        return pick->hidden == ql_may_hold_hidden_lines(cursor->name);
    return entry->is_hidden == pick->hidden && (!pick->rule.length || ql_span_equal(pick->rule, entry->rule)) &&
           has_wanted_writer(pick, cursor) && ((!pick->grep && !pick->writers) || has_wanted_text(pick, cursor));
}

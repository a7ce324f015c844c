#include "lifecycle/closing.h"

#include "base/utf8.h"
#include "config/config.h"
#include "folder/amend.h"
#include "folder/folder.h"
#include "folder/mailbox.h"
#include "folder/stats.h"
#include "job/run.h"
#include "output/limits.h"
#include "process/auto.h"
#include "process/notes.h"
#include "shm/members.h"
#include "shm/memory.h"
#include "sys/os.h"

enum { SUMMARY_RULES = 8, SUMMARY_PATTERN_BYTES = 70 };

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* FILE:LINE, the name of a rule that has none, says little by itself. */
static void list_rule(const struct ql_rule_stats *rule)
{
    uint64_t hidden = rule->counts[QL_WAS_HIDDEN];
    ql_span start = ql_utf8_first(rule->pattern, SUMMARY_PATTERN_BYTES);
    const char *quote = ql_span_is(start, "*") ? "" : "\"";
    if (ql_span_find_byte(rule->name, ':') == QL_NOT_FOUND)
        ql_note(QL_REMARK, "%9lu  %.*s", hidden, QL_SPAN_ARGS(rule->name));
    else
        ql_note(QL_REMARK, "%9lu  %.*s  %s%.*s%s", hidden, QL_SPAN_ARGS(rule->name), quote, QL_SPAN_ARGS(start),
                start.length < rule->pattern.length ? "..." : quote);
}

static void summarise(void)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_stats stats = ql_stats_here(&arena);
    uint64_t unlisted = 0;
    for (size_t i = 0; i < stats.count; i++)
        unlisted += stats.rules[i].counts[QL_WAS_HIDDEN];
    if (unlisted)
        ql_note(QL_REMARK, "hid %lu line%s (QUIETLOG_SHOW=NAME switches a rule off):", unlisted, plural(unlisted));
    for (int listed = 0; unlisted && listed < SUMMARY_RULES; listed++) {
        struct ql_rule_stats *most = stats.rules;
        for (size_t i = 1; i < stats.count; i++)
            most = stats.rules[i].counts[QL_WAS_HIDDEN] > most->counts[QL_WAS_HIDDEN] ? &stats.rules[i] : most;
        list_rule(most);
        unlisted -= most->counts[QL_WAS_HIDDEN];
        most->counts[QL_WAS_HIDDEN] = 0;
    }
    if (unlisted)
        ql_note(QL_REMARK, "%9lu  by other rules", unlisted);
    ql_arena_release(&arena);
}

void ql_run_save(void)
{
    if (!ql_folder_if_made())
        return;
    ql_config_refresh();
    ql_folder_renew_rules();
    ql_stats_write();
}

static void give_closing_notes(enum ql_leaving leaving)
{
    bool has_summary =
        leaving == QL_WAS_LAST && (ql_run.settings.notes == QL_ALWAYS_SUMMARY || ql_notes_go_to_terminal());
    struct ql_counters *counters;
    for (size_t i = 0; (counters = ql_counters_at(i)); i++) {
        struct ql_counted_rule rule = ql_counters_describe(counters);
        /* For a limit that has said nothing yet, the summary gives the same number. */
        if (rule.owes_notes && (!has_summary || rule.was_noted))
            ql_note_limit(counters);
    }
    ql_note_folds();
    if (has_summary)
        summarise();
}

static void leave(void *has_counted)
{
    ql_record_cuda();
    enum ql_leaving leaving = ql_shared_leave();
    if (*(bool *)has_counted || leaving == QL_WAS_LAST)
        ql_run_save();
    if (leaving == QL_WAS_LAST)
        ql_mailbox_close();
    if (leaving != QL_OTHERS_REMAIN && ql_counters_at(0))
        give_closing_notes(leaving);
    ql_shared_close_removed();
}

void ql_run_leave(bool has_counted)
{
    if (ql_shared_is_there() && (!ql_run.is_sandboxed || ql_counters_at(0)))
        ql_exclusively(leave, &has_counted);
    ql_notes_finish();
}

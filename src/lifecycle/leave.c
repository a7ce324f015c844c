#include "lifecycle/leave.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/utf8.h"
#include "config/config.h"
#include "folder/folder.h"
#include "folder/hidden.h"
#include "folder/mailbox.h"
#include "folder/run_json_update.h"
#include "folder/stats.h"
#include "job/run.h"
#include "lifecycle/run_end.h"
#include "process/notes.h"
#include "process/repeats.h"
#include "rules/packs.h"
#include "shm/counters.h"
#include "shm/header.h"
#include "shm/limits.h"
#include "shm/members.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/os.h"

enum { SUMMARY_RULES = 8, SUMMARY_PATTERN_BYTES = 70 };

/* An unnamed rule is called FILE:LINE, which says little, so its pattern is shown too. */
static void list_rule(const struct ql_rule_stats *rule)
{
    uint64_t hidden = rule->counts[QL_WAS_HIDDEN];
    ql_span start = ql_utf8_first(rule->pattern, SUMMARY_PATTERN_BYTES);
    const char *quote = ql_span_is(start, "*") ? "" : "\"";
    ql_span description = ql_auto_rule_description(rule->name);
    if (ql_span_find_byte(rule->name, ':') == QL_NOT_FOUND)
        ql_note(QL_NOTE_INFO, "%9lu  %.*s%s%.*s", hidden, QL_SPAN_ARGS(rule->name), description.length ? ": " : "",
                QL_SPAN_ARGS(description));
    else
        ql_note(QL_NOTE_INFO, "%9lu  %.*s  %s%.*s%s", hidden, QL_SPAN_ARGS(rule->name), quote, QL_SPAN_ARGS(start),
                start.length < rule->pattern.length ? "..." : quote);
}

static uint64_t sum_hidden(struct ql_stats stats)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < stats.count; i++)
        sum += stats.rules[i].counts[QL_WAS_HIDDEN];
    return sum;
}

/* The machine on which the run began outlasts the other machines, and finds their counts in the folder. */
static void summarise(void)
{
    struct ql_arena arena = ql_arena_on(&ql_os);
    struct ql_stats here = ql_stats_here(&arena);
    struct ql_stats stats = ql_run_has(QL_STARTED_APART) ? here : ql_stats_of_run(&arena);
    uint64_t unlisted = sum_hidden(stats);
    /* A failed first process has printed the summary already. Print again only if more lines were hidden since. */
    if (atomic_exchange(ql_shared_word(QL_SUMMARISED_COUNT), unlisted) == unlisted) {
        ql_arena_release(&arena);
        return;
    }
    bool may_span_machines = ql_run_has(QL_STARTED_APART) || *ql_shared_word(QL_EXPECTS_OTHER_MACHINES);
    bool may_be_partial = may_span_machines && unlisted == sum_hidden(here);
    bool are_kept = ql_run.settings.hidden && ql_shared_folder();
    if (unlisted)
        ql_note(QL_NOTE_INFO, "hid %lu line%s%s%s (%sQUIETLOG_SHOW=NAME switches a rule off):", unlisted,
                ql_plural(unlisted), may_be_partial ? " on " : "", may_be_partial ? ql_run.host : "",
                are_kept ? "`quietlog show --hidden` prints them; " : "");
    for (int listed = 0; unlisted && listed < SUMMARY_RULES; listed++) {
        struct ql_rule_stats *top = stats.rules;
        for (size_t i = 1; i < stats.count; i++)
            top = stats.rules[i].counts[QL_WAS_HIDDEN] > top->counts[QL_WAS_HIDDEN] ? &stats.rules[i] : top;
        list_rule(top);
        unlisted -= top->counts[QL_WAS_HIDDEN];
        top->counts[QL_WAS_HIDDEN] = 0;
    }
    if (unlisted)
        ql_note(QL_NOTE_INFO, "%9lu  by other rules", unlisted);
    uint64_t removed = ql_hidden_removed_lines();
    if (removed)
        ql_note(QL_NOTE_INFO, "QUIETLOG_MAX_SIZE (--max-size) removed %lu line%s from the middle of hidden.log%s%s",
                removed, ql_plural(removed), may_span_machines ? " on " : "", may_span_machines ? ql_run.host : "");
    ql_arena_release(&arena);
}

void ql_run_save(void)
{
    if (!ql_shared_folder())
        return;
    ql_config_refresh();
    ql_folder_refresh_rules();
    ql_stats_write();
}

static void print_closing_notes(bool ends_run)
{
    bool has_summary = ends_run && !ql_run_has(QL_CONTINUES_RUN) &&
                       (ql_run.settings.notes == QL_ALWAYS_SUMMARY || ql_notes_go_to_terminal());
    ql_note_repeats(has_summary);
    if (has_summary)
        summarise();
}

/* srun's helper process exits just after srun. As the last member, it could be killed before printing the notes. */
static void await_helper(void)
{
    enum { STEP_US = 2000, STEPS = 250 };
    siginfo_t ended = {0};
    for (int i = 0;
         i < STEPS && QL_SYSCALL(waitid, P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT, 0) == 0 && !ended.si_pid; i++)
        ql_sleep_us(STEP_US);
}

static void leave(void *has_counted)
{
    if (ql_span_is(ql_run.program, "srun") && !ql_run.is_sandboxed)
        await_helper();
    ql_run_json_add_cuda();
    enum ql_leaving leaving = ql_shared_leave();
    if (*(bool *)has_counted || leaving == QL_WAS_LAST)
        ql_run_save();
    bool ends_run = leaving == QL_WAS_LAST || ql_first_process_has_failed();
    ql_save_records_at_end(leaving);
    if (leaving == QL_WAS_LAST)
        ql_mailbox_close();
    bool ends_log = ql_run.inherited.numbers.log_opener == (uint64_t)ql_run.pid && ql_notes_log() != QL_OWN_LOG;
    if (ends_log && !ql_run.is_sandboxed)
        ql_remember_size(STDERR_FILENO);
    bool ends_step = ends_run || leaving == QL_ONLY_OWNER_REMAINS;
    if ((ends_step || ends_log) && (ql_counters_at(0) || ql_shared_folder()))
        print_closing_notes(ends_run);
    if (ends_step)
        ql_report_run_end(leaving);
    ql_shared_close_removed();
}

void ql_run_leave(bool has_counted)
{
    if (ql_shared_is_mapped() && (!ql_run.is_sandboxed || ql_counters_at(0)))
        ql_exclusively(leave, &has_counted);
    ql_notes_finish();
}
